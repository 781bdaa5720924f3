//! The tools that only the tests need.

use crate::workspace::Workspace;
use anyhow::{Context, Result};
use cilica_launch::files::lock;
use cilica_launch::process::output_of;
use cilica_launch::tools::Apt;
use std::path::PathBuf;
use std::process::Command;

/// Adds rustfmt and clippy, if the toolchain lacks them.
pub fn rust_checkers(workspace: &Workspace) -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if output_of(&mut workspace.cargo(&[subcommand, "--version"])).is_err() {
            workspace.sources.rustup(&workspace.tools, component, &["component", "add", component])?;
        }
    }
    Ok(())
}

/// A program of another make for the tests to meet: the machine's own, or else a private copy of Debian's package.
pub fn peer(workspace: &Workspace, package: &str, program: &str) -> Result<Command> {
    if let Ok(found) = which::which(program) {
        return Ok(Command::new(found));
    }
    let root = unpack(workspace, package, program)?;
    let found =
        ["usr/bin", "usr/sbin", "sbin"].iter().map(|bin| root.join(bin).join(program)).find(|path| path.exists());
    let mut command = Command::new(found.with_context(|| format!("Debian's {package} has no {program}"))?);
    let libraries = ["usr/lib", "lib"].map(|lib| root.join(lib).join(format!("{}-linux-gnu", std::env::consts::ARCH)));
    command.env("LD_LIBRARY_PATH", std::env::join_paths(libraries)?);
    Ok(command)
}

/// A Python that can import `module`, if need be from a private copy of Debian's package.
#[cfg(unix)]
pub fn python_with(workspace: &Workspace, package: &str, module: &str) -> Result<Command> {
    let python = || peer(workspace, "python3", "python3");
    let mut command = python()?;
    if output_of(python()?.args(["-c", &format!("import {module}")])).is_err() {
        command.env("PYTHONPATH", unpack(workspace, package, module)?.join("usr/lib/python3/dist-packages"));
    }
    Ok(command)
}

fn unpack(workspace: &Workspace, package: &str, wanted: &str) -> Result<PathBuf> {
    let folder = workspace.tools.cache.join(package);
    let (_lock, root) = (lock(&folder)?, folder.join("root"));
    if !root.exists() {
        let apt = Apt::with_backports(&folder).with_context(|| format!("{wanted} was not found: install {package}"))?;
        apt.unpack_with_dependencies(&workspace.tools, package, package)?;
    }
    Ok(root)
}

/// A command that runs a script of `tests/debugger`, with Microsoft's client of the Debug Adapter Protocol at hand.
#[cfg(unix)]
pub fn debug_client(workspace: &Workspace, script: &str) -> Result<Command> {
    const PACKAGE: &str = "@vscode/debugadapter-testsupport@1.68.0";
    let folder = workspace.tools.cache.join("debug-client");
    let (_lock, done) = (lock(&folder)?, folder.join(PACKAGE.replace('/', "-")));
    if !done.exists() {
        let mut install = peer(workspace, "npm", "npm")?;
        install.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", PACKAGE, "--prefix"]).arg(&folder);
        let shown = cilica_launch::process::show(&install);
        anyhow::ensure!(workspace.tools.may_install, "the debugger's test client is missing: run `{shown}`");
        output_of(&mut install)?;
        std::fs::write(done, "")?;
    }
    let mut node = peer(workspace, "nodejs", "node")?;
    node.arg(workspace.root.join("tests/debugger").join(script)).current_dir(&workspace.root);
    node.env("NODE_PATH", folder.join("node_modules")).env("ADAPTER", &workspace.xtask);
    Ok(node)
}
