//! What the kernel and its host say to each other: the command line, and framed messages on one serial line.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod command_line;
mod frame;
mod message;
mod options;

pub use frame::{Decoder, MAX_FRAME, MAX_PAYLOAD, Received, checksum, encode};
pub use message::Message;
pub use options::{KernelOptions, LogLevel, OnExit};

/// The exit status of input that was refused.
pub const REFUSED: i32 = 2;
/// The exit status of a program that ran out of time.
pub const TIMED_OUT: i32 = 124;
/// The exit status of an unhandled exception or a fatal error.
pub const FATAL: i32 = 134;
