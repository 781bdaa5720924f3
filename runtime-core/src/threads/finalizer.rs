//! The thread that runs finalizers. It starts when the first one is due.

use super::parking::park_until;
use super::safepoint::note_priority;
use super::spawn::spawn;
use crate::seam;
use crate::stack;
use crate::state::{Thread, Vm};
use crate::support::Outcome;
use cilica_base::{Lock, Priority, ThreadId};
use cilica_interface::hooks;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64};

/// A finalizer that takes this long may be waiting for the thread that waits for it.
const LONGEST_FINALIZER_NS: u64 = 5_000_000_000;
const CHECK_INTERVAL_NS: u64 = 1_000_000;

#[derive(Default)]
pub(crate) struct Finalizer {
    pub(super) thread: Lock<'static, Option<ThreadId>>,
    has_work: AtomicBool,
    is_running: AtomicBool,
    /// How many times it has asked for an object.
    steps: AtomicU64,
    /// One more than the step that took too long, so that nobody waits for it again.
    stalled_before: AtomicU64,
}

impl Finalizer {
    pub fn is_busy(&self) -> bool {
        self.has_work.load(SeqCst) || self.is_running.load(SeqCst)
    }

    pub fn note_step(&self) {
        self.steps.fetch_add(1, Relaxed);
    }

    fn take_work(&self) -> bool {
        self.is_running.store(self.has_work.load(SeqCst), SeqCst);
        self.is_running.load(SeqCst) && self.has_work.swap(false, SeqCst)
    }
}

/// Has the finalizers that are due run soon. Returns false if there is no thread to run them, and none can start.
pub(crate) fn wake_finalizer(vm: &'static Vm) -> bool {
    let finalizer = &vm.threads.finalizer;
    finalizer.has_work.store(true, SeqCst);
    let mut thread = finalizer.thread.lock();
    match *thread {
        Some(thread) => vm.threads.unpark(thread),
        // It outranks most of the program, which could otherwise make garbage faster than it is finalized. It leaves the
        // highest priority to the threads that must be on time.
        None => *thread = spawn(vm, None, Priority::AboveNormal, run_finalizers, 0).ok(),
    }
    thread.is_some()
}

/// Waits for the finalizers that are due now. Returns false if they cannot run, or if one of them is stuck.
pub(crate) fn wait_for_finalizers(thread: &Thread) -> Outcome<bool> {
    let (vm, finalizer) = (thread.vm, &thread.vm.threads.finalizer);
    if finalizer.thread.lock().is_none_or(|id| id == thread.slot.id()) {
        return Ok(false);
    }
    let (mut step, mut since) = (finalizer.steps.load(Relaxed), vm.platform.monotonic_ns());
    // Other threads may keep it busy for ever.
    let last_step = step + vm.heap.statistics().pending_finalizers as u64 + 1;
    while finalizer.is_busy() && step <= last_step {
        let now = vm.platform.monotonic_ns();
        if now - since > LONGEST_FINALIZER_NS {
            finalizer.stalled_before.store(step + 1, Relaxed);
        }
        if finalizer.stalled_before.load(Relaxed) == step + 1 {
            return Ok(false);
        }
        park_until(thread, Some(now + CHECK_INTERVAL_NS), || false)?;
        let latest = finalizer.steps.load(Relaxed);
        if latest != step {
            (step, since) = (latest, now);
        }
    }
    Ok(true)
}

fn run_finalizers(thread: &Thread, _: usize) -> Outcome<()> {
    // It has its priority in order to keep up, and not in order to be on time.
    note_priority(thread.vm, thread.slot, Priority::Normal);
    loop {
        let wait = || park_until(thread, None, || thread.vm.threads.finalizer.take_work());
        // SAFETY: between rounds the thread holds nothing.
        unsafe { stack::holding_only(thread, 0, wait) }?;
        seam::enter_hook(thread, hooks::RunFinalizers, ())?;
    }
}
