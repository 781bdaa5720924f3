//! How Rust code, an activation and a program end.

use cilica_base::OutOfMemory;
use cilica_heap::Object;
use cilica_types::{Fault, LoadError};

/// Why Rust code stopped short. No handler has been looked for yet.
#[derive(Clone, Copy)]
pub(crate) enum Abrupt {
    Error(LoadError),
    /// Starts a new trace.
    Throw(Object),
    /// Adds to the trace.
    Rethrow(Object),
    /// The program is ending.
    Exit,
}

pub(crate) type Outcome<T> = Result<T, Abrupt>;

/// The second pass is under way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unwind {
    /// The thread's header holds the exception and the count.
    Exception,
    /// No handler runs.
    Exit,
}

impl From<LoadError> for Abrupt {
    fn from(error: LoadError) -> Self {
        Self::Error(error)
    }
}

impl From<Fault> for Abrupt {
    fn from(fault: Fault) -> Self {
        Self::Error(LoadError::Plain(fault))
    }
}

impl From<OutOfMemory> for Abrupt {
    fn from(_: OutOfMemory) -> Self {
        Fault::OutOfMemory.into()
    }
}

impl From<cilica_metadata::Error> for Abrupt {
    fn from(error: cilica_metadata::Error) -> Self {
        Self::Error(error.into())
    }
}

/// How an interpreted activation ended.
#[derive(Clone, Copy)]
pub(crate) enum Completion {
    /// With the result, unless that is a struct.
    Return(u64),
    Unwind(Unwind),
    /// Its caller makes the call that `Thread::tail_call` holds, with the same place for the result.
    TailCall,
}

/// The status of a program that an unhandled exception or a fatal error ends.
pub(crate) const ABORT_STATUS: i32 = 134;

/// Runs the host's code. A panic in it aborts, as unwinding would leave the thread's records linked.
pub(crate) extern "C" fn without_unwinding<T>(work: impl FnOnce() -> T) -> T {
    work()
}
