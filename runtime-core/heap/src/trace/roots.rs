//! Conservative roots.
//!
//! A pointer just past an object must keep it, yet the same word is usually a plain reference to the object that was
//! allocated next: a `WeakReference`, say, right after its target. So such an object is marked last, once weak handles
//! and finalizers have been dealt with. Its memory stays valid, and the program cannot tell that it stayed.
//!
//! That holds only for an object without references, since any other could keep a whole queue alive for its neighbour's
//! sake. Those are padded instead, so that a pointer to the end of their elements is still inside them.

use super::Marker;
use crate::storage::PageVec;
use crate::{Collection, Object};
use cilica_base::layout::OBJECT_ALIGNMENT;
use core::ops::Range;

/// Takes the words that may point at, into or just past objects, or into memory that [one owns](crate::Owners).
pub struct Roots<'a, 'p> {
    pub(crate) marker: Marker<'a, 'p>,
    pub(crate) ending_at_a_root: PageVec<'p, Object>,
    /// No object lies outside these addresses.
    pub(crate) bounds: Range<usize>,
    pub collection: Collection,
}

impl Roots<'_, '_> {
    #[inline]
    pub fn word(&mut self, word: usize) {
        if word.wrapping_sub(self.bounds.start) <= self.bounds.end.wrapping_sub(self.bounds.start) {
            self.resolve(word);
        } else {
            self.marker.mark_owner(word);
        }
    }

    /// Takes every aligned word in `addresses`.
    ///
    /// # Safety
    /// The range is readable.
    pub unsafe fn range(&mut self, addresses: Range<usize>) {
        let mut slot = addresses.start.next_multiple_of(size_of::<usize>());
        while slot + size_of::<usize>() <= addresses.end {
            // SAFETY: the word is aligned and in the range. The read is volatile because stacks hold padding and
            // dead slots.
            self.word(unsafe { (slot as *const usize).read_volatile() });
            slot += size_of::<usize>();
        }
    }

    fn resolve(&mut self, word: usize) {
        let space = self.marker.space;
        let covering = space.object_covering(word);
        match covering {
            Some(object) => self.marker.mark(object.address()),
            None => self.marker.mark_owner(word),
        }
        if word.is_multiple_of(OBJECT_ALIGNMENT)
            && covering.is_none_or(|object| object.address() == word)
            && let Some(before) = space.object_covering(word.wrapping_sub(1))
            && !before.may_hold_references()
            && space.is_unmarked(before.address())
            && self.ending_at_a_root.push(before).is_err()
        {
            self.marker.mark(before.address());
        }
    }
}
