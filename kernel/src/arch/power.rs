//! What the machine does once its program has ended.

use super::{Machine, clock};
use cilica_boards::{Board, Facilities};
use cilica_wire::{KernelOptions, OnExit, Restart};
use qemu_exit::QEMUExit;
use spin::Once;

/// Keeps a kernel that fails as it boots from doing so in a tight loop.
const DELAY_AFTER_FATAL_ERROR: u64 = 10 * clock::SECOND;

/// Readable without a lock, for the sake of panics.
static CONFIGURATION: Once<(KernelOptions, Facilities)> = Once::new();

pub fn configure(options: KernelOptions, facilities: Facilities) {
    CONFIGURATION.call_once(|| (options, facilities));
}

pub fn facilities() -> Option<Facilities> {
    CONFIGURATION.get().map(|&(_, facilities)| facilities)
}

/// Returns only if the machine is to wait for another program.
pub fn act_on_exit(status: i32) {
    let Some(&(options, facilities)) = CONFIGURATION.get() else { return };
    Machine::UART.drain();
    match options.on_exit {
        OnExit::Wait => return,
        OnExit::Halt => Machine::halt(facilities),
        OnExit::Reset => Machine::reset(facilities),
        OnExit::Semihosting => qemu_exit::AArch64::new().exit(status as u32),
    }
    super::stop_core()
}

pub fn reset() -> ! {
    Machine::UART.drain();
    facilities().into_iter().for_each(Machine::reset);
    super::stop_core()
}

/// For the kernel's own end, after which only a reset can start a program again.
pub fn act_on_fatal_error(status: i32) {
    let Some((options, _)) = CONFIGURATION.get() else { return };
    let recovers = options.restart != Restart::Never || options.store;
    if options.on_exit == OnExit::Reset || options.on_exit == OnExit::Wait && recovers {
        let deadline = clock::now() + DELAY_AFTER_FATAL_ERROR;
        while clock::now() < deadline {
            super::relax();
        }
        reset();
    }
    act_on_exit(status);
}
