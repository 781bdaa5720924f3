//! The collector's side of the card table.
//!
//! The table wraps around, so distant addresses may share a card. The 64 cards of a block-sized chunk of addresses are a
//! *group*, which has one byte in the summary. Wherever the heap has memory, a dirty card's group is dirty too, so only
//! the summary is searched. A group's cards are initialized when the heap first needs them: a large table costs no time.

use crate::space::BLOCK_SIZE;
use cilica_base::layout::{CARD_SHIFT, CardTable, SUMMARY_SHIFT};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) const CARD_SIZE: usize = 1 << CARD_SHIFT;
pub(crate) const CARDS_IN_A_GROUP: usize = 1 << SUMMARY_SHIFT;
/// Eight clean bytes of the table or the summary. A dirty one is zero.
pub(crate) const CLEAN: u64 = u64::MAX;
const _: () = assert!(CARD_SIZE * CARDS_IN_A_GROUP == BLOCK_SIZE);

#[derive(Clone, Copy)]
pub(crate) struct Cards(pub CardTable);

/// A bit for each byte that is zero, given that the others are all ones.
fn dirty_bits(bytes: u64) -> u64 {
    (!bytes & 0x0101_0101_0101_0101).wrapping_mul(0x0102_0408_1020_4080) >> 56
}

impl Cards {
    fn words(&self, group: usize) -> &[AtomicU64; CARDS_IN_A_GROUP / 8] {
        // SAFETY: the mask keeps the group inside the table, which outlives every copy of this.
        unsafe { &*((self.0.base + ((group * CARDS_IN_A_GROUP) & self.0.mask)) as *const _) }
    }

    /// The summary of groups `8 * index` to `8 * index + 7`. It runs backwards from the table's start.
    fn summary(&self, index: usize) -> &AtomicU64 {
        let offset = (index * 8) & (self.0.mask >> SUMMARY_SHIFT);
        // SAFETY: the mask keeps the word inside the summary.
        unsafe { AtomicU64::from_ptr((self.0.base - 8 - offset) as *mut u64) }
    }

    /// For a group in which the heap has had no memory.
    pub fn initialize(self, group: usize) {
        self.words(group).iter().for_each(|word| word.store(CLEAN, Relaxed));
    }

    /// Cleans the summary of eight groups, and gives a bit for each that was dirty. Only during a stop.
    #[inline]
    pub fn take_summary(self, index: usize) -> u64 {
        match self.summary(index).load(Relaxed) {
            CLEAN => 0,
            bytes => {
                self.summary(index).store(CLEAN, Relaxed);
                dirty_bits(u64::from_be(bytes))
            }
        }
    }

    /// Cleans a group's cards, and gives a bit for each that was dirty. Only during a stop.
    pub fn take_group(self, group: usize) -> u64 {
        let dirty = self.dirty_in(group);
        self.initialize(group);
        dirty
    }

    fn dirty_in(self, group: usize) -> u64 {
        self.words(group).iter().rev().fold(0, |bits, word| bits << 8 | dirty_bits(u64::from_le(word.load(Relaxed))))
    }

    /// Whether the next stop will find the card of `slot`.
    pub fn is_dirty(self, slot: usize) -> bool {
        let group = slot / BLOCK_SIZE;
        dirty_bits(u64::from_be(self.summary(group / 8).load(Relaxed))) >> (group % 8) & 1 != 0
            && self.dirty_in(group) >> (slot % BLOCK_SIZE / CARD_SIZE) & 1 != 0
    }
}
