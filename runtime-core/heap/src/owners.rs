//! Memory outside the heap that belongs to an object, as the descriptors of code that can be unloaded do.
//!
//! A root or a traced word that points into such memory keeps its owner. Storing one needs no barrier, provided that the
//! thread has held the word since before it allocated the object: whichever stop first finds the object finds the word too.

use crate::storage::{AddressMap, Source};
use crate::{Handle, Object};
use cilica_base::{Fallible, Lock, PAGE_SIZE};
use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

/// It has a lock of its own, since a collection may itself need more of such memory.
pub struct Owners<'p> {
    pub(crate) by_page: Lock<'p, AddressMap<'p, Handle>>,
    pages: AtomicUsize,
}

// SAFETY: the map is used only under its lock, and owns its memory, whose source is `Sync`.
unsafe impl Sync for Owners<'_> {}
// SAFETY: as above.
unsafe impl Send for Owners<'_> {}

impl<'p> Owners<'p> {
    pub(crate) fn new(source: Source<'p>) -> Self {
        Self { by_page: Lock::new(AddressMap::new(source)), pages: AtomicUsize::new(0) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.pages.load(Relaxed) == 0
    }

    /// Gives whole pages to the target of a long weak handle, which must outlast their [removal](Owners::remove).
    pub fn add(&self, pages: Range<usize>, owner: Handle) -> Fallible<()> {
        let (mut map, count) = (self.by_page.lock(), pages.len() / PAGE_SIZE);
        map.reserve(count)?;
        pages.step_by(PAGE_SIZE).for_each(|page| map.set(page, owner));
        self.pages.fetch_add(count, Relaxed);
        Ok(())
    }

    pub fn remove(&self, pages: Range<usize>) {
        let mut map = self.by_page.lock();
        self.pages.fetch_sub(pages.len() / PAGE_SIZE, Relaxed);
        pages.step_by(PAGE_SIZE).for_each(|page| map.remove(page));
    }

    pub fn owner_of(&self, address: usize) -> Option<Object> {
        self.by_page.lock().get(address & !(PAGE_SIZE - 1))?.target()
    }
}
