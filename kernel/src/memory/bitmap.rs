//! A set of page numbers that hands out runs, lowest first.
//!
//! Many short runs would make every search for a longer one cross them all. So a search that has crossed many leaves a
//! cursor for its class of lengths, and later ones start there, until a run that is long enough is inserted below it.

use core::ops::Range;

const WORD: usize = u64::BITS as usize;
/// One for each power of two.
const CLASSES: usize = 16;
/// How many runs a search may cross without leaving a cursor.
const SHORT_SEARCH: usize = 4;

#[derive(Default)]
pub struct Bitmap<'m> {
    words: &'m mut [u64],
    /// No member is below this, so searches need not cross the full start of memory.
    lowest: usize,
    /// Absent until memory is fragmented.
    cursors: Option<[usize; CLASSES]>,
}

fn class_of(length: usize) -> usize {
    (length.max(1).ilog2() as usize).min(CLASSES - 1)
}

impl<'m> Bitmap<'m> {
    /// An empty set, with room for 64 numbers in each word.
    pub fn new(words: &'m mut [u64]) -> Self {
        words.fill(0);
        Self { lowest: words.len() * WORD, words, cursors: None }
    }

    pub fn insert(&mut self, run: Range<usize>) {
        self.lowest = self.lowest.min(run.start);
        self.fill(run.clone(), u64::MAX);
        if self.cursors.is_some() {
            self.move_cursors_back(run);
        }
    }

    fn move_cursors_back(&mut self, run: Range<usize>) {
        // The neighbouring words are enough to tell a short run. Any other counts as long enough for every class.
        let word = |index: usize| self.words.get(index).copied().unwrap_or(0);
        let (first, last) = (run.start / WORD, run.end / WORD);
        let below = (u128::from(word(first)) << WORD | u128::from(word(first.wrapping_sub(1)))) >> (run.start % WORD);
        let above = (u128::from(word(last + 1)) << WORD | u128::from(word(last))) >> (run.end % WORD);
        let (before, after) = ((below as u64).leading_ones() as usize, (above as u64).trailing_ones() as usize);
        let longest = if before.max(after) == WORD { CLASSES - 1 } else { class_of(before + run.len() + after) };
        for (class, cursor) in self.cursors.iter_mut().flatten().enumerate().take(longest + 1) {
            *cursor = (*cursor).min(run.start.saturating_sub(2 << class));
        }
    }

    pub fn remove(&mut self, run: Range<usize>) {
        self.fill(run, 0);
    }

    /// Removes a run of `length` members that starts at a multiple of `alignment`, and returns its start. It is the lowest
    /// one, unless a cursor has passed that.
    pub fn take(&mut self, length: usize, alignment: usize) -> Option<usize> {
        self.lowest = self.find(true, self.lowest..self.capacity())?;
        let cursor =
            self.cursors.as_ref().map(|cursors| cursors[class_of(length)]).filter(|&cursor| cursor > self.lowest);
        let from_cursor = cursor.and_then(|cursor| self.search(cursor, length, alignment));
        let (start, crossed) = from_cursor.or_else(|| self.search(self.lowest, length, alignment))?;
        if crossed > SHORT_SEARCH || cursor.is_some() {
            self.cursors.get_or_insert_default()[class_of(length)] = start;
        }
        self.remove(start..start + length);
        Some(start)
    }

    /// The first fit from `start` on, and how many runs it lies beyond.
    fn search(&self, mut start: usize, length: usize, alignment: usize) -> Option<(usize, usize)> {
        let mut crossed = 0;
        loop {
            start = start.checked_next_multiple_of(alignment)?;
            let run = start..start.checked_add(length).filter(|&end| end <= self.capacity())?;
            let Some(gap) = self.find(false, run) else { return Some((start, crossed)) };
            start = self.find(true, gap..self.capacity())?;
            crossed += 1;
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
                    let lowest = (0..=512 - length).step_by(1 << shift).find(fits);
                    let has_cursors = bitmap.cursors.is_some();
                    let taken = bitmap.take(length, 1 << shift);
                    prop_assert!(taken == lowest || has_cursors && taken.is_some_and(|start| fits(&start) && start % (1 << shift) == 0));
                    taken.inspect(|&start| model[start..start + length].fill(false));
                }
            }
            let left: Vec<usize> = core::iter::from_fn(|| bitmap.take_first_run()).flatten().collect();
            prop_assert_eq!(left, (0..512).filter(|&number| model[number]).collect::<Vec<_>>());
        }

        #[test]
        fn among_many_holes_it_finds_a_run_whenever_there_is_one(steps in vec((any::<bool>(), 0..1024usize, 1..12usize, 0..3u32), 0..200)) {
            let mut words = [0; 16];
            let mut bitmap = Bitmap::new(&mut words);
            let mut model: [bool; 1024] = core::array::from_fn(|number| number % 5 < 2 || number > 900);
            (0..1024).filter(|&number| model[number]).for_each(|number| bitmap.insert(number..number + 1));
            for (inserts, start, length, shift) in steps {
                if inserts {
                    let run = start..1024.min(start + length);
                    model[run.clone()].fill(true);
                    bitmap.insert(run);
                    continue;
                }
                let fits = |start: usize| start.is_multiple_of(1 << shift) && model[start..start + length].iter().all(|&member| member);
                let taken = bitmap.take(length, 1 << shift);
                prop_assert!(taken.map_or_else(|| !(0..=1024 - length).any(fits), fits));
                taken.inspect(|&start| model[start..start + length].fill(false));
            }
        }
    }
}
