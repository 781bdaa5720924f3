//! Sockets for a Cilica runtime.

#![no_std]
#![forbid(unsafe_code)]

mod device;

pub use device::{MAX_FRAME, NetworkDevice};
