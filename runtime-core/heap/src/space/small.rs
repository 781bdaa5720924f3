//! The space of small objects: its blocks, and the lazy sweep that turns them into holes.
//!
//! Each block is on one queue, so that a collection can begin or end by moving whole queues.

use super::block::{BLOCK_SIZE, Block, PAYLOAD_SIZE};
use super::hashes::MovedHashes;
use super::holes::{Holes, SMALLEST_HOLE};
use super::{Directory, POISON};
use crate::Budget;
use crate::storage::{Queue, Source, fill};
use cilica_base::Fallible;
use core::ops::Range;

/// While memory is plentiful, a shorter hole is not worth a trip through the slow path.
const SMALLEST_CHEAP_HOLE: usize = 256;
/// A block is swept only if it has room for this many of the smallest holes kept.
const HOLES_WORTH_A_SWEEP: usize = 32;
/// How many blocks one request sweeps or closes in vain before it prefers an empty one: with plenty of memory, and without.
const MOST_BLOCKS_TRIED: [usize; 2] = [4, 16];
/// What it costs to clear, close or release a block.
pub(crate) const BLOCK_COST: usize = 16;

pub(crate) struct SmallSpace<'p> {
    source: Source<'p>,
    count: usize,
    /// Those that the next collection to end may free objects in. Only these can hold unmarked objects.
    open: Queue<Block>,
    /// Closed ones with room, whose holes have not been looked for.
    unswept: Queue<Block>,
    full: Queue<Block>,
    empty: Queue<Block>,
    /// Those whose marks a full collection has yet to clear, besides the unswept ones.
    uncleared: Queue<Block>,
    is_clearing: bool,
    /// Those that the collection has yet to close, and whether it may begin to.
    condemned: Queue<Block>,
    pub may_close: bool,
    holes: Holes,
    poison: bool,
    pub hashes: MovedHashes<'p>,
    /// The size of the objects that each block had when it was last closed.
    pub old_bytes: usize,
}

impl<'p> SmallSpace<'p> {
    pub fn new(source: Source<'p>, poison: bool) -> Self {
        let (open, unswept, full, empty, uncleared, condemned) = Default::default();
        Self {
            source,
            count: 0,
            open,
            unswept,
            full,
            empty,
            uncleared,
            is_clearing: false,
            condemned,
            may_close: false,
            holes: Holes::new(SMALLEST_CHEAP_HOLE),
            poison,
            hashes: MovedHashes::new(source),
            old_bytes: 0,
        }
    }

    pub fn held_bytes(&self) -> usize {
        self.count * BLOCK_SIZE
    }

    pub fn empty_bytes(&self) -> usize {
        self.empty.len() * BLOCK_SIZE
    }

