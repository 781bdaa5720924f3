//! Marking from handles.
//!
//! A dependent handle whose target is white *waits* on the target's block, and is looked at again when an object there
//! is marked. So marking can end without a pass over the handles.

use super::Marker;
use crate::handles::{HandlePage, Slot};
use crate::space::Use;
use crate::storage::{Pool, Queue, Source};
use crate::{Budget, HandleKind, Owners};
use core::cell::Cell;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::Acquire;

struct Waiter {
    slot: NonNull<Slot>,
    next: Waiters,
}

/// A list of dependent handles. It is forgotten when the collection ends.
#[derive(Default)]
pub(crate) struct Waiters(Cell<Option<NonNull<Waiter>>>);

impl Waiters {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.get().is_none()
    }

    pub fn forget(&self) {
        self.0.set(None);
    }
}

pub(crate) struct Dependents<'p> {
    waiters: Pool<'p, Waiter>,
    /// There was no memory for a waiter, so marking does need a pass over the handles in order to end.
    pub has_overflowed: bool,
    /// The pages with weak or dependent handles that the collection has scanned. No other can refer to what it frees.
    pub weak_pages: Queue<HandlePage>,
}

impl<'p> Dependents<'p> {
    pub fn new(source: Source<'p>) -> Self {
        Self { waiters: Pool::new(source), has_overflowed: false, weak_pages: Queue::default() }
    }

    /// Gives back one page of waiters. Returns false if there was none.
    ///
    /// # Safety
    /// Every list of waiters has been forgotten.
    pub unsafe fn release_page(&mut self) -> bool {
        self.has_overflowed = false;
        // SAFETY: no list is left.
        unsafe { self.waiters.release_page() }
    }
}

impl Marker<'_> {
    /// The program may change the handles meanwhile, but then dirties their cards.
    ///
    /// # Safety
    /// The addresses are whole cards of one page of handles.
    pub unsafe fn scan_handles(&mut self, addresses: Range<usize>, owners: &Owners<'_>) {
        // SAFETY: they are in such a page.
        let page = unsafe { HandlePage::containing(addresses.start) };
        for slot in page.slots_in(addresses) {
            let Some(kind) = slot.kind() else { continue };
            if !crate::handles::is_weak(kind) {
                self.mark(slot.target.load(Acquire), owners);
                continue;
            }
            if !page.is_listed.replace(true) {
                self.dependents.weak_pages.push(page);
            }
            if let Some(target) = self.follow_dependent(slot, owners) {
                self.wait_for(target, slot);
            }
        }
    }

    /// Marks the other object of a dependent handle if its target is marked. Gives the target if that has to wait.
    fn follow_dependent(&mut self, slot: &Slot, owners: &Owners<'_>) -> Option<usize> {
        if slot.kind() != Some(HandleKind::Dependent) {
            return None;
        }
        let (target, dependent) = (slot.target.load(Acquire), slot.dependent.load(Acquire));
        if target == 0 || !self.index.is_unmarked(dependent) {
            return None;
        }
        if self.index.is_unmarked(target) {
            return Some(target);
        }
        self.mark(dependent, owners);
        None
    }

    fn wait_for(&mut self, target: usize, slot: &Slot) {
        let Dependents { waiters, has_overflowed, .. } = &mut self.dependents;
        let mut join = |list: &Waiters| match waiters.add(Waiter { slot: slot.into(), next: Waiters(list.0.clone()) }) {
            Ok(waiter) => list.0.set(Some(waiter)),
            Err(_) => *has_overflowed = true,
        };
        match self.index.use_at(target) {
            Some(Use::Block(block)) => join(&block.waiters),
            Some(Use::Large(large)) => join(&large.waiters),
            Some(Use::Handles) | None => {}
        }
    }

    /// Follows the handles of a list whose targets are marked by now, and takes them off it.
    pub(super) fn release_waiters(&mut self, mut list: &Waiters, budget: &mut Budget, owners: &Owners<'_>) {
        while let Some(waiter) = list.0.get() {
            budget.spend(3);
            // SAFETY: waiters, and pages of handles, last until the collection ends.
            let (waiter, slot) = unsafe { (waiter.as_ref(), waiter.as_ref().slot.as_ref()) };
            match self.follow_dependent(slot, owners) {
                Some(_) => list = &waiter.next,
                None => list.0.set(waiter.next.0.get()),
            }
        }
    }

    /// Follows every dependent handle, for want of memory to tell which are due.
    pub fn follow_all_dependents(&mut self, owners: &Owners<'_>) {
        for page in self.dependents.weak_pages.iter() {
            page.slots().iter().for_each(|slot| _ = self.follow_dependent(slot, owners));
        }
    }
}
