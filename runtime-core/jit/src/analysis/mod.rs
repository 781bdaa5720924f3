//! What passes learn about a graph without changing what it does.

mod dominators;
mod facts;
mod loops;
mod memory;
mod traversal;

pub(crate) use dominators::Dominators;
pub(crate) use facts::{Facts, Range};
pub(crate) use loops::find_loops;
pub(crate) use memory::{Available, Effects};
pub(crate) use traversal::reverse_postorder;
