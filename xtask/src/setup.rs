//! The tools that only the tests need.

use crate::workspace::Workspace;
use anyhow::{Context, Result};
use cilica_launch::files::lock;
use cilica_launch::process::output_of;
use cilica_launch::tools::Apt;
use std::path::PathBuf;

/// Adds rustfmt and clippy, if the toolchain lacks them.
pub fn rust_checkers(workspace: &Workspace) -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if output_of(&mut workspace.cargo(&[subcommand, "--version"])).is_err() {
            workspace.sources.rustup(&workspace.tools, component, &["component", "add", component])?;
        }
    }
    Ok(())
}

/// The tool with which the tests read a card's image, independently of the library that wrote it.
pub fn mtools(workspace: &Workspace) -> Result<PathBuf> {
    if let Ok(mtools) = which::which("mtools") {
        return Ok(mtools);
    }
    let folder = workspace.tools.cache.join("mtools");
    let (_lock, private) = (lock(&folder)?, folder.join("root/usr/bin/mtools"));
    if !private.exists() {
        let apt = Apt::with_backports(&folder).context("mtools was not found: install it")?;
        apt.unpack_with_dependencies(&workspace.tools, "mtools", "mtools")?;
    }
    Ok(private)
}
