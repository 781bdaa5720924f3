//! A hash map in an arena, and the hash functions that the runtime uses. None depends on the run.
//!
//! `hashbrown` can allocate from an arena too, but it always links `alloc`, so every host would have to supply a global
//! allocator. Its `insert` also aborts when memory is refused, where this one returns the error.

use crate::{Arena, Fallible};
use core::hash::{Hash, Hasher};

/// Folds one more word into a hash.
#[inline]
pub const fn mix(hash: u32, word: u32) -> u32 {
    (hash.rotate_left(13) ^ word).wrapping_mul(0x9E37_79B1)
}

/// FNV-1a.
pub const fn hash_bytes(bytes: &[u8]) -> u32 {
    let (mut hash, mut index) = (0x811C_9DC5_u32, 0);
    while index < bytes.len() {
        hash = (hash ^ bytes[index] as u32).wrapping_mul(0x0100_0193);
        index += 1;
    }
    hash
}

struct WordHasher(u64);

impl Hasher for WordHasher {
    fn finish(&self) -> u64 {
        self.0 >> 32
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u16(&mut self, word: u16) {
        self.write_u64(word.into());
    }

    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0.rotate_left(23) ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    }

    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }
}

pub fn hash_of(value: &impl Hash) -> u32 {
    let mut hasher = WordHasher(0);
    value.hash(&mut hasher);
    hasher.finish() as u32
}

/// Open addressing with linear probing.
pub struct Map<'a, K, V> {
    arena: &'a Arena<'a>,
    slots: &'a mut [Option<(K, V)>],
    len: usize,
}

impl<'a, K: Hash + Eq, V> Map<'a, K, V> {
    pub fn new(arena: &'a Arena<'a>) -> Self {
        Self { arena, slots: &mut [], len: 0 }
    }

    /// The slot that holds `key`, or the free one where it belongs.
    fn slot_of(&self, key: &K) -> Option<usize> {
        let mask = self.slots.len().checked_sub(1)?;
        let mut index = hash_of(key) as usize & mask;
        while self.slots[index].as_ref().is_some_and(|(other, _)| other != key) {
            index = (index + 1) & mask;
        }
        Some(index)
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.slots[self.slot_of(key)?].as_ref().map(|(_, value)| value)
    }

    /// Returns the value that was replaced.
    pub fn insert(&mut self, key: K, value: V) -> Fallible<Option<V>> {
        if (self.len + 1) * 4 > self.slots.len() * 3 {
            let larger = self.arena.slice_with((self.slots.len() * 2).max(8), |_| None)?;
            for (key, value) in core::mem::replace(&mut self.slots, larger).iter_mut().filter_map(Option::take) {
                self.place(key, value);
            }
        }
        let replaced = self.place(key, value);
        self.len += usize::from(replaced.is_none());
        Ok(replaced)
    }

    fn place(&mut self, key: K, value: V) -> Option<V> {
        let index = self.slot_of(&key)?;
        self.slots[index].replace((key, value)).map(|(_, old)| old)
    }

    pub fn iter(&self) -> impl Iterator<Item = &(K, V)> {
        self.slots.iter().flatten()
    }

    pub fn clear(&mut self) {
        self.slots.fill_with(|| None);
        self.len = 0;
    }
}
