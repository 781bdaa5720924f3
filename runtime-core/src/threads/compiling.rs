//! What the compiling tier needs of other threads.

use super::polls::poll;
use super::safepoint::blocked;
use super::slots::slots;
use crate::state::Thread;
use crate::support::Unwind;

pub(crate) fn thread_id(thread: &Thread) -> u64 {
    thread.slot.id().0
}

/// Returns once every core sees what the caller wrote, and holds no instruction that it fetched before the call. It
/// waits for no poll.
pub(crate) fn synchronize_cores(thread: &Thread) {
    let is_alone = slots(thread.vm).all(|slot| core::ptr::eq(slot, thread.slot) || slot.is_free());
    // A thread that takes a slot later discards its instructions as it starts to run.
    thread.vm.threads.host().filter(|_| !is_alone).inspect(|host| host.synchronize_cores());
}

/// One turn of a loop that waits for another thread.
pub(crate) fn yield_to_others(thread: &Thread) -> Result<(), Unwind> {
    blocked(thread, || thread.vm.threads.yield_now());
    poll(thread)
}
