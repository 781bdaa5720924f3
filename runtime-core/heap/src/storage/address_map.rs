//! A hash map from addresses, with linear probing.
//!
//! It is not `hashbrown`, which needs a global allocator, nor the arena's `Map`, which can neither remove a key nor free
//! the table that it has outgrown.

use super::{PageVec, Source};
use cilica_base::Fallible;

const FIRST_CAPACITY: usize = 256;

/// Zero is never a key.
pub(crate) struct AddressMap<'p, V: Copy> {
    slots: PageVec<'p, (usize, Option<V>)>,
    len: usize,
    /// Leaves as many bits of a hash as index the slots.
    shift: u32,
}

impl<'p, V: Copy> AddressMap<'p, V> {
    pub fn new(source: Source<'p>) -> Self {
        Self { slots: PageVec::new(source), len: 0, shift: 0 }
    }

    /// Fibonacci hashing spreads consecutive pages almost without collisions.
    #[inline]
    fn home(&self, key: usize) -> usize {
        ((key as u64 >> 3).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> self.shift) as usize
    }

    /// The slot that holds `key`, or the free one where it belongs; nothing while there are no slots.
    #[inline]
    fn slot_of(&self, key: usize) -> Option<usize> {
        let mut index = self.home(key);
        loop {
            let found = self.slots.get(index)?.0;
            if found == key || found == 0 {
                return Some(index);
            }
            index = (index + 1) & (self.slots.len() - 1);
        }
    }

    #[inline]
    pub fn get(&self, key: usize) -> Option<V> {
        self.slots[self.slot_of(key)?].1
    }

    /// Makes room for `extra` new keys.
    pub fn reserve(&mut self, extra: usize) -> Fallible<()> {
        let needed = (self.len + extra) * 2;
        if needed > self.slots.len() {
            let capacity = needed.next_power_of_two().max(FIRST_CAPACITY);
            let mut larger = PageVec::with_capacity(self.slots.source(), capacity)?;
            (0..capacity).try_for_each(|_| larger.push((0, None)))?;
            let smaller = core::mem::replace(&mut self.slots, larger);
            (self.len, self.shift) = (0, u64::BITS - capacity.ilog2());
            smaller
                .iter()
                .filter_map(|&(key, value)| Some((key, value?)))
                .for_each(|(key, value)| self.set(key, value));
        }
        Ok(())
    }

    /// A new key needs room from [`AddressMap::reserve`].
    pub fn set(&mut self, key: usize, value: V) {
        let index = self.slot_of(key).expect("room was reserved");
        self.len += usize::from(self.slots[index].0 == 0);
        self.slots[index] = (key, Some(value));
    }

    pub fn remove(&mut self, key: usize) {
        let Some(mut gap) = self.slot_of(key).filter(|&index| self.slots[index].0 != 0) else { return };
        let mask = self.slots.len() - 1;
        let mut index = (gap + 1) & mask;
        // Entries that probed past the gap move back into it, so that no tombstone is needed.
        while self.slots[index].0 != 0 {
            if index.wrapping_sub(self.home(self.slots[index].0)) & mask >= index.wrapping_sub(gap) & mask {
                self.slots[gap] = self.slots[index];
                gap = index;
            }
            index = (index + 1) & mask;
        }
        self.slots[gap] = (0, None);
        self.len -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use cilica_base::HostPages;
    use proptest::prelude::*;
    use std::collections::HashMap;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default()
        })]

        #[test]
        fn agrees_with_the_standard_map(steps in prop::collection::vec((1..400usize, any::<Option<u32>>()), 0..2000)) {
            let pages = HostPages::new();
            let (mut map, mut model) = (AddressMap::new(Source(&pages)), HashMap::new());
            let key_of = |number: usize| number * number * 8;
            for (number, value) in steps {
                model.insert(key_of(number), value);
                map.reserve(1).unwrap();
                match value {
                    Some(value) => map.set(key_of(number), value),
                    None => map.remove(key_of(number)),
                }
            }
            for key in (0..400).map(key_of) {
                prop_assert_eq!(map.get(key), model.get(&key).copied().flatten());
            }
        }
    }
}
