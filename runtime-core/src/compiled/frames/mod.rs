//! Compiled frames on the stack: walking, scanning, unwinding and deoptimizing them.

pub(super) mod context;
pub(super) mod deopt;
pub(super) mod roots;
pub(super) mod walk;
