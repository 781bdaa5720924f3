//! A program that runs on QEMU while its caller talks to it.

use super::monitor::Monitor;
use crate::workspace::Workspace;
use anyhow::{Context, Result, anyhow, ensure};
use cilica_launch::console::Console;
use cilica_launch::kernel::Kernel;
use cilica_launch::qemu::{Emulator, Run};
use object::{Object, ObjectSymbol};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

pub struct Guest<'s> {
    pub monitor: Monitor,
    /// The file that gets both of the program's outputs.
    printed: PathBuf,
    console: ScopedJoinHandle<'s, Result<Option<i32>>>,
    elf: &'s Path,
}

impl Guest<'_> {
    /// Boots the machine, calls `visit`, and ends the machine. An error gains the last lines that the guest printed.
    pub fn run<T>(
        workspace: &Workspace,
        run: Run,
        kernel: &Kernel,
        image: &Path,
        visit: impl FnOnce(&mut Guest) -> Result<T>,
    ) -> Result<T> {
        let folder = tempfile::tempdir()?;
        let (printed, timeout) = (folder.path().join("printed"), run.timeout);
        let file = File::create(&printed)?;
        let mut qemu = run.machine.command(&workspace.tools, kernel, Some(image), &run.options)?;
        let monitor = Monitor::attach(&mut qemu, folder.path());
        let published = run.machine.network.publish.clone();
        // QEMU alone must hold its end of a cable, so that the other end sees it go.
        drop(run);
        let (emulator, mut link) = Emulator::with_pipes(qemu)?;
        emulator.lengthen_backlogs(&published);
        thread::scope(|scope| {
            let attend = move || Console::new(&kernel.elf, std::io::empty(), &file, &file).attend(&mut link, timeout);
            // It is dropped before the scope ends, even in a panic, which ends the console's thread.
            let _emulator = emulator;
            let mut guest = Guest { monitor, printed, console: scope.spawn(attend), elf: &kernel.elf };
            visit(&mut guest).map_err(|error| {
                let printed = guest.printed();
                let lines = printed.lines().skip(printed.lines().count().saturating_sub(60));
                anyhow!("{error:#}{}", lines.map(|line| format!("\n| {line}")).collect::<String>())
            })
        })
    }

    pub fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.printed).unwrap_or_default()).into()
    }

    /// Waits until either output holds `text`, or the run's time is up.
    pub fn await_text(&self, text: &str) -> Result<()> {
        loop {
            let has_ended = self.console.is_finished();
            if self.printed().contains(text) {
                return Ok(());
            }
            ensure!(!has_ended, "the guest ended without printing `{text}`");
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// The kernel's own count of the RAM that neither it nor the program holds.
    pub fn free_bytes(&mut self) -> Result<u64> {
        let bytes = fs::read(self.elf)?;
        let elf = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes)?;
        let count = elf.symbols().find(|symbol| symbol.name().is_ok_and(|name| name.contains("6memory10FREE_BYTES")));
        self.monitor.read_word(count.context("the kernel has no `memory::FREE_BYTES`")?.address())
    }
}
