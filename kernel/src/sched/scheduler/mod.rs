//! Which thread runs on which core, and until when. This file touches no hardware.
//!
//! A thread that becomes ready gets a virtual deadline: the present time, plus a delay that is longer for lower
//! priorities. A free core takes the thread with the earliest one. Higher priorities therefore run sooner and more
//! often, and yet none starves, which matters because the runtime spins on locks that a thread of any priority may
//! hold. A thread that wakes also preempts one with a lower priority at once.
//!
//! Only [`Scheduler::add`] allocates, so the rest may run in an interrupt handler.

use alloc::{collections::VecDeque, vec::Vec};
use core::cmp::Reverse;
use runtime_core::{Priority, ThreadId};

const MAX_CORES: usize = u8::BITS as usize;
const SLICE_NS: u64 = 4_000_000;
/// In slices, from the lowest priority to the highest.
const DELAYS: [u64; 5] = [16, 8, 4, 2, 0];

/// Why a core enters the scheduler.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Interrupt,
    Yield,
    Park {
        until: Option<u64>,
    },
    /// The thread never runs again, but is kept for inspection.
    Stop,
    Exit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Ready,
    Running,
    Parked { until: Option<u64> },
    Stopped { was_parked: bool },
}

struct Thread<T> {
    payload: T,
    state: State,
    priority: Priority,
    /// An `unpark` came while it was not parked, so its next `park` returns at once.
    has_permit: bool,
    stop: Option<StopRequest>,
}

struct StopRequest {
    was_parked: bool,
    is_forced: bool,
}

/// What a thread is doing, as far as that decides when it may be stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Program,
    /// A thread of the program's, while it is inside a service.
    InService,
    /// It outlives programs.
    Kernel,
}

pub trait Payload {
    fn role(&self) -> Role;
}

impl<T: Payload> Thread<T> {
    /// The state to put it in, if it is to stop and can.
    fn stops_now(&self) -> Option<State> {
        let request = self.stop.as_ref().filter(|request| request.is_forced || self.payload.role() == Role::Program)?;
        Some(State::Stopped { was_parked: request.was_parked })
    }
}

struct Slot<T> {
    generation: u32,
    thread: Option<Thread<T>>,
}

#[derive(Clone, Copy)]
struct Core {
    running: Option<usize>,
    slice_end: u64,
}

/// What a core does next.
pub struct Decision<'s, T> {
    pub run: Option<&'s T>,
    pub alarm: Option<u64>,
    pub exited: Option<T>,
}

pub struct Scheduler<T> {
    slots: Vec<Slot<T>>,
    vacant: Vec<usize>,
    /// A queue of virtual deadlines and slots for each priority, the earliest first.
    ready: [VecDeque<(u64, usize)>; DELAYS.len()],
    /// Deadlines and slots, the earliest last.
    sleepers: Vec<Reverse<(u64, usize)>>,
    cores: [Option<Core>; MAX_CORES],
    /// The cores that have been asked to call [`Scheduler::switch`] and have not yet, a bit each.
    needs_reschedule: u8,
    /// Those of them that have not been sent their IPI.
    unsent_ipis: u8,
    /// The time that cores spent in threads, each up to its last switch.
    busy_ns: u64,
    last_switches: [u64; MAX_CORES],
}

impl<T: Payload> Default for Scheduler<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Payload> Scheduler<T> {
    pub const fn new() -> Self {
        Self {
            slots: Vec::new(),
            vacant: Vec::new(),
            ready: [const { VecDeque::new() }; DELAYS.len()],
            sleepers: Vec::new(),
            cores: [None; MAX_CORES],
            needs_reschedule: 0,
            unsent_ipis: 0,
            busy_ns: 0,
            last_switches: [0; MAX_CORES],
        }
    }

    /// Adds a ready thread, unless memory or `payload` fails.
    pub fn add(
        &mut self,
        priority: Priority,
        now: u64,
        payload: impl FnOnce(ThreadId) -> Option<T>,
    ) -> Option<ThreadId> {
        if self.vacant.is_empty() {
            let count = self.slots.len() + 1;
            self.slots.try_reserve(1).ok()?;
            self.vacant.try_reserve(count).ok()?;
            self.sleepers.try_reserve(count - self.sleepers.len()).ok()?;
            self.ready.iter_mut().try_for_each(|queue| queue.try_reserve(count - queue.len())).ok()?;
            self.slots.push(Slot { generation: 1, thread: None });
            self.vacant.push(count - 1);
        }
        let slot = *self.vacant.last()?;
        let id = ThreadId(u64::from(self.slots[slot].generation) << 32 | slot as u64);
        let thread = Thread { payload: payload(id)?, state: State::Ready, priority, has_permit: false, stop: None };
        self.vacant.pop();
        self.slots[slot].thread = Some(thread);
        self.wake(slot, now);
        Some(id)
    }

