//! Lowering of CIL to the register code that both tiers start from.

#![no_std]
#![forbid(unsafe_code)]

pub mod abi;
mod code;
pub mod evaluate;
mod flow;
mod liveness;
mod operators;
mod profile;

pub use code::*;
pub use liveness::*;
pub use operators::*;
pub use profile::{Count, Seen, Tally};

/// Whether the runtime supplies the method's body.
pub fn is_native(method: cilica_types::Method) -> bool {
    method.module.is_overlay() && method.owner.definition().is_some_and(|owner| owner.name == "Native")
}

pub fn lower(_: cilica_types::Method) -> cilica_types::Loaded<&'static Code> {
    Err(cilica_types::LoadError::Described(cilica_types::Fault::PlatformNotSupported, &"CIL cannot be lowered yet."))
}
