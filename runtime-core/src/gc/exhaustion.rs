//! What a thread does when memory runs out, before it throws and in order to throw.

use crate::state::Thread;
use crate::support::{Abrupt, Outcome, publish};
use crate::{seam, threads};
use cilica_base::OutOfMemory;
use cilica_heap::Object;
use cilica_types::{Fault, Known, Loaded};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

/// Each round of finalizers may make more of them due, and other threads may take what they free.
const MAX_ROUNDS: usize = 16;
/// The heap is not shrunk again until it has grown by this much.
const WORTH_A_COLLECTION: usize = 128 << 10;
/// `COR_E_OUTOFMEMORY`.
const HRESULT: u32 = 0x8007_000E;

#[derive(Default)]
pub(crate) struct Exhaustion {
    /// The `OutOfMemoryException` that all threads throw when there is no room for one of their own.
    shared_exception: AtomicUsize,
    /// What the heap held when it was last shrunk for the sake of types and code.
    shrunk_to: AtomicUsize,
}

fn is_out_of_memory(abrupt: &Abrupt) -> bool {
    matches!(abrupt, Abrupt::Error(error) if error.fault() == Fault::OutOfMemory)
}

/// After `attempt` has failed, and collected in doing so, repeats it for as long as finalizers may free more.
#[cold]
pub(crate) fn retry_after_finalizers<T>(thread: &Thread, attempt: &mut dyn FnMut() -> Outcome<T>) -> Outcome<T> {
    let mut outcome = Err(OutOfMemory.into());
    for round in 0..MAX_ROUNDS {
        let before = thread.vm.heap.statistics();
        if !thread.saw_finalizers.take() || !threads::wait_for_finalizers(thread)? {
            break;
        }
        outcome = attempt();
        let after = thread.vm.heap.statistics();
        // Some objects ask to be finalized again, for ever.
        let is_stuck = after.survived_bytes >= before.survived_bytes && after.allocated_bytes == before.allocated_bytes;
        if !outcome.as_ref().is_err_and(is_out_of_memory) || is_stuck && round > 0 {
            break;
        }
    }
    outcome
}

/// Runs `attempt`, which takes memory outside the heap, and again after garbage has given way if there is none.
#[inline]
pub(crate) fn with_room<T>(thread: &Thread, mut attempt: impl FnMut() -> Outcome<T>) -> Outcome<T> {
    match attempt() {
        Err(abrupt) if is_out_of_memory(&abrupt) => make_room_for(thread, &mut attempt),
        outcome => outcome,
    }
}

#[cold]
fn make_room_for<T>(thread: &Thread, attempt: &mut dyn FnMut() -> Outcome<T>) -> Outcome<T> {
    let mut after_collecting = || {
        thread.vm.heap.shrink(thread);
        attempt()
    };
    match after_collecting() {
        Err(first) if is_out_of_memory(&first) => {
            let keep_reason = |last| if is_out_of_memory(&last) { first } else { last };
            retry_after_finalizers(thread, &mut after_collecting).map_err(keep_reason)
        }
        outcome => outcome,
    }
}

/// Loading cannot collect, so this is done ahead of it, once it has used half of the margin that the heap leaves.
pub(crate) fn restore_margin(thread: &Thread) {
    let (heap, shrunk_to) = (&thread.vm.heap, &thread.vm.exhaustion.shrunk_to);
    if thread.vm.platform.free_bytes().is_none_or(|free| free >= heap.margin() / 2) {
        return;
    }
    // A heap that has not grown since may still have turned to garbage, which is worth a look at the very end.
    let is_last_chance = thread.vm.platform.free_bytes().is_some_and(|free| free < WORTH_A_COLLECTION);
    if is_last_chance || heap.statistics().held_bytes >= shrunk_to.load(Relaxed) + WORTH_A_COLLECTION {
        heap.shrink(thread);
        shrunk_to.store(heap.statistics().held_bytes, Relaxed);
    }
}

/// A new `OutOfMemoryException` if there is room for one, and otherwise the shared one.
pub(crate) fn out_of_memory_exception(thread: &Thread, create: impl FnOnce() -> Outcome<Object>) -> Outcome<Object> {
    thread.vm.heap.note_exhaustion();
    let shared = shared_exception(thread);
    if thread.faults_in_progress.get() > 0 && shared.is_ok() {
        return shared;
    }
    match create() {
        Err(Abrupt::Exit) => Err(Abrupt::Exit),
        outcome => outcome.or(shared),
    }
}

/// No constructor runs, since that could need memory. With no message of its own, it has the usual one.
fn shared_exception(thread: &Thread) -> Outcome<Object> {
    let universe = thread.vm.universe;
    let exception = universe.known(Known::Exception)?;
    let class = universe.known(Known::OutOfMemoryException)?.class()?;
    let create = || -> Loaded<usize> {
        let offset = exception.find_field("_HResult")?.offset()?;
        let object = thread.vm.heap.allocate_immortal(&class.shape, 0)?;
        // SAFETY: the object is new, and that field is an `int`.
        unsafe { object.field::<u32>(offset as usize).write(HRESULT) };
        Ok(object.address())
    };
    seam::admit_class(thread, class)?;
    // SAFETY: the word holds an object that never dies.
    Ok(unsafe { Object::from_address(publish(&thread.vm.exhaustion.shared_exception, create)?) }.ok_or(OutOfMemory)?)
}
