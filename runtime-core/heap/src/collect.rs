//! One collection, step by step.

use crate::HandleKind::{Dependent, WeakLong, WeakShort};
use crate::heap::State;
use crate::space::Sweep;
use crate::storage::PageVec;
use crate::trace::{DirtyCards, Marker};
use crate::{Owners, Roots};
use cilica_base::layout::Region;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// Frees only objects that were allocated since the last collection. Without generations it is a full one.
    Minor,
    Full,
}

/// The threads that use a heap.
///
/// # Safety
/// While `work` runs, no other thread touches a reference, a region or a handle's slot except through the heap's
/// methods. `each_region` visits every region that has allocated and was not retired, and `scan_roots` gives every
/// word outside the heap through which an object will be used again, the calling thread's stack and registers too.
pub unsafe trait Mutators {
    /// Stops the other threads, runs `work` once, and resumes them. The heap's lock is held only inside `work`.
    fn while_stopped(&self, work: &mut dyn FnMut());

    /// Called inside `work`. It must not call the heap.
    fn each_region(&self, visit: &mut dyn FnMut(&Region));

    /// Called inside `work`. It must not call the heap.
    fn scan_roots(&self, roots: &mut Roots<'_, '_>);
}

/// The mark stack's capacity between collections. Marking needs no more, though it is faster with it.
pub(crate) const RESTING_STACK: usize = 512;

impl<'p> State<'p> {
    /// With `exhausted`, an allocation has failed, and every free byte is wanted.
    pub fn collect(&mut self, wanted: Collection, exhausted: bool, mutators: &dyn Mutators, owners: &Owners<'p>) {
        let config = self.policy.config;
        let collection = if config.generational { wanted } else { Collection::Full };
        mutators.each_region(&mut |region| self.retire(region));
        if config.stress.is_some()
            && let Err(corruption) = self.verify()
        {
            panic!("the heap is corrupt before collection {}: {corruption}", self.collections + 1);
        }

        let frugal = exhausted || self.policy.is_frugal(&self.space);
        self.mark(collection, mutators, owners);
        self.space.sweep(&Sweep { collection, frugal, poison: config.stress.is_some(), cards: &self.cards });

        self.collections += 1;
        self.full_collections += u64::from(collection == Collection::Full);
        self.granted_at_last_collection = self.granted;
        let live = self.space.old_bytes();
        self.policy.note_recovery(&self.space);
        self.policy.plan(collection, live, self.granted);
        self.space.small.trim(self.policy.spare_bytes(live));
        if exhausted {
            self.handles.release_unused_pages();
        }
    }

    fn mark(&mut self, collection: Collection, mutators: &dyn Mutators, owners: &Owners<'p>) {
        let source = self.mark_stack.source();
        let mut marker =
            Marker::new(&self.space, owners, core::mem::replace(&mut self.mark_stack, PageVec::new(source)));
        self.handles.select(collection, &self.cards);
        let dirty = match collection {
            Collection::Minor => DirtyCards::scan(&self.cards, &mut marker),
            Collection::Full => {
                self.space.clear_marks();
                self.old_immortals = 0;
                self.finalization.mark_due(&mut marker);
                DirtyCards::default()
            }
        };
        self.immortals[self.old_immortals..].iter().for_each(|object| marker.mark(object.address()));
        self.old_immortals = self.immortals.len();
        self.handles.mark_strong(&mut marker);

        let mut roots =
            Roots { marker, ending_at_a_root: PageVec::new(source), bounds: self.bounds.clone(), collection };
        mutators.scan_roots(&mut roots);
        let Roots { mut marker, ending_at_a_root, .. } = roots;
        self.handles.mark_dependents(&mut marker);

        self.handles.clear_dead([WeakShort; 2], &marker);
        if self.finalization.queue_unreachable(collection, &mut marker) {
            self.handles.mark_dependents(&mut marker);
        }
        self.handles.clear_dead([WeakLong, Dependent], &marker);

        ending_at_a_root.iter().for_each(|object| marker.mark(object.address()));
        marker.drain();

        dirty.clean(&self.cards, &self.space.large);
        self.handles.clean_cards(&self.cards);
        self.mark_stack = marker.into_stack();
        // A stack that cannot be exchanged for a smaller one is simply kept.
        let _ = self.mark_stack.set_capacity(RESTING_STACK);
    }
}
