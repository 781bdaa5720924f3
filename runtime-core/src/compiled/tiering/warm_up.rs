//! Whether the program is still reaching code that it has not run. Most methods that are busy then never repay a compilation.

use crate::state::Vm;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

/// A program is warming up while it calls this many methods for the first time in less than this time.
const FIRST_CALLS: u32 = 64;
const PERIOD_NS: u64 = 250_000_000;

#[derive(Default)]
pub(in crate::compiled) struct WarmUp {
    first_calls: AtomicU32,
    ends_at_ns: AtomicU64,
    /// It has ended at some time since the precompiled library was opened.
    has_ended: AtomicBool,
}

pub(super) fn note_first_call(vm: &Vm) {
    let warm_up = &vm.jit.warm_up;
    if warm_up.first_calls.fetch_add(1, Relaxed).is_multiple_of(FIRST_CALLS) {
        let now = vm.platform.monotonic_ns();
        let earlier_end = warm_up.ends_at_ns.swap(now + PERIOD_NS, Relaxed);
        warm_up.has_ended.fetch_or(earlier_end <= now && vm.counters.aot_library_methods.get() != 0, Relaxed);
    }
}

pub(super) fn is_warming_up(vm: &Vm) -> bool {
    vm.platform.monotonic_ns() < vm.jit.warm_up.ends_at_ns.load(Relaxed)
}

/// Whether it has been warming up ever since it first used the precompiled library.
pub(super) fn is_starting(vm: &Vm) -> bool {
    !vm.jit.warm_up.has_ended.load(Relaxed) && is_warming_up(vm)
}
