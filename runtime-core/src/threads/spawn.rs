//! Starting attached threads.

use super::Seat;
use crate::exceptions::{Abrupt, Outcome};
use crate::thread::{STACK_RESERVE, Thread};
use crate::vm::{ABORT_STATUS, Vm};
use cilica_base::{PAGE_SIZE, Priority, ThreadId};
use cilica_types::{Fault, LoadError};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

/// A platform may commit a stack whole, so only this many threads at a time get a large one by default.
const LARGE_STACKS: usize = 16;
const LARGE_STACK: usize = 4 << 20;
/// Each large stack takes at most this part of the machine's memory.
const LARGE_STACK_SHARE: usize = 256;
const SMALL_STACK: usize = 256 << 10;

/// A thread's whole life. It ends with [`Abrupt::Exit`] when the program does, and any other error ends the program.
pub(crate) type Work = fn(&Thread, usize) -> Outcome<()>;

pub(super) struct Launch {
    vm: &'static Vm,
    work: Work,
    argument: usize,
}

impl Vm {
    /// Runs `work` on a new attached thread, with `stack` bytes for managed frames. The program's end waits for it, so it
    /// must poll or [`Thread::park_until`] now and then.
    pub(crate) fn spawn(
        &'static self,
        stack: Option<usize>,
        priority: Priority,
        work: Work,
        argument: usize,
    ) -> Result<ThreadId, LoadError> {
        let registry = &self.threads;
        let host = registry
            .host()
            .ok_or(LoadError::Described(Fault::PlatformNotSupported, &"The platform has no threads."))?;
        let stack = stack.or(self.options.threads_stack_size).unwrap_or_else(|| self.default_stack());
        let stack = stack.min(self.options.threads_stack_limit.unwrap_or(usize::MAX));
        let size = stack.max(STACK_RESERVE).saturating_add(STACK_RESERVE + PAGE_SIZE - 1) & !(PAGE_SIZE - 1);

        let seat = self.take_seat()?;
        *seat.launch.lock() = Some(Launch { vm: self, work, argument });
        let others = registry.spawned.fetch_add(1, SeqCst);
        let is_allowed = self.options.threads_limit.is_none_or(|limit| others < limit as usize);
        // SAFETY: `enter` gets a seat with a launch, and the runtime outlives every thread that it counts.
        let start = || unsafe { host.spawn(size, priority, enter, core::ptr::from_ref(seat) as usize) };
        is_allowed.then(start).flatten().ok_or_else(|| {
            registry.spawned.fetch_sub(1, SeqCst);
            seat.vacate(|| registry.yield_now());
            let reason = if is_allowed {
                &"The platform could not start another thread."
            } else {
                &"The runtime has as many threads as `threads.limit` allows."
            };
            LoadError::Described(Fault::OutOfMemory, reason)
        })
    }

    fn default_stack(&self) -> usize {
        if self.threads.spawned.load(Relaxed) < LARGE_STACKS {
            (self.platform.memory_size() / LARGE_STACK_SHARE).clamp(SMALL_STACK, LARGE_STACK)
        } else {
            SMALL_STACK
        }
    }
}

/// # Safety
/// `seat` is the address of a seat that was taken for this thread.
unsafe fn enter(seat: usize) {
    // SAFETY: the caller's promise.
    let seat = unsafe { &*(seat as *const Seat) };
    let Some(Launch { vm, work, argument }) = seat.launch.lock().take() else { return };
    Thread::attach_at(vm, seat, |thread| match work(thread, argument) {
        Ok(()) | Err(Abrupt::Exit) => {}
        Err(abrupt) => {
            thread.report_unhandled(abrupt);
            thread.exit(ABORT_STATUS);
        }
    });
    vm.leave_for_good();
}
