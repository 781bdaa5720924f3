//! Evacuating sparse blocks: the last resort against fragmentation, and the only work that moves an object.
//!
//! It follows a full collection within one stop, and needs no memory. The sparse blocks are taken in the order of their
//! addresses, and their objects slide towards the first, so the later ones come free. The objects that start in one line
//! move together. A line's destination is kept in its word of `starts`, which at this point only repeats the marks, and an
//! object's follows from the marks and ends before it in the line.
//!
//! A line stays if a root touches it, as in conservative Immix, or if a handle pins it, or if it is pinned for good. Its
//! block can then not come free, and is left alone. Under stress its other lines move all the same, to empty blocks.

use crate::cycle::Cycle;
use crate::policy::Need;
use crate::space::{Block, Index, LINES, PAYLOAD_SIZE, bit_of, line_bit, word_of};
use crate::storage::Queue;
use crate::{HandleKind, Mutators, Object, set_bits};
use core::sync::atomic::Ordering::Relaxed;

/// A block with less room than this is not worth moving.
const SPARSE_ROOM: usize = PAYLOAD_SIZE / 32;

fn marked_in_line(block: Block, line: usize) -> impl Iterator<Item = Object> {
    let start = block.address() + line * (block.range().len() / LINES);
    // SAFETY: a mark is the start of an object.
    set_bits(block.marks.0[line].get()).map(move |granule| unsafe { Object::at(start + granule * 8) })
}

fn destination(index: Index, reference: usize) -> usize {
    let Some(block) = index.block_at(reference).filter(|block| block.is_evacuated.get()) else { return reference };
    let (line, below) = (word_of(reference), bit_of(reference) - 1);
    let (first, earlier) = (block.starts.0[line].get() as usize, block.marks.0[line].get() & below);
    if first == 0 || earlier == 0 {
        return if first == 0 { reference } else { first };
    }
    // An end at or before the first mark is that of an object from an earlier line.
    let ends = block.ends.0[line].get() & (below << 1 | 1) & !(earlier ^ (earlier - 1));
    first + 8 * (ends - earlier).count_ones() as usize
}

impl Cycle<'_, '_> {
    /// Makes a whole full collection, after the rest of any that is under way.
    pub fn collect_in_one_stop(&mut self, mutators: &dyn Mutators) {
        self.finish_in_stop(mutators);
        (self.state.policy.wants_full, self.state.policy.is_exhausted) = (true, true);
        self.state.totals.long_stops += 1;
        self.begin(false);
        self.finish_in_stop(mutators);
    }

    /// Follows a full collection in the same stop. It does nothing unless about `least_gain` bytes would come free.
    pub fn evacuate(&mut self, least_gain: usize, mutators: &dyn Mutators) {
        self.hold(mutators);
        let is_stressed = self.state.policy.config.stress.is_some();
        let room = |block: Block| PAYLOAD_SIZE - block.live_bytes.get();
        let is_movable = |block: Block| is_stressed || block.held.get() == 0 && room(block) >= SPARSE_ROOM;
        let occupied = |cycle: &Self| cycle.state.space.directory.blocks().filter(|it| it.live_bytes.get() != 0);
        if !is_stressed && occupied(self).filter(|&block| is_movable(block)).map(room).sum::<usize>() < least_gain {
            return occupied(self).for_each(|block| block.held.set(0));
        }

        let (mut free, mut stuck, mut hashed) = (Queue::default(), Queue::default(), 0);
        self.state.space.small.unqueue_occupied();
        for block in occupied(self) {
            let hashed_lines = (0..LINES).filter(|&line| block.hashed[line].load(Relaxed));
            let hashes: u32 = hashed_lines.map(|line| block.marks.0[line].get().count_ones()).sum();
            let small = &mut self.state.space.small;
            if is_movable(block) && small.hashes.reserve(hashed + hashes as usize).is_ok() {
                hashed += hashes as usize;
                block.is_evacuated.set(true);
                if block.held.get() == 0 { free.push(block) } else { stuck.push(block) }
            } else {
                block.held.set(0);
                small.close(block);
            }
        }
        let mut blocks = self.take_empty_blocks(if is_stressed { free.len() + stuck.len() } else { 0 });
        blocks.append(&mut free);
        let destinations = blocks.len();
        blocks.append(&mut stuck);

        plan(&blocks, destinations);
        self.update_references();
        blocks.iter().filter(|block| block.is_evacuated.get()).for_each(|block| self.empty(block));
        while let Some(block) = blocks.pop() {
            block.is_evacuated.set(false);
            block.held.set(0);
            self.state.space.small.close(block);
        }
        self.state.totals.evacuations += 1;
        self.state.reports.current().is_compacted = true;
        self.state.report_sizes();
    }

