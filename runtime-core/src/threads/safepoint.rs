//! Stopping every other thread. The parent module says why this is sound.
//!
//! A thread whose priority the program has raised is *urgent*. It is stopped last: while a stop waits for the others to
//! reach their polls, it runs on, and may wake. So it is held up only by the work that is done in the stop.

use super::Registry;
use super::ending::has_ended;
use super::interrupts::is_interrupted;
use super::parking::note_core;
use super::polls::{Request, request_poll};
use super::slots::{ThreadSlot, slots};
use crate::stack::{self, Activation, SavedRegisters};
use crate::state::{Thread, Vm};
use cilica_base::{Priority, ThreadId};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

const BLOCKED: u8 = 0;
const RUNNING: u8 = 1;
/// Blocked only by the stop.
const HELD: u8 = 2;

/// Which threads a stop holds.
const NONE: u8 = 0;
const ORDINARY: u8 = 1;
const ALL: u8 = 2;
/// A thread that the first round waits for may turn urgent, and then wakes nobody.
const RECHECK_NS: u64 = 1_000_000;
const TURN_CHECK_NS: u64 = 20_000;

#[derive(Default)]
pub(super) struct Stop {
    holds: AtomicU8,
    /// Some thread has been urgent.
    has_urgent: AtomicBool,
    stopper: AtomicU64,
    next_ticket: AtomicU32,
    turn: AtomicU32,
}

/// Proof that the other threads are stopped.
pub(crate) struct Stopped(&'static Vm);

impl Stopped {
    /// Every attached thread, the caller too.
    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        // SAFETY: the stop lasts as long as `self`.
        slots(self.0).filter_map(|slot| unsafe { slot.stopped_thread() })
    }
}

/// Makes this core fetch its next instructions afresh.
#[inline]
fn synchronize_instructions() {
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a barrier changes no state.
    unsafe {
        core::arch::asm!("isb", options(nostack, preserves_flags));
    }
}

impl Registry {
    #[inline]
    fn stop_running(&self, slot: &ThreadSlot) {
        slot.state.store(BLOCKED, SeqCst);
        if self.stop.holds.load(SeqCst) != NONE {
            self.wake_stopper();
        }
    }

    #[inline]
    fn start_running(&self, slot: &ThreadSlot) {
        slot.state.store(RUNNING, SeqCst);
        if self.stop.holds.load(SeqCst) != NONE {
            self.wait_out_stop(slot, if slot.is_urgent() { ALL } else { ORDINARY });
        }
        slot.scanned.invalidate();
        synchronize_instructions();
    }

    #[cold]
    fn wake_stopper(&self) {
        self.unpark(ThreadId(self.stop.stopper.load(SeqCst)));
    }

    #[cold]
    fn wait_out_stop(&self, slot: &ThreadSlot, least: u8) {
        let must_wait = || self.stop.holds.load(SeqCst) >= least;
        let is_held = || slot.state.load(SeqCst) == HELD;
        while must_wait() {
            slot.state.store(HELD, SeqCst);
            self.wake_stopper();
            while is_held() && must_wait() {
                self.park(None);
            }
            // A thread that was handed its right to run counts as running to the next stopper, which asks it to poll.
            if slot.state.swap(RUNNING, SeqCst) == RUNNING {
                return;
            }
        }
    }

