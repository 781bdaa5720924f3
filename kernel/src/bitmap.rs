//! A set of page numbers that hands out runs, lowest first.

use core::ops::Range;

const WORD: usize = u64::BITS as usize;

#[derive(Default)]
pub struct Bitmap<'m> {
    words: &'m mut [u64],
    /// No member is below this, so searches need not cross the full start of memory.
    lowest: usize,
}

impl<'m> Bitmap<'m> {
    /// An empty set, with room for 64 numbers in each word.
    pub fn new(words: &'m mut [u64]) -> Self {
        words.fill(0);
        Self { lowest: words.len() * WORD, words }
    }

    pub fn insert(&mut self, run: Range<usize>) {
        self.lowest = self.lowest.min(run.start);
        self.fill(run, u64::MAX);
    }

    pub fn remove(&mut self, run: Range<usize>) {
        self.fill(run, 0);
    }

    /// Removes the lowest run of `length` members that starts at a multiple of `alignment`, and returns its start.
    pub fn take(&mut self, length: usize, alignment: usize) -> Option<usize> {
        self.lowest = self.find(true, self.lowest..self.capacity())?;
        let mut start = self.lowest;
        loop {
            start = start.checked_next_multiple_of(alignment)?;
            let run = start..start.checked_add(length).filter(|&end| end <= self.capacity())?;
            let Some(gap) = self.find(false, run.clone()) else {
                self.remove(run);
                return Some(start);
            };
            start = self.find(true, gap..self.capacity())?;
        }
    }

    /// Removes the lowest run, however long it is.
    pub fn take_first_run(&mut self) -> Option<Range<usize>> {
        self.lowest = self.find(true, self.lowest..self.capacity())?;
        let run = self.lowest..self.find(false, self.lowest..self.capacity()).unwrap_or(self.capacity());
        self.remove(run.clone());
        Some(run)
    }

    fn capacity(&self) -> usize {
        self.words.len() * WORD
    }

    /// The first number in `range` that is a member, or that is not.
    fn find(&self, member: bool, range: Range<usize>) -> Option<usize> {
        let flip = if member { 0 } else { u64::MAX };
        let (first, rest) = self.words.get(range.start / WORD..range.end.div_ceil(WORD))?.split_first()?;
        let found = match (first ^ flip) >> (range.start % WORD) {
            0 => {
                let index = rest.iter().position(|&word| word != flip)?;
                (range.start / WORD + 1 + index) * WORD + (rest[index] ^ flip).trailing_zeros() as usize
            }
            bits => range.start + bits.trailing_zeros() as usize,
        };
        (found < range.end).then_some(found)
    }

    fn fill(&mut self, run: Range<usize>, bits: u64) {
        if run.is_empty() {
            return;
        }
        let (head, tail) = (u64::MAX << (run.start % WORD), u64::MAX >> (run.end.wrapping_neg() % WORD));
        let blend = |word: &mut u64, mask: u64| *word = *word & !mask | bits & mask;
        match &mut self.words[run.start / WORD..run.end.div_ceil(WORD)] {
            [] => {}
            [only] => blend(only, head & tail),
            [first, middle @ .., last] => {
                blend(first, head);
                middle.fill(bits);
                blend(last, tail);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use alloc::vec::Vec;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn it_agrees_with_a_plain_array(steps in vec((any::<bool>(), 0..512usize, 1..200usize, 0..8u32), 0..60)) {
            let mut words = [u64::MAX; 8];
            let mut bitmap = Bitmap::new(&mut words);
            let mut model = [false; 512];
            for (inserts, start, length, shift) in steps {
                if inserts {
                    let run = start..512.min(start + length);
                    model[run.clone()].fill(true);
                    bitmap.insert(run);
                } else {
                    let fits = |&start: &usize| model[start..start + length].iter().all(|&member| member);
                    let expected = (0..=512 - length).step_by(1 << shift).find(fits);
                    prop_assert_eq!(bitmap.take(length, 1 << shift), expected);
                    expected.inspect(|&start| model[start..start + length].fill(false));
                }
            }
            let left: Vec<usize> = core::iter::from_fn(|| bitmap.take_first_run()).flatten().collect();
            prop_assert_eq!(left, (0..512).filter(|&number| model[number]).collect::<Vec<_>>());
        }
    }
}
