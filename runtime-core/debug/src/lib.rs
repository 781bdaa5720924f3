//! What a debugger and the runtime say to each other. The runtime knows methods, offsets and values; the debugger adds
//! the names, the lines and the formatting.
//!
//! Each [`Request`] gets one reply: a zero and then its result, or a one and then the reason for a refusal. A result that
//! is a list ends where the reply is full, and the debugger asks again from there until it gets nothing.
//!
//! No address crosses the line, and the runtime checks each step of a [`Place`]. So a request reaches only variables.

#![no_std]
#![forbid(unsafe_code)]

#[macro_use]
mod encoding;
mod messages;

pub use encoding::{Encoded, List, Writer};
pub use messages::*;

/// It changes whenever a message does.
pub const VERSION: u32 = 1;
/// The most bytes in a request or a reply.
pub const MAX_MESSAGE: usize = 2048;
pub const MAX_BREAKPOINTS: usize = 160;
/// The first byte of a reply.
pub const SUCCEEDED: u8 = 0;
pub const REFUSED: u8 = 1;
