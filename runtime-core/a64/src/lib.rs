//! The AArch64 instruction encoder, for ARMv8.0, with a printer and an assembler.
//!
//! Each function of [`inst`] gives one instruction word. An operand that may not fit has a type of its own, whose
//! constructor says whether it does.

#![no_std]
#![forbid(unsafe_code)]

mod assembler;
mod condition;
pub mod inst;
mod print;
mod register;

pub use assembler::{Assembler, Label, Linked};
pub use condition::Condition;
pub use print::Disassembly;
pub use register::{Reg, Width};
