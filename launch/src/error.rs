//! Errors that name their file, and the exit status of each kind.

use anyhow::Result;
use std::fmt::{self, Display};
use std::io::{self, ErrorKind};
use std::path::Path;

/// What a shell reports for a command whose reader has gone.
const BROKEN_PIPE: i32 = 141;

/// The user's input is at fault, and not this machine or its tools.
#[derive(Debug)]
pub struct Refusal(String);

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

pub fn refusal(message: impl Display) -> anyhow::Error {
    Refusal(message.to_string()).into()
}

/// Prints the error that ends a command, and gives its exit status. `is_refused` makes a [`Refusal`] of any error.
pub fn report(error: &anyhow::Error, is_refused: bool) -> i32 {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return BROKEN_PIPE;
    }
    eprintln!("error: {error:#}");
    if is_refused || error.is::<Refusal>() { cilica_wire::REFUSED } else { 1 }
}

pub trait At<T> {
    /// Names the file that an error is about.
    fn at(self, path: &Path) -> Result<T>;
    /// The same, for a file that the user named.
    fn refused_at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().context(path.display().to_string()))
    }

    fn refused_at(self, path: &Path) -> Result<T> {
        self.at(path).map_err(|error| refusal(format!("{error:#}")))
    }
}
