//! Handles: references that live outside the heap.

use crate::cards::Cards;
use crate::storage::{PageVec, Source};
use crate::trace::Marker;
use crate::{Collection, Object};
use cilica_base::{Fallible, OutOfMemory, PAGE_SIZE};
pub use cilica_interface::HandleKind;
use cilica_interface::layout::HANDLE_DEPENDENT;
use core::cell::Cell;
use core::mem::offset_of;
use core::num::NonZeroUsize;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed};

#[repr(C)]
#[derive(Default)]
pub(crate) struct Slot {
    pub target: AtomicUsize,
    pub dependent: AtomicUsize,
    /// Nothing while the slot is free.
    kind: Cell<Option<HandleKind>>,
    next_free: Cell<Option<Handle>>,
}

const _: () = assert!(offset_of!(Slot, target) == 0 && offset_of!(Slot, dependent) == HANDLE_DEPENDENT as usize);

const SLOTS_IN_A_PAGE: usize = PAGE_SIZE / size_of::<Slot>();
const ESSENTIAL_PAGES: usize = 8;

/// The address of a slot whose first word is the target, and whose second is a dependent handle's other object.
///
/// Managed code may read both words, and may store to them with the ordinary write barrier.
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

    pub fn target(self) -> Option<Object> {
        // SAFETY: the collector clears the slot before it frees the object.
        unsafe { Object::from_address(self.slot().target.load(Acquire)) }
    }

    pub fn dependent(self) -> Option<Object> {
        // SAFETY: the collector clears the slot before it frees the object.
        unsafe { Object::from_address(self.slot().dependent.load(Acquire)) }
    }
}

pub(crate) struct Handles<'p> {
    pages: PageVec<'p, usize>,
    /// How many pages, from the first, the collection under way must visit.
    selected: usize,
    free: Option<Handle>,
    pub count: usize,
}

impl<'p> Handles<'p> {
    pub fn new(source: Source<'p>) -> Self {
        Self { pages: PageVec::new(source), selected: 0, free: None, count: 0 }
    }

    /// Takes a slot that holds null. The table grows only while that leaves the host `margin` bytes.
    pub fn take(&mut self, kind: HandleKind, cards: &Cards<'_>, margin: usize) -> Fallible<Handle> {
        loop {
            if let Some(handle) = self.free {
                self.free = handle.slot().next_free.get();
                handle.slot().kind.set(Some(kind));
                self.count += 1;
                return Ok(handle);
            }
            // The first pages serve the runtime's own threads and locks, so they may come out of the margin.
            if self.pages.len() >= ESSENTIAL_PAGES
                && self.pages.source().0.free_bytes().is_some_and(|free| free < margin)
            {
                return Err(OutOfMemory);
            }
            self.grow(cards)?;
        }
    }

    fn grow(&mut self, cards: &Cards<'_>) -> Fallible<()> {
        self.pages.reserve_one()?;
        let page = self.pages.source().take(PAGE_SIZE)?;
        cards.initialize(page..page + PAGE_SIZE);
        for address in (0..SLOTS_IN_A_PAGE).rev().map(|index| page + index * size_of::<Slot>()) {
            // SAFETY: the slot lies in the fresh page.
            unsafe { (address as *mut Slot).write(Slot { next_free: self.free.into(), ..Slot::default() }) };
            self.free = NonZeroUsize::new(address).map(Handle);
        }
        self.pages.push(page)
    }

    /// Freeing a free handle does nothing, so that a guest's mistake cannot tie the free list in a loop.
    pub fn free(&mut self, handle: Handle) {
        let slot = handle.slot();
        if slot.kind.take().is_some() {
            slot.target.store(0, Relaxed);
            slot.dependent.store(0, Relaxed);
            slot.next_free.set(self.free.replace(handle));
            self.count -= 1;
        }
    }

    /// Returns to the host the pages that have no handle.
    pub fn release_unused_pages(&mut self) {
        if self.count + SLOTS_IN_A_PAGE > self.pages.len() * SLOTS_IN_A_PAGE {
            return;
        }
        self.free = None;
        for index in (0..self.pages.len()).rev() {
            let page = [self.pages[index]];
            let free_slots = || Self::slots_of(&page).filter(|slot| slot.kind.get().is_none());
            if free_slots().count() == SLOTS_IN_A_PAGE {
                // SAFETY: no handle lies in the page, and the free list is being made anew.
                unsafe { self.pages.source().give_back(self.pages.swap_remove(index), PAGE_SIZE) };
                continue;
            }
            for slot in free_slots() {
                slot.next_free.set(self.free);
                self.free = NonZeroUsize::new(core::ptr::from_ref(slot) as usize).map(Handle);
            }
        }
    }

    fn slots_of(pages: &[usize]) -> impl Iterator<Item = &Slot> {
        // SAFETY: `grow` filled each page with slots.
        pages.iter().flat_map(|&page| unsafe { &*(page as *const [Slot; SLOTS_IN_A_PAGE]) })
    }

    pub fn all_slots(&self) -> impl Iterator<Item = &Slot> {
        Self::slots_of(&self.pages)
    }

    fn each_selected(&self, kinds: [HandleKind; 2], visit: impl FnMut(&Slot)) {
        let wanted = |slot: &&Slot| slot.kind.get().is_some_and(|kind| kind == kinds[0] || kind == kinds[1]);
        Self::slots_of(&self.pages[..self.selected]).filter(wanted).for_each(visit);
    }

    /// Chooses the pages that may refer to what `collection` can free.
    pub fn select(&mut self, collection: Collection, cards: &Cards<'_>) {
        self.selected = 0;
        for index in 0..self.pages.len() {
            if collection == Collection::Full || !cards.are_clean::<1>(self.pages[index]) {
                self.pages.swap(self.selected, index);
                self.selected += 1;
            }
        }
    }

    pub fn clean_cards(&self, cards: &Cards<'_>) {
        self.pages[..self.selected].iter().for_each(|&page| cards.clean(page..page + PAGE_SIZE));
    }

    pub fn mark_strong(&self, marker: &mut Marker<'_, '_>) {
        self.each_selected([HandleKind::Strong, HandleKind::Pinned], |slot| marker.mark(slot.target.load(Relaxed)));
    }

    /// Finishes marking, through dependent handles too, whose objects may in turn reach the targets of others.
    pub fn mark_dependents(&self, marker: &mut Marker<'_, '_>) {
        marker.drain();
        let mut progressed = true;
        while core::mem::take(&mut progressed) {
            self.each_selected([HandleKind::Dependent; 2], |slot| {
                let (target, dependent) = (slot.target.load(Relaxed), slot.dependent.load(Relaxed));
                if target != 0 && marker.space.is_unmarked(dependent) && !marker.space.is_unmarked(target) {
                    marker.mark(dependent);
                    marker.drain();
                    progressed = true;
                }
            });
        }
    }

    /// Clears the handles of `kinds` whose targets are unmarked.
    pub fn clear_dead(&self, kinds: [HandleKind; 2], marker: &Marker<'_, '_>) {
        self.each_selected(kinds, |slot| {
            let target = slot.target.load(Relaxed);
            if target == 0 || marker.space.is_unmarked(target) {
                slot.target.store(0, Relaxed);
                slot.dependent.store(0, Relaxed);
            }
        });
    }
}

impl Drop for Handles<'_> {
    fn drop(&mut self) {
        // SAFETY: no handle is used once its heap is dropped.
        self.pages.iter().for_each(|&page| unsafe { self.pages.source().give_back(page, PAGE_SIZE) });
    }
}
