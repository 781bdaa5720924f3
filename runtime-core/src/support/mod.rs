//! What every module uses, and that knows nothing of threads or of a runtime.

#[macro_use]
mod log;

mod bits;
mod declared;
mod error;
mod invocation;
mod memory;
mod outcome;
mod scratch;

pub(crate) use bits::{Bank, FromBits, ToBits};
pub(crate) use declared::{Represents, as_declared, represents};
pub(crate) use error::{DEFAULT_EXCEPTION, Origin, Part};
pub use error::{Error, ErrorKind};
pub(crate) use invocation::{Arguments, Invocation};
pub(crate) use memory::{copy_plain, publish};
pub(crate) use outcome::{ABORT_STATUS, Abrupt, Completion, Outcome, Unwind, without_unwinding};
pub(crate) use scratch::Scratch;
