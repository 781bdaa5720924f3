//! Who does a collection's work, and when.
//!
//! Allocation has a price while a collection is under way, and a thread pays it before it takes the memory. It pays with
//! *credit*, which every step adds to. So a thread that allocates nothing does no work, and one that allocates does none
//! while an idle core keeps ahead of it. A step holds up nobody but other threads that must pay.
//!
//! An urgent thread may overdraw a little, and the other threads' steps pay that back. So a control loop that allocates a
//! little neither works for the collector nor waits for a thread that does.

use crate::cycle::{Cycle, Phase, Progress};
use crate::heap::State;
use crate::{Budget, Collection, Heap, Mutators};
use cilica_base::{mix, relax};
use cilica_interface::LatencyMode;
use core::ops::DerefMut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

const STEP_WORK: usize = 1024;
const STRESSED_STEP_WORK: usize = 48;
/// What a stop counts for besides its work.
const STOP_COST: usize = 512;
/// How often a thread finds another in the same step, before it takes that one to have been preempted.
const PATIENCE: u32 = 1024;
/// The bytes that urgent threads may take without paying, the most in one region, and how many one step pays back.
const OVERDRAFT: usize = 32 << 10;
const OVERDRAWN_REGION: usize = 1024;
const REPAID_BY_A_STEP: usize = 256;
/// A collection of less than this is over before a new thread could help.
const LONG_COLLECTION: usize = 4 << 20;

#[derive(Default)]
pub(crate) struct Pace {
    credit: AtomicUsize,
    overdrawn: AtomicUsize,
    steps: AtomicUsize,
    /// A thread is making the stop that the collection needs.
    is_stopping: AtomicBool,
    /// How many threads want the collector's lock for something other than a step.
    waiters: AtomicUsize,
}

impl Pace {
    pub fn add_credit(&self, units: usize) {
        self.credit.fetch_add(units, Relaxed);
    }

    /// Gives the size of a region for an object of `size` bytes, if the overdraft allows that.
    pub fn overdraw(&self, size: usize) -> Option<usize> {
        let bytes = size.max(OVERDRAWN_REGION);
        let more = |overdrawn: usize| Some(overdrawn + bytes).filter(|&total| total <= OVERDRAFT);
        self.overdrawn.fetch_update(Relaxed, Relaxed, more).ok().map(|_| bytes)
    }

    /// Gives how much of the price is still to pay.
    fn draw(&self, price: usize) -> usize {
        let (Ok(credit) | Err(credit)) =
            self.credit.fetch_update(Relaxed, Relaxed, |it| Some(it.saturating_sub(price)));
        price.saturating_sub(credit)
    }
}

impl<'p> Heap<'p> {
    pub(crate) fn stop<T>(&self, mutators: &dyn Mutators, mut work: impl FnMut(&mut Cycle<'_, 'p>) -> T) -> T {
        let mut result = None;
        mutators.while_stopped(&mut || {
            let (collector, state) = (&mut *self.collector.lock(), &mut *self.state.lock());
            let cycle = &mut Cycle { collector, state, owners: &self.owners };
            cycle.verify_under_stress();
            result = Some(work(cycle));
        });
        result.expect("the work runs once")
    }

