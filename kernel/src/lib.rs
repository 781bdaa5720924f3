//! A kernel for one program at a time. It gives the runtime a [`runtime_core::Platform`], and the program's user a
//! serial console.

#![no_std]

extern crate alloc;

// These touch no hardware, and are tested on the build machine.
pub mod bitmap;
pub mod call_tree;
pub mod publish;
pub mod scheduler;
pub mod settings;
pub mod symbol_file;

#[cfg(feature = "board")]
mod arch;
#[cfg(feature = "board")]
mod boot;
#[cfg(feature = "board")]
mod console;
#[cfg(feature = "board")]
mod debugger;
#[cfg(feature = "board")]
mod fault;
#[cfg(feature = "board")]
mod interrupts;
#[cfg(feature = "board")]
mod memory;
#[cfg(feature = "board")]
mod platform;
#[cfg(feature = "board")]
mod power;
#[cfg(feature = "board")]
mod profiler;
#[cfg(feature = "board")]
mod program;
#[cfg(feature = "board")]
mod random;
#[cfg(feature = "board")]
mod threads;
#[cfg(feature = "board")]
mod traps;

#[cfg(feature = "board")]
pub use {
    arch::without_interrupts,
    boot::boot,
    console::Writer,
    interrupts::wait as wait_for_interrupt,
    platform::Kernel,
    program::{Inspector, Launch, exit, run_inspected},
};

/// The board that this build runs on.
#[cfg(feature = "pi4")]
pub type Machine = cilica_boards::Pi4;
/// The board that this build runs on.
#[cfg(all(feature = "virt", not(feature = "pi4")))]
pub type Machine = cilica_boards::Virt;
