//! Handles: references that live outside the heap.
//!
//! Weak handles are cleared while the program runs, in a *window* that a stop opens once it is known what is dead. During
//! a window a handle must be *settled*, which clears it if its target is dead, before it is read or written. A slot
//! points at the number of the window that is open for its kind, or at zero, and holds that of the last window in which it
//! was settled. Managed code compares the two, and then uses the slot with no poll in between.

use crate::space::{Directory, Index};
use crate::storage::{Linked, PageVec, Source};
use crate::{Object, Owners};
use cilica_base::{Fallible, OutOfMemory, PAGE_SIZE};
pub use cilica_interface::HandleKind;
use cilica_interface::layout::{HANDLE_DEPENDENT, HANDLE_SETTLED, HANDLE_WINDOW};
use core::cell::Cell;
use core::mem::offset_of;
use core::num::NonZeroUsize;
use core::ops::{Deref, Range};
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

const ESSENTIAL_PAGES: usize = 8;
/// What it costs to scan or settle a page.
pub(crate) const PAGE_COST: usize = 256;
/// The window of free slots, which never opens.
const FREE: usize = 7;
const _: () = assert!(HandleKind::ALL.len() <= FREE);

/// For each kind, the window that is open. Every page has the first one's address, which is aligned to their size.
#[derive(Default)]
#[repr(C, align(64))]
struct Windows([AtomicU64; FREE + 1]);

#[repr(C)]
pub(crate) struct Slot {
    pub target: AtomicUsize,
    pub dependent: AtomicUsize,
    /// Its place among the [`Windows`] tells the kind.
    window: AtomicPtr<AtomicU64>,
    /// In a free slot, the address of the next.
    settled: AtomicU64,
}

const _: () = assert!(
    offset_of!(Slot, target) == 0
        && offset_of!(Slot, dependent) == HANDLE_DEPENDENT as usize
        && offset_of!(Slot, window) == HANDLE_WINDOW as usize
        && offset_of!(Slot, settled) == HANDLE_SETTLED as usize
);

pub(crate) fn is_weak(kind: HandleKind) -> bool {
    matches!(kind, HandleKind::WeakShort | HandleKind::WeakLong | HandleKind::Dependent)
}

impl Slot {
    /// Nothing while the slot is free.
    pub fn kind(&self) -> Option<HandleKind> {
        HandleKind::ALL.get(self.window.load(Acquire) as usize % size_of::<Windows>() / size_of::<u64>()).copied()
    }

    /// The caller holds the state's lock.
    pub fn settle(&self, index: Index) {
        // SAFETY: the windows last as long as the slots.
        let window = unsafe { &*self.window.load(Relaxed) }.load(Relaxed);
        if window > self.settled.load(Relaxed) {
            let target = self.target.load(Relaxed);
            if target == 0 || index.is_unmarked(target) {
                self.target.store(0, Relaxed);
                self.dependent.store(0, Relaxed);
            }
            self.settled.store(window, Release);
        }
    }
}

/// The address of a slot whose first word is the target, and whose second is a dependent handle's other object.
///
/// Managed code may read both words, and may store to them with the ordinary write barrier, once it has settled it.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(NonZeroUsize);

impl Handle {
    /// # Safety
    /// `address` is zero, or that of a handle which is not freed while the result is used.
    pub unsafe fn from_address(address: usize) -> Option<Self> {
        NonZeroUsize::new(address).map(Self)
    }

    pub fn address(self) -> usize {
        self.0.get()
    }

    pub(crate) fn slot(&self) -> &Slot {
        // SAFETY: slots last as long as their heap.
        unsafe { &*(self.address() as *const Slot) }
    }

    /// A weak handle must be [settled](crate::Heap::settle) first.
    pub fn target(self) -> Option<Object> {
        // SAFETY: the collector clears the slot before it frees the object.
        unsafe { Object::from_address(self.slot().target.load(Acquire)) }
    }

    /// The handle must be [settled](crate::Heap::settle) first.
    pub fn dependent(self) -> Option<Object> {
        // SAFETY: the collector clears the slot before it frees the object.
        unsafe { Object::from_address(self.slot().dependent.load(Acquire)) }
    }
}

#[repr(C)]
pub(crate) struct Page {
    /// Only the first page's are used.
    windows: Windows,
    next_listed: Cell<Option<HandlePage>>,
    /// It is among the marker's weak pages.
    pub is_listed: Cell<bool>,
    padding: [usize; 2],
    slots: [Slot; SLOTS_IN_A_PAGE],
}

const SLOTS_IN_A_PAGE: usize = (PAGE_SIZE - size_of::<Windows>()) / size_of::<Slot>() - 1;
const _: () = assert!(size_of::<Page>() == PAGE_SIZE && offset_of!(Page, slots) % size_of::<Slot>() == 0);

#[derive(Clone, Copy)]
pub(crate) struct HandlePage(NonNull<Page>);

impl Deref for HandlePage {
    type Target = Page;

    fn deref(&self) -> &Page {
        // SAFETY: a page is released only between collections.
        unsafe { self.0.as_ref() }
    }
}

impl Linked for HandlePage {
    fn link(&self) -> &Cell<Option<Self>> {
        &self.next_listed
    }
}

impl HandlePage {
    /// # Safety
    /// `address` lies in a page of handles.
    pub unsafe fn containing(address: usize) -> Self {
        // SAFETY: no page starts at zero.
        Self(unsafe { NonNull::new_unchecked((address & !(PAGE_SIZE - 1)) as *mut Page) })
    }

