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

const CLEAR_TO_SEND: u32 = 1;
const BUSY: u32 = 1 << 3;
const RECEIVE_EMPTY: u32 = 1 << 4;
const TRANSMIT_FULL: u32 = 1 << 5;
const FIFOS: u32 = 1 << 4;
const BREAK: u32 = 1;
const REQUEST_TO_SEND: u32 = 1 << 11;
const HARDWARE_HANDSHAKE: u32 = 0b11 << 14;
const ENABLE_BOTH_WAYS: u32 = 1 | 0b11 << 8;
const RECEIVED_OR_IDLE: u32 = 1 << 4 | 1 << 6;
const TRANSMITTED: u32 = 1 << 5;
const ALL_INTERRUPTS: u32 = 0x7FF;

/// How a UART sends and receives. The numbers of the parity are those of .NET's enum.
#[derive(Clone, Copy)]
pub struct SerialFormat {
    pub baud_rate: u32,
    /// From 5 to 8.
    pub data_bits: u8,
    /// None, odd, even, mark or space, from 0 to 4.
    pub parity: u8,
    pub has_two_stop_bits: bool,
    /// The UART itself drives RTS and obeys CTS.
    pub has_handshake: bool,
}

impl SerialFormat {
    /// 8 data bits, no parity and 1 stop bit.
    pub const fn plain(baud_rate: u32) -> Self {
        Self { baud_rate, data_bits: 8, parity: 0, has_two_stop_bits: false, has_handshake: false }
    }
}

#[derive(Clone, Copy)]
pub struct Pl011 {
    pub(crate) registers: Registers,
    pub(crate) clock_hz: u32,
}

impl Pl011 {
    /// Sets 115200 baud, 8 data bits, no parity and 1 stop bit.
    pub fn enable(self) {
        self.drain();
        self.configure(SerialFormat::plain(115_200)).expect("every board's clock gives that rate");
    }

    /// The divisor for a baud rate, in sixty-fourths, if the clock can give that rate.
    pub fn divisor(self, baud_rate: u32) -> Option<u32> {
        let divisor = (4 * self.clock_hz + baud_rate / 2).checked_div(baud_rate)?;
        (64..=64 * 0xFFFF).contains(&divisor).then_some(divisor)
    }

    /// Enables the UART, with no interrupt. Gives `None`, having changed nothing, for a format that it does not have.
    pub fn configure(self, format: SerialFormat) -> Option<()> {
        let sixty_fourths = self.divisor(format.baud_rate)?;
        let parity = [0, 0x02, 0x06, 0x82, 0x86].get(usize::from(format.parity))?;
        let length = u32::from(format.data_bits).checked_sub(5).filter(|&length| length < 4)?;
        let registers = self.registers;
        registers.write(CONTROL, 0);
        registers.write(INTERRUPT_MASK, 0);
        registers.write(INTERRUPT_CLEAR, ALL_INTERRUPTS);
        registers.write(INTEGER_DIVISOR, sixty_fourths / 64);
        registers.write(FRACTIONAL_DIVISOR, sixty_fourths % 64);
        // This write latches the divisor, so it comes after.
        registers.write(LINE_CONTROL, length << 5 | FIFOS | u32::from(format.has_two_stop_bits) << 3 | parity);
        // Interrupting at the lowest level leaves the most time before the receiver overruns.
        registers.write(FIFO_LEVELS, 0);
        registers.write(CONTROL, ENABLE_BOTH_WAYS | if format.has_handshake { HARDWARE_HANDSHAKE } else { 0 });
        Some(())
    }

    /// Turns the UART and its interrupt off, and drops what it holds.
    pub fn disable(self) {
        [INTERRUPT_MASK, CONTROL, LINE_CONTROL].into_iter().for_each(|register| self.registers.write(register, 0));
    }

    pub fn set_lines(self, requests_to_send: bool, is_breaking: bool) {
        self.registers.modify(CONTROL, REQUEST_TO_SEND, if requests_to_send { REQUEST_TO_SEND } else { 0 });
        self.registers.modify(LINE_CONTROL, BREAK, is_breaking.into());
    }

    pub fn is_clear_to_send(self) -> bool {
        self.registers.read(FLAGS) & CLEAR_TO_SEND != 0
    }

    /// Whether a byte has yet to leave the wire.
    pub fn is_sending(self) -> bool {
        self.registers.read(FLAGS) & BUSY != 0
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
        self.try_read_with_errors().map(|(byte, _)| byte)
    }

    /// A byte, and from the lowest bit up whether it had a framing error, a parity error, a break or an overrun.
    pub fn try_read_with_errors(self) -> Option<(u8, u8)> {
        let word = (self.registers.read(FLAGS) & RECEIVE_EMPTY == 0).then(|| self.registers.read(DATA))?;
        Some((word as u8, (word >> 8) as u8 & 0xF))
    }

    /// Chooses whether waiting input raises the UART's interrupt.
    pub fn interrupt_on_input(self, enabled: bool) {
        self.set_interrupts(enabled, false);
    }

    /// The interrupt for output comes as a transmitter that was full runs low.
    pub fn set_interrupts(self, on_input: bool, on_output: bool) {
        let input = if on_input { RECEIVED_OR_IDLE } else { 0 };
        self.registers.write(INTERRUPT_MASK, input | if on_output { TRANSMITTED } else { 0 });
    }

    /// Waits until the last byte has left the wire. A disabled UART keeps its bytes for ever, so it is not waited for.
    pub fn drain(self) {
        let is_enabled = self.registers.read(CONTROL) & ENABLE_BOTH_WAYS == ENABLE_BOTH_WAYS;
        while is_enabled && self.is_sending() {}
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
    fn a_format_is_set_whole_or_not_at_all() {
        with_fake(|uart| {
            let values =
                || [INTEGER_DIVISOR, FRACTIONAL_DIVISOR, LINE_CONTROL, CONTROL].map(|at| uart.registers.read(at));
            let format =
                SerialFormat { baud_rate: 9600, data_bits: 7, parity: 2, has_two_stop_bits: true, has_handshake: true };
            assert_eq!((uart.configure(format), values()), (Some(()), [312, 32, 0x5E, 0xC301]));
            let [none, slow, fast] = [0, 45, 4_000_000].map(SerialFormat::plain);
            for format in
                [none, slow, fast, SerialFormat { data_bits: 9, ..format }, SerialFormat { parity: 5, ..format }]
            {
                assert_eq!((uart.configure(format), values()), (None, [312, 32, 0x5E, 0xC301]));
            }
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
