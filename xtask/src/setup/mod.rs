//! Finds the outside tools, and installs those that are missing. The .NET SDK and ilasm are `cilica-pack`'s job.

pub mod apt;

use crate::kernel::TARGET;
use crate::options::Board;
use crate::workspace::{Workspace, lock, output_of, show};
use anyhow::{Context, Result, anyhow, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

const QEMU: &str = "qemu-system-aarch64";
const QEMU_BY_HAND: &str = "install QEMU 9 or later, so that `qemu-system-aarch64` is on the PATH: it is \
    `qemu-system-arm` for apt, `qemu-system-aarch64` for dnf and pacman, and `qemu` for Homebrew";
const NEWER_QEMU: &str = "Debian 13, Ubuntu 24.10, Fedora 41, Homebrew and their later releases have one. On an older \
    system, such as Ubuntu 24.04, unpack the source from https://www.qemu.org/download/, run \
    `./configure --target-list=aarch64-softmmu && make` in it, and put its `build` folder first on the PATH";

/// Adds the bare-metal target to the Rust toolchain, if it lacks it.
pub fn rust_target(workspace: &Workspace) -> Result<()> {
    let mut ask = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
    let libraries = output_of(ask.current_dir(&workspace.root).args(["--print", "target-libdir", "--target", TARGET]))?;
    if Path::new(libraries.trim()).is_dir() {
        return Ok(());
    }
    rustup(workspace, &format!("Rust's {TARGET} target"), &["target", "add", TARGET])
}

/// Adds rustfmt and clippy, if the toolchain lacks them.
pub fn rust_checkers(workspace: &Workspace) -> Result<()> {
    for (subcommand, component) in [("fmt", "rustfmt"), ("clippy", "clippy")] {
        if output_of(&mut workspace.cargo(&[subcommand, "--version"])).is_err() {
            rustup(workspace, component, &["component", "add", component])?;
        }
    }
    Ok(())
}

fn rustup(workspace: &Workspace, part: &str, arguments: &[&str]) -> Result<()> {
    let mut command = Command::new("rustup");
    command.current_dir(&workspace.root).args(arguments);
    ensure!(workspace.may_install, "{part} was not found. This command installs it:\n  {}", show(&command));
    eprintln!("Installing {part}: {}", show(&command));
    output_of(&mut command).map(drop)
}

/// The tool with which the tests read a card's image, independently of the library that wrote it.
pub fn mtools(workspace: &Workspace) -> Result<PathBuf> {
    if let Ok(mtools) = which::which("mtools") {
        return Ok(mtools);
    }
    let folder = cilica_pack::cache_dir().join("mtools");
    let (_lock, private) = (lock(&folder)?, folder.join("root/usr/bin/mtools"));
    if !private.exists() {
        let apt = apt::Apt::with_backports(&folder).context("mtools was not found: install it")?;
        apt.unpack_with_dependencies(workspace, "mtools", "mtools")?;
    }
    Ok(private)
}

pub struct Qemu {
    /// The folder that a private copy is unpacked in.
    private: Option<PathBuf>,
    major_version: u32,
}

impl Qemu {
    /// The user's own QEMU if it has the board, or else a private copy.
    pub fn find(workspace: &Workspace, board: Board) -> Result<Command> {
        let suffices = |qemu: &Self| qemu.major_version >= Self::first_version_with(board);
        if let Some(qemu) = workspace.qemu.get().filter(|qemu| suffices(qemu)) {
            return Ok(qemu.command());
        }
        let qemu = match Self::probe(None) {
            Ok(own) if suffices(&own) => own,
            Ok(own) => Self::private_copy(workspace, board)
                .map_err(|error| anyhow!("{}.\nNo private copy took its place: {error:#}", own.too_old_for(board)))?,
            Err(_) => Self::private_copy(workspace, board)?,
        };
        ensure!(suffices(&qemu), qemu.too_old_for(board));
        let command = qemu.command();
        _ = workspace.qemu.set(qemu);
        Ok(command)
    }

    fn first_version_with(board: Board) -> u32 {
        if board == Board::Pi4 { 9 } else { 6 }
    }

    fn too_old_for(&self, board: Board) -> String {
        let (found, needed) = (self.major_version, Self::first_version_with(board));
        format!("QEMU {found} is too old for --board {board}, which needs QEMU {needed} or later. {NEWER_QEMU}")
    }

    /// Unpacks the newest QEMU that apt has, unless the cache holds one with the board. It may still be too old.
    fn private_copy(workspace: &Workspace, board: Board) -> Result<Self> {
        let folder = cilica_pack::cache_dir().join("qemu");
        let probe = || Self::probe(Some(folder.join("root")));
        let cached = || probe().ok().filter(|qemu| qemu.major_version >= Self::first_version_with(board));
        if let Some(qemu) = cached() {
            return Ok(qemu);
        }
        let _lock = lock(&folder)?;
        if cached().is_none() {
            let apt = apt::Apt::with_backports(&folder)
                .with_context(|| format!("no suitable QEMU was found: {QEMU_BY_HAND}"))?;
            apt.unpack_with_dependencies(workspace, "QEMU", "qemu-system-arm")?;
        }
        probe().context(QEMU_BY_HAND)
    }

    fn probe(private: Option<PathBuf>) -> Result<Self> {
        let qemu = Self { private, major_version: 0 };
        let banner = output_of(qemu.command().arg("--version"))?;
        let version = banner.split(|character: char| !character.is_ascii_digit()).find_map(|word| word.parse().ok());
        Ok(Self { major_version: version.context("QEMU gave no version")?, ..qemu })
    }

    fn command(&self) -> Command {
        let Some(root) = &self.private else { return Command::new(QEMU) };
        let libraries = ["usr/lib", "lib"].map(|lib| root.join(format!("{lib}/{}-linux-gnu", std::env::consts::ARCH)));
        let mut command = Command::new(root.join("usr/bin").join(QEMU));
        command.env("LD_LIBRARY_PATH", std::env::join_paths(libraries).unwrap_or_default());
        command
    }
}