    pub fn range(self) -> Range<usize> {
        self.0.as_ptr() as usize..self.0.as_ptr() as usize + PAGE_SIZE
    }

    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    pub fn slots_in(&self, addresses: Range<usize>) -> &[Slot] {
        let number = |address: usize| address.saturating_sub(self.slots.as_ptr() as usize) / size_of::<Slot>();
        &self.slots[number(addresses.start)..number(addresses.end)]
    }
}

pub(crate) struct Handles<'p> {
    pages: PageVec<'p, HandlePage>,
    /// How many pages, from the first, a full collection has yet to scan.
    pub unscanned: usize,
    last_window: u64,
    free: Option<Handle>,
    pub count: usize,
    pub pinned_count: usize,
}

impl<'p> Handles<'p> {
    pub fn new(source: Source<'p>) -> Self {
        Self { pages: PageVec::new(source), unscanned: 0, last_window: 0, free: None, count: 0, pinned_count: 0 }
    }

    pub fn pages(&self) -> &[HandlePage] {
        &self.pages
    }

    fn window(&self, number: usize) -> *mut AtomicU64 {
        core::ptr::from_ref(&self.pages[0].windows.0[number]).cast_mut()
    }

    /// Takes a slot that holds null. The table grows only while that leaves the host `margin` bytes.
    pub fn take(&mut self, kind: HandleKind, directory: &mut Directory<'_>, margin: usize) -> Fallible<Handle> {
        loop {
            if let Some(handle) = self.free {
                let slot = handle.slot();
                self.free = NonZeroUsize::new(slot.settled.load(Relaxed) as usize).map(Handle);
                slot.settled.store(self.last_window, Relaxed);
                slot.window.store(self.window(kind as usize), Release);
                self.count += 1;
                self.pinned_count += usize::from(kind == HandleKind::Pinned);
                return Ok(handle);
            }
            // The first pages serve the runtime's own threads and locks, so they may come out of the margin.
            if self.pages.len() >= ESSENTIAL_PAGES
                && self.pages.source().0.free_bytes().is_some_and(|free| free < margin)
            {
                return Err(OutOfMemory);
            }
            self.grow(directory)?;
        }
    }

    fn grow(&mut self, directory: &mut Directory<'_>) -> Fallible<()> {
        self.pages.reserve_one()?;
        let source = self.pages.source();
        let address = source.take(PAGE_SIZE)?;
        // SAFETY: the page is fresh, and zero is valid for all of it. No stop can find it before the lock is released.
        let page = unsafe {
            crate::storage::fill(address, address + PAGE_SIZE, 0);
            let page = HandlePage::containing(address);
            directory.add_pages(page.range(), None).inspect_err(|_| source.give_back(address, PAGE_SIZE))?;
            page
        };
        self.pages.push(page)?;
        page.slots.iter().rev().for_each(|slot| self.add_free(slot));
        Ok(())
    }

    fn add_free(&mut self, slot: &Slot) {
        slot.window.store(self.window(FREE), Relaxed);
        slot.settled.store(self.free.map_or(0, Handle::address) as u64, Relaxed);
        self.free = NonZeroUsize::new(core::ptr::from_ref(slot) as usize).map(Handle);
    }

    /// Freeing a free handle does nothing, so that a guest's mistake cannot tie the free list in a loop.
    pub fn free(&mut self, handle: Handle) {
        let slot = handle.slot();
        if let Some(kind) = slot.kind() {
            slot.target.store(0, Relaxed);
            slot.dependent.store(0, Relaxed);
            self.add_free(slot);
            self.count -= 1;
            self.pinned_count -= usize::from(kind == HandleKind::Pinned);
        }
    }

    /// Returns to the host the pages that have no handle, but for the first. Only between collections, under both locks.
    pub fn release_unused_pages(&mut self, directory: &mut Directory<'_>) {
        if self.count + SLOTS_IN_A_PAGE > self.pages.len() * SLOTS_IN_A_PAGE {
            return;
        }
        self.free = None;
        for index in (0..self.pages.len()).rev() {
            let page = self.pages[index];
            let free_slots = || page.slots.iter().filter(|slot| slot.kind().is_none());
            if index == 0 || free_slots().count() != SLOTS_IN_A_PAGE {
                free_slots().for_each(|slot| self.add_free(slot));
                continue;
            }
            directory.remove_pages(self.pages.swap_remove(index).range());
            // SAFETY: no handle lies in the page, and the free list is being made anew.
            unsafe { self.pages.source().give_back(page.range().start, PAGE_SIZE) };
        }
    }

    /// Scans one more page for a full collection. Returns false if none was left.
    pub fn scan_one(&mut self, marker: &mut crate::trace::Marker<'_>, owners: &Owners<'_>) -> bool {
        let Some(last) = self.unscanned.checked_sub(1) else { return false };
        self.unscanned = last;
        // SAFETY: it is a page of handles.
        unsafe { marker.scan_handles(self.pages[last].range(), owners) };
        true
    }

    /// Only during a stop.
    pub fn open_window(&mut self, kinds: &[HandleKind]) {
        self.last_window += 1;
        if let Some(page) = self.pages.first() {
            kinds.iter().for_each(|&kind| page.windows.0[kind as usize].store(self.last_window, Relaxed));
        }
    }

    /// Every handle whose target is dead has been settled.
    pub fn close_window(&self) {
        self.pages.first().inspect(|page| page.windows.0.iter().for_each(|window| window.store(0, Release)));
    }
}

impl Drop for Handles<'_> {
    fn drop(&mut self) {
        // SAFETY: no handle is used once its heap is dropped.
        self.pages.iter().for_each(|page| unsafe { self.pages.source().give_back(page.range().start, PAGE_SIZE) });
    }
}