    /// The caller has the turn. `time_left` says how long to wait for a running thread, and `Some(0)` gives up on it.
    fn stop_others(&'static self, own: Option<&ThreadSlot>, time_left: impl Fn() -> Option<u64>) {
        let is_other = |slot: &&ThreadSlot| !own.is_some_and(|own| core::ptr::eq(own, *slot));
        let is_running = |slot: &ThreadSlot| slot.state.load(SeqCst) == RUNNING;
        self.stop.stopper.store(own.map_or_else(|| self.current(), ThreadSlot::id).0, SeqCst);
        // This round only saves the urgent threads time. The next one does not rely on it.
        if self.stop.has_urgent.load(Relaxed) {
            self.stop.holds.store(ORDINARY, SeqCst);
            let ordinary = || self.slots.iter().filter(|slot| is_running(slot) && !slot.is_urgent()).filter(is_other);
            ordinary().for_each(|slot| slot.request(Request::Stop));
            for slot in ordinary() {
                slot.request(Request::Stop);
                while is_running(slot) && !slot.is_urgent() && time_left() != Some(0) {
                    self.park(Some(RECHECK_NS));
                }
            }
        }
        self.stop.holds.store(ALL, SeqCst);
        // A slot is linked with a weaker ordering than the stop's other words have.
        core::sync::atomic::fence(SeqCst);
        for slot in self.slots.iter().filter(is_other) {
            slot.request(Request::Stop);
        }
        for slot in self.slots.iter().filter(is_other) {
            while is_running(slot) && time_left() != Some(0) {
                self.park(time_left());
            }
        }
    }

    fn resume_others(&'static self) {
        self.stop.holds.store(NONE, SeqCst);
        for slot in self.slots.iter() {
            if slot.state.load(SeqCst) == HELD && slot.state.compare_exchange(HELD, RUNNING, SeqCst, Relaxed).is_ok() {
                self.unpark(slot.id());
            }
        }
        self.stop.turn.fetch_add(1, Release);
    }
}

/// Joins the running threads.
///
/// # Safety
/// The record is the calling thread's, and stays in place until [`unregister`].
pub(crate) unsafe fn register(thread: &Thread) {
    let registry = &thread.vm.threads;
    // SAFETY: the record stays in place until `unregister`, which vacates the slot.
    unsafe { thread.slot.occupy(thread, registry.current()) };
    registry.start_running(thread.slot);
    thread.slot.is_present.store(true, Release);
    note_core(thread);
    if has_ended(thread.vm) {
        request_poll(thread, Request::End);
    }
    if is_interrupted(thread.vm) {
        request_poll(thread, Request::Interrupt);
    }
}

/// Blocks the thread on its way to the host. If that returns false, [`finish_transition_to_blocked`] must follow.
#[inline(always)]
pub(crate) fn try_transition_to_blocked(thread: &Thread) -> bool {
    thread.slot.state.store(BLOCKED, SeqCst);
    thread.header.poll.load(SeqCst) == 0
}

#[cold]
pub(crate) fn finish_transition_to_blocked(thread: &Thread) {
    thread.vm.threads.stop_running(thread.slot);
}

#[inline(always)]
pub(crate) fn transition_to_blocked(thread: &Thread) {
    if !try_transition_to_blocked(thread) {
        finish_transition_to_blocked(thread);
    }
}

/// Lets the thread run on its way back. If that returns false, [`finish_transition_to_running`] must follow.
/// `slot` is its own, which the caller may have at hand.
#[inline(always)]
pub(crate) fn try_transition_to_running(thread: &Thread, slot: &ThreadSlot) -> bool {
    slot.state.store(RUNNING, SeqCst);
    thread.header.poll.load(SeqCst) == 0
}

#[cold]
pub(crate) fn finish_transition_to_running(thread: &Thread) {
    thread.vm.threads.start_running(thread.slot);
}

pub(crate) fn unregister(thread: &Thread) {
    let registry = &thread.vm.threads;
    note_core(thread);
    thread.slot.is_present.store(false, Release);
    registry.stop_running(thread.slot);
    thread.slot.vacate(registry);
}

/// Runs `work`, which may take any time, without holding up a stop.
///
/// It must not allocate, read or write a reference, or run managed code. It may use the other bytes of an object that
/// a caller's frame refers to, since that does not move.
#[inline(never)]
pub(crate) fn blocked<T>(thread: &Thread, work: impl FnOnce() -> T) -> T {
    let (registry, registers) = (&thread.vm.threads, SavedRegisters::capture());
    stack::with_activation(thread, Activation::Stopped(&registers), || {
        registry.stop_running(thread.slot);
        let result = work();
        registry.start_running(thread.slot);
        result
    })
}

