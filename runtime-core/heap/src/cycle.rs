//! One collection, minor or full, as a sequence of bounded steps between which the program runs.
//!
//! # The invariant
//!
//! While marking goes on, **a reference from a black object or a scanned handle to a white object lies on a card that is
//! dirty or pending**. New objects are white. A *stop* makes the dirty cards pending and greys the threads' roots. If it
//! then runs out of grey objects and pending cards within its budget, every object that the program can reach is black,
//! and marking ends. Otherwise the program goes on, the work is done outside any stop, and a later stop tries again.
//! Between collections the old objects are the black ones, so a minor collection is just this with no marks cleared.
//!
//! Each failed try raises the price of allocation fourfold, so that less is left for the next. Only threads that write
//! to the heap without allocating can outrun that, and then the stops' budget doubles until one suffices.
//!
//! # Weak ordering
//!
//! The barrier is a releasing store of the reference, a plain load of its card, and if that is clean, plain stores to
//! the card and the summary. On Arm the load may pass the store, and the three stores may be seen in any order. The
//! marker loads references with no fence. These four facts make that enough:
//!
//! 1. **Cards are read and cleaned only in a stop.** No poll lies between a store and its barrier, and a thread passes
//!    sequentially consistent accesses both as it stops and as it goes on. So a stop sees whole barriers, and a barrier
//!    that finds its card dirty knows that it stays so until the next stop, which sees the store too.
//! 2. **The marker may see the old or the new value of a slot.** If it misses the new one, the store came after the last
//!    stop, so the card is dirty and the slot is scanned again after the next. Seeing an old value only keeps garbage.
//! 3. **The marker sees a whole object behind any reference that it loads.** Whoever published the reference released the
//!    header, the zeroed fields, the directory's entry and the clean cards. The marker reaches each of those through an
//!    address that it computes from the reference, and Arm keeps such dependent loads in order. The stores that have no
//!    barrier are to an object that has not been published or seen by a stop, which is white.
//! 4. **Marks have one writer at a time**, the holder of the collector's lock. The allocator reads them only in closed
//!    blocks, all of whose objects are marked, and handles are settled only in the phases in which nothing is marked.

use crate::HandleKind::{Dependent, WeakLong, WeakShort};
use crate::finalization::ENTRY_COST;
use crate::handles::{HandlePage, PAGE_COST};
use crate::heap::State;
use crate::space::BLOCK_COST;
use crate::storage::Linked;
use crate::trace::Marker;
use crate::{Budget, Mutators, Owners, Report, Roots};

/// A stop's share of work, of threads whose roots it scans, and of groups of dirty cards that it takes.
const STOP_WORK: usize = 4096;
const STOP_THREADS: usize = 16;
const STOP_GROUPS: usize = 576;
/// Stops that could not end marking, before their budget starts to double, and then for each doubling.
const PATIENT_STOPS: u32 = 10;
const STOPS_FOR_A_DOUBLING: u32 = 2;
/// A stop that had more threads or cards than its share has not failed, unless that happens this often.
const PARTIAL_STOPS_FOR_A_FAILURE: u32 = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Collection {
    /// Frees only objects that were allocated since the last collection. Without generations it is a full one.
    #[default]
    Minor,
    Full,
}

/// In order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Idle,
    /// A full collection makes every object white.
    Clearing,
    /// It ends in a stop.
    Marking,
    /// Short weak handles are cleared, and unreachable objects with finalizers are found.
    Examining,
    /// Those are marked. It ends in a stop, which is mostly the one that ended marking. After that, white means dead.
    Reviving,
    /// The other weak handles are cleared.
    Forgetting,
    Sweeping,
    /// Empty blocks go back to the host.
    Trimming,
}

/// Everything that the collector's lock guards. That lock is taken before the state's.
pub(crate) struct Collector<'p> {
    pub marker: Marker<'p>,
    pub phase: Phase,
    pub collection: Collection,
    /// It changes whenever the marks are cleared.
    stamp: u64,
    /// Of this collection's stops, how many looked at all roots and cards without ending it, and how many at some.
    failed_stops: u32,
    partial_stops: u32,
    next_examined: Option<HandlePage>,
    /// The bytes that had been handed out when marking ended.
    granted: u64,
}

