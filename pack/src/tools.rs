//! Finding or installing the outside tools: the .NET SDK, the class library and the IL assembler.

mod class_library;
mod ilasm;
mod install;
mod sdk;
mod web_framework;

use std::process::{Command, Stdio};

pub use class_library::find_class_library;
pub use ilasm::Ilasm;
pub use install::Install;
pub use sdk::Sdk;
pub use web_framework::find_web_framework;

use crate::error::{About, Result};

/// How a tool ended, and what it wrote.
pub struct Outcome {
    pub succeeded: bool,
    pub output: String,
    /// Standard output, then standard error.
    pub log: String,
}

pub fn run(command: &mut Command) -> Result<Outcome> {
    let finished = command.stdin(Stdio::null()).output().at(command.get_program().as_ref())?;
    let output = String::from_utf8_lossy(&finished.stdout).into_owned();
    let log = format!("{output}{}", String::from_utf8_lossy(&finished.stderr)).trim().to_owned();
    Ok(Outcome { succeeded: finished.status.success(), output, log })
}
