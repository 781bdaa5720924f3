//! Compiled frames on the stack: walking, scanning, unwinding and deoptimizing them.

pub(super) mod context;
pub(super) mod deopt;
pub(super) mod innermost;
pub(super) mod inspect;
pub(super) mod pointer;
pub(super) mod roots;
pub(super) mod unwind;
pub(super) mod walk;
