//! Finds a QEMU that has the board.

use super::Tools;
use super::apt::Apt;
use crate::files::lock;
use crate::options::Board;
use crate::process::output_of;
use anyhow::{Context, Result, anyhow, ensure};
use std::path::PathBuf;
use std::process::Command;

const QEMU: &str = "qemu-system-aarch64";
const QEMU_BY_HAND: &str = "install QEMU 9 or later, so that `qemu-system-aarch64` is on the PATH: it is \
    `qemu-system-arm` for apt, `qemu-system-aarch64` for dnf and pacman, and `qemu` for Homebrew";
const NEWER_QEMU: &str = "Debian 13, Ubuntu 24.10, Fedora 41, Homebrew and their later releases have one. On an older \
    system, such as Ubuntu 24.04, unpack the source from https://www.qemu.org/download/, run \
    `./configure --target-list=aarch64-softmmu && make` in it, and put its `build` folder first on the PATH";

pub struct Qemu {
    /// The folder that a private copy is unpacked in.
    private: Option<PathBuf>,
    major_version: u32,
}

impl Qemu {
    /// The user's own QEMU if it has the board, or else a private copy.
    pub fn find(tools: &Tools, board: Board) -> Result<Command> {
        let suffices = |qemu: &Self| qemu.major_version >= Self::first_version_with(board);
        if let Some(qemu) = tools.qemu.get().filter(|qemu| suffices(qemu)) {
            return Ok(qemu.command());
        }
        let qemu = match Self::probe(None) {
            Ok(own) if suffices(&own) => own,
            Ok(own) => Self::private_copy(tools, board)
                .map_err(|error| anyhow!("{}.\nNo private copy took its place: {error:#}", own.too_old_for(board)))?,
            Err(_) => Self::private_copy(tools, board)?,
        };
        ensure!(suffices(&qemu), qemu.too_old_for(board));
        let command = qemu.command();
        _ = tools.qemu.set(qemu);
        Ok(command)
    }

    fn first_version_with(board: Board) -> u32 {
        match board {
            Board::Virt => 6,
            Board::Pi4 => 9,
        }
    }

    fn too_old_for(&self, board: Board) -> String {
        let (found, needed) = (self.major_version, Self::first_version_with(board));
        format!("QEMU {found} is too old for --board {board}, which needs QEMU {needed} or later. {NEWER_QEMU}")
    }

    /// Unpacks the newest QEMU that apt has, unless the cache holds one with the board. It may still be too old.
    fn private_copy(tools: &Tools, board: Board) -> Result<Self> {
        let folder = tools.cache.join("qemu");
        let probe = || Self::probe(Some(folder.join("root")));
        let cached = || probe().ok().filter(|qemu| qemu.major_version >= Self::first_version_with(board));
        if let Some(qemu) = cached() {
            return Ok(qemu);
        }
        let _lock = lock(&folder)?;
        if cached().is_none() {
            let apt =
                Apt::with_backports(&folder).with_context(|| format!("no suitable QEMU was found: {QEMU_BY_HAND}"))?;
            apt.unpack_with_dependencies(tools, "QEMU", "qemu-system-arm")?;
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
