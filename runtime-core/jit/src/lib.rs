//! The optimizer: SSA from register code, and the passes over it.

#![no_std]
#![forbid(unsafe_code)]
#![allow(dead_code, unused_imports, reason = "the builder and the passes use these")]

mod analysis;
mod fold;
pub mod ir;
mod request;

pub use request::{Assumption, Effort, Error, Request, Runtime, Speculation};
