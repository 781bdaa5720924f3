//! Why the runtime could not do what its host asked.

use cilica_base::OutOfMemory;
use cilica_metadata::image::ImageError;
use core::fmt;

#[derive(Clone, Copy, Debug)]
pub struct Error(Cause);

#[derive(Clone, Copy, Debug)]
enum Cause {
    OutOfMemory,
    Image(ImageError),
    Unsupported(&'static str),
}

impl Error {
    pub(crate) fn image(error: ImageError) -> Self {
        Self(Cause::Image(error))
    }

    pub(crate) fn unsupported(what: &'static str) -> Self {
        Self(Cause::Unsupported(what))
    }

    pub fn is_out_of_memory(&self) -> bool {
        matches!(self.0, Cause::OutOfMemory)
    }
}

#[doc(hidden)]
impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Self(Cause::OutOfMemory)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Cause::OutOfMemory => OutOfMemory.fmt(f),
            Cause::Image(error) => error.fmt(f),
            Cause::Unsupported(what) => f.write_str(what),
        }
    }
}

impl core::error::Error for Error {}
