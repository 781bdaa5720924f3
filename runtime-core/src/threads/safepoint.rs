//! Stopping every other thread. The parent module says why this is sound.

use super::{Registry, Request, Seat};
use crate::stack::{Activation, SavedRegisters};
use crate::thread::Thread;
use crate::vm::Vm;
use cilica_base::ThreadId;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

const BLOCKED: u8 = 0;
const RUNNING: u8 = 1;
/// Blocked only by the stop.
const HELD: u8 = 2;

#[derive(Default)]
pub(super) struct Stop {
    is_under_way: AtomicBool,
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
        self.0.seats().filter_map(|seat| unsafe { seat.stopped_thread() })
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
    fn stop_running(&self, seat: &Seat) {
        seat.state.store(BLOCKED, SeqCst);
        if self.stop.is_under_way.load(SeqCst) {
            self.wake_stopper();
        }
    }

    #[inline]
    fn start_running(&self, seat: &Seat) {
        seat.state.store(RUNNING, SeqCst);
        if self.stop.is_under_way.load(SeqCst) {
            self.wait_out_stop(seat);
        }
        synchronize_instructions();
    }

    #[cold]
    fn wake_stopper(&self) {
        self.unpark(ThreadId(self.stop.stopper.load(SeqCst)));
    }

    #[cold]
    fn wait_out_stop(&self, seat: &Seat) {
        let is_held = || seat.state.load(SeqCst) == HELD;
        while self.stop.is_under_way.load(SeqCst) {
            seat.state.store(HELD, SeqCst);
            self.wake_stopper();
            while is_held() && self.stop.is_under_way.load(SeqCst) {
                self.park(None);
            }
            // A thread that was handed its right to run counts as running to the next stopper, which asks it to poll.
            if seat.state.swap(RUNNING, SeqCst) == RUNNING {
                return;
            }
        }
    }

    /// The caller has the turn. `patience` says how long to wait for a running thread, and `Some(0)` gives up on it.
    fn stop_others(&'static self, own: Option<&Seat>, patience: impl Fn() -> Option<u64>) {
        let is_other = |seat: &&Seat| !own.is_some_and(|own| core::ptr::eq(own, *seat));
        let is_running = |seat: &Seat| seat.state.load(SeqCst) == RUNNING;
        self.stop.stopper.store(own.map_or_else(|| self.current(), Seat::id).0, SeqCst);
        self.stop.is_under_way.store(true, SeqCst);
        // A seat is linked with a weaker ordering than the stop's other words have.
        core::sync::atomic::fence(SeqCst);
        for seat in self.seats.iter().filter(is_other) {
            seat.request(Request::Stop);
        }
        for seat in self.seats.iter().filter(is_other) {
            while is_running(seat) && patience() != Some(0) {
                self.park(patience());
            }
        }
    }

    fn resume_others(&'static self) {
        self.stop.is_under_way.store(false, SeqCst);
        for seat in self.seats.iter() {
            if seat.state.load(SeqCst) == HELD && seat.state.compare_exchange(HELD, RUNNING, SeqCst, Relaxed).is_ok() {
                self.unpark(seat.id());
            }
        }
        self.stop.turn.fetch_add(1, Release);
    }
}

impl Thread {
    /// Joins the running threads.
    ///
    /// # Safety
    /// The record is the calling thread's, and stays in place until [`Thread::depart`].
    pub(crate) unsafe fn arrive(&self) {
        let registry = &self.vm.threads;
        // SAFETY: the caller's promise.
        unsafe { self.seat.occupy(self, registry.current()) };
        registry.start_running(self.seat);
        self.seat.is_present.store(true, Release);
        self.note_core();
        if self.vm.has_ended() {
            self.request(Request::End);
        }
        if self.vm.is_interrupted() {
            self.request(Request::Interrupt);
        }
    }

    /// Blocks the thread on its way to the host. If that returns false, [`Thread::finish_stepping_out`] must follow.
    #[inline(always)]
    pub(crate) fn try_step_out(&self) -> bool {
        self.seat.state.store(BLOCKED, SeqCst);
        self.header.poll.load(SeqCst) == 0
    }

