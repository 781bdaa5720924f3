//! Identity hashes. An object's is made from the address that it had when it was first asked for one.
//!
//! Asking flags the object's line. Evacuation records the hashes of what it moves from such lines, and only those.

use super::Block;
use super::bitmap::word_of;
use crate::storage::{AddressMap, Source};
use cilica_base::Fallible;
use core::sync::atomic::Ordering::Relaxed;

/// The overlay's `GetHashCode` computes the same. It is never zero.
pub(crate) fn hash_of_address(address: usize) -> i32 {
    ((address as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 38) as i32 + 1
}

pub(crate) struct MovedHashes<'p>(AddressMap<'p, i32>);

impl<'p> MovedHashes<'p> {
    pub fn new(source: Source<'p>) -> Self {
        Self(AddressMap::new(source))
    }

    pub fn hash(&self, block: Block, address: usize) -> i32 {
        self.0.get(address).unwrap_or_else(|| {
            block.hashed[word_of(address)].store(true, Relaxed);
            hash_of_address(address)
        })
    }

    pub fn reserve(&mut self, extra: usize) -> Fallible<()> {
        if extra == 0 { Ok(()) } else { self.0.reserve(extra) }
    }

    /// An object has moved, or has stayed. If it `may_be_hashed`, this needs room from [`MovedHashes::reserve`].
    pub fn follow(&mut self, (old, from): (Block, usize), (new, to): (Block, usize), may_be_hashed: bool) {
        match self.take(old, from).or_else(|| may_be_hashed.then(|| hash_of_address(from))) {
            Some(hash) if hash == hash_of_address(to) => new.hashed[word_of(to)].store(true, Relaxed),
            Some(hash) => {
                self.0.set(to, hash);
                new.moved_hashes.fetch_add(1, Relaxed);
            }
            None => {}
        }
    }

    fn take(&mut self, block: Block, address: usize) -> Option<i32> {
        let hash = (block.moved_hashes.load(Relaxed) != 0).then(|| self.0.get(address))??;
        self.0.remove(address);
        block.moved_hashes.fetch_sub(1, Relaxed);
        Some(hash)
    }

    /// A moved object is a known start until its block is closed without it.
    pub fn forget_dead(&mut self, block: Block) {
        if block.moved_hashes.load(Relaxed) != 0 {
            let next = |from| block.starts.first_outside(&block.marks, from, super::BLOCK_SIZE);
            for offset in core::iter::successors(next(0), |offset| next(offset + 8)) {
                self.take(block, block.address() + offset);
            }
        }
    }
}