// SAFETY: the collector's pointers reach only the heap's own memory, and its page source is `Sync`.
unsafe impl Send for Collector<'_> {}

impl<'p> Collector<'p> {
    pub fn new(marker: Marker<'p>) -> Self {
        Self {
            marker,
            phase: Phase::Idle,
            collection: Collection::Full,
            stamp: 1,
            failed_stops: 0,
            partial_stops: 0,
            next_examined: None,
            granted: 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Progress {
    Made,
    NeedsStop,
    Idle,
}

/// A stop, while the collector works in it.
struct Stop<'m> {
    mutators: &'m dyn Mutators,
    threads: usize,
    groups: usize,
    /// Once it has looked at the roots and the cards: whether it saw them all.
    saw_all: Option<bool>,
}

/// The heap, to the holder of both locks.
pub(crate) struct Cycle<'a, 'p> {
    pub collector: &'a mut Collector<'p>,
    pub state: &'a mut State<'p>,
    pub owners: &'a Owners<'p>,
}

impl Cycle<'_, '_> {
    /// No collection is under way. One that `is_paced` is begun by allocation.
    pub fn begin(&mut self, is_paced: bool) {
        let Self { collector, state, .. } = self;
        let young_bytes = state.young_bytes();
        collector.collection = state.policy.begin(&state.space, young_bytes);
        (collector.phase, collector.failed_stops, collector.partial_stops) = (Phase::Marking, 0, 0);
        state.begun += 1;
        state.reports.open = Some(Report { collection: collector.collection, ..Report::default() });
        if collector.collection == Collection::Full {
            (collector.phase, collector.stamp) = (Phase::Clearing, collector.stamp + 1);
            state.reports.current().is_concurrent = is_paced;
            state.is_unmarking = true;
            state.space.small.begin_clearing();
            state.marked_immortals = 0;
            state.handles.unscanned = state.handles.pages().len();
            state.finalization.begin_full_collection();
        }
    }

    /// Does a stop's share of the work, and gives how much that was.
    pub fn advance_in_stop(&mut self, mutators: &dyn Mutators) -> usize {
        let (Collector { failed_stops, partial_stops, .. }, policy) = (&*self.collector, &mut self.state.policy);
        let failures = failed_stops + partial_stops / PARTIAL_STOPS_FOR_A_FAILURE;
        let (shares, doublings) = match policy.config.stress {
            Some(_) => ([64, 4, 4].map(|most| 1 + policy.draw(most)), failed_stops + partial_stops),
            None => {
                let doublings = failures.saturating_sub(PATIENT_STOPS) / STOPS_FOR_A_DOUBLING;
                self.state.totals.long_stops += u64::from(doublings != 0);
                ([STOP_WORK, STOP_THREADS, STOP_GROUPS], doublings)
            }
        };
        let [work, threads, groups] = shares.map(|share| share << doublings.min(40));
        let (whole, mut stop) = (Budget::new(work), Stop { mutators, threads, groups, saw_all: None });
        let mut budget = whole;
        self.advance(&mut budget, Some(&mut stop));
        match stop.saw_all.filter(|_| self.is_marking()) {
            Some(true) => {
                self.collector.failed_stops += 1;
                // The first look at the roots is bound to find work.
                if self.collector.failed_stops > 1 {
                    self.state.policy.quicken();
                    self.state.totals.throttles += 1;
                }
            }
            Some(false) => self.collector.partial_stops += 1,
            None => {}
        }
        budget.spent_since(whole)
    }

    /// Does all that is left of the collection under way, if there is one.
    pub fn finish_in_stop(&mut self, mutators: &dyn Mutators) {
        let mut stop = Stop { mutators, threads: usize::MAX, groups: usize::MAX, saw_all: None };
        self.advance(&mut { Budget::UNLIMITED }, Some(&mut stop));
    }

    /// Does what needs no stop, but leaves grey objects to a step that does not hold the state's lock.
    pub fn advance_concurrently(&mut self, budget: &mut Budget) -> Progress {
        self.advance(budget, None)
    }

    /// Until they are swept, dead objects may refer to freed ones, and their classes may have been unloaded.
    pub fn finish_sweeping(&mut self) {
        while matches!(self.collector.phase, Phase::Forgetting | Phase::Sweeping) {
            self.advance_concurrently(&mut Budget::new(1));
        }
    }

    pub fn is_marking(&self) -> bool {
        matches!(self.collector.phase, Phase::Marking | Phase::Reviving)
    }

    fn advance(&mut self, budget: &mut Budget, mut stop: Option<&mut Stop<'_>>) -> Progress {
        while !budget.is_spent() {
            match self.collector.phase {
                Phase::Idle => return Progress::Idle,
                Phase::Clearing => self.clear(budget),
                Phase::Marking | Phase::Reviving => {
                    let has_advanced = match stop.as_deref_mut() {
                        Some(stop) => self.mark_in_stop(stop, budget),
                        None => self.mark_from_tables(budget),
                    };
                    if !has_advanced {
                        return if self.collector.marker.has_work() { Progress::Made } else { Progress::NeedsStop };
                    }
                }
                Phase::Examining => self.examine(budget),
                Phase::Forgetting => self.forget(budget),
                Phase::Sweeping => self.sweep(budget),
                Phase::Trimming => self.trim(budget),
            }
        }
        Progress::Made
    }

    fn clear(&mut self, budget: &mut Budget) {
        let space = &mut self.state.space;
        if !space.large.clear_one(budget) && !space.small.clear_one(budget) {
            self.collector.phase = Phase::Marking;
        }
    }

    /// Greys a few of the roots that the heap keeps itself. Returns false if none was left.
    fn mark_from_tables(&mut self, budget: &mut Budget) -> bool {
        let (Collector { marker, phase, .. }, state) = (&mut *self.collector, &mut *self.state);
        let immortal = state.immortals.get(state.marked_immortals).copied().inspect(|_| state.marked_immortals += 1);
        if let Some(object) = immortal.or_else(|| state.finalization.next_root(*phase == Phase::Reviving)) {
            budget.spend(ENTRY_COST);
            marker.mark(object.address(), self.owners);
            return true;
        }
        state.handles.scan_one(marker, self.owners).then(|| budget.spend(PAGE_COST)).is_some()
    }

    /// Returns false if this stop can do no more.
    fn mark_in_stop(&mut self, stop: &mut Stop<'_>, budget: &mut Budget) -> bool {
        // A stop that was made for another reason is no try at ending, unless the earlier work runs out.
        if stop.saw_all.is_none() && !self.collector.marker.has_work() {
            let has_all_cards = self.collector.marker.take_dirty_cards(&self.state.space.directory, stop.groups);
            let mut roots = self.roots(Some(self.collector.stamp), stop.threads);
            stop.mutators.scan_roots(&mut roots);
            stop.saw_all = Some(has_all_cards && roots.is_complete);
        }
        if self.collector.marker.has_work() {
            self.collector.marker.drain(budget, self.owners);
            return true;
        }
        if self.mark_from_tables(budget) {
            return true;
        }
        if stop.saw_all != Some(true) {
            return false;
        }
        let marker = &mut self.collector.marker;
        if marker.dependents.has_overflowed {
            marker.follow_all_dependents(self.owners);
        }
        match self.collector.phase {
            _ if marker.has_work() => {}
            Phase::Marking => self.begin_examining(),
            _ => self.end_marking(stop.mutators),
        }
        true
    }

    fn begin_examining(&mut self) {
        self.state.handles.open_window(&[WeakShort]);
        self.state.finalization.begin_examining();
        self.collector.next_examined = self.collector.marker.dependents.weak_pages.iter().next();
        self.collector.phase = Phase::Examining;
    }

    fn settle(&self, page: HandlePage, budget: &mut Budget) {
        budget.spend(PAGE_COST);
        page.slots().iter().for_each(|slot| slot.settle(self.state.space.index()));
    }

    fn examine(&mut self, budget: &mut Budget) {
        if let Some(page) = self.collector.next_examined {
            self.collector.next_examined = page.link().get();
            self.settle(page, budget);
        } else if self.state.finalization.examine_one(&self.state.space) {
            budget.spend(ENTRY_COST);
        } else {
            self.state.handles.close_window();
            self.collector.phase = Phase::Reviving;
        }
    }

    fn end_marking(&mut self, mutators: &dyn Mutators) {
        let Self { collector, state, .. } = self;
        let is_full = collector.collection == Collection::Full;
        mutators.each_region(&mut |region| state.retire(region));
        let is_exhausted = is_full && core::mem::take(&mut state.policy.is_exhausted);
        let is_frugal = is_exhausted || state.policy.is_frugal(&state.space);
        state.space.small.condemn(is_frugal);
        state.space.large.condemn();
        state.handles.open_window(&[WeakShort, WeakLong, Dependent]);
        state.finalization.make_revived_due();
        state.policy.end_marking();
        state.is_unmarking = false;
        state.totals.collections += 1;
        state.totals.full_collections += u64::from(is_full);
        state.totals.peak_bytes = state.totals.peak_bytes.max(state.space.held_bytes());
        (collector.phase, collector.granted) = (Phase::Forgetting, state.granted);

        let (index, old_bytes_before, young_bytes_before) =
            (state.totals.collections, state.survived, state.young_bytes());
        let (pending_finalizers, pinned_handles) = (state.finalization.due_count(), state.handles.pinned_count);
        let report = state.reports.current();
        *report = Report { index, old_bytes_before, young_bytes_before, pending_finalizers, pinned_handles, ..*report };
    }

    fn forget(&mut self, budget: &mut Budget) {
        if let Some(page) = self.collector.marker.dependents.weak_pages.pop() {
            page.is_listed.set(false);
            return self.settle(page, budget);
        }
        self.state.handles.close_window();
        budget.spend(ENTRY_COST);
        if !self.collector.marker.keep_one_ending_at_a_root() {
            self.state.space.small.may_close = true;
            self.collector.phase = Phase::Sweeping;
        }
    }

    fn sweep(&mut self, budget: &mut Budget) {
        let (collector, state) = (&mut *self.collector, &mut *self.state);
        let (space, poison) = (&mut state.space, state.policy.config.stress.is_some());
        if space.small.close_one() {
            return budget.spend(BLOCK_COST);
        }
        if space.large.sweep_some(&mut space.directory, poison, budget) {
            return;
        }
        // SAFETY: only what was condemned had waiters, and the sweep has reached it all.
        if unsafe { collector.marker.dependents.release_page() } {
            return budget.spend(BLOCK_COST);
        }
        (state.survived, state.granted_at_last_collection) = (space.old_bytes(), collector.granted);
        state.policy.note_recovery(space);
        state.policy.plan(collector.collection, state.survived, state.granted);
        state.policy.note_occupancy(collector.collection, space.occupied_bytes());
        if !poison {
            state.policy.allowance = state.policy.allowance.saturating_sub(state.young_bytes());
        }
        collector.phase = Phase::Trimming;
    }

    fn trim(&mut self, budget: &mut Budget) {
        let Self { collector, state, .. } = self;
        if state.space.trim_one(state.policy.spare_bytes(state.survived)) {
            return budget.spend(BLOCK_COST);
        }
        state.report_sizes();
        state.reports.close();
        state.policy.end();
        state.last_ended[Collection::Minor as usize] = state.begun;
        state.last_ended[collector.collection as usize] = state.begun;
        collector.phase = Phase::Idle;
    }
}

impl<'p> Cycle<'_, 'p> {
    /// With no `stamp`, the roots are held in place instead of being marked.
    pub fn roots(&mut self, stamp: Option<u64>, threads_left: usize) -> Roots<'_, 'p> {
        Roots {
            marker: &mut self.collector.marker,
            owners: self.owners,
            bounds: self.state.space.directory.bounds.clone(),
            stamp,
            threads_left,
            is_complete: true,
            collection: self.collector.collection,
        }
    }
}
