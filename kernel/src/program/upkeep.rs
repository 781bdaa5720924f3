//! The host functions by which a program looks after itself: the watchdog, updates, restarts and crash records.
//! Their declarations are in `pack/devices/Upkeep/Kernel.cs`.

use super::updates::{Failure, Updates};
use super::{ExitReason, StartReason, watchdog};
use crate::memory::Block;
use alloc::{string::String, vec::Vec};
use cilica_system::{Errno, Mutex, Result, System, host_functions};
use runtime_core::{Error, Runtime};

/// What the supervisor tells one run.
pub struct Run {
    pub updates: &'static Updates,
    pub reason: StartReason,
    /// The command line that the program was deployed with, which its updates inherit.
    pub line: Option<Vec<u8>>,
}

#[derive(Default)]
struct Download {
    /// As large as a slot, with how much of it is filled.
    image: Option<(Block, usize)>,
    /// Why the last call failed.
    complaint: String,
}

pub struct Upkeep {
    system: &'static System<'static>,
    run: Run,
    download: Mutex<'static, Download>,
}

fn copy(bytes: &[u8], buffer: &mut [u8]) -> usize {
    let count = bytes.len().min(buffer.len());
    buffer[..count].copy_from_slice(&bytes[..count]);
    count
}

impl Download {
    fn fail(&mut self, error: Errno, complaint: String) -> Errno {
        self.complaint = complaint;
        error
    }
}

impl Upkeep {
    pub fn new(system: &'static System<'static>, run: Run) -> Self {
        Self { system, run, download: system.mutex(Download::default()) }
    }

    pub fn add_to<'r>(&'r self, runtime: &mut Runtime<'r>) -> core::result::Result<(), Error> {
        let updates = self.run.updates;
        host_functions! { runtime, "cilica.upkeep", self.system;
            set_watchdog(nanoseconds: u64) => watchdog::set(Some(nanoseconds).filter(|&period| period != 0));
            feed_watchdog() => watchdog::feed();
            start_reason() => self.run.reason as i32;
            restart() => super::end(ExitReason::Restart);
            read_crash(number: u32, buffer: &mut [u8]) => copy(updates.store().record(number), buffer);
            is_on_trial() => updates.is_on_trial();
            confirm() => updates.confirm();
            begin_update() => self.begin();
            write_update(bytes: &[u8]) => self.write(bytes);
            install_update() => self.install();
            drop_update() => self.download.lock().image = None;
            complaint(buffer: &mut [u8]) => copy(self.download.lock().complaint.as_bytes(), buffer);
        }
    }

    fn begin(&self) -> Result<()> {
        let mut download = self.download.lock();
        if download.image.is_some() {
            return Err(Errno::BUSY);
        }
        let capacity = self.run.updates.require_room(0).map_err(|why| download.fail(Errno::NOT_SUPPORTED, why))?;
        self.system.require_memory(capacity)?;
        download.image = Some((Block::new(capacity).ok_or(Errno::NO_MEMORY)?, 0));
        Ok(())
    }

    fn write(&self, bytes: &[u8]) -> Result<()> {
        let mut download = self.download.lock();
        let (block, length) = download.image.as_mut().ok_or(Errno::INVALID)?;
        let total = *length + bytes.len();
        *length += copy(bytes, &mut block.bytes_mut()[*length..]);
        self.run.updates.require_room(total).map(drop).map_err(|why| download.fail(Errno::NO_SPACE, why))
    }

    fn install(&self) -> Result<()> {
        let mut download = self.download.lock();
        let (block, length) = download.image.as_ref().ok_or(Errno::INVALID)?;
        let result = self.run.updates.install(&block.bytes()[..*length], self.run.line.as_deref());
        result.map_err(|failure| match failure {
            Failure::Image(why) => download.fail(Errno::BAD_MESSAGE, why),
            Failure::Card(why) => download.fail(Errno::IO, why),
        })
    }
}
