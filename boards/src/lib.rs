//! What differs between the machines that the kernel runs on, behind one trait.

#![no_std]

extern crate alloc;

mod description;
mod device_tree;
#[cfg(any(target_os = "none", test))]
mod genet;
mod gic;
#[cfg(any(target_os = "none", test))]
mod mailbox;
#[cfg(target_os = "none")]
mod pi4;
mod pl011;
#[cfg_attr(not(target_os = "none"), allow(dead_code, reason = "only the boards make registers"))]
mod registers;
#[cfg(target_os = "none")]
mod sd;
#[cfg(target_os = "none")]
mod virt;
#[cfg(target_os = "none")]
mod virtio;
mod watchdog;

use alloc::boxed::Box;
use cilica_files::fat::BlockDevice;
use cilica_network::NetworkDevice;
use cilica_system::Errno;
use core::ops::Range;

pub use description::{Conduit, Description, Facilities};
pub use gic::{Acknowledged, Gic};
#[cfg(target_os = "none")]
pub use pi4::Pi4;
pub use pl011::{Pl011, SerialFormat};
#[cfg(target_os = "none")]
pub use virt::Virt;
pub use watchdog::Watchdog;

/// A GICv2 serves no more cores than this.
pub const MAX_CORES: usize = 8;

/// How a driver waits, without taking a core.
pub trait Waiting: Sync {
    /// Sleeps until `is_done`, which it asks at once and after each `interrupt`. Gives false if the time ran out first.
    fn until(&self, interrupt: u32, timeout_ns: Option<u64>, is_done: &mut dyn FnMut() -> bool) -> bool;

    /// Sleeps for at least this long.
    fn sleep(&self, nanoseconds: u64);
}

/// A UART other than the console. Its interrupt may be shared, with the console too.
#[derive(Clone, Copy)]
pub struct SerialPort {
    pub uart: Pl011,
    pub interrupt: u32,
}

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
    const WATCHDOG: Option<Watchdog> = None;

    /// Connects the UART to its pins and enables it.
    fn start_uart();

    /// Whether this is an emulator's model of a real board, which lacks some of its devices.
    fn is_emulated(_facilities: Facilities) -> bool {
        false
    }

    /// The UART that Linux calls `/dev/ttyAMA` and this number, if it is there and is not the console.
    fn serial_port(_facilities: Facilities, _number: usize) -> Option<SerialPort> {
        None
    }

    /// Has the cores run at the board's full speed, if they start slower, and gives that in hertz. It is called once.
    fn raise_clock() -> Option<u32> {
        None
    }

    /// Sends a core to `entry`, with its MMU off, and tells whether it is on its way.
    ///
    /// # Safety
    /// `entry` is code that may run so. `spin_table` is where [`Board::SPIN_TABLE`] is mapped writable, if there is one.
    unsafe fn start_core(facilities: Facilities, core: usize, entry: usize, spin_table: usize) -> bool;

    /// Mixes 256 bits of the hardware's randomness into `seed`, or else leaves it as it is.
    fn add_entropy(_facilities: Facilities, _seed: &mut [u8; 32]) {}

    /// Starts the disk, if one is there. It is called once. Drivers take memory for DMA from the global allocator, which
    /// must give physical addresses.
    fn start_disk(_waiting: &'static dyn Waiting) -> Result<Option<Box<dyn BlockDevice>>, Errno> {
        Ok(None)
    }

    /// Starts the network device, if one is there, and gives it with its interrupt. It is called once, and does not wait
    /// for a link.
    fn start_network(_facilities: Facilities, _waiting: &'static dyn Waiting) -> Option<(Box<dyn NetworkDevice>, u32)> {
        None
    }

    /// Seconds since 1970 began in UTC, if the board has a clock.
    fn utc_seconds() -> Option<u64> {
        None
    }

    /// Begins to restart the machine.
    fn reset(facilities: Facilities);

    /// Begins to turn the machine off, as far as it can be.
    fn halt(facilities: Facilities);
}