/// A poll for Rust code, which may hold references but no spin lock. It answers only a request to stop.
#[inline]
pub(crate) fn give_way_to_stop(thread: &Thread) {
    #[cold]
    #[inline(never)]
    fn wait(thread: &Thread) {
        let (registry, registers) = (&thread.vm.threads, SavedRegisters::capture());
        stack::with_activation(thread, Activation::Stopped(&registers), || {
            // An urgent thread that is at the collector's work has nothing to gain by running on.
            registry.wait_out_stop(thread.slot, ORDINARY);
            thread.slot.scanned.invalidate();
            synchronize_instructions();
        });
    }
    if thread.vm.threads.stop.holds.load(Relaxed) != NONE {
        wait(thread);
    }
}

pub(super) fn note_priority(vm: &Vm, slot: &ThreadSlot, priority: Priority) {
    slot.is_urgent.store(priority > Priority::Normal, Relaxed);
    vm.threads.stop.has_urgent.fetch_or(priority > Priority::Normal, Relaxed);
}

/// Runs `work` while every other thread is at a poll or blocked. Each of them sees the code that `work` wrote.
///
/// The caller holds no spin lock, and may itself be stopped first. `work` runs no managed code, never blocks and
/// starts no collection.
#[inline(never)]
pub(crate) fn with_others_stopped<T>(thread: &Thread, work: impl FnOnce(&Stopped) -> T) -> T {
    let (registry, registers) = (&thread.vm.threads, SavedRegisters::capture());
    stack::with_activation(thread, Activation::Stopped(&registers), || {
        let ticket = registry.stop.next_ticket.fetch_add(1, Relaxed);
        while registry.stop.turn.load(Acquire) != ticket {
            registry.stop_running(thread.slot);
            // A thread that yields waits out the others' time slices, but one that wakes preempts them.
            if thread.slot.is_urgent() {
                registry.park(Some(TURN_CHECK_NS))
            } else {
                registry.yield_now()
            }
            registry.start_running(thread.slot);
        }
        registry.stop_others(Some(thread.slot), || None);
        let result = work(&Stopped(thread.vm));
        thread.slot.scanned.invalidate();
        registry.resume_others();
        synchronize_instructions();
        result
    })
}

/// # Safety
/// The caller is inside [`with_others_stopped`] for as long as it uses the result.
pub(crate) unsafe fn assume_others_stopped(thread: &Thread) -> Stopped {
    Stopped(thread.vm)
}

/// Whether no thread is running at this moment.
pub(crate) fn are_all_blocked(vm: &'static Vm) -> bool {
    slots(vm).all(|slot| slot.state.load(SeqCst) == BLOCKED)
}

/// Proof that no thread can start to run.
pub(crate) struct MostlyStopped(&'static Vm);

impl MostlyStopped {
    /// Every attached thread, or `None` for one that has not stopped.
    pub fn threads(&self) -> impl Iterator<Item = Option<&Thread>> {
        slots(self.0).filter(|slot| slot.is_present.load(Acquire)).map(|slot| {
            // SAFETY: a thread that is not running cannot start to.
            (slot.state.load(SeqCst) != RUNNING).then(|| unsafe { slot.stopped_thread() }).flatten()
        })
    }
}

/// Stops what can be stopped by `deadline`, from a thread that is not attached, and runs `work`. Gives `None` if another
/// stop lasted all that time.
pub(crate) fn with_most_stopped<T>(
    vm: &'static Vm,
    deadline: u64,
    work: impl FnOnce(&MostlyStopped) -> T,
) -> Option<T> {
    let (registry, stop) = (&vm.threads, &vm.threads.stop);
    let time_left = || Some(deadline.saturating_sub(vm.platform.monotonic_ns()));
    let take_turn = |turn: u32| stop.next_ticket.compare_exchange(turn, turn.wrapping_add(1), Acquire, Relaxed);
    while take_turn(stop.turn.load(Acquire)).is_err() {
        if time_left() == Some(0) {
            return None;
        }
        registry.yield_now();
    }
    registry.stop_others(None, time_left);
    let result = work(&MostlyStopped(vm));
    registry.resume_others();
    Some(result)
}
