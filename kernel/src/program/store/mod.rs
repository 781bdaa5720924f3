//! The card's store: two slots for updates, their state, and the last crash records. `docs/card-format.md` has the layout.
//!
//! # What a power cut can leave
//! The state has two copies, each with a sequence number and a checksum, and a change overwrites the older one. So a change
//! happens whole or not at all. A slot is written only while the state calls it empty, and never while it holds the newest
//! program that has passed its trial. A trial is noted before it begins, so one that never ended is known at the next boot.

mod state;
#[cfg(test)]
mod tests;

use alloc::{boxed::Box, vec, vec::Vec};
use cilica_files::fat::{BlockDevice, MAX_TRANSFER, SECTOR};
use cilica_system::{Errno, Result};
use cilica_verify::crc32;
use cilica_wire::{CrashRecord, MAX_PAYLOAD, STORE_OVERHEAD};
pub use state::Status;
use state::{Slot, State};

/// Far apart, since a card that loses power may damage the neighbours of what it was writing.
const STATE_OFFSETS: [usize; 2] = [0, 64 << 10];
const RECORDS_OFFSET: usize = 128 << 10;
const RECORD_SIZE: usize = 8 << 10;
pub const RECORD_COUNT: usize = 8;
/// A slot starts with a block for the command line.
const LINE_SIZE: usize = 4096;

/// With no card, it has no slots and keeps its records in memory.
pub struct Store {
    card: Option<Box<dyn BlockDevice>>,
    state: State,
    /// Encoded, and the newest last.
    records: Vec<Vec<u8>>,
}

/// A checksum of the rest, a length, the bytes, and zeros up to `size`.
fn seal(bytes: &[u8], size: usize) -> Vec<u8> {
    let mut block = [&[0; 4], &(bytes.len() as u32).to_le_bytes(), bytes].concat();
    block.resize(size, 0);
    let sum = crc32(&block[4..]);
    block[..4].copy_from_slice(&sum.to_le_bytes());
    block
}

fn unseal(block: &[u8]) -> Option<&[u8]> {
    let (sum, rest) = block.split_first_chunk()?;
    let (length, bytes) = rest.split_first_chunk()?;
    bytes.get(..u32::from_le_bytes(*length) as usize).filter(|_| crc32(rest) == u32::from_le_bytes(*sum))
}

fn number_of(record: &[u8]) -> Option<u32> {
    CrashRecord::decode(record).map(|record| record.number)
}

impl Store {
    pub fn in_memory() -> Self {
        Self { card: None, state: State::default(), records: Vec::new() }
    }

    /// Writes nothing. A state that cannot be read is an error, since its slot might then be overwritten.
    pub fn open(card: Box<dyn BlockDevice>) -> Result<Self> {
        if (card.sector_count() as usize) < STORE_OVERHEAD / SECTOR {
            return Err(Errno::DAMAGED);
        }
        let mut this = Self { card: Some(card), ..Self::in_memory() };
        for offset in STATE_OFFSETS {
            let state = this.read_sealed(offset, SECTOR)?.and_then(|bytes| State::decode(&bytes));
            this.state = state.filter(|state| state.sequence > this.state.sequence).unwrap_or(this.state);
        }
        for index in 0..RECORD_COUNT {
            let record = this.read_sealed(RECORDS_OFFSET + index * RECORD_SIZE, RECORD_SIZE).ok().flatten();
            this.records.extend(record.filter(|record| number_of(record).is_some()));
        }
        this.records.sort_by_key(|record| number_of(record));
        Ok(this)
    }

    fn slot_size(&self) -> usize {
        let size = self.card.as_ref().map_or(0, |card| card.sector_count() as usize * SECTOR);
        size.saturating_sub(STORE_OVERHEAD) / 2 / LINE_SIZE * LINE_SIZE
    }

    fn slot_offset(&self, slot: usize) -> usize {
        STORE_OVERHEAD + slot * self.slot_size()
    }

    /// The largest image that a slot holds.
    pub fn capacity(&self) -> usize {
        self.slot_size().saturating_sub(LINE_SIZE)
    }

    pub fn status(&self, slot: usize) -> Status {
        self.state.slots[slot].status
    }

    pub fn length(&self, slot: usize) -> usize {
        (self.state.slots[slot].length as usize).min(self.capacity())
    }

    fn newest_first(&self) -> impl Iterator<Item = usize> + use<> {
        [self.state.newest, 1 - self.state.newest].into_iter()
    }

    /// The newest slot with this status.
    pub fn find(&self, status: Status) -> Option<usize> {
        self.newest_first().find(|&slot| self.status(slot) == status)
    }

    /// The slot to run, or else the flashed program is.
    pub fn chosen(&self) -> Option<usize> {
        self.newest_first().find(|&slot| self.status(slot) != Status::Empty)
    }