    /// Takes the state's lock, and may poll first. The thread that an urgent one has preempted may hold it, and a yield
    /// would give that one its whole time slice. An empty stop has it run only to its next poll.
    #[inline]
    pub(crate) fn lock_state(&self, mutators: &dyn Mutators) -> impl DerefMut<Target = State<'p>> {
        self.state.try_lock().unwrap_or_else(|| {
            if mutators.is_urgent() && (0..PATIENCE).all(|_| self.state.try_lock().is_none()) {
                mutators.while_stopped(&mut || {});
            }
            self.state.lock()
        })
    }

    /// Runs `work` with both locks, and no stop.
    pub(crate) fn with_both_locks<T>(&self, mutators: &dyn Mutators, work: impl FnOnce(&mut Cycle<'_, 'p>) -> T) -> T {
        mutators.poll();
        self.pace.waiters.fetch_add(1, Relaxed);
        let collector = &mut *self.collector.lock();
        self.pace.waiters.fetch_sub(1, Relaxed);
        work(&mut Cycle { collector, state: &mut self.state.lock(), owners: &self.owners })
    }

    /// Makes a stop, in which a collection begins if one is due or wanted.
    fn advance_in_stop(&self, mutators: &dyn Mutators) {
        let help = self.stop(mutators, |cycle| {
            let policy = &mut cycle.state.policy;
            let (is_stressed, is_batch) = (policy.config.stress.is_some(), policy.latency == LatencyMode::Batch);
            if cycle.collector.phase == Phase::Idle && (policy.is_due() || policy.wants_full) {
                let (is_paced, is_full) = (!policy.wants_full, policy.next_collection == Collection::Full);
                let moves = is_stressed && (!is_paced || is_full) && policy.draw(2) == 0;
                self.pace.credit.store(0, Relaxed);
                self.pace.overdrawn.store(0, Relaxed);
                cycle.begin(is_paced && !is_batch && !moves);
                if moves {
                    cycle.finish_in_stop(mutators);
                    cycle.evacuate(0, mutators);
                }
            }
            if is_batch {
                cycle.state.totals.long_stops += 1;
                cycle.finish_in_stop(mutators);
            }
            self.pace.add_credit(cycle.advance_in_stop(mutators) + if is_stressed { 1 } else { STOP_COST });
            self.pace.steps.fetch_add(1, Relaxed);
            let is_long =
                cycle.state.reports.open?.is_concurrent && (is_stressed || cycle.state.survived >= LONG_COLLECTION);
            Some(is_long)
        });
        help.inspect(|&is_long| mutators.ask_for_help(is_long));
    }

    /// Returns false if another thread is making one already.
    fn try_advance_in_stop(&self, mutators: &dyn Mutators) -> bool {
        let is_first = !self.pace.is_stopping.swap(true, Relaxed);
        if is_first {
            self.advance_in_stop(mutators);
            self.pace.is_stopping.store(false, Relaxed);
        }
        is_first
    }

    /// Does a bounded amount of the work. Gives nothing if another thread is at it.
    fn step(&self, mutators: &dyn Mutators) -> Option<Progress> {
        if self.pace.waiters.load(Relaxed) != 0 || self.pace.is_stopping.load(Relaxed) {
            return None;
        }
        let mut guard = self.collector.try_lock()?;
        let (collector, steps) = (&mut *guard, self.pace.steps.fetch_add(1, Relaxed));
        let stressed = |seed: u32| 1 + (mix(seed, steps as u32) >> 16) as usize % STRESSED_STEP_WORK;
        let whole = Budget::new(self.stress.map_or(STEP_WORK, stressed));
        let mut budget = whole;
        let progress = if collector.marker.has_work() {
            collector.marker.drain(&mut budget, &self.owners);
            Progress::Made
        } else {
            Cycle { collector, state: &mut self.state.lock(), owners: &self.owners }.advance_concurrently(&mut budget)
        };
        drop(guard);
        self.pace.add_credit(budget.spent_since(whole));
        if self.pace.overdrawn.load(Relaxed) != 0 && !mutators.is_urgent() {
            let _ = self.pace.overdrawn.fetch_update(Relaxed, Relaxed, |it| Some(it.saturating_sub(REPAID_BY_A_STEP)));
        }
        match progress {
            Progress::NeedsStop => self.try_advance_in_stop(mutators).then_some(Progress::Made),
            progress => Some(progress),
        }
    }

    /// Works until `is_done`, or until no collection is under way.
    pub(crate) fn work_until(&self, mutators: &dyn Mutators, mut is_done: impl FnMut() -> bool) {
        let (mut waits, mut steps) = (0, 0);
        while !is_done() {
            match self.step(mutators) {
                Some(Progress::Idle) => return,
                Some(_) => {}
                None if core::mem::replace(&mut steps, self.pace.steps.load(Relaxed)) != steps => waits = 0,
                None if waits < PATIENCE => {
                    waits += 1;
                    relax();
                }
                // A stop has the other thread run to its next poll, whatever its priority.
                None => self.advance_in_stop(mutators),
            }
            mutators.poll();
        }
    }

    /// Begins a collection if one is due, and pays for a region or for `size` bytes. Gives the bytes that it paid for.
    pub(crate) fn keep_pace(&self, size: usize, most: usize, mutators: &dyn Mutators) -> usize {
        let mut state = self.state.lock();
        // Under stress, extra stops let the verifier see the middle of marking.
        if state.policy.is_due() || self.stress.is_some() && state.policy.draw(4) == 0 {
            drop(state);
            if !self.try_advance_in_stop(mutators) {
                mutators.poll();
            }
            state = self.state.lock();
        }
        let bytes = state.policy.region_size().min(most).max(size);
        let mut price = state.policy.price(bytes);
        drop(state);
        self.work_until(mutators, || {
            price = self.pace.draw(price);
            price == 0
        });
        bytes
    }

    /// Does one step for a core that has nothing else to do. Returns false if no collection is under way.
    pub fn help(&self, mutators: &dyn Mutators) -> bool {
        self.step(mutators) != Some(Progress::Idle)
    }

    /// Returns when the collection that is under way, if any, has ended.
    pub(crate) fn finish(&self, mutators: &dyn Mutators) {
        let begun = self.state.lock().begun;
        self.work_until(mutators, || self.state.lock().last_ended[Collection::Minor as usize] >= begun);
    }

    /// Returns when a collection that began after the call has ended. The other threads run meanwhile.
    pub fn collect(&self, collection: Collection, mutators: &dyn Mutators) {
        let earlier = self.state.lock().begun;
        loop {
            let mut state = self.state.lock();
            if state.last_ended[collection as usize] > earlier {
                return;
            }
            let is_idle = !state.policy.is_collecting();
            match collection {
                Collection::Full => state.policy.wants_full |= is_idle || state.begun == earlier,
                Collection::Minor if is_idle => state.policy.ask_for_minor(),
                Collection::Minor => {}
            }
            drop(state);
            if is_idle { self.advance_in_stop(mutators) } else { self.finish(mutators) }
        }
    }
}