    #[cold]
    pub(crate) fn finish_stepping_out(&self) {
        self.vm.threads.stop_running(self.seat);
    }

    #[inline(always)]
    pub(crate) fn step_out(&self) {
        if !self.try_step_out() {
            self.finish_stepping_out();
        }
    }

    /// Lets the thread run on its way back. If that returns false, [`Thread::finish_stepping_in`] must follow.
    /// `seat` is its own, which the caller may have at hand.
    #[inline(always)]
    pub(crate) fn try_step_in(&self, seat: &Seat) -> bool {
        seat.state.store(RUNNING, SeqCst);
        self.header.poll.load(SeqCst) == 0
    }

    #[cold]
    pub(crate) fn finish_stepping_in(&self) {
        self.vm.threads.start_running(self.seat);
    }

    pub(crate) fn depart(&self) {
        let registry = &self.vm.threads;
        self.note_core();
        self.seat.is_present.store(false, Release);
        registry.stop_running(self.seat);
        self.seat.vacate(|| registry.yield_now());
    }

    /// Runs `work`, which may take any time, without holding up a stop.
    ///
    /// It must not allocate, read or write a reference, or run managed code. It may use the other bytes of an object that
    /// a caller keeps alive, since objects never move.
    #[inline(never)]
    pub(crate) fn blocked<T>(&self, work: impl FnOnce() -> T) -> T {
        let (registry, registers) = (&self.vm.threads, SavedRegisters::capture());
        self.with_activation(Activation::Stopped(&registers), || {
            registry.stop_running(self.seat);
            let result = work();
            registry.start_running(self.seat);
            result
        })
    }

    /// Runs `work` while every other thread is at a poll or blocked. Each of them sees the code that `work` wrote.
    ///
    /// The caller holds no spin lock, and may itself be stopped first. `work` runs no managed code, never blocks and
    /// starts no collection.
    #[inline(never)]
    pub(crate) fn with_others_stopped<T>(&self, work: impl FnOnce(&Stopped) -> T) -> T {
        let (registry, registers) = (&self.vm.threads, SavedRegisters::capture());
        self.with_activation(Activation::Stopped(&registers), || {
            let ticket = registry.stop.next_ticket.fetch_add(1, Relaxed);
            while registry.stop.turn.load(Acquire) != ticket {
                registry.stop_running(self.seat);
                registry.yield_now();
                registry.start_running(self.seat);
            }
            registry.stop_others(Some(self.seat), || None);
            let result = work(&Stopped(self.vm));
            registry.resume_others();
            synchronize_instructions();
            result
        })
    }

    /// # Safety
    /// The caller is inside [`Thread::with_others_stopped`] for as long as it uses the result.
    pub(crate) unsafe fn assume_others_stopped(&self) -> Stopped {
        Stopped(self.vm)
    }
}

impl Vm {
    /// Whether no thread is running at this moment.
    pub(crate) fn is_at_rest(&'static self) -> bool {
        self.seats().all(|seat| seat.state.load(SeqCst) == BLOCKED)
    }

    /// Stops what can be stopped by `deadline`, from a thread that is not attached, and visits each attached thread: with
    /// `None` if it did not stop. Returns false if another stop lasted all that time.
    pub(super) fn visit_stopped(&'static self, deadline: u64, mut visit: impl FnMut(Option<&Thread>)) -> bool {
        let (registry, stop) = (&self.threads, &self.threads.stop);
        let patience = || Some(deadline.saturating_sub(self.platform.monotonic_ns()));
        let take_turn = |turn: u32| stop.next_ticket.compare_exchange(turn, turn.wrapping_add(1), Acquire, Relaxed);
        while take_turn(stop.turn.load(Acquire)).is_err() {
            if patience() == Some(0) {
                return false;
            }
            registry.yield_now();
        }
        registry.stop_others(None, patience);
        for seat in self.seats().filter(|seat| seat.is_present.load(Acquire)) {
            // SAFETY: a thread that is not running cannot start to.
            visit((seat.state.load(SeqCst) != RUNNING).then(|| unsafe { seat.stopped_thread() }).flatten());
        }
        registry.resume_others();
        true
    }
}
