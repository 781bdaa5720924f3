//! What the kernel notes for its next boot, in RAM that a reset leaves alone. So a run that could not write its own crash
//! record still gets one.

use super::transcript::Transcript;
use crate::arch::{Lock, cache, clock, symbol};
use cilica_wire::{CrashCause, CrashRecord};

const MAGIC: u64 = u64::from_le_bytes(*b"CLCAKEPT");
/// As `kernel.ld` reserves it.
const SIZE: usize = 8192;
const NO_CAUSE: u8 = 0xFF;

/// Any bytes are valid.
#[repr(C)]
pub struct Kept {
    magic: u64,
    /// What the next boot is to record.
    cause: u8,
    /// What it is to tell its program.
    pub start_reason: u8,
    /// How many short runs there have been in a row.
    pub short_runs: u32,
    /// The date at reset in nanoseconds, or zero.
    pub epoch: u64,
    pub started_at: u64,
    /// When the board was last known to be alive.
    pub seen_at: u64,
    /// Padded with zeros.
    pub program: [u8; CrashRecord::MAX_PROGRAM],
    pub transcript: Transcript,
}

static LOCK: Lock<()> = Lock::new(());

impl Kept {
    pub fn cause(&self) -> Option<CrashCause> {
        (self.cause != NO_CAUSE).then_some(CrashCause(self.cause))
    }

    pub fn set_cause(&mut self, cause: Option<CrashCause>) {
        self.cause = cause.map_or(NO_CAUSE, |cause| cause.0);
    }

    /// Clears what a power cut has left, or else leaves the last boot's notes.
    pub fn validate(&mut self) {
        if core::mem::replace(&mut self.magic, MAGIC) != MAGIC {
            (self.cause, self.start_reason, self.short_runs, self.program[0]) = (NO_CAUSE, 0, 0, 0);
            (self.epoch, self.started_at, self.seen_at) = (0, 0, 0);
            self.transcript.clear();
        }
    }
}

fn place() -> *mut Kept {
    const { assert!(size_of::<Kept>() <= SIZE) };
    symbol!(__kept) as *mut Kept
}

pub fn with<R>(action: impl FnOnce(&mut Kept) -> R) -> R {
    // SAFETY: the memory is reserved and mapped, and the lock makes the reference the only one.
    LOCK.with(|()| action(unsafe { &mut *place() }))
}

/// Makes the notes so far outlast a reset, which empties the caches.
pub fn save() {
    // SAFETY: the memory is mapped.
    unsafe { cache::clean_to_memory(place() as usize..place() as usize + size_of::<Kept>()) }
}

/// Notes the kernel's own end, past the lock.
pub fn note_fatal(text: &[u8]) {
    // SAFETY: another core may be writing too, but any bytes are valid, and every index is checked.
    let kept = unsafe { &mut *place() };
    kept.validate();
    (kept.cause, kept.seen_at) = (CrashCause::KERNEL.0, clock::now());
    kept.transcript.begin_report(kept.seen_at);
    kept.transcript.add_error(text, kept.seen_at);
    save();
}
