//! Where objects live.

mod bitmap;
mod block;
mod holes;
mod large;
mod small;

pub(crate) use block::{BLOCK_SIZE, Block};
pub(crate) use large::{Large, LargeSpace};
pub(crate) use small::SmallSpace;

use crate::cards::Cards;
use crate::storage::Source;
use crate::{Collection, Object};
use core::ops::Range;

/// What `gc.stress` writes over freed memory. As an address it faults on any AArch64 or x86-64 machine.
pub const POISON: u64 = 0xDEAD_DEAD_DEAD_DEAD;

/// The slow path gives a larger object pages of its own.
pub(crate) const LARGEST_SMALL_OBJECT: usize = 8 * 1024;

pub(crate) struct Sweep<'a> {
    pub collection: Collection,
    /// Reuse even the smallest holes.
    pub frugal: bool,
    pub poison: bool,
    pub cards: &'a Cards<'a>,
}

pub(crate) struct Space<'p> {
    pub small: SmallSpace<'p>,
    pub large: LargeSpace<'p>,
    source: Source<'p>,
}

impl<'p> Space<'p> {
    pub fn new(source: Source<'p>) -> Self {
        Self { small: SmallSpace::new(source), large: LargeSpace::new(source), source }
    }

    pub fn held_bytes(&self) -> usize {
        self.small.held_bytes() + self.large.held_bytes
    }

    /// What it would hold if it took all the memory that the host has left.
    pub fn reach(&self) -> usize {
        self.source.0.free_bytes().map_or(usize::MAX, |free| self.held_bytes() + free)
    }

    /// What is held, less the empty blocks that can be returned at any time.
    pub fn occupied_bytes(&self) -> usize {
        self.held_bytes() - self.small.empty_bytes()
    }

    pub fn old_bytes(&self) -> usize {
        self.small.old_bytes + self.large.old_bytes
    }

    pub fn contains(&self, address: usize) -> bool {
        self.small.block_at(address).is_some() || self.large.at(address).is_some()
    }

    pub fn object_covering(&self, address: usize) -> Option<Object> {
        match self.small.block_at(address) {
            Some(block) => block.object_covering(address),
            None => Some(self.large.at(address)?.object()).filter(|it| (it.address()..it.end()).contains(&address)),
        }
    }

    /// Whether `reference` is to an object of this heap that has no mark.
    pub fn is_unmarked(&self, reference: usize) -> bool {
        match self.small.block_at(reference) {
            Some(block) => !block.is_marked(reference),
            None => self.large.at(reference).is_some_and(|large| !large.marked.get()),
        }
    }

    pub fn clear_marks(&self) {
        self.small.blocks().iter().for_each(|block| block.clear_marks());
        self.large.old().iter().for_each(|large| large.marked.set(false));
    }

    /// Takes `size` zeroed bytes, and up to `most` if they are at hand, holding no more than `ceiling` afterwards.
    pub fn take(&mut self, size: usize, most: usize, ceiling: usize, cards: &Cards<'_>) -> Option<Range<usize>> {
        if size <= LARGEST_SMALL_OBJECT {
            return self.small.take(size, most, ceiling.saturating_sub(self.held_bytes()), cards);
        }
        let spare = ceiling.checked_sub(self.occupied_bytes() + LargeSpace::footprint(size))?;
        self.small.trim(spare);
        let start = self.large.take(size, cards).or_else(|_| {
            self.small.trim(0);
            self.large.take(size, cards)
        });
        start.ok().map(|start| start..start + size)
    }

    pub fn sweep(&mut self, sweep: &Sweep<'_>) {
        self.small.sweep(sweep);
        self.large.sweep(sweep);
    }
}
