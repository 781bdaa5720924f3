//! The runtime's side of garbage collection: stopping threads, finding their roots, and running out of memory.
//!
//! The collector itself is the crate `cilica-heap`.

mod exhaustion;
mod mutators;
mod scan;

pub(crate) use exhaustion::{Exhaustion, out_of_memory_exception, restore_margin, retry_after_finalizers, with_room};
pub(crate) use scan::Callee;
