//! Threads: which one each core runs, and how they sleep and wake.

pub mod interrupts;
mod scheduler;
pub mod threads;

use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

pub use scheduler::Reason;

static CORE_COUNT: AtomicUsize = AtomicUsize::new(1);

/// How many cores run threads. Any others sleep for good.
pub fn core_count() -> usize {
    CORE_COUNT.load(SeqCst)
}

pub fn set_core_count(count: usize) {
    CORE_COUNT.store(count, SeqCst);
}
