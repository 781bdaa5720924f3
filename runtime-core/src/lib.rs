//! A .NET runtime for kernels and firmware.

#![no_std]

#[cfg(feature = "std")]
extern crate std;

#[macro_use]
mod log;

mod arguments;
mod casts;
#[cfg_attr(not(compiled_code), path = "uncompiled.rs")]
mod compiled;
mod error;
mod exceptions;
mod hooks;
#[cfg(feature = "std")]
mod host;
mod initialization;
mod interp;
mod methods;
mod natives;
mod objects;
mod runtime;
mod scratch;
mod stack;
mod thread;
mod threads;
mod vm;

pub use cilica_base::{
    CodeMemory, Counters, OptionError, Options, PAGE_SIZE, Pages, Platform, Priority, Stream, ThreadId, Threads,
};
pub use error::Error;
#[cfg(feature = "std")]
pub use host::HostPlatform;
pub use runtime::Runtime;
