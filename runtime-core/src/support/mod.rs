//! What every module uses, and that knows nothing of threads or of a runtime.

#[macro_use]
mod log;

pub(crate) mod arguments;
pub(crate) mod error;
pub(crate) mod scratch;
