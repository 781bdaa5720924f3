//! Starts program images on a board: under QEMU, from an SD card, or over a serial line.
//!
//! This is the code that the `cilica` command and `cargo xtask` share. Each is a [`Front`], which says where images and
//! kernels come from. The crate is published only so that `cilica` can be, and its API may change in any release.

pub mod console;
pub mod debug;
pub mod deploy;
pub mod disk;
pub mod error;
pub mod files;
pub mod flash;
mod front;
#[cfg(feature = "helper")]
pub mod helper;
pub mod kernel;
pub mod keys;
pub mod options;
pub mod process;
pub mod qemu;
pub mod signals;
pub mod tools;

pub use front::Front;
