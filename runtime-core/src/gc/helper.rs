//! The thread that works on a collection while a core has nothing else to do. It starts with the first long one.
//!
//! It has the program's usual priority, so that a thread which waits for one of the heap's locks does not wait long. It
//! yields after each step, so that it takes next to nothing from a core that another thread wants.

use crate::stack;
use crate::state::{Thread, Vm};
use crate::support::Outcome;
use crate::threads;
use cilica_base::{Priority, ThreadId};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicU64};

/// It has no managed frames.
const STACK: usize = 64 << 10;

#[derive(Default)]
pub(crate) struct Helper {
    /// There has been an attempt to start it.
    is_started: AtomicBool,
    is_ready: AtomicBool,
    thread: AtomicU64,
    has_work: AtomicBool,
}

/// If it cannot start, the threads that allocate do all the work.
pub(super) fn wake_helper(vm: &'static Vm, may_start: bool) {
    let helper = &vm.gc_helper;
    helper.has_work.store(true, SeqCst);
    if helper.is_ready.load(SeqCst) {
        return vm.threads.unpark(ThreadId(helper.thread.load(SeqCst)));
    }
    let has_spare_core = vm.threads.host().is_some_and(|host| host.core_count() > 1);
    // The threads that a limit allows are the program's.
    let is_allowed = vm.options.gc_background && vm.options.threads_limit.is_none();
    if may_start && has_spare_core && is_allowed && !helper.is_started.swap(true, SeqCst) {
        let _ = threads::spawn(vm, Some(STACK), Priority::default(), serve, 0);
    }
}

fn serve(thread: &Thread, _: usize) -> Outcome<()> {
    let (vm, helper) = (thread.vm, &thread.vm.gc_helper);
    helper.thread.store(thread.slot.id().0, SeqCst);
    helper.is_ready.store(true, SeqCst);
    let work = || {
        loop {
            threads::park_until(thread, None, || helper.has_work.swap(false, SeqCst))?;
            while !threads::has_ended(vm) && vm.heap.help(thread) {
                vm.counters.gc_background_steps.increment();
                threads::blocked(thread, || vm.threads.yield_now());
            }
        }
    };
    // SAFETY: the thread runs no managed code, and holds no reference.
    unsafe { stack::holding_only(thread, 0, work) }
}
