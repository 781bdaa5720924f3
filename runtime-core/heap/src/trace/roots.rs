//! Conservative roots.
//!
//! A pointer just past an object must keep it, yet the same word is usually a plain reference to the object that was
//! allocated next: a `WeakReference`, say, right after its target. So such an object is marked last, once weak handles
//! and finalizers have been dealt with. Its memory stays valid, and the program cannot tell that it stayed.
//!
//! That holds only for an object without references, since any other could keep a whole queue alive for its neighbour's
//! sake. Those are padded instead, so that a pointer to the end of their elements is still inside them.

use super::Marker;
use crate::space::line_bit;
use crate::{Collection, Owners};
use cilica_base::layout::OBJECT_ALIGNMENT;
use core::ops::Range;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Tells whether a thread's roots have been scanned since it last ran, and since the marks were last cleared.
#[derive(Default)]
pub struct ScanStamp(AtomicU64);

impl ScanStamp {
    /// A thread calls this whenever it goes on after a stop, and so does the one that made the stop.
    #[inline]
    pub fn invalidate(&self) {
        self.0.store(0, Relaxed);
    }
}

/// Takes the words that may point at, into or just past objects, or into memory that [one owns](crate::Owners).
pub struct Roots<'a, 'p> {
    pub(crate) marker: &'a mut Marker<'p>,
    pub(crate) owners: &'a Owners<'p>,
    /// No object lies outside these addresses.
    pub(crate) bounds: Range<usize>,
    /// The stamp of the threads whose roots are marked. Nothing if the roots are wanted in order to pin them.
    pub(crate) stamp: Option<u64>,
    /// How many more threads this stop has time for.
    pub(crate) threads_left: usize,
    pub(crate) is_complete: bool,
    pub collection: Collection,
}

impl Roots<'_, '_> {
    /// Whether a thread must give its roots now. One that has not run need not, and another may be left to a later stop.
    #[inline]
    pub fn wants(&mut self, thread: &ScanStamp) -> bool {
        let Some(stamp) = self.stamp else { return true };
        if thread.0.load(Relaxed) == stamp {
            return false;
        }
        self.is_complete &= self.threads_left != 0;
        if self.is_complete {
            self.threads_left -= 1;
            thread.0.store(stamp, Relaxed);
        }
        self.is_complete
    }

    /// Whether a thread has been left to a later stop, as all that follow will be.
    #[inline]
    pub fn has_deferred(&self) -> bool {
        !self.is_complete
    }

    #[inline]
    pub fn word(&mut self, word: usize) {
        if word.wrapping_sub(self.bounds.start) <= self.bounds.end.wrapping_sub(self.bounds.start) {
            if self.stamp.is_some() { self.resolve(word) } else { self.hold(word) }
        } else if self.stamp.is_some() {
            self.marker.mark_owner(word, self.owners);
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
        let (index, marker) = (self.marker.index, &mut *self.marker);
        let covering = index.object_covering(word);
        match covering {
            Some(object) => marker.mark(object.address(), self.owners),
            None => marker.mark_owner(word, self.owners),
        }
        if word.is_multiple_of(OBJECT_ALIGNMENT)
            && covering.is_none_or(|object| object.address() == word)
            && let Some(before) = index.object_covering(word.wrapping_sub(1))
            && !before.may_hold_references()
            && index.is_unmarked(before.address())
            && marker.ending_at_a_root.push(before).is_err()
        {
            marker.mark(before.address(), self.owners);
        }
    }

    /// A root cannot be updated, since it may be a number. So what it touches stays where it is.
    #[cold]
    fn hold(&mut self, word: usize) {
        for address in [word, word.wrapping_sub(1)] {
            if let Some(block) = self.marker.index.block_at(address)
                && let Some(object) = block.object_covering(address)
            {
                block.held.update(|lines| lines | line_bit(object.address()));
            }
        }
    }
}
