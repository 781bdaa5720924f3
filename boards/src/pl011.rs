//! Arm's PL011 UART.
//!
//! The `arm-pl011-uart` crate has the registers that we need, but its `Uart` must be their only owner, so cores would
//! share it through a lock. The report of a fatal error must take no lock, since the core that failed may hold it.

use crate::registers::Registers;

const DATA: usize = 0x00;
const FLAGS: usize = 0x18;
const INTEGER_DIVISOR: usize = 0x24;
const FRACTIONAL_DIVISOR: usize = 0x28;
const LINE_CONTROL: usize = 0x2C;
const CONTROL: usize = 0x30;
const FIFO_LEVELS: usize = 0x34;
const INTERRUPT_MASK: usize = 0x38;
const INTERRUPT_CLEAR: usize = 0x44;

const BUSY: u32 = 1 << 3;
const RECEIVE_EMPTY: u32 = 1 << 4;
const TRANSMIT_FULL: u32 = 1 << 5;
const EIGHT_BITS_WITH_FIFOS: u32 = 0b111 << 4;
const ENABLE_BOTH_WAYS: u32 = 1 | 0b11 << 8;
const RECEIVED_OR_IDLE: u32 = 1 << 4 | 1 << 6;
const ALL_INTERRUPTS: u32 = 0x7FF;

const BAUD_RATE: u32 = 115_200;

#[derive(Clone, Copy)]
pub struct Pl011 {
    pub(crate) registers: Registers,
    pub(crate) clock_hz: u32,
}

impl Pl011 {
    /// Sets 115200 baud, 8 data bits, no parity and 1 stop bit.
    pub fn enable(self) {
        self.drain();
        let registers = self.registers;
        registers.write(CONTROL, 0);
        registers.write(INTERRUPT_MASK, 0);
        registers.write(INTERRUPT_CLEAR, ALL_INTERRUPTS);
        let sixty_fourths = (4 * self.clock_hz + BAUD_RATE / 2) / BAUD_RATE;
        registers.write(INTEGER_DIVISOR, sixty_fourths / 64);
        registers.write(FRACTIONAL_DIVISOR, sixty_fourths % 64);
        // This write latches the divisor, so it comes after.
        registers.write(LINE_CONTROL, EIGHT_BITS_WITH_FIFOS);
        // Interrupting at the lowest level leaves the most time before the receiver overruns.
        registers.write(FIFO_LEVELS, 0);
        registers.write(CONTROL, ENABLE_BOTH_WAYS);
    }

    /// Sends a byte, unless the transmitter is full.
    pub fn try_write(self, byte: u8) -> bool {
        let has_room = self.registers.read(FLAGS) & TRANSMIT_FULL == 0;
        if has_room {
            self.registers.write(DATA, byte.into());
        }
        has_room
    }

    pub fn try_read(self) -> Option<u8> {
        (self.registers.read(FLAGS) & RECEIVE_EMPTY == 0).then(|| self.registers.read(DATA) as u8)
    }

    /// Chooses whether waiting input raises the UART's interrupt.
    pub fn interrupt_on_input(self, enabled: bool) {
        self.registers.write(INTERRUPT_MASK, if enabled { RECEIVED_OR_IDLE } else { 0 });
    }

    /// Waits until the last byte has left the wire. A disabled UART keeps its bytes for ever, so it is not waited for.
    pub fn drain(self) {
        let is_enabled = self.registers.read(CONTROL) & ENABLE_BOTH_WAYS == ENABLE_BOTH_WAYS;
        while is_enabled && self.registers.read(FLAGS) & BUSY != 0 {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_fake(test: impl FnOnce(Pl011)) {
        let mut block = [0u32; 0x20];
        // SAFETY: the array covers every register and outlives the UART.
        test(Pl011 { registers: unsafe { Registers::at(block.as_mut_ptr() as usize) }, clock_hz: 48_000_000 });
    }

    #[test]
    fn the_divisor_follows_from_the_clock() {
        with_fake(|uart| {
            uart.enable();
            let values = [INTEGER_DIVISOR, FRACTIONAL_DIVISOR, LINE_CONTROL, CONTROL].map(|at| uart.registers.read(at));
            assert_eq!(values, [26, 3, 0x70, 0x301]);
        });
    }

    #[test]
    fn a_full_transmitter_is_not_written() {
        with_fake(|uart| {
            assert!(uart.try_write(b'a'));
            uart.registers.write(FLAGS, TRANSMIT_FULL);
            assert!(!uart.try_write(b'b'));
            assert_eq!(uart.registers.read(DATA), b'a'.into());
        });
    }
}
