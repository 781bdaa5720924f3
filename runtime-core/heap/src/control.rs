//! What a program may ask of the collector, besides a collection.

use crate::cycle::Cycle;
use crate::policy::Need;
use crate::space::BLOCK_SIZE;
use crate::{Collection, Heap, Mutators};
use cilica_interface::{LatencyMode, NoGcEnd, NoGcStart};

impl Cycle<'_, '_> {
    /// Begins a region without collections, if none is under way and there is room. Gives whether there was.
    fn try_start_no_gc_region(&mut self, allowance: usize) -> Option<bool> {
        let state = &mut *self.state;
        if state.policy.is_collecting() {
            return None;
        }
        // The headers of blocks, and the ends of blocks and pages, take their share.
        let needed = state.space.occupied_bytes() + allowance + allowance / 2;
        let has_room = needed <= state.policy.ceiling(Need::Ordinary, &state.space);
        if has_room {
            (state.policy.no_gc, state.policy.allowance) = (NoGcEnd::Succeeded, allowance);
        }
        Some(has_room)
    }
}

impl Heap<'_> {
    /// Makes a full collection and evacuates the sparse blocks, all in one stop.
    pub fn compact(&self, mutators: &dyn Mutators) {
        self.stop(mutators, |cycle| {
            cycle.collect_in_one_stop(mutators);
            cycle.evacuate(0, mutators);
        });
    }

    /// Makes a full collection, evacuates if that frees a block, and returns to the host every page that is then unused.
    pub fn shrink(&self, mutators: &dyn Mutators) {
        self.stop(mutators, |cycle| {
            cycle.collect_in_one_stop(mutators);
            cycle.evacuate(2 * BLOCK_SIZE, mutators);
            let state = &mut *cycle.state;
            state.handles.release_unused_pages(&mut state.space.directory);
            while state.space.trim_one(0) {}
            state.report_sizes();
        });
    }

    pub fn latency_mode(&self) -> LatencyMode {
        let policy = &self.state.lock().policy;
        if policy.no_gc == NoGcEnd::Succeeded { LatencyMode::NoGcRegion } else { policy.latency }
    }

    /// Returns false during a region without collections, when the mode cannot change.
    pub fn set_latency_mode(&self, mode: LatencyMode) -> bool {
        let policy = &mut self.state.lock().policy;
        (policy.no_gc != NoGcEnd::Succeeded).then(|| policy.latency = mode).is_some()
    }

    /// Makes sure that the threads can allocate `bytes` between them with no work of the collector's. If there is no room
    /// for that and it `may_collect`, it makes a full collection first.
    pub fn start_no_gc_region(&self, bytes: usize, may_collect: bool, mutators: &dyn Mutators) -> NoGcStart {
        let (no_gc, limit) = self.state_of(|state| (state.policy.no_gc, state.policy.config.limit));
        if no_gc == NoGcEnd::Succeeded {
            return NoGcStart::AlreadyInProgress;
        }
        if bytes > limit {
            return NoGcStart::AmountTooLarge;
        }
        // The threads' regions count whole.
        let allowance = bytes + bytes / 16 + BLOCK_SIZE;
        let attempt = || loop {
            self.finish(mutators);
            if let Some(has_room) = self.with_both_locks(mutators, |cycle| cycle.try_start_no_gc_region(allowance)) {
                return has_room;
            }
        };
        let after = |collect: &dyn Fn()| {
            collect();
            attempt()
        };
        let has_room = attempt()
            || may_collect
                && (after(&|| self.collect(Collection::Full, mutators)) || after(&|| self.compact(mutators)));
        if has_room { NoGcStart::Succeeded } else { NoGcStart::NotEnoughMemory }
    }

    pub fn end_no_gc_region(&self) -> NoGcEnd {
        let state = &mut *self.state.lock();
        let outcome = core::mem::replace(&mut state.policy.no_gc, NoGcEnd::NotInProgress);
        if outcome == NoGcEnd::Succeeded {
            state.policy.plan(Collection::Minor, state.survived, state.granted);
            state.policy.allowance = state.policy.allowance.saturating_sub(state.young_bytes());
        }
        outcome
    }
}
