//! Starting attached threads.

use super::attach::attach_at;
use super::ending::{exit, note_thread_exit};
use super::safepoint::note_priority;
use super::slots::{ThreadSlot, slots, take_slot};
use crate::seam;
use crate::stack::StackRequest;
use crate::state::{Thread, Vm};
use crate::support::{ABORT_STATUS, Abrupt, Outcome};
use cilica_base::{INITIAL_STACK, Priority, ThreadId};
use cilica_types::{Fault, LoadError};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

/// A thread's whole life. It ends with [`Abrupt::Exit`] when the program does, and any other error ends the program.
pub(crate) type Work = fn(&Thread, usize) -> Outcome<()>;

pub(super) struct Launch {
    vm: &'static Vm,
    stack_size: usize,
    work: Work,
    argument: usize,
}

/// Runs `work` on a new attached thread, with `stack` bytes for managed frames. The program's end waits for it, so it
/// must poll or `park_until` now and then.
pub(crate) fn spawn(
    vm: &'static Vm,
    stack: Option<usize>,
    priority: Priority,
    work: Work,
    argument: usize,
) -> Result<ThreadId, LoadError> {
    let registry = &vm.threads;
    let host =
        registry.host().ok_or(LoadError::Described(Fault::PlatformNotSupported, &"The platform has no threads."))?;
    let stack = StackRequest::new(vm, stack, registry.spawned.load(Relaxed));
    let slot = take_slot(vm)?;
    note_priority(vm, slot, priority);
    *slot.launch.lock() = Some(Launch { vm, stack_size: stack.size, work, argument });
    let others = registry.spawned.fetch_add(1, SeqCst);
    let is_allowed = vm.options.threads_limit.is_none_or(|limit| others < limit as usize);
    // SAFETY: `enter` gets a slot with a launch, and the runtime outlives every thread that it counts.
    let start = || unsafe { host.spawn(stack.reservation, priority, enter, core::ptr::from_ref(slot) as usize) };
    // A program that starts threads until it cannot must still be able to run them.
    let has_memory = vm.platform.free_bytes().is_none_or(|free| free >= INITIAL_STACK + 3 * vm.heap.margin());
    (is_allowed && has_memory).then(start).flatten().ok_or_else(|| {
        registry.spawned.fetch_sub(1, SeqCst);
        slot.vacate(registry);
        let reason = if is_allowed {
            &"The platform could not start another thread."
        } else {
            &"The runtime has as many threads as `threads.limit` allows."
        };
        LoadError::Described(Fault::OutOfMemory, reason)
    })
}

/// Above the normal priority a thread is urgent.
pub(crate) fn set_priority(vm: &'static Vm, thread: ThreadId, priority: Priority) {
    let Some(host) = vm.threads.host() else { return };
    host.set_priority(thread, priority);
    let is_wanted = |slot: &&ThreadSlot| slot.id() == thread && slot.is_present.load(Relaxed);
    slots(vm).find(is_wanted).inspect(|slot| note_priority(vm, slot, priority));
}

/// # Safety
/// `slot` is the address of a slot that was taken for this thread.
unsafe fn enter(slot: usize) {
    // SAFETY: `spawn` passed the address of a slot, which lasts as long as the runtime.
    let slot = unsafe { &*(slot as *const ThreadSlot) };
    let Some(Launch { vm, stack_size, work, argument }) = slot.launch.lock().take() else { return };
    attach_at(vm, slot, Some(stack_size), |thread| match work(thread, argument) {
        Ok(()) | Err(Abrupt::Exit) => {}
        Err(abrupt) => {
            seam::report_unhandled(thread, abrupt);
            exit(thread, ABORT_STATUS);
        }
    });
    note_thread_exit(vm);
}
