//! The runtime's side of garbage collection: stopping threads, finding their roots, unloading, and running out of memory.
//!
//! The collector itself is the crate `cilica-heap`.

mod exhaustion;
mod helper;
mod loaders;
mod mutators;
mod scan;
mod unloading;

pub(crate) use exhaustion::{Exhaustion, out_of_memory_exception, restore_margin, retry_after_finalizers, with_room};
pub(crate) use helper::Helper;
pub(crate) use loaders::{Loaders, anchor_of, create_loader, release_loaders};
pub(crate) use scan::Callee;
pub(crate) use unloading::{collect_and_unload, compact_and_unload, has_loaders, unload_if_due};
