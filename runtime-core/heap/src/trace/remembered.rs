//! The objects that were written to since they were scanned, which in a minor collection are the old ones.
//!
//! A stop only moves dirty cards to the chunks' `pending` bits. Scanning them is ordinary marking, and needs no stop.

use super::Marker;
use crate::cards::CARD_SIZE;
use crate::space::{BLOCK_SIZE, ChunkRef, Directory, Use};
use crate::{Budget, Object, Owners, set_bits};
use cilica_base::PAGE_SIZE;

const CARDS_IN_A_PAGE: usize = PAGE_SIZE / CARD_SIZE;
const CARD_COST: usize = 40;

/// Those of a chunk's dirty cards that may lie under a black object or a handle.
fn worth_scanning(chunk: ChunkRef, dirty: u64) -> u64 {
    if let Some(block) = chunk.block() {
        return if block.live_bytes.get() == 0 { 0 } else { dirty };
    }
    let cards_of = |page: usize| dirty & ((1 << CARDS_IN_A_PAGE) - 1) << (page * CARDS_IN_A_PAGE);
    let is_scanned = |page: &usize| match chunk.use_at(page * PAGE_SIZE) {
        Some(Use::Large(large)) => large.is_marked() && large.object().is_some_and(Object::may_hold_references),
        other => other.is_some(),
    };
    (0..BLOCK_SIZE / PAGE_SIZE).filter(|&page| cards_of(page) != 0).filter(is_scanned).map(cards_of).sum()
}

impl Marker<'_> {
    /// Takes the cards of about `most_groups` dirty groups, and returns whether those were all. Only during a stop.
    pub fn take_dirty_cards(&mut self, directory: &Directory<'_>, mut most_groups: usize) -> bool {
        let (cards, groups) = (directory.cards, directory.groups());
        let words = groups.start / 8..groups.end / 8;
        // Going on from where the last search gave up, it reaches every group however often some are written.
        let middle = self.summary_cursor.clamp(words.start, words.end);
        for part in [middle..words.end, words.start..middle] {
            for word in part {
                for group in set_bits(cards.take_summary(word)).map(|bit| word * 8 + bit) {
                    most_groups = most_groups.saturating_sub(1);
                    let mut dirty = None;
                    for chunk in self.index.chain(group) {
                        let wanted = worth_scanning(chunk, *dirty.get_or_insert_with(|| cards.take_group(group)));
                        if wanted != 0 && chunk.pending.replace(chunk.pending.get() | wanted) == 0 {
                            chunk.next_pending.set(self.pending.replace(chunk));
                        }
                    }
                }
                if most_groups == 0 {
                    self.summary_cursor = word + 1;
                    return false;
                }
            }
        }
        true
    }

    /// Scans the first run of pending cards of the first pending chunk, to the end of its page at most.
    pub(super) fn scan_pending_cards(&mut self, chunk: ChunkRef, budget: &mut Budget, owners: &Owners<'_>) {
        let pending = chunk.pending.get();
        let first = pending.trailing_zeros() as usize;
        let count = ((pending >> first).trailing_ones() as usize).min(CARDS_IN_A_PAGE - first % CARDS_IN_A_PAGE);
        chunk.pending.set(pending & !(((1 << count) - 1) << first));
        if chunk.pending.get() == 0 {
            self.pending = chunk.next_pending.get();
        }
        budget.spend(count * CARD_COST);
        let addresses = chunk.address + first * CARD_SIZE..chunk.address + (first + count) * CARD_SIZE;
        match chunk.use_at(addresses.start) {
            Some(Use::Block(block)) => self.scan_block(block, addresses, owners),
            // SAFETY: its cards are pending only if it is marked.
            Some(Use::Large(large)) => self.scan_part(unsafe { Object::at(large.start()) }, addresses, owners),
            // SAFETY: the directory says that these are handles.
            Some(Use::Handles) => unsafe { self.scan_handles(addresses, owners) },
            None => {}
        }
    }
}
