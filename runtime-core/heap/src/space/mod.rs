//! Where objects live.

mod bitmap;
mod block;
mod directory;
mod hashes;
mod holes;
mod large;
mod small;

pub(crate) use bitmap::{bit_of, word_of};
pub(crate) use block::{BLOCK_SIZE, Block, LINES, PAYLOAD_SIZE, line_bit};
pub(crate) use directory::{ChunkRef, Directory, Index, Use};
pub(crate) use hashes::hash_of_address;
pub(crate) use large::{Large, LargeSpace};
pub(crate) use small::{BLOCK_COST, SmallSpace};

use crate::storage::Source;
use crate::{Config, Object};
use cilica_base::{Fallible, PAGE_SIZE};

/// What `gc.stress` writes over freed memory. As an address it faults on any AArch64 or x86-64 machine.
pub const POISON: u64 = 0xDEAD_DEAD_DEAD_DEAD;

/// Whether the slow path gives an object of this size pages of its own: it does where those waste less than a block.
#[inline]
pub(crate) fn is_large(size: usize) -> bool {
    size > PAYLOAD_SIZE / 4 && (size > PAYLOAD_SIZE / 3 || LargeSpace::footprint(size) == 2 * PAGE_SIZE)
}

pub(crate) struct Space<'p> {
    pub small: SmallSpace<'p>,
    pub large: LargeSpace<'p>,
    pub directory: Directory<'p>,
    source: Source<'p>,
}

impl<'p> Space<'p> {
    pub fn new(source: Source<'p>, config: &Config) -> Fallible<Self> {
        Ok(Self {
            small: SmallSpace::new(source, config.stress.is_some()),
            large: LargeSpace::new(source),
            directory: Directory::new(source, config.memory_size)?,
            source,
        })
    }

    pub fn index(&self) -> Index {
        self.directory.index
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

    /// Exact only between collections.
    pub fn old_bytes(&self) -> usize {
        self.small.old_bytes + self.large.old_bytes
    }

    /// Keeps an object where it is for the rest of its life.
    pub fn pin(&self, object: Object) {
        let block = self.index().block_at(object.address());
        block.inspect(|block| block.pinned.update(|lines| lines | line_bit(object.address())));
    }

    /// Says whether an object's finalizer is suppressed, and returns whether it was.
    pub fn replace_suppressed(&self, object: Object, is_suppressed: bool) -> bool {
        match self.index().use_at(object.address()) {
            Some(Use::Block(block)) => {
                block.has_suppressed.update(|has| has || is_suppressed);
                block.suppressed.replace(object.address(), is_suppressed)
            }
            Some(Use::Large(large)) => large.suppressed.replace(is_suppressed),
            Some(Use::Handles) | None => false,
        }
    }

    /// The caller holds both locks.
    pub fn trim_one(&mut self, kept_bytes: usize) -> bool {
        self.small.trim_one(kept_bytes, &mut self.directory)
    }
}
