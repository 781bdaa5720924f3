//! The objects whose finalizers have yet to run.

use crate::storage::{AddressMap, PageVec, Source};
use crate::trace::Marker;
use crate::{Collection, Object};
use cilica_base::Fallible;

#[derive(Clone, Copy)]
struct Registration {
    /// As on .NET, an object that is registered twice is finalized twice.
    entries: u32,
    /// The next of its entries to come due is dropped.
    suppressed: bool,
}

pub(crate) struct Finalization<'p> {
    /// Those due, then the old, then the young. An entry changes part by swaps, so a collection needs no memory.
    entries: PageVec<'p, Object>,
    due_end: usize,
    old_end: usize,
    registrations: AddressMap<'p, Registration>,
}

impl<'p> Finalization<'p> {
    pub fn new(source: Source<'p>) -> Self {
        Self { entries: PageVec::new(source), due_end: 0, old_end: 0, registrations: AddressMap::new(source) }
    }

    pub fn due_count(&self) -> usize {
        self.due_end
    }

    pub fn register(&mut self, object: Object) -> Fallible<()> {
        let present = self.registrations.get(object.address());
        let mut entries = present.map_or(0, |registration| registration.entries);
        if !present.is_some_and(|registration| registration.suppressed) {
            self.registrations.reserve(1)?;
            self.entries.push(object)?;
            entries += 1;
        }
        self.registrations.set(object.address(), Registration { entries, suppressed: false });
        Ok(())
    }

    pub fn suppress(&mut self, object: Object) {
        if let Some(registration) = self.registrations.get(object.address()) {
            self.registrations.set(object.address(), Registration { suppressed: true, ..registration });
        }
    }

    fn is_suppressed(&self, object: Object) -> bool {
        self.registrations.get(object.address()).is_some_and(|registration| registration.suppressed)
    }

    fn forget_one_entry(&mut self, object: Object) {
        match self.registrations.get(object.address()) {
            Some(Registration { entries: entries @ 2.., .. }) => {
                self.registrations.set(object.address(), Registration { entries: entries - 1, suppressed: false });
            }
            _ => self.registrations.remove(object.address()),
        }
    }

    pub fn next_due(&mut self) -> Option<Object> {
        loop {
            self.due_end = self.due_end.checked_sub(1)?;
            self.old_end -= 1;
            self.entries.swap(self.due_end, self.old_end);
            let object = self.entries.swap_remove(self.old_end);
            let suppressed = self.is_suppressed(object);
            self.forget_one_entry(object);
            if !suppressed {
                return Some(object);
            }
        }
    }

    /// Those that are due are roots. They are old already, so only a full collection asks.
    pub fn mark_due(&self, marker: &mut Marker<'_, '_>) {
        self.entries[..self.due_end].iter().for_each(|object| marker.mark(object.address()));
    }

    /// Makes the unmarked entries due, and marks them. Returns whether there were any.
    pub fn queue_unreachable(&mut self, collection: Collection, marker: &mut Marker<'_, '_>) -> bool {
        let newly_due = self.due_end;
        if collection == Collection::Full {
            self.old_end = self.due_end;
        }
        while let Some(&object) = self.entries.get(self.old_end) {
            if marker.space.is_unmarked(object.address()) {
                if self.is_suppressed(object) {
                    self.entries.swap_remove(self.old_end);
                    self.forget_one_entry(object);
                    continue;
                }
                self.entries.swap(self.due_end, self.old_end);
                self.due_end += 1;
            }
            self.old_end += 1;
        }
        self.entries[newly_due..self.due_end].iter().for_each(|object| marker.mark(object.address()));
        self.due_end != newly_due
    }
}
