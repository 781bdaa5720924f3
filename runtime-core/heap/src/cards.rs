//! The collector's side of the card table.
//!
//! The table wraps around, so distant addresses may share a card. Hence no card is cleaned until all have been read.
//! Only the cards of pages that the heap holds are ever initialized or read, so a large table costs no time.

use crate::Config;
use crate::storage::{Source, fill};
use cilica_base::layout::{CARD_SHIFT, CardTable};
use cilica_base::{Fallible, PAGE_SIZE};
use core::ops::Range;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

const CARD_SIZE: usize = 1 << CARD_SHIFT;
/// The eight cards of a page, all clean. A dirty card is zero.
const CLEAN_PAGE: u64 = u64::MAX;
const _: () = assert!(PAGE_SIZE == 8 * CARD_SIZE);
/// Covers 16 GiB.
const LARGEST_TABLE: usize = 32 << 20;

pub(crate) struct Cards<'p> {
    source: Source<'p>,
    table: CardTable,
    bytes: usize,
}

impl<'p> Cards<'p> {
    /// Without generations every barrier stores to one byte, which nothing reads.
    pub fn new(source: Source<'p>, config: &Config) -> Fallible<Self> {
        let wanted = if config.generational { config.memory_size / CARD_SIZE } else { 0 };
        let bytes = wanted.clamp(PAGE_SIZE, LARGEST_TABLE).next_power_of_two();
        let mask = if config.generational { bytes - 1 } else { 0 };
        Ok(Self { source, table: CardTable { base: source.take(bytes)?, mask }, bytes })
    }

    pub fn table(&self) -> CardTable {
        self.table
    }

    fn in_use(&self) -> bool {
        self.table.mask != 0
    }

    #[inline]
    fn of_page(&self, page: usize) -> &AtomicU64 {
        // SAFETY: the table is in use, so a page's cards are an aligned word of it.
        unsafe { AtomicU64::from_ptr(self.table.card_of(page) as *mut u64) }
    }

    /// Prepares the cards of pages that are new to the heap: as dirty, since other pages may share them.
    pub fn initialize(&self, pages: Range<usize>) {
        if self.in_use() {
            pages.step_by(PAGE_SIZE).for_each(|page| self.of_page(page).store(0, Relaxed));
        }
    }

    /// Only while the threads are stopped.
    pub fn clean(&self, pages: Range<usize>) {
        let mut page = pages.start;
        while self.in_use() && page < pages.end {
            let first = self.table.card_of(page);
            let count = ((pages.end - page) / CARD_SIZE).min(self.table.base + self.bytes - first);
            // SAFETY: the count stops at the table's end.
            unsafe { fill(first, first + count, CLEAN_PAGE) };
            page += count * CARD_SIZE;
        }
    }

    pub fn is_dirty(&self, slot: usize) -> bool {
        self.of_page(slot & !(PAGE_SIZE - 1)).load(Relaxed).to_ne_bytes()[slot % PAGE_SIZE / CARD_SIZE] == 0
    }

    /// Whether `PAGES` pages from `start`, which is aligned to their total size, are all clean.
    #[inline]
    pub fn are_clean<const PAGES: usize>(&self, start: usize) -> bool {
        // SAFETY: aligned pages do not wrap around the table, and the threads are stopped.
        let words = unsafe { &*(self.table.card_of(start) as *const [u64; PAGES]) };
        words.iter().fold(CLEAN_PAGE, |all, word| all & word) == CLEAN_PAGE
    }

    /// Visits each longest run of dirty cards in `pages`.
    pub fn each_dirty_run(&self, pages: Range<usize>, mut visit: impl FnMut(Range<usize>)) {
        let mut from = pages.start;
        while let Some(start) = self.first_unlike::<CLEAN_PAGE>(from..pages.end) {
            from = self.first_unlike::<0>(start..pages.end).unwrap_or(pages.end);
            visit(start..from);
        }
    }

    /// The first card in `addresses`, which end with a page, that differs from those of `PATTERN`.
    #[inline]
    fn first_unlike<const PATTERN: u64>(&self, addresses: Range<usize>) -> Option<usize> {
        let mut page = addresses.start & !(PAGE_SIZE - 1);
        let mut wanted = u64::MAX << (addresses.start % PAGE_SIZE / CARD_SIZE * 8);
        while page < addresses.end {
            let differences = (u64::from_le(self.of_page(page).load(Relaxed)) ^ PATTERN) & wanted;
            if differences != 0 {
                return Some(page + differences.trailing_zeros() as usize / 8 * CARD_SIZE);
            }
            (page, wanted) = (page + PAGE_SIZE, u64::MAX);
        }
        None
    }
}

impl Drop for Cards<'_> {
    fn drop(&mut self) {
        // SAFETY: no barrier runs once the heap is dropped.
        unsafe { self.source.give_back(self.table.base, self.bytes) };
    }
}
