//! The end of the kernel itself, after an error that it cannot survive.

use crate::arch::{self, power};
use crate::console;
use cilica_wire::FATAL;
use core::fmt;

/// Ends everything without taking a lock, since this core may hold any.
pub fn die(message: fmt::Arguments) -> ! {
    arch::mask_interrupts();
    console::write_fatal(message, FATAL);
    power::act_on_fatal_error(FATAL);
    arch::stop_core()
}
