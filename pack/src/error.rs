//! Why a program could not be packed.

use std::fmt::{self, Display};
use std::path::Path;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// A failure, with a message that names the file and the cause.
#[derive(Clone)]
pub struct Error {
    message: String,
    refused_input: bool,
}

impl Error {
    /// Whether the program is at fault, rather than this machine or its tools. Commands exit with status 2 for these.
    pub fn is_refused_input(&self) -> bool {
        self.refused_input
    }

    pub(crate) fn refused(file: &Path, cause: impl Display) -> Self {
        Self { message: format!("{}: {cause}", file.display()), refused_input: true }
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self { message: message.to_string(), refused_input: false }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Compiler diagnostics stay readable when a build script unwraps the error.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

/// Names the file that an error is about.
pub(crate) trait About<T> {
    /// The file is the user's.
    fn in_input(self, file: &Path) -> Result<T>;
    /// The file is a tool's or the cache's.
    fn at(self, file: &Path) -> Result<T>;
}

impl<T, E: Display> About<T> for std::result::Result<T, E> {
    fn in_input(self, file: &Path) -> Result<T> {
        self.map_err(|cause| Error::refused(file, cause))
    }

    fn at(self, file: &Path) -> Result<T> {
        self.map_err(|cause| Error::failed(format!("{}: {cause}", file.display())))
    }
}
