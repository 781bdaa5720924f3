//! The date, in nanoseconds since 1970 began in UTC.

use crate::arch::{Machine, clock};
use crate::console::kept;
use cilica_boards::Board;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The date at reset, or zero if it is not known. It wraps, for a date that is earlier than the time since reset.
static EPOCH: AtomicU64 = AtomicU64::new(0);

pub fn now() -> Option<u64> {
    Some(EPOCH.load(Relaxed)).filter(|&epoch| epoch != 0).map(|epoch| epoch.wrapping_add(clock::now()))
}

pub fn set(date: u64) {
    let epoch = date.wrapping_sub(clock::now()) | 1;
    EPOCH.store(epoch, Relaxed);
    kept::with(|kept| kept.epoch = epoch);
}

/// For a program's start. The board's own clock comes first. With neither, an earlier date holds.
pub fn restart(given_seconds: Option<u32>, earliest: Option<u64>) {
    let stated = Machine::utc_seconds().or(given_seconds.map(u64::from)).map(|seconds| seconds * clock::SECOND);
    stated.max(earliest).into_iter().for_each(set);
}
