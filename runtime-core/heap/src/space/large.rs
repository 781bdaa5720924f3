//! The space of large objects, each on pages of its own.

use super::{POISON, Sweep};
use crate::cards::Cards;
use crate::storage::{AddressMap, PageVec, Source, fill};
use crate::{Collection, Object};
use cilica_base::{Fallible, PAGE_SIZE};
use core::cell::Cell;
use core::num::NonZeroUsize;
use core::ops::{Deref, Range};

#[repr(C, align(16))]
pub(crate) struct Header {
    held_bytes: usize,
    pub marked: Cell<bool>,
    /// Its cards need cleaning when the collection ends.
    pub dirty: Cell<bool>,
    /// The link of the list of those marked and not yet scanned.
    pub next_grey: Cell<Option<Large>>,
    /// The link of the list of the old ones that may hold references.
    next_scanned: Cell<Option<Large>>,
}

/// The pages of one large object, which follows their header.
#[derive(Clone, Copy)]
pub(crate) struct Large(NonZeroUsize);

impl Deref for Large {
    type Target = Header;

    fn deref(&self) -> &Header {
        // SAFETY: the pages start with their header, which the heap's lock guards.
        unsafe { &*(self.0.get() as *const Header) }
    }
}

impl Large {
    pub fn object(self) -> Object {
        // SAFETY: the object is initialized before the heap's lock is released.
        unsafe { Object::at(self.0.get() + size_of::<Header>()) }
    }

    pub fn range(self) -> Range<usize> {
        self.0.get()..self.0.get() + self.held_bytes
    }
}

pub(crate) struct LargeSpace<'p> {
    /// The old ones come first.
    all: PageVec<'p, Large>,
    old_count: usize,
    first_scanned: Option<Large>,
    by_page: AddressMap<'p, Large>,
    pub held_bytes: usize,
    /// The size of the objects that survived the last collection.
    pub old_bytes: usize,
}

impl<'p> LargeSpace<'p> {
    pub fn new(source: Source<'p>) -> Self {
        Self {
            all: PageVec::new(source),
            old_count: 0,
            first_scanned: None,
            by_page: AddressMap::new(source),
            held_bytes: 0,
            old_bytes: 0,
        }
    }

    /// The memory that an object of `size` bytes takes.
    pub fn footprint(size: usize) -> usize {
        (size_of::<Header>() + size).next_multiple_of(PAGE_SIZE)
    }

    pub fn all(&self) -> &[Large] {
        &self.all
    }

    pub fn old(&self) -> &[Large] {
        &self.all[..self.old_count]
    }

    /// Only these cost a minor collection anything.
    pub fn old_with_references(&self) -> impl Iterator<Item = Large> + use<> {
        core::iter::successors(self.first_scanned, |large| large.next_scanned.get())
    }

    pub fn at(&self, address: usize) -> Option<Large> {
        self.by_page.get(address & !(PAGE_SIZE - 1))
    }

    /// Takes `size` zeroed bytes.
    pub fn take(&mut self, size: usize, cards: &Cards<'_>) -> Fallible<usize> {
        let held_bytes = Self::footprint(size);
        self.all.reserve_one()?;
        self.by_page.reserve(held_bytes / PAGE_SIZE)?;
        let address = self.all.source().take(held_bytes)?;
        let start = address + size_of::<Header>();
        let header = Header {
            held_bytes,
            marked: false.into(),
            dirty: false.into(),
            next_grey: None.into(),
            next_scanned: None.into(),
        };
        // SAFETY: the pages are fresh, not null, and fit the header and the object.
        let large = unsafe {
            (address as *mut Header).write(header);
            fill(start, start + size, 0);
            Large(NonZeroUsize::new_unchecked(address))
        };
        self.all.push(large)?;
        large.range().step_by(PAGE_SIZE).for_each(|page| self.by_page.set(page, large));
        cards.initialize(large.range());
        self.held_bytes += held_bytes;
        Ok(start)
    }

    /// Frees the unmarked objects that the collection covered.
    pub fn sweep(&mut self, sweep: &Sweep<'_>) {
        if sweep.collection == Collection::Full {
            (self.old_count, self.old_bytes, self.first_scanned) = (0, 0, None);
        }
        while let Some(&large) = self.all.get(self.old_count) {
            let range = large.range();
            if large.marked.get() {
                sweep.cards.clean(range);
                self.old_bytes += large.object().size();
                self.old_count += 1;
                if large.object().may_hold_references() {
                    large.next_scanned.set(self.first_scanned.replace(large));
                }
                continue;
            }
            self.all.swap_remove(self.old_count);
            range.clone().step_by(PAGE_SIZE).for_each(|page| self.by_page.remove(page));
            self.held_bytes -= range.len();
            // SAFETY: the object is dead, and in no table.
            unsafe {
                if sweep.poison {
                    fill(range.start, range.end, POISON);
                }
                self.all.source().give_back(range.start, range.len());
            }
        }
    }
}

impl Drop for LargeSpace<'_> {
    fn drop(&mut self) {
        for range in self.all.iter().map(|large| large.range()) {
            // SAFETY: no object is used once its heap is dropped.
            unsafe { self.all.source().give_back(range.start, range.len()) };
        }
    }
}
