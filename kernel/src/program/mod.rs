//! The life of a program: its start, the ways that it ends, and the supervisor that outlives it.

mod calendar;
mod platform;
mod report;
mod services;
mod settings;
mod supervisor;
mod transfer;

use crate::arch::Lock;
use crate::diagnostics::fault::Cause;
use crate::sched::threads;
use core::fmt;
use runtime_core::{Options, ThreadId};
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
    TimeOut,
}

static SUPERVISOR: Once<ThreadId> = Once::new();
static EXIT_REASON: Lock<Option<ExitReason>> = Lock::new(None);
static INSPECTOR: Lock<Option<&'static dyn Inspector>> = Lock::new(None);

/// Runs the rest of the program with an inspector at hand, and ends it with the status that `run` gives.
pub fn run_inspected(inspector: &dyn Inspector, run: impl FnOnce() -> i32) -> ! {
    // SAFETY: this never returns, and the supervisor forgets the inspector before it frees this stack.
    let inspector = unsafe { core::mem::transmute::<&dyn Inspector, &'static dyn Inspector>(inspector) };
    INSPECTOR.with(|slot| *slot = Some(inspector));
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
