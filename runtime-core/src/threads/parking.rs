//! Waiting, on a platform with threads or without.

use super::Registry;
use super::ending::has_ended;
use super::safepoint::blocked;
use crate::stack;
use crate::state::Thread;
use crate::support::{Abrupt, Outcome};
use cilica_base::ThreadId;
use cilica_types::{Fault, LoadError};
use core::sync::atomic::Ordering::Relaxed;

impl Registry {
    pub fn current(&self) -> ThreadId {
        self.host().map_or(ThreadId(0), |host| host.current())
    }

    /// Without the platform's threads a wait spins.
    pub fn park(&self, timeout_ns: Option<u64>) {
        self.host().map_or_else(core::hint::spin_loop, |host| host.park(timeout_ns));
    }

    pub fn unpark(&self, thread: ThreadId) {
        self.host().inspect(|host| host.unpark(thread));
    }

    pub fn yield_now(&self) {
        self.host().map_or_else(core::hint::spin_loop, |host| host.yield_now());
    }

    pub fn cores_used(&self) -> u32 {
        self.cores.load(Relaxed).count_ones()
    }
}

/// Waits, blocked, until `is_done` or until the clock reaches `deadline`, and returns whether it was the former.
/// Whoever makes it true then unparks this thread. The end of the program cuts the wait short.
pub(crate) fn park_until(thread: &Thread, deadline: Option<u64>, mut is_done: impl FnMut() -> bool) -> Outcome<bool> {
    let (vm, registry) = (thread.vm, &thread.vm.threads);
    stack::trim_stack(thread);
    let outcome = blocked(thread, || {
        loop {
            if has_ended(vm) {
                return Err(Abrupt::Exit);
            }
            if is_done() {
                return Ok(true);
            }
            match deadline.map(|deadline| deadline.saturating_sub(vm.platform.monotonic_ns())) {
                Some(0) => return Ok(false),
                None if registry.host().is_none() => {
                    let reason = &"The platform has no threads, so this wait would never end.";
                    return Err(LoadError::Described(Fault::PlatformNotSupported, reason).into());
                }
                timeout => registry.park(timeout),
            }
        }
    });
    note_core(thread);
    outcome
}

pub(super) fn note_core(thread: &Thread) {
    let registry = &thread.vm.threads;
    let bit = 1 << (registry.host().map_or(0, |host| host.current_core()) % u64::BITS as usize);
    if registry.cores.load(Relaxed) & bit == 0 {
        registry.cores.fetch_or(bit, Relaxed);
    }
}