    fn hold(&mut self, mutators: &dyn Mutators) {
        mutators.scan_roots(&mut self.roots(None, usize::MAX));
        let index = self.state.space.index();
        let hold =
            |address| _ = index.block_at(address).inspect(|it| it.held.update(|lines| lines | line_bit(address)));
        for slot in self.state.handles.pages().iter().flat_map(|page| page.slots()) {
            // SAFETY: the collection has left only live targets.
            match (slot.kind(), unsafe { Object::from_address(slot.target.load(Relaxed)) }) {
                (Some(HandleKind::Pinned), Some(target)) => hold(target.address()),
                (Some(HandleKind::PinnedElements), Some(target)) => {
                    hold(target.address());
                    target.each_reference(|_, reference| hold(reference));
                }
                _ => {}
            }
        }
        self.state.space.directory.blocks().for_each(|block| block.held.update(|lines| lines | block.pinned.get()));
    }

    fn take_empty_blocks(&mut self, most: usize) -> Queue<Block> {
        let (mut blocks, state) = (Queue::default(), &mut *self.state);
        for _ in 0..most {
            let room = state.policy.ceiling(Need::Ordinary, &state.space).saturating_sub(state.space.held_bytes());
            let Some(block) = state.space.small.take_empty(room, &mut state.space.directory) else { break };
            blocks.push(block);
        }
        blocks
    }

    fn update_references(&self) {
        let (space, index) = (&self.state.space, self.state.space.index());
        let update = |slot: usize, reference: usize| {
            let moved = if reference == 0 { 0 } else { destination(index, reference) };
            if moved != reference {
                // SAFETY: the slot is an object's or a handle's, and the threads are stopped.
                unsafe { (slot as *mut usize).write(moved) };
            }
        };
        let small = space.directory.blocks().flat_map(|block| (0..LINES).flat_map(move |at| marked_in_line(block, at)));
        small.chain(space.large.all().filter_map(|large| large.object())).for_each(|it| it.each_reference(update));
        let slots = self.state.handles.pages().iter().flat_map(|page| page.slots());
        slots
            .flat_map(|slot| [&slot.target, &slot.dependent])
            .for_each(|it| update(it.as_ptr() as usize, it.load(Relaxed)));
        // SAFETY: the object is about to be there.
        self.state.finalization.update(|object| unsafe { Object::at(destination(index, object.address())) });
    }

    /// Moves a block's objects, with all that is known about them. The blocks before it have been emptied.
    fn empty(&mut self, block: Block) {
        let (marks, destinations, suppressed) = (block.marks.clone(), block.starts.clone(), block.suppressed.clone());
        let hashed: [bool; LINES] = core::array::from_fn(|line| block.hashed[line].swap(false, Relaxed));
        block.clear_marks();
        block.starts.clear();
        block.suppressed.clear();
        for from in marks.iter().map(|offset| block.address() + offset) {
            // SAFETY: no object moves past its own place, so this one is whole; and the plan gave it its destination.
            let (to, home, size) = unsafe {
                let (size, next) = (Object::at(from).size(), &destinations.0[word_of(from)]);
                let to = if next.get() == 0 { from } else { next.replace(next.get() + size as u64) as usize };
                if to != from {
                    (to as *mut u64).copy_from(from as *const u64, size / 8);
                }
                (Object::at(to), Block::containing(to), size)
            };
            home.marks.set(to.address());
            home.mark_end(to);
            if suppressed.get(from) {
                self.state.space.replace_suppressed(to, true);
            }
            self.state.space.small.hashes.follow((block, from), (home, to.address()), hashed[word_of(from)]);
            self.state.totals.evacuated_bytes += if to.address() == from { 0 } else { size as u64 };
        }
    }
}

/// Gives each line that moves a place in the first `destinations` blocks, never beyond its own.
fn plan(blocks: &Queue<Block>, destinations: usize) {
    let (mut destinations, mut room) = (blocks.iter().take(destinations), 0..0);
    for block in blocks.iter().filter(|block| block.is_evacuated.get()) {
        for line in 0..LINES {
            let is_held = block.held.get() >> line & 1 != 0;
            let bytes = if is_held { 0 } else { marked_in_line(block, line).map(Object::size).sum() };
            if room.len() < bytes {
                room = destinations.next().map_or(room, Block::payload);
            }
            let moves = (1..=room.len()).contains(&bytes);
            block.starts.0[line].set(if moves { room.start as u64 } else { 0 });
            room.start += if moves { bytes } else { 0 };
        }
    }
}
