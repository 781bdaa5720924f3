//! Looking into a running program: dumps, and the runtime's side of a debugger.
//!
//! - A method is *watched* while it has a breakpoint or a step may end in it. It is then neither compiled nor inlined, and
//!   its threaded code is all traps, which show each of its operations to [`at_operation`]. No other method pays.
//! - The set of watched methods changes only while every thread is stopped. Compiled code that holds one is invalidated.
//! - A thread that must stop posts why, and waits. The *agent*, which serves the debugger, then keeps every thread at a
//!   safepoint until the debugger resumes. It runs no managed code, so no frame or object changes unless it is asked to.
//! - A value is shown only where the collector has kept it and the tier has kept it right: see [`frames`].

mod agent;
mod dump;
mod frames;
mod places;
mod record;
mod shown;
mod statements;
mod steps;
mod thread_names;
mod traps;
mod watch;

pub use agent::DebugLink;
pub(crate) use agent::serve;
pub(crate) use dump::write_dump;
#[cfg(compiled_code)]
pub(crate) use frames::prepare_deoptimized;
pub(crate) use statements::Point;
pub(crate) use traps::{at_break, at_operation, at_throw};
pub(crate) use watch::{Debugger, is_debugger_attached, is_watched, is_watching, stops_at_throws};

use cilica_base::OutOfMemory;
use cilica_types::LoadError;

/// Why a request, or one value, cannot be had.
#[derive(Clone, Copy)]
enum Refusal {
    OptimizedAway,
    Because(&'static str),
    Load(LoadError),
}

type Answer<T> = Result<T, Refusal>;

impl From<&'static str> for Refusal {
    fn from(reason: &'static str) -> Self {
        Self::Because(reason)
    }
}

impl From<LoadError> for Refusal {
    fn from(error: LoadError) -> Self {
        Self::Load(error)
    }
}

impl From<OutOfMemory> for Refusal {
    fn from(_: OutOfMemory) -> Self {
        Self::Because("the board has no memory for that")
    }
}

impl core::fmt::Display for Refusal {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        match self {
            Self::OptimizedAway => f.write_str("the value was optimized away"),
            Self::Because(reason) => f.write_str(reason),
            Self::Load(error) => write!(f, "{:?}: {error}", error.fault()),
        }
    }
}
