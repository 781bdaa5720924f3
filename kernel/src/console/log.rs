//! Sends defmt's logs to the host, one message each. A terminal never sees them.

use crate::arch::{self, InterruptState, Lock, clock};
use crate::console;
use cilica_boards::MAX_CORES;
use cilica_wire::{LogLevel, Message};
use core::sync::atomic::{AtomicU16, Ordering::Relaxed};

/// A longer log is cut, and the host reports it as malformed.
const MAX_LOG: usize = 1024;

/// The linker numbers log statements in order of severity.
static FIRST_WANTED: AtomicU16 = AtomicU16::new(u16::MAX);

struct PendingLog {
    interrupts: Option<InterruptState>,
    bytes: heapless::Vec<u8, MAX_LOG>,
}

static PENDING_LOGS: [Lock<PendingLog>; MAX_CORES] =
    [const { Lock::new(PendingLog { interrupts: None, bytes: heapless::Vec::new() }) }; MAX_CORES];

pub fn set_level(level: LogLevel) {
    let ids = defmt::IdRanges::get();
    let firsts = [ids.debug.start, ids.info.start, ids.warn.start, ids.error.start, u16::MAX];
    FIRST_WANTED.store(firsts[level as usize], Relaxed);
}

defmt::timestamp!("{=u64:us}", clock::now() / 1000);

#[defmt::global_logger]
struct Logger;

// SAFETY: each core has a buffer of its own, and runs nothing else from `acquire` to `release`.
unsafe impl defmt::Logger for Logger {
    fn acquire() {
        let state = arch::mask_interrupts();
        let earlier = PENDING_LOGS[arch::core_index()].with(|log| log.interrupts.replace(state));
        assert!(earlier.is_none(), "a log was begun inside another");
    }

    unsafe fn write(bytes: &[u8]) {
        PENDING_LOGS[arch::core_index()].with(|log| _ = log.bytes.extend_from_slice(bytes));
    }

    unsafe fn flush() {}

    unsafe fn release() {
        let mut wanted = heapless::Vec::<u8, MAX_LOG>::new();
        let state = PENDING_LOGS[arch::core_index()].with(|log| {
            if log.bytes.first_chunk().is_some_and(|&id| u16::from_le_bytes(id) >= FIRST_WANTED.load(Relaxed)) {
                _ = wanted.extend_from_slice(&log.bytes);
            }
            log.bytes.clear();
            log.interrupts.take()
        });
        if let Some(state) = state {
            arch::restore_interrupts(state);
        }
        // The wire takes 87 µs for each byte, so a copy is sent, with interrupts as the caller had them.
        if !wanted.is_empty() {
            console::send(Message::Log { bytes: &wanted });
        }
    }
}