    pub fn unpark(&mut self, id: ThreadId, now: u64) {
        let Some(slot) = self.slot_of(id) else { return };
        if let State::Parked { .. } = self.thread(slot).state {
            self.cancel_sleep(slot);
            self.wake(slot, now);
        } else {
            self.thread(slot).has_permit = true;
        }
    }

    /// Takes effect when the thread is next queued.
    pub fn set_priority(&mut self, id: ThreadId, priority: Priority) {
        if let Some(slot) = self.slot_of(id) {
            self.thread(slot).priority = priority;
        }
    }

    /// Decides what `core` runs, now that the registers of its thread are saved. Its first call brings it into use.
    pub fn switch(&mut self, core: usize, reason: Reason, now: u64) -> Decision<'_, T> {
        let Core { running, slice_end } = *self.cores[core].get_or_insert(Core { running: None, slice_end: 0 });
        let mut exited = None;
        let mut runnable = None;
        let elapsed = now.saturating_sub(core::mem::replace(&mut self.last_switches[core], now));
        if let Some(slot) = running {
            self.busy_ns += elapsed;
            let thread = self.thread(slot);
            match reason {
                Reason::Exit => exited = self.remove(slot),
                Reason::Stop => thread.state = State::Stopped { was_parked: false },
                _ if let Some(stopped) = thread.stops_now() => thread.state = stopped,
                Reason::Park { until } if !core::mem::take(&mut thread.has_permit) => self.sleep(slot, until),
                _ => runnable = Some(slot),
            }
        }

        // Sleepers that wake must see this core as it now is, to choose which core to interrupt.
        self.cores[core] = Some(Core { running: runnable, slice_end });
        while let Some(Reverse((_, slot))) = self.sleepers.pop_if(|&mut Reverse((until, _))| until <= now) {
            self.wake(slot, now);
        }
        let must_reschedule = self.needs_reschedule & 1 << core != 0;
        self.needs_reschedule &= !(1 << core);
        self.unsent_ipis &= !(1 << core);

        let next = match runnable {
            None => self.take_next(),
            Some(slot) if reason == Reason::Yield => self.take_next().inspect(|_| self.enqueue(slot, now)).or(runnable),
            Some(slot) if must_reschedule => self.take_above(slot).inspect(|_| self.enqueue(slot, now)).or(runnable),
            Some(slot) if now >= slice_end => {
                self.enqueue(slot, now);
                self.take_next()
            }
            Some(_) => runnable,
        };
        let slice_end =
            if next != runnable || (now >= slice_end && !must_reschedule) { now + SLICE_NS } else { slice_end };
        self.cores[core] = Some(Core { running: next, slice_end });
        if self.ready.iter().any(|queue| !queue.is_empty()) {
            self.request_reschedule(self.idle_core());
        }

