//! The Cargo workspace in which the kernel is built.

use crate::process::{output_of, show};
use crate::tools::Tools;
use anyhow::{Context, Result, ensure};
use std::env;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Sources {
    pub root: PathBuf,
    /// Where Cargo builds.
    pub target: PathBuf,
    /// The toolchain for rustup to use, in place of its own choice.
    pub toolchain: Option<&'static str>,
    /// Whether variables such as `RUSTFLAGS` apply. A kernel that is built only once must not depend on them.
    pub heeds_user_flags: bool,
}

impl Sources {
    fn command(&self, program: &str, variable: &str) -> Command {
        let mut command = Command::new(env::var_os(variable).unwrap_or(program.into()));
        command.current_dir(&self.root).envs(self.toolchain.map(|name| ("RUSTUP_TOOLCHAIN", name)));
        command
    }

    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = self.command("cargo", "CARGO");
        command.env("CARGO_TARGET_DIR", &self.target).args(arguments).stdin(Stdio::null());
        // `cargo run` sets these. Build scripts watch them, and would run again each time that they came or went.
        let describes_us = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        let is_flag =
            |name: &str| name.ends_with("RUSTFLAGS") || name.starts_with("CARGO_PROFILE_") || name == "DEFMT_LOG";
        let is_unwanted = |name: &str| describes_us(name) || !self.heeds_user_flags && is_flag(name);
        for (name, _) in env::vars_os().filter(|(name, _)| is_unwanted(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command
    }

    /// Where Cargo leaves what it builds for the kernel.
    pub fn kernel_output(&self) -> PathBuf {
        self.target.join(super::TARGET).join("kernel")
    }

    /// Adds a target to the Rust toolchain, if it lacks it.
    pub fn require_target(&self, tools: &Tools, target: &str) -> Result<()> {
        let mut ask = self.command("rustc", "RUSTC");
        let libraries = output_of(ask.args(["--print", "target-libdir", "--target", target]))
            .context("the kernel is built with Rust, which rustup installs")?;
        if Path::new(libraries.trim()).is_dir() {
            return Ok(());
        }
        self.rustup(tools, &format!("Rust's {target} target"), &["target", "add", target])
    }

    /// Installs `part` by running rustup with these arguments.
    pub fn rustup(&self, tools: &Tools, part: &str, arguments: &[&str]) -> Result<()> {
        let mut command = Command::new("rustup");
        command.current_dir(&self.root).args(arguments);
        command.args(self.toolchain.iter().flat_map(|name| ["--toolchain", name]));
        ensure!(tools.may_install, "{part} was not found. This command installs it:\n  {}", show(&command));
        eprintln!("Installing {part}: {}", show(&command));
        output_of(&mut command).map(drop)
    }
}

/// Runs Cargo, showing its progress and diagnostics, and nothing if it had nothing to do.
pub fn run_cargo(cargo: &mut Command) -> Result<()> {
    if io::stderr().is_terminal() {
        cargo.arg("--color=always");
    }
    let mut child = cargo.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().context("Cargo did not start")?;
    for line in BufReader::new(child.stderr.take().expect("it was piped")).lines() {
        let line = line?;
        if !(line.contains("Finished") && line.contains("target(s)")) {
            eprintln!("{line}");
        }
    }
    ensure!(child.wait()?.success(), "Cargo failed");
    Ok(())
}
