//! A thread's stack, as the collector, exceptions and traces see it.
//!
//! Rust frames, interpreted frames and compiled frames share one machine stack. Wherever one kind calls another, the
//! code that does so links an [`Activation`] into the thread, in its own frame, and unlinks it before it returns. So the
//! records are in the stack's order, each lies below everything that its caller owns, and no unwinding ever skips one.
//!
//! Interpreted frames that call each other share one record. They lie in *chunks* of the stack, which the interpreter takes
//! a few kilobytes at a time, so such a call needs no machine frame.

mod activation;
mod growth;
mod interpreted;
mod names;
mod registers;
mod segment;
mod tail_call;
mod walk;

#[cfg(compiled_code)]
pub(crate) use activation::activations;
pub(crate) use activation::{Activation, Link, holding_only, links, out_of_line, with_activation};
pub(crate) use growth::{StackExtent, StackRequest, grow_stack, has_stack_down_to, may_reach, trim_stack};
pub(crate) use interpreted::{Block, Frame, FrameSpace, InnermostFrame};
pub(crate) use names::FrameName;
pub(crate) use registers::{SavedRegisters, stack_pointer};
pub(crate) use segment::Segment;
pub(crate) use tail_call::TailCall;
pub(crate) use walk::{ManagedFrame, Reach, each_frame, walk};
