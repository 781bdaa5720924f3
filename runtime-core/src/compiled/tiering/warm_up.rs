//! Whether the program is still reaching code that it has not run. Most methods that are busy then never repay a compilation.

use crate::state::Vm;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// The clock is read at one in this many first calls, so a trickle of them hardly counts.
const FIRST_CALLS_FOR_A_SAMPLE: u32 = 64;
/// How long after the last sample a program is still starting, and still warming up.
const STARTING_NS: u64 = 250_000_000;
const WARMING_UP_NS: u64 = 1_000_000_000;
/// It takes more than this many samples in a row to warm up again, which one new feature of a running program seldom gives.
const SAMPLES_OF_A_WARM_UP: u32 = 4;

#[derive(Default)]
pub(in crate::compiled) struct WarmUp {
    first_calls: AtomicU32,
    sampled_at_ns: AtomicU64,
    /// How many samples there have been since the last time that none came for [`WARMING_UP_NS`].
    samples: AtomicU32,
    has_started: AtomicBool,
}

pub(super) fn note_first_call(vm: &Vm) {
    let warm_up = &vm.jit.warm_up;
    let earlier = warm_up.first_calls.fetch_add(1, Relaxed);
    if earlier.is_multiple_of(FIRST_CALLS_FOR_A_SAMPLE) {
        let now = vm.platform.monotonic_ns();
        let quiet = now.saturating_sub(warm_up.sampled_at_ns.swap(now, Relaxed));
        warm_up.has_started.fetch_or(earlier != 0 && quiet >= STARTING_NS, Relaxed);
        let before = if quiet < WARMING_UP_NS { warm_up.samples.load(Relaxed) } else { 0 };
        warm_up.samples.store(before + 1, Relaxed);
    }
}

fn quiet_ns(vm: &Vm) -> u64 {
    vm.platform.monotonic_ns().saturating_sub(vm.jit.warm_up.sampled_at_ns.load(Relaxed))
}

/// A program starts only once.
pub(super) fn is_starting(vm: &Vm) -> bool {
    !vm.jit.warm_up.has_started.load(Relaxed) && quiet_ns(vm) < STARTING_NS
}

/// It warms up again whenever it reaches much new code.
pub(super) fn is_warming_up(vm: &Vm) -> bool {
    vm.jit.warm_up.samples.load(Relaxed) > SAMPLES_OF_A_WARM_UP && quiet_ns(vm) < WARMING_UP_NS
}
