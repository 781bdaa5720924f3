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
