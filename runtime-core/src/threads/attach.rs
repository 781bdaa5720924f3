//! Making the calling thread a managed one, and an ordinary one again.

use super::safepoint::{register, unregister};
use super::slots::{ThreadSlot, take_slot};
use crate::stack::{self, out_of_line};
use crate::state::{Thread, Vm};
use cilica_base::Fallible;

/// Makes the calling thread a managed one while `work` runs.
pub(crate) fn attach<T>(vm: &'static Vm, work: impl FnOnce(&Thread) -> T) -> Fallible<T> {
    Ok(attach_at(vm, take_slot(vm)?, None, work))
}

/// As [`attach`], in a slot that was taken for it.
pub(crate) fn attach_at<T>(
    vm: &'static Vm,
    slot: &'static ThreadSlot,
    stack_size: Option<usize>,
    work: impl FnOnce(&Thread) -> T,
) -> T {
    let mut thread = Thread::new(vm, slot, stack_size);
    thread.stack.top = &raw const thread as usize;
    // SAFETY: the record stays here until it is unregistered.
    unsafe { register(&thread) };
    let result = out_of_line(&thread, work);
    detach(&thread);
    result
}

pub(crate) fn detach(thread: &Thread) {
    // SAFETY: the region is this thread's.
    unsafe { thread.vm.heap.retire(&thread.header.region) };
    stack::trim_stack(thread);
    unregister(thread);
}
