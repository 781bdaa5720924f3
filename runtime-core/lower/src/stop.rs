//! Why lowering cannot go on.

use cilica_base::OutOfMemory;
use cilica_types::LoadError;

#[derive(Clone, Copy, Debug)]
pub enum Stop {
    /// The IL breaks this rule near this offset, so the whole method throws InvalidProgramException.
    Invalid(&'static &'static str, u32),
    /// Something that one instruction needs cannot be had, so only that instruction throws.
    Load(LoadError),
}

pub type Lowered<T = ()> = Result<T, Stop>;

impl Stop {
    pub fn at(self, offset: u32) -> Self {
        if let Self::Invalid(reason, _) = self { Self::Invalid(reason, offset) } else { self }
    }
}

macro_rules! invalid {
    ($reason:literal) => {
        $crate::stop::Stop::Invalid(&$reason, 0)
    };
}

macro_rules! require {
    ($condition:expr, $reason:literal) => {
        if !$condition {
            return Err($crate::stop::invalid!($reason));
        }
    };
}

pub(crate) use {invalid, require};

impl From<LoadError> for Stop {
    fn from(error: LoadError) -> Self {
        Self::Load(error)
    }
}

impl From<OutOfMemory> for Stop {
    fn from(error: OutOfMemory) -> Self {
        Self::Load(error.into())
    }
}

impl From<cilica_metadata::Error> for Stop {
    fn from(error: cilica_metadata::Error) -> Self {
        Self::Load(error.into())
    }
}
