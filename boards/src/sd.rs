//! An SD card behind an SDHCI controller, at 25 MHz on four lines.
//!
//! Data goes through the controller's register, since the Pi's DMA reaches only a part of RAM that depends on the chip's
//! revision. Every access is of 32 bits, which is all that the Pi's controller takes.

use crate::{Waiting, registers::Registers};
use cilica_files::fat::{BlockDevice, SECTOR};
use cilica_system::{Errno, Result};

const BLOCK_SIZE_AND_COUNT: usize = 0x04;
const ARGUMENT: usize = 0x08;
const COMMAND: usize = 0x0C;
const RESPONSE: usize = 0x10;
const DATA: usize = 0x20;
const STATE: usize = 0x24;
const HOST_CONTROL: usize = 0x28;
const CLOCK_AND_RESET: usize = 0x2C;
const STATUS: usize = 0x30;
const STATUS_ENABLE: usize = 0x34;
const SIGNAL_ENABLE: usize = 0x38;
const CAPABILITIES: usize = 0x40;

// In `STATE`.
const LINES_BUSY: u32 = 0b11;
const CARD_INSERTED: u32 = 1 << 16;
// In `HOST_CONTROL`.
const FOUR_LINES: u32 = 1 << 1;
const POWER_AT_3_3_VOLTS: u32 = 0xF << 8;
// In `CLOCK_AND_RESET`.
const INTERNAL_CLOCK: u32 = 1;
const CLOCK_STABLE: u32 = 1 << 1;
const CARD_CLOCK: u32 = 1 << 2;
const LONGEST_DATA_TIMEOUT: u32 = 0xE << 16;
const RESET_ALL: u32 = 1 << 24;
const RESET_LINES: u32 = 0b11 << 25;
// In `STATUS`.
const COMMAND_DONE: u32 = 1;
const TRANSFER_DONE: u32 = 1 << 1;
const WRITE_READY: u32 = 1 << 4;
const READ_READY: u32 = 1 << 5;
const ERRORS: u32 = 0x3FF << 16;
// In `COMMAND`: the transfer's mode, then the kind of response, with the checks that it allows.
const MANY_BLOCKS: u32 = 1 << 5 | 1 << 2 | 1 << 1;
const READS: u32 = 1 << 4;
const LONG: u32 = 1 << 16 | 1 << 19;
const UNCHECKED: u32 = 2 << 16;
const SHORT: u32 = UNCHECKED | 0b11 << 19;
const SHORT_THEN_BUSY: u32 = SHORT | 1 << 16;
const HAS_DATA: u32 = 1 << 21;

const GO_IDLE: u32 = 0;
const SEND_CID: u32 = 2 << 24 | LONG;
const SEND_ADDRESS: u32 = 3 << 24 | SHORT;
const SELECT: u32 = 7 << 24 | SHORT_THEN_BUSY;
const CHECK_VOLTAGE: u32 = 8 << 24 | SHORT;
const SEND_CSD: u32 = 9 << 24 | LONG;
const STOP: u32 = 12 << 24 | SHORT_THEN_BUSY;
const SEND_STATUS: u32 = 13 << 24 | SHORT;
const SET_BLOCK_LENGTH: u32 = 16 << 24 | SHORT;
const READ_BLOCK: u32 = 17 << 24 | SHORT | HAS_DATA | READS;
const READ_BLOCKS: u32 = 18 << 24 | SHORT | HAS_DATA | READS | MANY_BLOCKS;
const WRITE_BLOCK: u32 = 24 << 24 | SHORT | HAS_DATA;
const WRITE_BLOCKS: u32 = 25 << 24 | SHORT | HAS_DATA | MANY_BLOCKS;
const APPLICATION_COMMAND: u32 = 55 << 24 | SHORT;
const SET_BUS_WIDTH: u32 = 6 << 24 | SHORT;
const START_UP: u32 = 41 << 24 | UNCHECKED;

/// 2.7 to 3.6 V, and a pattern for the card to repeat.
const VOLTAGE_CHECK: u32 = 0x1AA;
// In the card's operating conditions.
const VOLTAGES: u32 = 0x00FF_8000;
const HIGH_CAPACITY: u32 = 1 << 30;
const STARTED: u32 = 1 << 31;
/// In the card's status: a bad address, a write-protected block, or a failure of its own.
const CARD_ERRORS: u32 = 0x6438_0000;

