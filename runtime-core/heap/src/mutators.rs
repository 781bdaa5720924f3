//! What the heap asks of the threads that use it.

use crate::Roots;
use cilica_base::layout::Region;

/// # Safety
/// While `work` runs, no other thread touches a reference, a region or a handle's slot except through the heap's
/// methods; it has seen all that they wrote before, and they see all that it wrote afterwards. `each_region` visits every
/// region that has allocated and was not retired, and `scan_roots` gives every word outside the heap through which an
/// object will be used again, the calling thread's stack and registers too.
pub unsafe trait Mutators {
    /// Stops the other threads, runs `work` once, and resumes them. The heap's locks are held only inside `work`.
    fn while_stopped(&self, work: &mut dyn FnMut());

    /// Lets another thread's stop go ahead, if one is waiting for this thread. The heap's locks are not held.
    fn poll(&self);

    /// Whether the calling thread must be on time, and outranks the others.
    fn is_urgent(&self) -> bool {
        false
    }

    /// A collection that allocation began has outlasted a stop. An idle core may [help](crate::Heap::help) with it.
    fn ask_for_help(&self, _is_long: bool) {}

    /// Called inside `work`. It must not call the heap.
    fn each_region(&self, visit: &mut dyn FnMut(&Region));

    /// Called inside `work`. It must not call the heap.
    fn scan_roots(&self, roots: &mut Roots<'_, '_>);
}
