//! QEMU's process.

use super::PublishedPort;
use crate::console::Link;
use crate::process::tie_to_this_thread;
use anyhow::{Context, Result, anyhow};
use std::fs::File;
use std::io::{Read, Seek};
use std::process::{Child, Command, Stdio};

/// A running QEMU, which ends when this is dropped or this process dies.
pub struct Emulator {
    child: Child,
    complaints: File,
}

impl Emulator {
    pub fn start(mut qemu: Command) -> Result<Self> {
        tie_to_this_thread(&mut qemu);
        let complaints = tempfile::tempfile()?;
        Ok(Self { child: qemu.stderr(complaints.try_clone()?).spawn().context("QEMU did not start")?, complaints })
    }

    /// Starts QEMU with its UART on a pair of pipes.
    pub fn with_pipes(qemu: Command) -> Result<(Self, Link)> {
        Self::with_pipes_before(qemu, &[])
    }

    /// The same, with these options after the UART's.
    pub fn with_pipes_before(mut qemu: Command, later: &[String]) -> Result<(Self, Link)> {
        qemu.args(["-chardev", "stdio,id=uart,signal=off", "-serial", "chardev:uart"]).args(later);
        qemu.stdin(Stdio::piped()).stdout(Stdio::piped());
        // A terminal's Ctrl-C is for the program, and would end QEMU at once.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut qemu, 0);
        let mut this = Self::start(qemu)?;
        let (reader, writer) = this.child.stdout.take().zip(this.child.stdin.take()).expect("both were piped");
        Ok((this, Link::new(reader, writer)))
    }

    /// Lets a burst of connections reach these ports at once. Where that fails they only arrive later.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn lengthen_backlogs(&self, ports: &[PublishedPort]) {
        #[cfg(target_os = "linux")]
        if !ports.is_empty() {
            _ = super::backlog::lengthen(&self.child, ports.len());
        }
    }

    /// Why QEMU ended before its program did.
    pub fn failure(mut self) -> anyhow::Error {
        let status = self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        let mut complaints = String::new();
        _ = self.complaints.rewind().and_then(|()| self.complaints.read_to_string(&mut complaints));
        anyhow!("QEMU ended before the program did ({status})\n{}", complaints.trim_end())
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
