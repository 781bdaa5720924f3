//! A kernel for one program at a time. It gives the runtime a [`runtime_core::Platform`], and the program's user a
//! serial console.
//!
//! Its modules import one way, in the order that `docs/architecture.md` gives.
//!
//! `main.rs`, `devices.rs` and `serial_ports.rs` are the binary, which runs the .NET runtime on this library.

#![no_std]

extern crate alloc;

#[cfg(feature = "board")]
mod arch;
#[cfg(feature = "board")]
mod boot;
#[cfg(feature = "board")]
mod console;
#[cfg(feature = "board")]
mod diagnostics;
#[cfg(feature = "board")]
mod memory;
#[cfg(feature = "board")]
mod program;
#[cfg(feature = "board")]
mod sched;
#[cfg(feature = "board")]
mod vectors;

/// The files that touch no hardware. Without a board only they are built, so that their tests run on the build machine.
#[cfg(not(feature = "board"))]
#[path = "."]
pub mod portable {
    #[path = "memory/bitmap.rs"]
    pub mod bitmap;
    #[path = "diagnostics/call_tree.rs"]
    pub mod call_tree;
    #[path = "program/policy.rs"]
    pub mod policy;
    #[path = "arch/publish.rs"]
    pub mod publish;
    #[path = "sched/scheduler/mod.rs"]
    pub mod scheduler;
    #[path = "program/settings.rs"]
    pub mod settings;
    #[path = "memory/slabs.rs"]
    pub mod slabs;
    #[path = "program/store/mod.rs"]
    pub mod store;
    #[path = "diagnostics/symbol_file.rs"]
    pub mod symbol_file;
    #[path = "console/transcript.rs"]
    pub mod transcript;
}

#[cfg(feature = "board")]
pub use {
    arch::{Machine, power::facilities, without_interrupts},
    boot::boot,
    console::{Writer, ports},
    program::{Inspector, Kernel, Launch, Services, exit, run_inspected},
    sched::interrupts::wait as wait_for_interrupt,
};