        let first_sleeper = self.sleepers.last().map(|&Reverse((until, _))| until);
        let alarm = first_sleeper.into_iter().chain(next.map(|_| slice_end)).min();
        let run = next.map(|slot| {
            let thread = self.thread(slot);
            thread.state = State::Running;
            &thread.payload
        });
        Decision { run, alarm, exited }
    }

    /// The cores that must now be interrupted, a bit each.
    pub fn take_ipis(&mut self) -> u8 {
        core::mem::take(&mut self.unsent_ipis)
    }

    /// The cores that are running a thread, a bit each.
    pub fn busy_cores(&self) -> u8 {
        self.usable_cores().filter(|(_, core)| core.running.is_some()).map(|(index, _)| 1 << index).sum()
    }

    /// The time that all cores have spent in threads.
    pub fn cpu_time(&self, now: u64) -> u64 {
        let busy = self.usable_cores().filter(|(_, core)| core.running.is_some());
        self.busy_ns + busy.map(|(index, _)| now.saturating_sub(self.last_switches[index])).sum::<u64>()
    }

    /// Stops the program's threads, and tells whether they all have. Running ones stop when their cores take the IPI.
    ///
    /// One that is in a service is woken instead, and stops once it has left. If a thread has died in a service, the
    /// others might wait for it for ever, so they stop where they are.
    pub fn stop_program(&mut self, now: u64) -> bool {
        let is_forced = self.stopped().any(|(payload, _)| payload.role() == Role::InService);
        let mut have_stopped = true;
        for slot in 0..self.slots.len() {
            let Some(thread) = self.slots[slot].thread.as_mut().filter(|it| it.payload.role() != Role::Kernel) else {
                continue;
            };
            let (state, is_parked) = (thread.state, matches!(thread.state, State::Parked { .. }));
            let request = thread.stop.get_or_insert(StopRequest { was_parked: is_parked, is_forced });
            request.is_forced = is_forced;
            match (state, thread.stops_now()) {
                (State::Stopped { .. }, _) => continue,
                (State::Ready | State::Parked { .. }, Some(stopped)) => {
                    thread.state = stopped;
                    continue;
                }
                (State::Parked { .. }, None) => {
                    self.cancel_sleep(slot);
                    self.wake(slot, now);
                }
                (State::Running, Some(_)) => {
                    let core = self.cores_without_request().find(|(_, core)| core.running == Some(slot));
                    self.request_reschedule(core.map(|(index, _)| index));
                }
                (State::Ready | State::Running, None) => {}
            }
            have_stopped = false;
        }
        let runs =
            |slot: usize| self.slots[slot].thread.as_ref().is_some_and(|it| !matches!(it.state, State::Stopped { .. }));
        self.ready.iter_mut().for_each(|queue| queue.retain(|&(_, slot)| runs(slot)));
        self.sleepers.retain(|&Reverse((_, slot))| runs(slot));
        have_stopped
    }

    pub fn exists(&self, id: ThreadId) -> bool {
        self.slot_of(id).is_some()
    }

    /// Each stopped thread, and whether it was parked until then.
    pub fn stopped(&self) -> impl Iterator<Item = (&T, bool)> {
        let threads = self.slots.iter().filter_map(|slot| slot.thread.as_ref());
        threads.filter_map(|thread| match thread.state {
            State::Stopped { was_parked } => Some((&thread.payload, was_parked)),
            _ => None,
        })
    }

    pub fn drop_stopped(&mut self) {
        for slot in 0..self.slots.len() {
            if self.slots[slot].thread.as_ref().is_some_and(|thread| matches!(thread.state, State::Stopped { .. })) {
                self.remove(slot);
            }
        }
    }

    fn slot_of(&self, id: ThreadId) -> Option<usize> {
        let slot = id.0 as u32 as usize;
        self.slots.get(slot).filter(|found| found.thread.is_some() && u64::from(found.generation) == id.0 >> 32)?;
        Some(slot)
    }

    fn thread(&mut self, slot: usize) -> &mut Thread<T> {
        self.slots[slot].thread.as_mut().expect("queues and cores name live threads")
    }

    fn priority(&self, slot: usize) -> Option<Priority> {
        self.slots[slot].thread.as_ref().map(|thread| thread.priority)
    }

    fn remove(&mut self, slot: usize) -> Option<T> {
        self.vacant.push(slot);
        self.slots[slot].generation = self.slots[slot].generation.wrapping_add(1).max(1);
        self.slots[slot].thread.take().map(|thread| thread.payload)
    }

    fn sleep(&mut self, slot: usize, until: Option<u64>) {
        self.thread(slot).state = State::Parked { until };
        if let Some(entry) = until.map(|until| Reverse((until, slot))) {
            self.sleepers.insert(self.sleepers.partition_point(|other| *other < entry), entry);
        }
    }

    fn cancel_sleep(&mut self, slot: usize) {
        if let State::Parked { until: Some(until) } = self.thread(slot).state
            && let Ok(index) = self.sleepers.binary_search(&Reverse((until, slot)))
        {
            self.sleepers.remove(index);
        }
    }

    fn enqueue(&mut self, slot: usize, now: u64) {
        let thread = self.thread(slot);
        thread.state = State::Ready;
        let level = thread.priority as usize;
        self.ready[level].push_back((now + DELAYS[level] * SLICE_NS, slot));
    }

    fn wake(&mut self, slot: usize, now: u64) {
        self.enqueue(slot, now);
        let preemptible = || {
            let running =
                self.cores_without_request().filter_map(|(index, core)| Some((self.priority(core.running?), index)));
            running.min().filter(|&(priority, _)| priority < self.priority(slot)).map(|(_, index)| index)
        };
        self.request_reschedule(self.idle_core().or_else(preemptible));
    }

    fn take_next(&mut self) -> Option<usize> {
        let queues = self.ready.iter_mut().rev().filter(|queue| !queue.is_empty());
        queues.min_by_key(|queue| queue[0].0)?.pop_front().map(|(_, slot)| slot)
    }

    fn take_above(&mut self, slot: usize) -> Option<usize> {
        let level = self.thread(slot).priority as usize;
        self.ready[level + 1..].iter_mut().rev().find_map(VecDeque::pop_front).map(|(_, slot)| slot)
    }

    fn usable_cores(&self) -> impl Iterator<Item = (usize, Core)> {
        self.cores.iter().enumerate().filter_map(|(index, core)| Some((index, (*core)?)))
    }

    fn cores_without_request(&self) -> impl Iterator<Item = (usize, Core)> {
        self.usable_cores().filter(|(index, _)| self.needs_reschedule & 1 << index == 0)
    }

    fn idle_core(&self) -> Option<usize> {
        self.cores_without_request().find(|(_, core)| core.running.is_none()).map(|(index, _)| index)
    }

    fn request_reschedule(&mut self, core: Option<usize>) {
        let bit = core.map_or(0, |core| 1 << core);
        self.needs_reschedule |= bit;
        self.unsent_ipis |= bit;
    }
}

#[cfg(test)]
mod tests;
