//! What the compiling tier needs of other threads.

use crate::exec::exceptions::Unwind;
use crate::state::thread::Thread;

impl Thread {
    pub(crate) fn id(&self) -> u64 {
        self.slot.id().0
    }

    /// Returns once every core sees what the caller wrote, and holds no instruction that it fetched before the call. It
    /// waits for no poll.
    pub(crate) fn synchronize_cores(&self) {
        let is_alone = self.vm.slots().all(|slot| core::ptr::eq(slot, self.slot) || slot.is_free());
        // A thread that takes a slot later discards its instructions as it starts to run.
        self.vm.threads.host().filter(|_| !is_alone).inspect(|host| host.synchronize_cores());
    }

    /// One turn of a loop that waits for another thread.
    pub(crate) fn yield_to_others(&self) -> Result<(), Unwind> {
        self.blocked(|| self.vm.threads.yield_now());
        self.poll()
    }
}
