//! What differs between the machines that the kernel runs on, behind one trait.

#![no_std]

mod description;
mod device_tree;
mod gic;
#[cfg(any(target_os = "none", test))]
mod mailbox;
#[cfg(target_os = "none")]
mod pi4;
mod pl011;
#[cfg_attr(not(target_os = "none"), allow(dead_code, reason = "only the boards make registers"))]
mod registers;
#[cfg(target_os = "none")]
mod virt;

use core::ops::Range;

pub use description::{Conduit, Description, Facilities};
pub use gic::{Acknowledged, Gic};
#[cfg(target_os = "none")]
pub use pi4::Pi4;
pub use pl011::Pl011;
#[cfg(target_os = "none")]
pub use virt::Virt;

/// A GICv2 serves no more cores than this.
pub const MAX_CORES: usize = 8;

/// A machine. The kernel maps [`Board::DEVICES`] at their physical addresses before it uses any other item.
pub trait Board {
    const NAME: &str;
    /// What `Cilica.Devices` knows the board by.
    const NUMBER: i32;
    const DEVICES: Range<usize>;
    const UART: Pl011;
    const UART_INTERRUPT: u32;
    const GIC: Gic;
    /// The cores to start when the firmware does not list them.
    const DEFAULT_CORES: usize;
    /// The physical addresses where other cores look for their entry point, if they do.
    const SPIN_TABLE: Option<Range<usize>>;

    /// Connects the UART to its pins and enables it.
    fn start_uart();

    /// Has the cores run at the board's full speed, if they start slower, and gives that in hertz. It is called once.
    fn raise_clock() -> Option<u32> {
        None
    }

    /// Sends a core to `entry`, with its MMU off, and tells whether it is on its way.
    ///
    /// # Safety
    /// `entry` is code that may run so. `spin_table` is where [`Board::SPIN_TABLE`] is mapped writable, if there is one.
    unsafe fn start_core(facilities: Facilities, core: usize, entry: usize, spin_table: usize) -> bool;

    /// Mixes the hardware's randomness, if it has any, into `seed`.
    fn add_entropy(_facilities: Facilities, _seed: &mut [u8; 32]) {}

    /// Seconds since 1970 began in UTC, if the board has a clock.
    fn utc_seconds() -> Option<u64> {
        None
    }

    /// Begins to restart the machine.
    fn reset(facilities: Facilities);

    /// Begins to turn the machine off, as far as it can be.
    fn halt(facilities: Facilities);
}
