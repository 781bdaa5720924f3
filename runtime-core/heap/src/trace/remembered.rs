//! The roots that only a minor collection has: old objects on dirty cards.

use super::Marker;
use crate::cards::Cards;
use crate::space::{BLOCK_SIZE, Block, LargeSpace};
use cilica_base::PAGE_SIZE;

/// What a scan found dirty, to be cleaned once nothing else will read the cards.
#[derive(Default)]
pub(crate) struct DirtyCards {
    blocks: Option<Block>,
    any_large: bool,
}

impl DirtyCards {
    pub fn scan(cards: &Cards<'_>, marker: &mut Marker<'_, '_>) -> Self {
        let (mut dirty, space) = (Self::default(), marker.space);
        for &block in space.small.blocks() {
            if !cards.are_clean::<{ BLOCK_SIZE / PAGE_SIZE }>(block.address()) {
                block.next_dirty.set(dirty.blocks.replace(block));
                if block.old_bytes.get() != 0 {
                    cards.each_dirty_run(block.range(), |run| marker.scan_block(block, run));
                }
            }
        }
        for large in space.large.old_with_references() {
            cards.each_dirty_run(large.range(), |run| {
                large.dirty.set(true);
                dirty.any_large = true;
                marker.scan_large(large, run);
            });
        }
        dirty
    }

    pub fn clean(self, cards: &Cards<'_>, large: &LargeSpace<'_>) {
        core::iter::successors(self.blocks, |block| block.next_dirty.get())
            .for_each(|block| cards.clean(block.range()));
        if self.any_large {
            large.old_with_references().filter(|large| large.dirty.take()).for_each(|large| cards.clean(large.range()));
        }
    }
}
