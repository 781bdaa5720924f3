//! The threads of one runtime, and the safepoints at which they stop for each other.
//!
//! An attached thread is *running* or *blocked*. Only a running one touches references, its region or its stack's
//! records, and it reaches a poll within a bounded time. These invariants make a stop safe:
//!
//! 1. **No thread starts to run during a stop.** A thread writes that it runs and then reads whether a stop is under
//!    way; a stopper writes that one is and then reads who runs. All four accesses are sequentially consistent, so one
//!    of the two sees the other, and a thread that sees the stop blocks again before it has touched anything.
//! 2. **Every wait is made blocked**, so the stopper waits only for threads that are on their way to a poll. No spin
//!    lock is held across a poll. Rust code that takes long polls too, with [`give_way_to_stop`].
//! 3. **Stoppers take turns in order, and each hands the right to run back to the threads that it held** before the
//!    next one's turn. A thread that collects in a loop therefore starves neither mutators nor other stoppers.
//! 4. **A thread discards its fetched instructions whenever it starts to run**, so it sees all code that was written
//!    while it was blocked. A stop makes its request of blocked threads too, so one that comes back from the host to
//!    find none has missed no stop, and skips both that and the read of the first invariant.
//! 5. **A request is never lost.** The requester sets its bit and then raises the stack limit; a poll lowers the limit
//!    and then takes the bits. At worst a thread polls once for nothing.
//! 6. **A thread that has run since a stop has said so**, in its slot's scan stamp, before it touched a reference. So the
//!    collector need not scan again the stack of one that has only waited.
//!
//! Any thread may unpark any other at any time: every wait tests its own condition before it parks.

mod attach;
#[cfg(compiled_code)]
mod compiling;
mod ending;
mod finalizer;
mod interrupts;
mod parking;
mod polls;
mod safepoint;
mod slots;
mod spawn;

pub(crate) use attach::{attach, detach};
#[cfg(compiled_code)]
pub(crate) use compiling::{synchronize_cores, thread_id, yield_to_others};
pub(crate) use ending::{end_program, exit, has_ended, join_all};
pub(crate) use finalizer::{wait_for_finalizers, wake_finalizer};
pub use interrupts::Verdict;
pub(crate) use interrupts::{
    drop_interrupt_handler, interrupt, is_interrupted, resume, set_interrupt_handler, terminate,
};
pub(crate) use parking::park_until;
pub(crate) use polls::poll;
#[cfg(compiled_code)]
pub(crate) use polls::{Request, request_poll};
pub(crate) use safepoint::{
    MostlyStopped, Stopped, are_all_blocked, assume_others_stopped, blocked, finish_transition_to_running,
    give_way_to_stop, register, transition_to_blocked, try_transition_to_running, with_most_stopped,
    with_others_stopped,
};
#[cfg(compiled_code)]
pub(crate) use safepoint::{finish_transition_to_blocked, try_transition_to_blocked};
pub(crate) use slots::{ThreadSlot, slots, take_slot};
pub(crate) use spawn::{set_priority, spawn};

use cilica_base::Threads;
use core::sync::atomic::{AtomicU64, AtomicUsize};

/// What the threads of a runtime share.
#[derive(Default)]
pub(crate) struct Registry {
    host: Option<&'static dyn Threads>,
    slots: slots::ThreadSlots,
    stop: safepoint::Stop,
    ending: ending::Ending,
    pub finalizer: finalizer::Finalizer,
    interruption: interrupts::Interruption,
    /// The threads that the runtime started, until each one's last use of the runtime.
    spawned: AtomicUsize,
    /// A bit for each core that has run managed code.
    cores: AtomicU64,
}

impl Registry {
    pub fn new(host: Option<&'static dyn Threads>) -> Self {
        let mut registry = Self { host, ..Self::default() };
        registry.finalizer.thread.yield_through(host);
        registry
    }

    /// The platform's threads. Without the feature, the code that would use them is not linked.
    #[inline]
    pub fn host(&self) -> Option<&'static dyn Threads> {
        self.host.filter(|_| cfg!(feature = "threads"))
    }
}