    /// Takes between `least` and `most` zeroed bytes, growing by no more than `room` says.
    pub fn take(
        &mut self,
        (least, most): (usize, usize),
        room: usize,
        directory: &mut Directory<'_>,
    ) -> Option<Range<usize>> {
        let hole = self.holes.take(least).or_else(|| self.open_more(least, room, directory))?;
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
    /// `range` is the unused end of what [`SmallSpace::take`] gave since the last [`SmallSpace::condemn`].
    pub unsafe fn give_back(&mut self, range: Range<usize>) {
        // SAFETY: it is free, and its block is still open.
        unsafe { self.holes.add(range) };
    }

    fn open_more(&mut self, bytes: usize, room: usize, directory: &mut Directory<'_>) -> Option<Range<usize>> {
        let is_frugal = self.holes.smallest_kept == SMALLEST_HOLE;
        let most = MOST_BLOCKS_TRIED[usize::from(is_frugal)];
        let mut tries = 0..most;
        while self.empty.len() == 0 && tries.next().is_some() && self.close_one() {}
        // Young objects that sit apart from old ones dirty none of their cards.
        if (is_frugal || self.empty.len() == 0)
            && let Some(hole) = self.sweep_for(bytes, most)
        {
            return Some(hole);
        }
        match self.take_empty(room, directory) {
            Some(block) => {
                self.open_block(block);
                Some(block.payload())
            }
            None => self.sweep_for(bytes, usize::MAX),
        }
    }

    /// An empty block, which is on no queue.
    pub fn take_empty(&mut self, room: usize, directory: &mut Directory<'_>) -> Option<Block> {
        self.empty.pop().or_else(|| (room >= BLOCK_SIZE).then(|| self.grow(directory).ok())?)
    }

    fn open_block(&mut self, block: Block) {
        block.open.set(true);
        self.open.push(block);
    }

    fn sweep_for(&mut self, bytes: usize, most_blocks: usize) -> Option<Range<usize>> {
        for _ in 0..most_blocks {
            self.sweep_one()?;
            if let Some(hole) = self.holes.take(bytes) {
                return Some(hole);
            }
        }
        None
    }

    /// Gives the number of holes found.
    fn sweep_one(&mut self) -> Option<usize> {
        let block = self.unswept.pop()?;
        self.open_block(block);
        // SAFETY: the block was closed, so nothing but its marked objects is in use.
        let count = block.holes().map(|hole| unsafe { self.holes.add(hole) }).count();
        if self.is_clearing {
            block.clear_marks();
        }
        Some(count)
    }

    fn grow(&mut self, directory: &mut Directory<'_>) -> Fallible<Block> {
        // SAFETY: the memory is fresh, and has a block's size and alignment.
        let block = unsafe { Block::format(self.source.take_aligned(BLOCK_SIZE, BLOCK_SIZE)?) };
        directory.add_block(block);
        self.count += 1;
        Ok(block)
    }

    /// Returns an empty block to the host, if more than `kept_bytes` of them are left. The caller holds both locks.
    pub fn trim_one(&mut self, kept_bytes: usize, directory: &mut Directory<'_>) -> bool {
        let Some(block) = (self.empty_bytes() > kept_bytes).then(|| self.empty.pop()).flatten() else { return false };
        directory.remove_block(block);
        self.count -= 1;
        // SAFETY: the block is empty, and now in no list.
        unsafe { self.source.give_back_aligned(block.address(), BLOCK_SIZE, BLOCK_SIZE) };
        true
    }

    pub fn begin_clearing(&mut self) {
        self.uncleared.append(&mut self.open);
        self.uncleared.append(&mut self.full);
        self.is_clearing = true;
    }

    /// Clears one block's marks, for a full collection. Returns false if none was left.
    pub fn clear_one(&mut self, budget: &mut Budget) -> bool {
        budget.spend(BLOCK_COST);
        // Holes are found from the marks, and the program needs them before there are marks again.
        if let Some(holes) = self.sweep_one() {
            budget.spend(BLOCK_COST + 3 * holes);
        } else if let Some(block) = self.uncleared.pop() {
            block.clear_marks();
            self.open.push(block);
        } else {
            self.is_clearing = false;
        }
        self.is_clearing
    }

    /// Marking is over, and every region is retired. With `is_frugal`, even the smallest holes are reused from now on.
    pub fn condemn(&mut self, is_frugal: bool) {
        self.holes.clear();
        self.holes.smallest_kept = if is_frugal { SMALLEST_HOLE } else { SMALLEST_CHEAP_HOLE };
        self.condemned.append(&mut self.open);
        self.may_close = false;
    }

    /// Returns false if no block is waiting to be closed.
    pub fn close_one(&mut self) -> bool {
        self.may_close.then(|| self.condemned.pop()).flatten().map(|block| self.close(block)).is_some()
    }

    /// Forgets the dead objects of a block that is on no queue. Its holes are found later, on demand.
    pub fn close(&mut self, block: Block) {
        if self.poison && (block.open.get() || block.old_bytes.get() != 0) {
            // SAFETY: what is not marked is dead.
            block.holes().for_each(|hole| unsafe { fill(hole.start, hole.end, POISON) });
        }
        self.hashes.forget_dead(block);
        block.keep_only_marked();
        let live = block.live_bytes.get();
        self.old_bytes = self.old_bytes + live - block.old_bytes.replace(live);
        match live {
            0 => self.empty.push(block),
            _ if PAYLOAD_SIZE - live >= self.holes.smallest_kept * HOLES_WORTH_A_SWEEP => self.unswept.push(block),
            _ => self.full.push(block),
        }
    }

    /// Takes every block with objects off its queue, right after a full collection. The caller closes each again.
    pub fn unqueue_occupied(&mut self) {
        self.holes.clear();
        (self.open, self.unswept, self.full) = Default::default();
    }
}

impl Drop for SmallSpace<'_> {
    fn drop(&mut self) {
        let Self { open, unswept, full, empty, uncleared, condemned, source, .. } = self;
        for queue in [open, unswept, full, empty, uncleared, condemned] {
            while let Some(block) = queue.pop() {
                // SAFETY: no object is used once its heap is dropped.
                unsafe { source.give_back_aligned(block.address(), BLOCK_SIZE, BLOCK_SIZE) };
            }
        }
    }
}
