//! Deciding what to compile, and running the compiler.

pub(super) mod background;
pub(super) mod buffer;
pub(super) mod compiler;
pub(super) mod policy;
pub(super) mod precompiled;
pub(super) mod warm_up;
