//! The ways into compiled code and out of it.

pub(super) mod from_host;
pub(super) mod from_interpreter;
pub(super) mod helpers;
pub(super) mod marshal;
pub(super) mod stubs;
pub(super) mod to_runtime;
