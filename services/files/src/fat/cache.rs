//! The block cache. It holds pages of eight sectors, and knows what each changed sector is for.

use super::device::{BlockDevice, MAX_TRANSFER, SECTOR};
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::{boxed::Box, vec, vec::Vec};
use cilica_system::{Errno, Result, require_memory};
use core::ops::Range;
use runtime_core::Platform;

const SECTORS_PER_PAGE: u64 = 8;
const PAGE: usize = SECTORS_PER_PAGE as usize * SECTOR;
/// Twice what one read brings, so that a read never evicts its own pages.
const FEWEST_PAGES: usize = 2 * MAX_TRANSFER / PAGE + 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Data,
    /// The allocation table, which is written to its mirror too.
    Table,
    /// It stays in the cache until it is asked to be written.
    Directory,
}

struct Page {
    number: u64,
    bytes: Box<[u8]>,
    /// A bit for each sector.
    valid: u8,
    dirty: [u8; 3],
    is_recent: bool,
}

/// Offsets are in bytes, from the volume's start.
pub struct Cache<'a, D> {
    device: D,
    platform: &'a dyn Platform,
    sectors: Range<u64>,
    /// How many sectors after the table its mirror lies.
    pub mirror: Option<u64>,
    pub limit: usize,
    pages: Vec<Page>,
    index: BTreeMap<u64, usize>,
    last_used: usize,
    /// The next page that eviction considers.
    hand: usize,
    dirty: [BTreeSet<u64>; 3],
    transfer: Box<[u8]>,
    needs_flush: bool,
    /// A write has failed, so the disk lacks what the cache takes it to have.
    pub has_lost_writes: bool,
}

/// The sectors that this range of a page touches.
#[inline]
fn sectors_of(range: &Range<usize>) -> u8 {
    ((1_u16 << range.end.div_ceil(SECTOR)) - (1 << (range.start / SECTOR))) as u8
}

impl<'a, D: BlockDevice> Cache<'a, D> {
    pub fn new(device: D, platform: &'a dyn Platform, limit: usize) -> Self {
        Self {
            sectors: 0..device.sector_count(),
            device,
            platform,
            mirror: None,
            limit,
            pages: Vec::new(),
            index: BTreeMap::new(),
            last_used: 0,
            hand: 0,
            dirty: Default::default(),
            transfer: vec![0; MAX_TRANSFER].into(),
            needs_flush: false,
            has_lost_writes: false,
        }
    }

    /// Turns to another part of the disk. Nothing has been changed.
    pub fn select(&mut self, sectors: Range<u64>) {
        let end = sectors.end.min(self.device.sector_count());
        (self.sectors, self.hand) = (sectors.start.min(end)..end, 0);
        self.pages.clear();
        self.index.clear();
    }

    pub fn into_device(self) -> D {
        self.device
    }

    pub fn length(&self) -> u64 {
        (self.sectors.end - self.sectors.start) * SECTOR as u64
    }

    pub fn require_memory(&self, bytes: usize) -> Result<()> {
        require_memory(self.platform, bytes)
    }

    /// In bytes, by whole pages.
    pub fn dirty_size(&self, content: Content) -> usize {
        self.dirty[content as usize].len() * PAGE
    }

    /// `ahead` is how many bytes from `offset` on are worth reading, if the disk has to be asked.
    pub fn read(&mut self, mut offset: u64, mut buffer: &mut [u8], ahead: u64) -> Result<()> {
        let wanted_end = offset + ahead.max(buffer.len() as u64);
        while !buffer.is_empty() {
            let (number, start) = (offset / PAGE as u64, offset as usize % PAGE);
            let range = start..PAGE.min(start + buffer.len());
            let page = self.page(number)?;
            if self.pages[page].valid & sectors_of(&range) != sectors_of(&range) {
                self.fetch(number, wanted_end)?;
                continue;
            }
            let (part, rest) = buffer.split_at_mut(range.len());
            part.copy_from_slice(&self.pages[page].bytes[range]);
            (offset, buffer) = (offset + part.len() as u64, rest);
        }
        Ok(())
    }

    /// Writes `length` bytes, or zeros. With `is_last`, what follows them in their sector does not matter.
    pub fn write(
        &mut self,
        mut offset: u64,
        bytes: Option<&[u8]>,
        length: usize,
        content: Content,
        is_last: bool,
    ) -> Result<()> {
        if offset + length as u64 > self.length() {
            return Err(Errno::DAMAGED);
        }
        let mut done = 0;
        while done < length {
            let (number, start) = (offset / PAGE as u64, offset as usize % PAGE);
            let range = start..PAGE.min(start + length - done);
            let index = self.page(number)?;
            let page = &mut self.pages[index];
            let lacks_rest = |at: usize| !at.is_multiple_of(SECTOR) && page.valid & 1 << (at / SECTOR) == 0;
            if lacks_rest(range.start) || lacks_rest(range.end) && !is_last {
                self.fetch(number, offset + 1)?;
                continue;
            }
            if lacks_rest(range.end) {
                page.bytes[range.end..range.end.next_multiple_of(SECTOR)].fill(0);
            }
            let sectors = sectors_of(&range);
            if page.dirty[content as usize] == 0 {
                self.dirty[content as usize].insert(number);
            }
            page.valid |= sectors;
            page.dirty = page.dirty.map(|others| others & !sectors);
            page.dirty[content as usize] |= sectors;
            (offset, done) = (offset + range.len() as u64, done + range.len());
            match bytes {
                Some(bytes) => page.bytes[range.clone()].copy_from_slice(&bytes[done - range.len()..done]),
                None => page.bytes[range].fill(0),
            }
        }
        Ok(())
    }

