//! The state of a runtime, and of each of its threads.
//!
//! A field whose type belongs to a higher module is that module's to use. The functions that work on the state are in
//! those modules too, and take a `&Thread` or a `&Vm`.

mod thread;
mod vm;

pub(crate) use thread::Thread;
pub(crate) use vm::{HAS_DEBUGGER, HAS_DYNAMIC_CODE, Vm};