const MILLISECOND: u64 = 1_000_000;
/// Ten times what the standard allows a write.
const TIMEOUT: u64 = 5000 * MILLISECOND;
const ATTEMPTS: usize = 3;
const IDENTIFICATION_KHZ: u32 = 400;
const TRANSFER_KHZ: u32 = 25_000;

pub struct SdCard {
    registers: Registers,
    interrupt: u32,
    waiting: &'static dyn Waiting,
    /// In the high half, as commands take it.
    address: u32,
    counts_sectors: bool,
    sector_count: u64,
    /// The controller can miss a write that comes within a few of the card's cycles of the last.
    is_slow: bool,
}

impl SdCard {
    pub fn start(registers: Registers, interrupt: u32, waiting: &'static dyn Waiting) -> Result<Option<Self>> {
        if registers.read(STATE) & CARD_INSERTED == 0 {
            return Ok(None);
        }
        let mut card =
            Self { registers, interrupt, waiting, address: 0, counts_sectors: false, sector_count: 0, is_slow: true };
        card.set(CLOCK_AND_RESET, RESET_ALL);
        card.poll(CLOCK_AND_RESET, RESET_ALL, 0)?;
        card.set(HOST_CONTROL, POWER_AT_3_3_VOLTS);
        card.set(STATUS_ENABLE, ERRORS | READ_READY | WRITE_READY | TRANSFER_DONE | COMMAND_DONE);
        card.set_clock(IDENTIFICATION_KHZ)?;
        card.identify()?;
        card.set_clock(TRANSFER_KHZ)?;
        card.is_slow = false;
        card.command(SELECT, card.address)?;
        card.application_command(SET_BUS_WIDTH, 2)?;
        card.set(HOST_CONTROL, POWER_AT_3_3_VOLTS | FOUR_LINES);
        card.command(SET_BLOCK_LENGTH, SECTOR as u32)?;
        Ok(Some(card))
    }

    fn identify(&mut self) -> Result<()> {
        self.command(GO_IDLE, 0)?;
        // A card of the first version does not answer.
        let is_recent = self.command(CHECK_VOLTAGE, VOLTAGE_CHECK).is_ok_and(|echo| echo & 0xFFF == VOLTAGE_CHECK);
        let wanted = if is_recent { VOLTAGES | HIGH_CAPACITY } else { VOLTAGES };
        let mut conditions = self.application_command(START_UP, wanted)?;
        // The standard gives a card a second.
        for _ in 0..200 {
            if conditions & STARTED != 0 {
                break;
            }
            self.waiting.sleep(10 * MILLISECOND);
            conditions = self.application_command(START_UP, wanted)?;
        }
        self.counts_sectors = conditions & HIGH_CAPACITY != 0;
        self.command(SEND_CID, 0)?;
        self.address = self.command(SEND_ADDRESS, 0)? & 0xFFFF_0000;
        self.command(SEND_CSD, self.address)?;
        // The controller drops the checksum, which is the low byte.
        let words = [3, 2, 1, 0].map(|index| u128::from(self.registers.read(RESPONSE + 4 * index)));
        let description = words.into_iter().fold(0, |high, word| high << 32 | word) << 8;
        let field = |lowest: u32, width: u32| (description >> lowest) as u64 & ((1 << width) - 1);
        self.sector_count = match field(126, 2) {
            0 => ((field(62, 12) + 1) << (field(47, 3) + 2 + field(80, 4))) / SECTOR as u64,
            _ => (field(48, 22) + 1) * 1024,
        };
        Ok(())
    }

    fn set(&self, register: usize, value: u32) {
        self.registers.write(register, value);
        if self.is_slow {
            self.waiting.sleep(MILLISECOND / 100);
        }
    }

    /// For what raises no interrupt.
    fn poll(&self, register: usize, mask: u32, wanted: u32) -> Result<()> {
        let is_done = || self.registers.read(register) & mask == wanted;
        let wait = |_| {
            is_done() || {
                self.waiting.sleep(MILLISECOND / 10);
                false
            }
        };
        (0..TIMEOUT / (MILLISECOND / 10)).any(wait).then_some(()).ok_or(Errno::IO)
    }

