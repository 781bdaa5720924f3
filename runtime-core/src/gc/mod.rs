//! The runtime's side of garbage collection: stopping threads, finding their roots, and running out of memory.
//!
//! The collector itself is the crate `cilica-heap`.

pub(crate) mod exhaustion;
pub(crate) mod scan;
