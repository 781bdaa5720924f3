//! The watchdog that a program feeds.
//!
//! The supervisor watches the deadline, so that it can record where a hung program was. The board's own watchdog stands
//! behind it, in case the kernel hangs too. A thread of the kernel's feeds that one.

use crate::arch::{Lock, Machine, clock};
use crate::console::kept;
use crate::sched::threads;
use cilica_boards::Board;
use runtime_core::{Priority, ThreadId};
use spin::Once;

const HARDWARE_SECONDS: u32 = 15;
/// How long the supervisor gets to end a program that is overdue. It may be writing a slot.
const GRACE: u64 = 120 * clock::SECOND;

#[derive(Clone, Copy)]
pub struct Timer {
    pub period: u64,
    pub fed_at: u64,
}

impl Timer {
    pub fn deadline(self) -> u64 {
        self.fed_at.saturating_add(self.period)
    }
}

struct State {
    timer: Option<Timer>,
    /// A debugger or a dump holds the program, which therefore cannot feed it.
    is_paused: bool,
    is_on_trial: bool,
    is_hardware_running: bool,
    /// The board is about to reset or halt, by the same registers.
    is_released: bool,
}

static STATE: Lock<State> = Lock::new(State {
    timer: None,
    is_paused: false,
    is_on_trial: false,
    is_hardware_running: false,
    is_released: false,
});
static FEEDER: Once<Option<ThreadId>> = Once::new();

/// Called once, unless the board's watchdog is to be left alone.
pub fn use_hardware() {
    let Some(hardware) = Machine::WATCHDOG else { return };
    let attend = move |state: &mut State| {
        let is_wanted = (state.timer.is_some() || state.is_on_trial) && !state.is_released;
        match (is_wanted, core::mem::replace(&mut state.is_hardware_running, is_wanted)) {
            (true, _)
                if state.is_paused
                    || state.timer.is_none_or(|timer| clock::now() < timer.deadline().saturating_add(GRACE)) =>
            {
                kept::with(|kept| kept.seen_at = clock::now());
                kept::save();
                hardware.feed(HARDWARE_SECONDS);
            }
            (false, true) => hardware.stop(),
            _ => {}
        }
        is_wanted
    };
    let feed = move || {
        loop {
            threads::park(STATE.with(attend).then_some(clock::SECOND));
        }
    };
    FEEDER.call_once(|| threads::spawn_for_kernel(Priority::Highest, feed));
}

/// Comes before a reset or a halt, which feeding would put off.
pub fn release_hardware() {
    STATE.with(|state| (state.is_released, state.is_hardware_running) = (true, false));
}

fn change(edit: impl FnOnce(&mut State)) {
    STATE.with(edit);
    FEEDER.get().copied().flatten().into_iter().for_each(threads::unpark);
    super::wake_supervisor();
}

/// Starts the timer afresh, or with `None` stops it.
pub fn set(period: Option<u64>) {
    change(|state| state.timer = period.map(|period| Timer { period, fed_at: clock::now() }));
}

/// Tells whether the timer runs.
pub fn feed() -> bool {
    STATE.with(|state| state.timer.as_mut().map(|timer| timer.fed_at = clock::now()).is_some())
}

/// Stops the timer, or starts it afresh. Tells whether it was stopped before.
pub fn pause(is_paused: bool) -> bool {
    let was_paused = STATE.with(|state| {
        state.timer.iter_mut().for_each(|timer| timer.fed_at = clock::now());
        core::mem::replace(&mut state.is_paused, is_paused)
    });
    super::wake_supervisor();
    was_paused
}

pub fn timer() -> Option<Timer> {
    STATE.with(|state| state.timer.filter(|_| !state.is_paused))
}

/// An update that hangs the whole board must be rolled back too, whether or not it has started the timer.
pub fn guard_trial(is_on_trial: bool) {
    if STATE.with(|state| state.is_on_trial != is_on_trial) {
        change(|state| state.is_on_trial = is_on_trial);
    }
}
