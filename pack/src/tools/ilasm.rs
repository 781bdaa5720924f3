//! The IL assembler, which only `.il` programs need.

use std::path::PathBuf;
use std::process::Command;

use super::install::{Install, PrivateCopy};
use crate::error::{Error, Result};

#[derive(Debug)]
pub struct Ilasm {
    program: PathBuf,
    /// What `program` is to run, when it is Mono itself.
    assembly: Option<PathBuf>,
}

impl Ilasm {
    pub fn find(policy: Install) -> Result<Self> {
        let copy = PrivateCopy::named("mono");
        // The package's own `ilasm` script fails if its path has a space.
        let private = || {
            let prefix = copy.installed()?;
            Some(Self { program: prefix.join("bin/mono"), assembly: Some(prefix.join("lib/mono/4.5/ilasm.exe")) })
        };
        if let Some(ilasm) = which::which("ilasm").ok().map(|program| Self { program, assembly: None }).or_else(private)
        {
            return Ok(ilasm);
        }
        let command = copy.conda_command(&["mono=6.12"]).ok_or(Error::failed(
            "ilasm was not found. It comes with Mono (`apt-get install mono-devel`, `brew install mono`); \
             or install micromamba so that Cilica can fetch a private copy",
        ))?;
        copy.install("ilasm", policy, command, private)
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        // Mono decodes its arguments by the locale.
        command.args(&self.assembly).env("LC_ALL", "C.UTF-8");
        command
    }
}
