//! The space of small objects: its blocks, and the lazy sweep that turns them into holes.

use super::block::{BLOCK_SIZE, Block, BlockQueue, PAYLOAD_SIZE};
use super::holes::{Holes, SMALLEST_HOLE};
use super::{POISON, Sweep};
use crate::Collection;
use crate::cards::Cards;
use crate::storage::{AddressMap, PageVec, Source, fill};
use cilica_base::Fallible;
use core::ops::Range;

/// While memory is plentiful, a shorter hole is not worth a trip through the slow path.
const SMALLEST_CHEAP_HOLE: usize = 256;
/// A block is swept only if it has room for this many of the smallest holes kept.
const HOLES_WORTH_A_SWEEP: usize = 32;
/// How many blocks one request sweeps in vain before it prefers an empty one.
const MAX_BLOCKS_SWEPT: usize = 4;

pub(crate) struct SmallSpace<'p> {
    all: PageVec<'p, Block>,
    by_address: AddressMap<'p, Block>,
    /// Only these can hold young objects.
    open: BlockQueue,
    unswept: BlockQueue,
    empty: BlockQueue,
    holes: Holes,
    /// The size of the objects that survived the last collection.
    pub old_bytes: usize,
}

impl<'p> SmallSpace<'p> {
    pub fn new(source: Source<'p>) -> Self {
        Self {
            all: PageVec::new(source),
            by_address: AddressMap::new(source),
            open: BlockQueue::default(),
            unswept: BlockQueue::default(),
            empty: BlockQueue::default(),
            holes: Holes::new(SMALLEST_CHEAP_HOLE),
            old_bytes: 0,
        }
    }

    pub fn blocks(&self) -> &[Block] {
        &self.all
    }

    pub fn held_bytes(&self) -> usize {
        self.all.len() * BLOCK_SIZE
    }

    pub fn empty_bytes(&self) -> usize {
        self.empty.len() * BLOCK_SIZE
    }

    #[inline]
    pub fn block_at(&self, address: usize) -> Option<Block> {
        self.by_address.get(address & !(BLOCK_SIZE - 1))
    }

    /// Takes between `least` and `most` zeroed bytes, growing by no more than `room`.
    pub fn take(&mut self, least: usize, most: usize, room: usize, cards: &Cards<'_>) -> Option<Range<usize>> {
        let hole = self.holes.take(least).or_else(|| self.open_more(least, room, cards))?;
        let end = hole.end.min(hole.start + most);
        // SAFETY: the hole is free memory of an open block, and has left its bin.
        unsafe {
            self.holes.add(end..hole.end);
            fill(hole.start, end, 0);
            Block::containing(hole.start).note_region_start(hole.start);
        }
        Some(hole.start..end)
    }

    /// # Safety
    /// `range` is the unused end of what [`SmallSpace::take`] gave since the last collection.
    pub unsafe fn give_back(&mut self, range: Range<usize>) {
        // SAFETY: it is free, and its block is still open.
        unsafe { self.holes.add(range) };
    }

    fn open_more(&mut self, bytes: usize, room: usize, cards: &Cards<'_>) -> Option<Range<usize>> {
        let max_blocks = match self.empty.len() {
            _ if self.holes.smallest_kept == SMALLEST_HOLE => usize::MAX,
            0 => MAX_BLOCKS_SWEPT,
            // Young objects that sit apart from old ones dirty none of their cards.
            _ => 0,
        };
        if let Some(hole) = self.sweep_for(bytes, max_blocks) {
            return Some(hole);
        }
        match self.empty.pop().or_else(|| (room >= BLOCK_SIZE).then(|| self.grow(cards).ok())?) {
            Some(block) => {
                self.open_block(block);
                Some(block.payload())
            }
            None => self.sweep_for(bytes, usize::MAX),
        }
    }

    fn open_block(&mut self, block: Block) {
        block.open.set(true);
        self.open.push(block);
    }

    fn sweep_for(&mut self, bytes: usize, max_blocks: usize) -> Option<Range<usize>> {
        for _ in 0..max_blocks {
            let block = self.unswept.pop()?;
            self.open_block(block);
            // SAFETY: the block was closed, so nothing but its marked objects is in use.
            block.holes().for_each(|hole| unsafe { self.holes.add(hole) });
            if let Some(hole) = self.holes.take(bytes) {
                return Some(hole);
            }
        }
        None
    }

    fn grow(&mut self, cards: &Cards<'_>) -> Fallible<Block> {
        self.all.reserve_one()?;
        self.by_address.reserve(1)?;
        // SAFETY: the memory is fresh, and has a block's size and alignment.
        let block = unsafe { Block::format(self.all.source().take_aligned(BLOCK_SIZE, BLOCK_SIZE)?) };
        block.index.set(self.all.len());
        self.all.push(block)?;
        self.by_address.set(block.address(), block);
        cards.initialize(block.range());
        Ok(block)
    }

    /// Returns empty blocks to the host until no more than `kept_bytes` of them are left.
    pub fn trim(&mut self, kept_bytes: usize) {
        while self.empty_bytes() > kept_bytes
            && let Some(block) = self.empty.pop()
        {
            let index = block.index.get();
            self.all.swap_remove(index);
            self.all.get(index).inspect(|moved| moved.index.set(index));
            self.by_address.remove(block.address());
            // SAFETY: the block is empty, and now in no list.
            unsafe { self.all.source().give_back_aligned(block.address(), BLOCK_SIZE, BLOCK_SIZE) };
        }
    }

    /// Closes the blocks that the collection may have freed objects in. Their holes are found later, on demand.
    pub fn sweep(&mut self, sweep: &Sweep<'_>) {
        self.holes.clear();
        self.holes.smallest_kept = if sweep.frugal { SMALLEST_HOLE } else { SMALLEST_CHEAP_HOLE };
        match sweep.collection {
            Collection::Minor => {
                while let Some(block) = self.open.pop() {
                    self.close(block, sweep);
                }
            }
            Collection::Full => {
                (self.open, self.unswept, self.empty) = Default::default();
                (0..self.all.len()).for_each(|index| self.close(self.all[index], sweep));
            }
        }
    }

    fn close(&mut self, block: Block, sweep: &Sweep<'_>) {
        if sweep.poison && (block.open.get() || block.old_bytes.get() != 0) {
            // SAFETY: what is not marked is dead.
            block.holes().for_each(|hole| unsafe { fill(hole.start, hole.end, POISON) });
        }
        block.keep_only_marked();
        sweep.cards.clean(block.range());
        let live = block.live_bytes.get();
        self.old_bytes = self.old_bytes + live - block.old_bytes.replace(live);
        if live == 0 {
            self.empty.push(block);
        } else if PAYLOAD_SIZE - live >= self.holes.smallest_kept * HOLES_WORTH_A_SWEEP {
            self.unswept.push(block);
        }
    }
}

impl Drop for SmallSpace<'_> {
    fn drop(&mut self) {
        for block in self.all.iter() {
            // SAFETY: no object is used once its heap is dropped.
            unsafe { self.all.source().give_back_aligned(block.address(), BLOCK_SIZE, BLOCK_SIZE) };
        }
    }
}
