//! The thread that runs finalizers. It starts when the first one is due.

use crate::exceptions::Outcome;
use crate::hooks::Hook;
use crate::thread::Thread;
use crate::vm::Vm;
use cilica_base::{Lock, Priority, ThreadId};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::SeqCst;

#[derive(Default)]
pub(super) struct Finalizer {
    pub thread: Lock<'static, Option<ThreadId>>,
    has_work: AtomicBool,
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

fn run_finalizers(thread: &Thread, _: usize) -> Outcome<()> {
    loop {
        thread.park_until(None, || thread.vm.threads.finalizer.has_work.swap(false, SeqCst))?;
        thread.call_hook(Hook::RunFinalizers, &[])?;
    }
}
