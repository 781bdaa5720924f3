//! One bit for each 8-byte granule of a block.

use super::block::BLOCK_SIZE;
use crate::storage::fill;
use core::cell::Cell;

/// One word covers a *line* of 512 bytes.
const WORDS: usize = BLOCK_SIZE / 8 / 64;

/// Indexed by offsets in the block. Setting and testing also take whole addresses.
#[derive(Clone)]
#[repr(C, align(16))]
pub(crate) struct Bitmap(pub [Cell<u64>; WORDS]);

#[inline]
pub(crate) fn word_of(offset: usize) -> usize {
    offset / 512 % WORDS
}

#[inline]
pub(crate) fn bit_of(offset: usize) -> u64 {
    1 << (offset / 8 % 64)
}

impl Bitmap {
    #[inline]
    pub fn get(&self, offset: usize) -> bool {
        self.0[word_of(offset)].get() & bit_of(offset) != 0
    }

    #[inline]
    pub fn set(&self, offset: usize) {
        self.0[word_of(offset)].update(|word| word | bit_of(offset));
    }

    /// Returns what the bit was.
    pub fn replace(&self, offset: usize, is_set: bool) -> bool {
        let (word, bit) = (&self.0[word_of(offset)], bit_of(offset));
        word.replace(if is_set { word.get() | bit } else { word.get() & !bit }) & bit != 0
    }

    /// The offsets of the bits, in order.
    pub fn iter(&self) -> impl Iterator<Item = usize> {
        core::iter::successors(self.first_in(0, BLOCK_SIZE), |offset| self.first_in(offset + 8, BLOCK_SIZE))
    }

    pub fn clear(&self) {
        let start = self.0.as_ptr() as usize;
        // SAFETY: the words are cells.
        unsafe { fill(start, start + size_of::<Self>(), 0) };
    }

    pub fn copy_from(&self, other: &Self) {
        // SAFETY: the words are cells. A loop over them would be vectorized by way of the stack.
        unsafe { core::ptr::from_ref(self).cast_mut().copy_from(other, 1) };
    }

    /// Clears the bits that `other` lacks.
    pub fn intersect(&self, other: &Self) {
        let words = self.0.iter().zip(&other.0).filter(|(word, _)| word.get() != 0);
        words.for_each(|(word, other)| word.update(|it| it & other.get()));
    }

    /// The offset of the last bit at or before `offset`.
    pub fn last_up_to(&self, offset: usize) -> Option<usize> {
        let mut index = word_of(offset);
        let mut word = self.0[index].get() & (bit_of(offset) << 1).wrapping_sub(1);
        while word == 0 {
            index = index.checked_sub(1)?;
            word = self.0[index].get();
        }
        Some(index * 512 + word.ilog2() as usize * 8)
    }

    /// The offset of the first bit in `from..to`. The search may read the whole word in which `to` lies.
    #[inline]
    pub fn first_in(&self, from: usize, to: usize) -> Option<usize> {
        first_bit(from, to, |index| self.0[index].get())
    }

    /// As [`Bitmap::first_in`], passing over the bits that `other` has too.
    #[inline]
    pub fn first_outside(&self, other: &Self, from: usize, to: usize) -> Option<usize> {
        first_bit(from, to, |index| self.0[index].get() & !other.0[index].get())
    }
}

#[inline]
fn first_bit(from: usize, to: usize, word_at: impl Fn(usize) -> u64) -> Option<usize> {
    if from >= to {
        return None;
    }
    let mut index = word_of(from);
    let mut word = word_at(index) & bit_of(from).wrapping_neg();
    while word == 0 {
        index += 1;
        if index > word_of(to - 1) {
            return None;
        }
        word = word_at(index);
    }
    Some(index * 512 + word.trailing_zeros() as usize * 8).filter(|&offset| offset < to)
}
