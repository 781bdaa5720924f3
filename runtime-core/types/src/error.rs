//! The exceptions that the runtime itself raises.

use cilica_base::OutOfMemory;
pub use cilica_interface::Fault;
use core::fmt;

/// Why a type, a member or a method's code cannot be had.
#[derive(Clone, Copy, Debug)]
pub enum LoadError {
    /// With the exception's default message.
    Plain(Fault),
    Described(Fault, &'static &'static str),
    Damaged(cilica_metadata::Error),
}

pub type Loaded<T> = Result<T, LoadError>;

impl LoadError {
    pub fn fault(self) -> Fault {
        match self {
            Self::Plain(fault) | Self::Described(fault, _) => fault,
            Self::Damaged(_) => Fault::BadImageFormat,
        }
    }
}

impl From<OutOfMemory> for LoadError {
    fn from(_: OutOfMemory) -> Self {
        Self::Plain(Fault::OutOfMemory)
    }
}

impl From<cilica_metadata::Error> for LoadError {
    fn from(error: cilica_metadata::Error) -> Self {
        Self::Damaged(error)
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(fault) => write!(f, "{fault:?}"),
            Self::Described(_, message) => f.write_str(message),
            Self::Damaged(error) => error.fmt(f),
        }
    }
}

impl core::error::Error for LoadError {}
