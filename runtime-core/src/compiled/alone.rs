//! What compiled code needs of other threads, while there is only one.

use crate::exceptions::Unwind;
use crate::thread::Thread;

pub(super) struct World<'t>(&'t Thread);

impl World<'_> {
    pub fn each(&self, visit: &mut dyn FnMut(&Thread)) {
        visit(self.0);
    }
}

impl Thread {
    pub(super) fn with_world_stopped(&self, work: &mut dyn FnMut(&World<'_>)) {
        work(&World(self));
    }

    pub(super) fn synchronize_cores(&self) {}

    pub(super) fn yield_to_others(&self) -> Result<(), Unwind> {
        self.poll()
    }

    pub(super) fn id(&self) -> u64 {
        1
    }
}