    /// Reads past the cache, which never holds the table's mirror.
    pub fn read_from_disk(&mut self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        self.device.read(self.sectors.start + offset / SECTOR as u64, buffer)
    }

    /// Fills the sectors that a page lacks, and the pages after it up to `wanted_end`.
    fn fetch(&mut self, first: u64, wanted_end: u64) -> Result<()> {
        let start = first * PAGE as u64;
        let most = wanted_end.saturating_sub(start).div_ceil(PAGE as u64).clamp(1, (MAX_TRANSFER / PAGE) as u64);
        let count = (1..most).find(|next| self.index.contains_key(&(first + next))).unwrap_or(most);
        let length = (count * PAGE as u64).min(self.length().saturating_sub(start)) as usize;
        if length == 0 || self.pages[self.index[&first]].valid == sectors_of(&(0..length.min(PAGE))) {
            // What is wanted lies past the volume's end.
            return Err(Errno::DAMAGED);
        }
        // Making room may write back, which needs the buffer for itself.
        (first..first + length.div_ceil(PAGE) as u64).rev().try_for_each(|number| self.page(number).map(drop))?;
        self.device.read(self.sectors.start + first * SECTORS_PER_PAGE, &mut self.transfer[..length])?;
        for (number, bytes) in (first..).zip(self.transfer[..length].chunks(PAGE)) {
            let Some(page) = self.index.get(&number).map(|&index| &mut self.pages[index]) else { continue };
            let sectors = page.bytes.chunks_mut(SECTOR).zip(bytes.chunks(SECTOR)).enumerate();
            sectors
                .filter(|(sector, _)| page.valid & 1 << sector == 0)
                .for_each(|(_, (to, from))| to.copy_from_slice(from));
            page.valid |= sectors_of(&(0..bytes.len()));
        }
        Ok(())
    }

    #[inline]
    fn page(&mut self, number: u64) -> Result<usize> {
        if self.pages.get(self.last_used).is_none_or(|page| page.number != number) {
            self.last_used = self.index.get(&number).copied().map_or_else(|| self.add_page(number), Ok)?;
        }
        self.pages[self.last_used].is_recent = true;
        Ok(self.last_used)
    }

    fn add_page(&mut self, number: u64) -> Result<usize> {
        let is_full = self.pages.len() * PAGE >= self.limit || self.require_memory(PAGE).is_err();
        let victim = if is_full && self.pages.len() >= FEWEST_PAGES { self.victim() } else { None };
        let index = match victim {
            Some(index) => {
                if self.pages[index].dirty != [0; 3] {
                    self.write_back(Content::Data)?;
                    self.write_back(Content::Table)?;
                }
                let page = &mut self.pages[index];
                self.index.remove(&page.number);
                (page.number, page.valid) = (number, 0);
                index
            }
            None => {
                let mut bytes = Vec::new();
                bytes.try_reserve_exact(PAGE).and(self.pages.try_reserve(1))?;
                bytes.resize(PAGE, 0);
                self.pages.push(Page { number, bytes: bytes.into(), valid: 0, dirty: [0; 3], is_recent: true });
                self.pages.len() - 1
            }
        };
        self.index.insert(number, index);
        Ok(index)
    }

    /// By the clock algorithm.
    fn victim(&mut self) -> Option<usize> {
        (0..2 * self.pages.len()).find_map(|_| {
            self.hand = (self.hand + 1) % self.pages.len();
            let page = &mut self.pages[self.hand];
            (!core::mem::take(&mut page.is_recent) && page.dirty[Content::Directory as usize] == 0).then_some(self.hand)
        })
    }

    /// Sends the changed sectors of one kind to the disk, neighbours together.
    pub fn write_back(&mut self, content: Content) -> Result<()> {
        let mut run = 0..0;
        while let Some(number) = self.dirty[content as usize].pop_first() {
            // A sector that has taken other content may have left its page clean, and free to go.
            let Some(&index) = self.index.get(&number) else { continue };
            let dirty = core::mem::take(&mut self.pages[index].dirty[content as usize]);
            for within in (0..SECTORS_PER_PAGE as usize).filter(|within| dirty & 1 << within != 0) {
                let sector = number * SECTORS_PER_PAGE + within as u64;
                if sector != run.end || (run.end - run.start) as usize * SECTOR == MAX_TRANSFER {
                    self.send(core::mem::replace(&mut run, sector..sector), content)?;
                }
                let place = &mut self.transfer[(sector - run.start) as usize * SECTOR..][..SECTOR];
                place.copy_from_slice(&self.pages[index].bytes[within * SECTOR..][..SECTOR]);
                run.end += 1;
            }
        }
        self.send(run, content)
    }

    fn send(&mut self, run: Range<u64>, content: Content) -> Result<()> {
        let bytes = &self.transfer[..(run.end - run.start) as usize * SECTOR];
        let copies = [Some(0), self.mirror.filter(|_| content == Content::Table)];
        for distance in copies.into_iter().flatten().filter(|_| !bytes.is_empty()) {
            self.needs_flush = true;
            self.device
                .write(self.sectors.start + run.start + distance, bytes)
                .inspect_err(|_| self.has_lost_writes = true)?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> Result<()> {
        let result = if core::mem::take(&mut self.needs_flush) { self.device.flush() } else { Ok(()) };
        result.inspect_err(|_| self.has_lost_writes = true)
    }
}
