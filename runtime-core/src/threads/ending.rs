//! The end of the program: every thread unwinds from its next poll or its wait, and no handler runs.

use super::polls::Request;
use super::slots::slots;
use crate::state::{Thread, Vm};
use crate::support::Unwind;
use cilica_base::ThreadId;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU64, AtomicUsize};

/// Tells a status of 0 from none.
const ENDED: u64 = 1 << 32;

#[derive(Default)]
pub(super) struct Ending {
    status: AtomicU64,
    joiner: AtomicU64,
    /// The threads that are no longer counted as spawned, but are still waking the joiner.
    leaving: AtomicUsize,
}

#[inline]
pub(crate) fn has_ended(vm: &Vm) -> bool {
    vm.threads.ending.status.load(SeqCst) != 0
}

/// Ends the program, and returns its status: the first one given stands.
pub(crate) fn end_program(vm: &'static Vm, status: i32) -> i32 {
    let word = ENDED | u64::from(status.cast_unsigned());
    if let Err(earlier) = vm.threads.ending.status.compare_exchange(0, word, SeqCst, SeqCst) {
        return earlier as i32;
    }
    // A slot is linked with a weaker ordering than the status has.
    core::sync::atomic::fence(SeqCst);
    for slot in slots(vm) {
        slot.request(Request::End);
        vm.threads.unpark(slot.id());
    }
    status
}

/// Waits for every thread that the runtime started. The program has ended, and the caller is not attached.
pub(crate) fn join_all(vm: &Vm) {
    /// Only the last of several joiners is woken.
    const RECHECK_INTERVAL_NS: u64 = 10_000_000;
    let (registry, ending) = (&vm.threads, &vm.threads.ending);
    ending.joiner.store(registry.current().0, SeqCst);
    while registry.spawned.load(SeqCst) != 0 {
        registry.park(Some(RECHECK_INTERVAL_NS));
    }
    while ending.leaving.load(SeqCst) != 0 {
        registry.yield_now();
    }
}

/// A spawned thread's last use of the runtime and of the platform, either of which may be gone at once.
pub(super) fn note_thread_exit(vm: &Vm) {
    let (registry, ending) = (&vm.threads, &vm.threads.ending);
    ending.leaving.fetch_add(1, SeqCst);
    if registry.spawned.fetch_sub(1, SeqCst) == 1 && has_ended(vm) {
        registry.unpark(ThreadId(ending.joiner.load(SeqCst)));
    }
    ending.leaving.fetch_sub(1, SeqCst);
}

/// Ends the program with this status, unless it has ended already.
pub(crate) fn exit(thread: &Thread, status: i32) -> Unwind {
    end_program(thread.vm, status);
    Unwind::Exit
}
