//! Lowering of CIL to the register code that both tiers start from.

#![no_std]
#![forbid(unsafe_code)]

pub mod abi;
mod code;
mod draft;
pub mod evaluate;
mod flow;
mod homes;
mod import;
mod intrinsics;
mod liveness;
mod method;
mod operators;
mod print;
mod profile;
mod stop;
mod vector;
mod verify;

pub use code::*;
pub use liveness::*;
pub use method::{is_import, is_native, lower};
pub use operators::*;
pub use profile::{Count, Seen, Tally};
pub use vector::{VectorOp, VectorOperator};
pub use verify::{Violation, verify};

/// Part of the fingerprint of precompiled code.
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
