//! The optimizer: SSA from register code, and the passes over it.

#![no_std]
#![forbid(unsafe_code)]

mod analysis;
mod build;
mod fold;
pub mod ir;
mod passes;
mod request;

pub use passes::optimize;
pub use request::{Assumption, Effort, Error, Request, Runtime, Speculation};

/// Part of the fingerprint of precompiled code.
pub const SOURCE_DIGEST: &str = env!("SOURCE_DIGEST");
