//! The life of a program: its start, the ways that it ends, and the supervisor that outlives it.

mod calendar;
mod debugging;
mod disk;
mod platform;
mod policy;
mod report;
mod services;
mod settings;
mod store;
mod supervisor;
mod transfer;
mod updates;
mod upkeep;
mod watchdog;

use crate::arch::Lock;
use crate::diagnostics::fault::Cause;
use crate::sched::threads;
use cilica_system::Signal;
use cilica_wire::{CrashCause, FATAL, TIMED_OUT};
use core::fmt;
use runtime_core::{DebugLink, Options, ThreadId};
use spin::Once;

pub use platform::Kernel;
pub use services::Services;
pub(crate) use settings::Settings;
pub(crate) use supervisor::start_supervisor;

/// What a program is started with.
pub struct Launch<'a> {
    pub image: &'a [u8],
    pub options: &'a Options,
    pub arguments: &'a [&'a str],
    pub services: &'a Services,
}

/// Runs a program on its first thread, and gives its exit status.
pub type Main = fn(Launch) -> i32;

/// What the kernel may ask about a program, even after stopping it at an arbitrary instruction.
pub trait Inspector: Sync {
    /// Writes the name of the method whose code holds `pc`, if there is one.
    fn describe_code(&self, pc: usize, out: &mut dyn fmt::Write) -> Option<fmt::Result>;

    /// Writes each thread's stack in the program's own terms. This one is asked while the program still runs.
    fn write_stacks(&self, out: &mut dyn fmt::Write) -> fmt::Result;

    /// The same, with the runtime's own frames if they are asked for. Tells whether that showed every thread.
    fn write_dump(&self, out: &mut dyn fmt::Write, _has_all_frames: bool) -> Result<bool, fmt::Error> {
        self.write_stacks(out).map(|()| false)
    }

    /// Answers a debugger until the program ends, or returns at once if it cannot.
    fn serve_debugger(&self, _link: &dyn DebugLink) {}

    /// Writes what the program has used, for `kernel.record`.
    fn write_record(&self, _out: &mut dyn fmt::Write) -> fmt::Result {
        Ok(())
    }

    /// Gives each counter, without waiting for any lock.
    fn counters(&self, each: &mut dyn FnMut(&str, u64));
}

#[derive(Clone, Copy)]
pub(crate) enum ExitReason {
    Exit(i32),
    /// A fault, or with no cause a panic that has printed its own.
    Crash {
        thread: ThreadId,
        cause: Option<Cause>,
    },
    /// The host's time-out.
    TimeOut,
    Signal(Signal),
    Watchdog,
    /// Its trial is over, and it had to confirm itself.
    NotConfirmed,
    /// It is to start again at once.
    Restart,
}

impl ExitReason {
    fn status(self) -> i32 {
        match self {
            Self::Exit(status) => status,
            Self::Signal(signal) => signal.exit_status(),
            Self::Crash { .. } => FATAL,
            Self::TimeOut | Self::Watchdog | Self::NotConfirmed => TIMED_OUT,
            Self::Restart => 0,
        }
    }

    fn cause(self) -> Option<CrashCause> {
        Some(match self {
            Self::Exit(0) | Self::Restart => return None,
            Self::Exit(FATAL) | Self::Crash { .. } => CrashCause::FATAL,
            Self::Exit(_) => CrashCause::FAILED,
            Self::TimeOut | Self::Signal(_) => CrashCause::STOPPED,
            Self::Watchdog => CrashCause::WATCHDOG,
            Self::NotConfirmed => CrashCause::NOT_CONFIRMED,
        })
    }

    /// Whether the program was ended while it still ran, for taking too long.
    fn is_hang(self) -> bool {
        matches!(self, Self::TimeOut | Self::Watchdog | Self::NotConfirmed)
    }
}

/// Why a program was started. `StartReason` in `Cilica.Devices` has the same numbers.
#[derive(Clone, Copy)]
enum StartReason {
    PowerOn,
    Reset,
    Deployed,
    Updated,
    RolledBack,
    Crashed,
    Watchdog,
    Restarted,
}

impl StartReason {
    /// For a boot after one that ended in good order.
    fn from_byte(byte: u8) -> Self {
        let ends = [Self::RolledBack, Self::Crashed, Self::Watchdog, Self::Restarted];
        ends.into_iter().find(|&reason| reason as u8 == byte).unwrap_or(Self::PowerOn)
    }
}

static SUPERVISOR: Once<ThreadId> = Once::new();
static EXIT_REASON: Lock<Option<ExitReason>> = Lock::new(None);
static INSPECTOR: Lock<Option<&'static dyn Inspector>> = Lock::new(None);

/// Runs the rest of the program with an inspector at hand, and ends it with the status that `run` gives.
pub fn run_inspected(inspector: &dyn Inspector, run: impl FnOnce() -> i32) -> ! {
    // SAFETY: this never returns, and the supervisor forgets the inspector before it frees this stack.
    let inspector = unsafe { core::mem::transmute::<&dyn Inspector, &'static dyn Inspector>(inspector) };
    INSPECTOR.with(|slot| *slot = Some(inspector));
    debugging::await_debugger();
    exit(run())
}

/// The inspector lasts until the supervisor discards the program.
fn inspector() -> Option<&'static dyn Inspector> {
    INSPECTOR.with(|inspector| *inspector)
}

/// Ends the program, from any of its threads.
pub fn exit(status: i32) -> ! {
    end(ExitReason::Exit(status));
    loop {
        threads::park(None);
    }
}

/// Asks the supervisor to end the program. The first reason stands.
pub(crate) fn end(reason: ExitReason) {
    EXIT_REASON.with(|slot| _ = slot.get_or_insert(reason));
    wake_supervisor();
}

pub(crate) fn wake_supervisor() {
    SUPERVISOR.get().inspect(|&&supervisor| threads::unpark(supervisor));
}

pub(crate) fn is_supervisor() -> bool {
    SUPERVISOR.get() == Some(&threads::current())
}
