//! The space of large objects, each on pages of its own. They never move.
//!
//! Whatever takes time in proportion to an object's size is done a chunk at a time: zeroing it, and adding its pages to
//! the directory or removing them.

use super::{BLOCK_SIZE, Directory, POISON};
use crate::storage::{Linked, Queue, Source, fill};
use crate::trace::Waiters;
use crate::{Budget, Object};
use cilica_base::layout::Shape;
use cilica_base::{Fallible, PAGE_SIZE};
use cilica_interface::layout::LARGE_OBJECT_OFFSET;
use core::cell::Cell;
use core::num::NonZeroUsize;
use core::ops::{Deref, Range};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What it costs to move one from list to list, or to remove one of its chunks.
const STEP_COST: usize = 6;

#[repr(C, align(16))]
pub(crate) struct Header {
    held_bytes: usize,
    /// The end of its pages that are in the directory.
    listed_end: Cell<usize>,
    next: Cell<Option<Large>>,
    /// The link of the list of those marked and not yet scanned to their ends.
    pub next_grey: Cell<Option<Large>>,
    /// How far it has been scanned, if it is marked.
    pub scanned_end: Cell<usize>,
    /// The dependent handles whose target it is, while it is not marked.
    pub waiters: Waiters,
    pub marked: AtomicBool,
    pub suppressed: Cell<bool>,
    has_object: Cell<bool>,
}

const _: () = assert!(size_of::<Header>() == LARGE_OBJECT_OFFSET as usize);

/// The pages of one large object, which follows their header.
#[derive(Clone, Copy)]
pub(crate) struct Large(NonZeroUsize);

impl Deref for Large {
    type Target = Header;

    fn deref(&self) -> &Header {
        // SAFETY: the pages start with their header.
        unsafe { &*(self.0.get() as *const Header) }
    }
}

impl Linked for Large {
    fn link(&self) -> &Cell<Option<Self>> {
        &self.next
    }
}

impl Large {
    /// # Safety
    /// A large object's header is at `address`.
    pub unsafe fn at(address: usize) -> Self {
        // SAFETY: no page starts at zero.
        Self(unsafe { NonZeroUsize::new_unchecked(address) })
    }

    /// Where its object starts.
    pub fn start(self) -> usize {
        self.0.get() + size_of::<Header>()
    }

    /// Nothing while its pages are being prepared.
    pub fn object(self) -> Option<Object> {
        // SAFETY: the flag is set once the object is initialized.
        self.has_object.get().then(|| unsafe { Object::at(self.start()) })
    }

    pub fn range(self) -> Range<usize> {
        self.0.get()..self.0.get() + self.held_bytes
    }

    pub fn is_marked(self) -> bool {
        self.marked.load(Relaxed)
    }

    /// Adds a few more of its pages to the directory, and gives the bytes in them that must be zeroed.
    pub fn list_more(self, most: usize, directory: &mut Directory<'_>) -> Fallible<Range<usize>> {
        let from = self.listed_end.get();
        while self.listed_end.get() < self.range().end.min(from + most) {
            let start = self.listed_end.get();
            let end = self.range().end.min((start + 1).next_multiple_of(BLOCK_SIZE));
            directory.add_pages(start..end, Some(self))?;
            self.listed_end.set(end);
        }
        Ok(from.max(self.start())..self.listed_end.get())
    }

    /// # Safety
    /// Its pages are zeroed, and were taken for an object of this size.
    pub unsafe fn initialize(self, shape: &'static Shape, length: u32) -> Object {
        self.has_object.set(true);
        // SAFETY: the bytes are zeroed, and nothing else uses them.
        unsafe { Object::initialize(self.start(), shape, length) }
    }
}

pub(crate) struct LargeSpace<'p> {
    source: Source<'p>,
    /// Those that the next collection to end may free.
    pub young: Queue<Large>,
    old: Queue<Large>,
    /// Those that the sweep has yet to reach, and the dead one that it is removing.
    condemned: Queue<Large>,
    dying: Option<Large>,
    pub held_bytes: usize,
    /// The size of the objects that have survived a sweep.
    pub old_bytes: usize,
}

impl<'p> LargeSpace<'p> {
    pub fn new(source: Source<'p>) -> Self {
        let (young, old, condemned) = Default::default();
        Self { source, young, old, condemned, dying: None, held_bytes: 0, old_bytes: 0 }
    }

    /// The memory that an object of `size` bytes takes.
    pub fn footprint(size: usize) -> usize {
        (size_of::<Header>() + size).next_multiple_of(PAGE_SIZE)
    }

    pub fn all(&self) -> impl Iterator<Item = Large> + use<> {
        self.old.iter().chain(self.young.iter()).chain(self.condemned.iter())
    }

    /// Takes the pages for `size` bytes. The caller prepares them, and then adds them to `young` even if that failed.
    pub fn take(&mut self, size: usize) -> Fallible<Large> {
        let held_bytes = Self::footprint(size);
        let address = self.source.take(held_bytes)?;
        self.held_bytes += held_bytes;
        let header = Header {
            held_bytes,
            listed_end: address.into(),
            next: None.into(),
            next_grey: None.into(),
            scanned_end: 0.into(),
            waiters: Waiters::default(),
            marked: false.into(),
            suppressed: false.into(),
            has_object: false.into(),
        };
        // SAFETY: the pages are fresh, and fit the header.
        unsafe {
            (address as *mut Header).write(header);
            Ok(Large::at(address))
        }
    }

    /// Makes one old object young again, for a full collection. Returns false if there was none.
    pub fn clear_one(&mut self, budget: &mut Budget) -> bool {
        let Some(large) = self.old.pop() else { return false };
        budget.spend(STEP_COST);
        large.marked.store(false, Relaxed);
        self.old_bytes -= large.object().map_or(0, Object::size);
        self.young.push(large);
        true
    }

    pub fn condemn(&mut self) {
        self.condemned.append(&mut self.young);
    }

    /// Does a little of the sweep. Returns false if nothing was left. The caller holds both locks.
    pub fn sweep_some(&mut self, directory: &mut Directory<'_>, poison: bool, budget: &mut Budget) -> bool {
        let Some(large) = self.dying.take().or_else(|| self.condemned.pop()) else { return false };
        budget.spend(STEP_COST);
        let (range, listed_end) = (large.range(), large.listed_end.get());
        if large.is_marked() {
            large.waiters.forget();
            self.old_bytes += large.object().map_or(0, Object::size);
            self.old.push(large);
        } else if listed_end > range.start {
            large.listed_end.set(range.start.max((listed_end - 1) & !(BLOCK_SIZE - 1)));
            directory.remove_pages(large.listed_end.get()..listed_end);
            self.dying = Some(large);
        } else {
            self.held_bytes -= range.len();
            // SAFETY: the object is dead, and in no table.
            unsafe {
                if poison {
                    fill(range.start, range.end, POISON);
                }
                self.source.give_back(range.start, range.len());
            }
        }
        true
    }
}

impl Drop for LargeSpace<'_> {
    fn drop(&mut self) {
        self.young.append(&mut self.old);
        self.condemn();
        while let Some(range) = self.dying.take().or_else(|| self.condemned.pop()).map(Large::range) {
            // SAFETY: no object is used once its heap is dropped.
            unsafe { self.source.give_back(range.start, range.len()) };
        }
    }
}