    /// Writes the idle slot. With no `line`, the program gets the card's own command line.
    pub fn install(&mut self, image: &[u8], line: Option<&[u8]>) -> Result<()> {
        if image.len() > self.capacity() || line.is_some_and(|line| line.len() > MAX_PAYLOAD) {
            return Err(Errno::NO_SPACE);
        }
        let slot = self.find(Status::Confirmed).map_or(0, |confirmed| 1 - confirmed);
        // An update that has not passed its trial gives way, whichever slot it has.
        self.change(|state| {
            state.slots[slot].status = Status::Empty;
            state.slots.iter_mut().filter(|it| it.status != Status::Confirmed).for_each(|it| *it = Slot::default());
        })?;
        let (offset, block) = (self.slot_offset(slot), seal(line.unwrap_or_default(), LINE_SIZE));
        for (offset, bytes) in [(offset, &block[..]), (offset + LINE_SIZE, image)] {
            self.write(offset, bytes)?;
            self.compare(offset, bytes)?;
        }
        let (length, checksum) = (image.len() as u32, crc32(image));
        let written = Slot { status: Status::Pending, has_line: line.is_some(), length, checksum };
        self.change(|state| (state.slots[slot], state.newest) = (written, slot))
    }

    /// Fills `image`, which has the slot's [length](Self::length), and gives its command line.
    pub fn load(&mut self, slot: usize, image: &mut [u8]) -> Result<Option<Vec<u8>>> {
        let (offset, Slot { has_line, checksum, .. }) = (self.slot_offset(slot), self.state.slots[slot]);
        let line = self.read_sealed(offset, LINE_SIZE)?.ok_or(Errno::DAMAGED)?;
        self.read(offset + LINE_SIZE, image)?;
        if crc32(image) == checksum { Ok(has_line.then_some(line)) } else { Err(Errno::DAMAGED) }
    }

    pub fn set_status(&mut self, slot: usize, status: Status) -> Result<()> {
        self.change(|state| state.slots[slot].status = status)
    }

    /// The slot is not chosen again before a reset, even if the card cannot be written.
    pub fn discard(&mut self, slot: usize) {
        _ = self.set_status(slot, Status::Empty);
        self.state.slots[slot].status = Status::Empty;
    }

    /// Gives the record the next number, and the place of the oldest.
    pub fn add_record(&mut self, record: CrashRecord) -> Result<()> {
        let number = self.records.last().and_then(|last| number_of(last)).unwrap_or(0).saturating_add(1);
        let bytes = CrashRecord { number, ..record }.encode();
        const { assert!(CrashRecord::MAX_SIZE + 8 <= RECORD_SIZE) };
        let offset = RECORDS_OFFSET + number as usize % RECORD_COUNT * RECORD_SIZE;
        let result = if self.card.is_some() { self.write(offset, &seal(&bytes, RECORD_SIZE)) } else { Ok(()) };
        self.records.push(bytes);
        self.records.drain(..self.records.len().saturating_sub(RECORD_COUNT));
        result
    }

    /// The newest record with a number up to this one, or no bytes.
    pub fn record(&self, number: u32) -> &[u8] {
        self.records.iter().rfind(|record| number_of(record) <= Some(number)).map_or(&[], Vec::as_slice)
    }

    fn change(&mut self, edit: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = State { sequence: self.state.sequence + 1, ..self.state };
        edit(&mut state);
        self.write(STATE_OFFSETS[state.sequence as usize % 2], &seal(&state.encode(), SECTOR))?;
        self.state = state;
        Ok(())
    }

    fn read_sealed(&mut self, offset: usize, size: usize) -> Result<Option<Vec<u8>>> {
        let mut block = vec![0; size];
        self.read(offset, &mut block)?;
        Ok(unseal(&block).map(Vec::from))
    }

    fn read(&mut self, offset: usize, buffer: &mut [u8]) -> Result<()> {
        let card = self.card.as_mut().ok_or(Errno::NOT_FOUND)?;
        let (sectors, rest) = buffer.split_at_mut(buffer.len() / SECTOR * SECTOR);
        let (first, last) = ((offset / SECTOR) as u64, ((offset + sectors.len()) / SECTOR) as u64);
        for (part, first) in sectors.chunks_mut(MAX_TRANSFER).zip((first..).step_by(MAX_TRANSFER / SECTOR)) {
            card.read(first, part)?;
        }
        if !rest.is_empty() {
            let mut sector = [0; SECTOR];
            card.read(last, &mut sector)?;
            rest.copy_from_slice(&sector[..rest.len()]);
        }
        Ok(())
    }

    /// Returns once the bytes would survive a power cut.
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let card = self.card.as_mut().ok_or(Errno::NOT_FOUND)?;
        let (sectors, rest) = bytes.split_at(bytes.len() / SECTOR * SECTOR);
        let (first, last) = ((offset / SECTOR) as u64, ((offset + sectors.len()) / SECTOR) as u64);
        for (part, first) in sectors.chunks(MAX_TRANSFER).zip((first..).step_by(MAX_TRANSFER / SECTOR)) {
            card.write(first, part)?;
        }
        if !rest.is_empty() {
            let mut sector = [0; SECTOR];
            sector[..rest.len()].copy_from_slice(rest);
            card.write(last, &sector)?;
        }
        card.flush()
    }

    /// A worn card may take a write and not store it.
    fn compare(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let mut buffer = Vec::new();
        buffer.try_reserve_exact(MAX_TRANSFER)?;
        for (part, offset) in bytes.chunks(MAX_TRANSFER).zip((offset..).step_by(MAX_TRANSFER)) {
            buffer.resize(part.len(), 0);
            self.read(offset, &mut buffer)?;
            if buffer != part {
                return Err(Errno::IO);
            }
        }
        Ok(())
    }
}
