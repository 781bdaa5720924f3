//! Finds the outside tools, and installs those that are missing. The .NET SDK and ilasm are `cilica-pack`'s job.

pub mod apt;

use crate::kernel::TARGET;
use crate::options::Board;
use crate::workspace::{Workspace, lock, output_of, show};
use anyhow::{Context, Result, bail, ensure};
use std::path::{Path, PathBuf};
use std::process::Command;

const QEMU: &str = "qemu-system-aarch64";
const QEMU_BY_HAND: &str = "install QEMU 9 or later, so that `qemu-system-aarch64` is on the PATH: it is \
    `qemu-system-arm` for apt, `qemu-system-aarch64` for dnf and pacman, and `qemu` for Homebrew";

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
        let suffices = |qemu: &Self| qemu.major_version >= if board == Board::Pi4 { 9 } else { 6 };
        if let Some(qemu) = workspace.qemu.get().filter(|qemu| suffices(qemu)) {
            return Ok(qemu.command());
        }
        let folder = cilica_pack::cache_dir().join("qemu");
        let private = || Self::probe(Some(folder.join("root"))).ok().filter(suffices);
        let qemu = match Self::probe(None).ok().filter(suffices).or_else(private) {
            Some(qemu) => qemu,
            None => {
                let _lock = lock(&folder)?;
                if private().is_none() {
                    let apt = apt::Apt::with_backports(&folder)
                        .with_context(|| format!("no QEMU was found: {QEMU_BY_HAND}"))?;
                    apt.unpack_with_dependencies(workspace, "QEMU", "qemu-system-arm")?;
                }
                Self::probe(Some(folder.join("root"))).context(QEMU_BY_HAND)?
            }
        };
        if !suffices(&qemu) {
            bail!("QEMU {} has no {board} board: {QEMU_BY_HAND}", qemu.major_version);
        }
        let command = qemu.command();
        _ = workspace.qemu.set(qemu);
        Ok(command)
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
