//! A flashed card in an emulated board, with a reset button and a plug to pull.

use crate::capture::{Capture, Outcome};
use crate::network::Monitor;
use crate::setup;
use crate::test::deploy::start_on_terminal_with;
use crate::test::process::{Process, await_that, run, xtask};
use crate::test::raspberry_pi::unpack_card;
use crate::test::runner::Context;
use anyhow::{Context as _, Result, ensure};
use cilica_launch::process::output_of;
use cilica_launch::qemu::{Emulator, Run};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

pub const ROOF: &str = "tests/inputs/roof.cs";
const DATA_START: u64 = 128 << 20;

pub struct Card<'c> {
    context: &'c Context<'c>,
    folder: TempDir,
}

/// Dropping it cuts the power.
pub struct Board<'c> {
    context: &'c Context<'c>,
    _emulator: Emulator,
    monitor: Monitor,
    port: PathBuf,
    log: PathBuf,
    /// How much of the log has been passed.
    seen: usize,
}

impl<'c> Card<'c> {
    pub fn blank(context: &'c Context<'c>) -> Result<Self> {
        Ok(Self { context, folder: TempDir::new()? })
    }

    /// `words` are options of `flash`, for the program `ROOF`.
    pub fn flashed(context: &'c Context<'c>, words: &str) -> Result<Self> {
        let card = Self::blank(context)?;
        card.flash(words, &[]).map(|()| card)
    }

    pub fn flash(&self, words: &str, paths: &[&Path]) -> Result<()> {
        let image = self.path("card.img");
        run(self.context, &format!("flash {ROOF} --image {{}} {words}"), &[&[&*image], paths].concat())?
            .expect_status(0)?;
        unpack_card(self.context, self.folder.path())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn mtools(&self, arguments: &[&str]) -> Result<()> {
        let mut command = setup::peer(self.context.workspace, "mtools", "mtools")?;
        output_of(command.current_dir(self.folder.path()).arg("-c").args(arguments)).map(drop)
    }

    /// Copies a file of the card's folder to its data partition.
    pub fn add_file(&self, name: &str) -> Result<()> {
        self.mtools(&["mcopy", "-i", &format!("card.img@@{DATA_START}"), name, "::"])
    }

    pub fn read<const N: usize>(&self, offset: u64) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        File::open(self.path("card.img"))?.read_exact_at(&mut bytes, offset)?;
        Ok(bytes)
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        Ok(File::options().write(true).open(self.path("card.img"))?.write_all_at(bytes, offset)?)
    }

    /// Where the store starts, once an update has been written. It is the card's last file, and in one piece.
    pub fn find_store(&self) -> Result<u64> {
        let is_state =
            |&offset: &u64| self.read::<12>(offset).is_ok_and(|start| start[4..] == [44, 0, 0, 0, 1, 0, 0, 0]);
        (0..DATA_START).step_by(512).find(is_state).context("the card holds no state")
    }

    /// How often the state has changed.
    pub fn sequence(&self, store: u64) -> Result<u32> {
        Ok(u32::from_le_bytes(self.read(store + 12)?).max(u32::from_le_bytes(self.read(store + (64 << 10) + 12)?)))
    }

    /// Does what the firmware would, with `more` options before the card's own.
    pub fn power_on(&self, more: &str) -> Result<Board<'c>> {
        let mut machine = Run::from_words("--board pi4")?.machine;
        machine.disk = Some(self.path("card.img"));
        let mut qemu = machine.bare(&self.context.workspace.tools, None)?;
        for (option, name) in [("-kernel", "kernel8.img"), ("-dtb", "bcm2711-rpi-4-b.dtb"), ("-initrd", "program.img")]
        {
            qemu.arg(option).arg(self.path(name));
        }
        let line = fs::read_to_string(self.path("cmdline.txt"))?;
        qemu.args(["-action", "reboot=reset", "-append", &format!("{more} {line}")]);
        let (monitor, log) = (Monitor::attach(&mut qemu, self.folder.path()), self.path("serial.log"));
        fs::write(&log, "")?;
        let (emulator, port) = start_on_terminal_with(qemu, &format!(",logfile={}", log.display()))?;
        Ok(Board { context: self.context, _emulator: emulator, monitor, port, log, seen: 0 })
    }
}

impl Board<'_> {
    pub fn reset(&mut self) -> Result<()> {
        self.monitor.reset()
    }

    /// Waits for the next `start` on the serial line, and gives what follows it on that line.
    pub fn line_after(&mut self, start: &str) -> Result<String> {
        let found = await_that(&format!("the board printed `{start}`"), || {
            let log = fs::read(&self.log)?;
            let at = log[self.seen..].windows(start.len()).position(|window| window == start.as_bytes());
            let Some(at) = at.map(|at| self.seen + at + start.len()) else { return Ok(None) };
            let length = log[at..].iter().position(|&byte| byte == b'\n');
            Ok(length.map(|length| (at + length, String::from_utf8_lossy(&log[at..][..length]).trim_end().to_owned())))
        });
        let (seen, rest) = found.with_context(|| self.printed())?;
        self.seen = seen;
        Ok(rest)
    }

    /// The next line with `start` must go on with something that holds `part`.
    pub fn expect(&mut self, start: &str, part: &str) -> Result<()> {
        let rest = self.line_after(start)?;
        ensure!(rest.contains(part), "`{start}{rest}` lacks `{part}`\n{}", self.printed());
        Ok(())
    }

    /// The next run of `ROOF` must have this name and reason.
    pub fn expect_start(&mut self, name: &str, reason: &str) -> Result<()> {
        let started = self.next_start()?;
        ensure!(
            started == format!("{name}: {reason}."),
            "`{started}` started, not {name}: {reason}\n{}",
            self.printed()
        );
        Ok(())
    }

    pub fn next_start(&mut self) -> Result<String> {
        self.line_after("Up is ")
    }

    /// Waits until the board has answered a command's first few requests.
    pub fn await_more_output(&self) -> Result<()> {
        let before = fs::metadata(&self.log)?.len();
        await_that("the board answered", || Ok((fs::metadata(&self.log)?.len() > before + 100).then_some(())))
    }

    pub fn printed(&self) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        String::from_utf8_lossy(&log[log.len().saturating_sub(6000)..])
            .replace(|c: char| c.is_control() && c != '\n', "")
    }

    /// Starts `deploy` or `monitor`. Its `--port` goes before any `--`.
    pub fn start(&self, command: &str, words: &str, paths: &[&Path]) -> Result<Process> {
        Process::start(
            xtask(self.context, &format!("{command} --port {{}} {words}"), &[&[&*self.port], paths].concat())?,
            "",
        )
    }

    pub fn run(&self, command: &str, words: &str, paths: &[&Path]) -> Result<Outcome> {
        self.start(command, words, paths)?.finish()
    }

    /// Deploys `ROOF`, and leaves it running once it has printed `text`.
    pub fn deploy_until(&self, words: &str, text: &str) -> Result<()> {
        let mut process = self.start("deploy", &format!("{ROOF} {words}"), &[])?;
        process.await_text(text)?;
        process.stop(libc::SIGINT).map(drop)
    }

    pub fn crashes(&self) -> Result<String> {
        Ok(String::from_utf8(self.run("monitor", "--crashes", &[])?.expect_status(0)?.stdout.clone())?)
    }
}
