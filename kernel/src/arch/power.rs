//! What the machine does once its program has ended.

use super::Machine;
use cilica_boards::{Board, Facilities};
use cilica_wire::OnExit;
use qemu_exit::QEMUExit;
use spin::Once;

/// Readable without a lock, for the sake of panics.
static CONFIGURATION: Once<(OnExit, Facilities)> = Once::new();

pub fn configure(on_exit: OnExit, facilities: Facilities) {
    CONFIGURATION.call_once(|| (on_exit, facilities));
}

pub fn facilities() -> Option<Facilities> {
    CONFIGURATION.get().map(|&(_, facilities)| facilities)
}

/// Returns only if the machine is to wait for another program.
pub fn act_on_exit(status: i32) {
    let Some(&(on_exit, facilities)) = CONFIGURATION.get() else { return };
    Machine::UART.drain();
    match on_exit {
        OnExit::Wait => return,
        OnExit::Halt => Machine::halt(facilities),
        OnExit::Reset => Machine::reset(facilities),
        OnExit::Semihosting => qemu_exit::AArch64::new().exit(status as u32),
    }
    super::stop_core()
}
