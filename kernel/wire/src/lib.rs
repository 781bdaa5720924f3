//! What the kernel and its host say to each other: the command line, and framed messages on one serial line.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

pub mod command_line;
mod crash;
mod frame;
mod message;
mod options;
pub mod patch;

pub use crash::{CrashCause, CrashRecord};
pub use frame::{Decoder, MAX_FRAME, MAX_PAYLOAD, Received, checksum, encode};
pub use message::{Message, ProgramState};
pub use options::{KernelOptions, LogLevel, OnExit, Restart};

/// The serial line's rate after a reset, and whenever no transfer is going on.
pub const BAUD_RATE: u32 = 115_200;
/// At any other rate, a board that has had no intact message for this long returns to [`BAUD_RATE`].
pub const SILENCE: core::time::Duration = core::time::Duration::from_secs(3);
/// The version of the messages. The kernel of release 0.1 states none.
pub const PROTOCOL: u8 = 1;

/// The file of the boot partition in which the kernel keeps updates and crash records. It starts as zeros.
pub const STORE_FILE: &str = "cilica.dat";
/// What that file takes beside its two slots.
pub const STORE_OVERHEAD: usize = 256 << 10;

/// The exit status of input that was refused.
pub const REFUSED: i32 = 2;
/// The exit status of a program that ran out of time.
pub const TIMED_OUT: i32 = 124;
/// The exit status of an unhandled exception or a fatal error.
pub const FATAL: i32 = 134;
