//! The end of the program: every thread unwinds from its next poll or its wait, and no handler runs.

use super::Request;
use crate::state::vm::Vm;
use cilica_base::ThreadId;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU64, AtomicUsize};

/// Tells a status of 0 from none.
const ENDED: u64 = 1 << 32;

#[derive(Default)]
pub(super) struct Ending {
    status: AtomicU64,
    joiner: AtomicU64,
    /// The threads that are no longer counted as spawned, but are still waking the joiner.
    leaving: AtomicUsize,
}

impl Vm {
    #[inline]
    pub(crate) fn has_ended(&self) -> bool {
        self.threads.ending.status.load(SeqCst) != 0
    }

    /// Ends the program, and returns its status: the first one given stands.
    pub(crate) fn end(&'static self, status: i32) -> i32 {
        let word = ENDED | u64::from(status.cast_unsigned());
        if let Err(earlier) = self.threads.ending.status.compare_exchange(0, word, SeqCst, SeqCst) {
            return earlier as i32;
        }
        // A slot is linked with a weaker ordering than the status has.
        core::sync::atomic::fence(SeqCst);
        for slot in self.slots() {
            slot.request(Request::End);
            self.threads.unpark(slot.id());
        }
        status
    }

    /// Waits for every thread that the runtime started. The program has ended, and the caller is not attached.
    pub(crate) fn join_all(&self) {
        /// Only the last of several joiners is woken.
        const RECHECK_INTERVAL_NS: u64 = 10_000_000;
        let (registry, ending) = (&self.threads, &self.threads.ending);
        ending.joiner.store(registry.current().0, SeqCst);
        while registry.spawned.load(SeqCst) != 0 {
            registry.park(Some(RECHECK_INTERVAL_NS));
        }
        while ending.leaving.load(SeqCst) != 0 {
            registry.yield_now();
        }
    }

    /// A spawned thread's last use of the runtime and of the platform, either of which may be gone at once.
    pub(super) fn note_thread_exit(&self) {
        let (registry, ending) = (&self.threads, &self.threads.ending);
        ending.leaving.fetch_add(1, SeqCst);
        if registry.spawned.fetch_sub(1, SeqCst) == 1 && self.has_ended() {
            registry.unpark(ThreadId(ending.joiner.load(SeqCst)));
        }
        ending.leaving.fetch_sub(1, SeqCst);
    }
}