    fn set_clock(&self, kilohertz: u32) -> Result<()> {
        // A controller that does not tell is taken for the fastest, so that the card is never driven too fast.
        let base = 1000 * Some(self.registers.read(CAPABILITIES) >> 8 & 0xFF).filter(|&base| base != 0).unwrap_or(500);
        let divisor = base.div_ceil(2 * kilohertz);
        let control = LONGEST_DATA_TIMEOUT | (divisor & 0xFF) << 8 | (divisor >> 8) << 6 | INTERNAL_CLOCK;
        self.set(CLOCK_AND_RESET, 0);
        self.set(CLOCK_AND_RESET, control);
        self.poll(CLOCK_AND_RESET, CLOCK_STABLE, CLOCK_STABLE)?;
        self.set(CLOCK_AND_RESET, control | CARD_CLOCK);
        // A card wants 74 cycles before its first command.
        self.waiting.sleep(MILLISECOND);
        Ok(())
    }

    /// Waits for one bit of the status, and clears it. After an error the lines are ready for another command.
    fn expect(&self, event: u32) -> Result<()> {
        let status = || self.registers.read(STATUS);
        if status() & (event | ERRORS) == 0 {
            self.set(SIGNAL_ENABLE, event | ERRORS);
            self.waiting.until(self.interrupt, Some(TIMEOUT), &mut || status() & (event | ERRORS) != 0);
        }
        if status() & (event | ERRORS) == event {
            self.set(STATUS, event);
            return Ok(());
        }
        self.set(CLOCK_AND_RESET, self.registers.read(CLOCK_AND_RESET) | RESET_LINES);
        self.poll(CLOCK_AND_RESET, RESET_LINES, 0).and(Err(Errno::IO))
    }

    /// Gives the first word of the response.
    fn command(&self, command: u32, argument: u32) -> Result<u32> {
        self.poll(STATE, LINES_BUSY, 0)?;
        self.set(STATUS, u32::MAX);
        self.set(ARGUMENT, argument);
        self.set(COMMAND, command);
        self.expect(COMMAND_DONE)?;
        let response = self.registers.read(RESPONSE);
        if command & SHORT_THEN_BUSY == SHORT_THEN_BUSY {
            self.expect(TRANSFER_DONE)?;
        }
        Ok(response)
    }

    fn application_command(&self, command: u32, argument: u32) -> Result<u32> {
        self.command(APPLICATION_COMMAND, self.address)?;
        self.command(command, argument)
    }

    /// `commands` are those for one block and for many. `move_block` is called as each is ready.
    fn transfer(&self, commands: [u32; 2], first: u64, count: usize, mut move_block: impl FnMut(usize)) -> Result<()> {
        let command = commands[usize::from(count > 1)];
        let place =
            u32::try_from(if self.counts_sectors { first } else { first * SECTOR as u64 }).or(Err(Errno::IO))?;
        let mut attempt = || {
            self.set(BLOCK_SIZE_AND_COUNT, (count as u32) << 16 | SECTOR as u32);
            self.command(command, place)?;
            for block in 0..count {
                self.expect(if command & READS != 0 { READ_READY } else { WRITE_READY })?;
                move_block(block);
            }
            self.expect(TRANSFER_DONE)?;
            if self.command(SEND_STATUS, self.address)? & CARD_ERRORS == 0 { Ok(()) } else { Err(Errno::IO) }
        };
        let succeeds = |_| attempt().inspect_err(|_| _ = self.command(STOP, 0)).is_ok();
        (0..ATTEMPTS).any(succeeds).then_some(()).ok_or(Errno::IO)
    }
}

impl BlockDevice for SdCard {
    fn sector_count(&self) -> u64 {
        self.sector_count
    }

    fn read(&mut self, first: u64, buffer: &mut [u8]) -> Result<()> {
        let blocks = buffer.as_chunks_mut::<SECTOR>().0;
        self.transfer([READ_BLOCK, READ_BLOCKS], first, blocks.len(), |block| {
            blocks[block].as_chunks_mut().0.fill_with(|| self.registers.read(DATA).to_le_bytes());
        })
    }

    fn write(&mut self, first: u64, bytes: &[u8]) -> Result<()> {
        let blocks = bytes.as_chunks::<SECTOR>().0;
        self.transfer([WRITE_BLOCK, WRITE_BLOCKS], first, blocks.len(), |block| {
            blocks[block].as_chunks().0.iter().for_each(|&word| self.registers.write(DATA, u32::from_le_bytes(word)));
        })
    }

    /// A write ends only when the card has stored it: its cache, if it has one, is never turned on.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }
}
