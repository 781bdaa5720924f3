//! The IL assembler, which only `.il` programs need.

use std::path::PathBuf;

use super::install::{Install, PrivateCopy};
use crate::error::{Error, Result};

pub fn find_ilasm(policy: Install) -> Result<PathBuf> {
    let copy = PrivateCopy::named("mono");
    let private = || Some(copy.installed()?.join("bin/ilasm")).filter(|path| path.is_file());
    if let Some(ilasm) = which::which("ilasm").ok().or_else(private) {
        return Ok(ilasm);
    }
    let command = copy.conda_command(&["mono=6.12"]).ok_or(Error::failed(
        "ilasm was not found. It comes with Mono (`apt-get install mono-devel`, `brew install mono`); \
         or install micromamba so that Cilica can fetch a private copy",
    ))?;
    copy.install("ilasm", policy, command, private)
}
