//! The thread that runs finalizers. It starts when the first one is due.

use crate::exec::exceptions::Outcome;
use crate::exec::hooks::Hook;
use crate::state::thread::Thread;
use crate::state::vm::Vm;
use cilica_base::{Lock, Priority, ThreadId};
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

impl Vm {
    /// Has the finalizers that are due run soon. Returns false if there is no thread to run them, and none can start.
    pub(crate) fn wake_finalizer(&'static self) -> bool {
        let finalizer = &self.threads.finalizer;
        finalizer.has_work.store(true, SeqCst);
        let mut thread = finalizer.thread.lock();
        match *thread {
            Some(thread) => self.threads.unpark(thread),
            // As on .NET it outranks the program, which could otherwise make garbage faster than it is finalized.
            None => *thread = self.spawn(None, Priority::Highest, run_finalizers, 0).ok(),
        }
        thread.is_some()
    }
}

impl Thread {
    /// Waits for the finalizers that are due now. Returns false if they cannot run, or if one of them is stuck.
    pub(crate) fn wait_for_finalizers(&self) -> Outcome<bool> {
        let (vm, finalizer) = (self.vm, &self.vm.threads.finalizer);
        if finalizer.thread.lock().is_none_or(|id| id == self.slot.id()) {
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
            self.park_until(Some(now + CHECK_INTERVAL_NS), || false)?;
            let latest = finalizer.steps.load(Relaxed);
            if latest != step {
                (step, since) = (latest, now);
            }
        }
        Ok(true)
    }
}

fn run_finalizers(thread: &Thread, _: usize) -> Outcome<()> {
    loop {
        let wait = || thread.park_until(None, || thread.vm.threads.finalizer.take_work());
        // SAFETY: between rounds the thread holds nothing.
        unsafe { thread.holding_only(0, wait) }?;
        thread.enter_hook(Hook::RunFinalizers, &[])?;
    }
}
