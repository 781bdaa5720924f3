//! What the back end is told, and how it fails.

use cilica_base::{Fallible, OutOfMemory};
use cilica_jit::ir::Address;
use cilica_types::Method;
use core::fmt;

#[derive(Clone, Copy)]
pub struct Settings<'s> {
    /// Gives each address that the code uses. Without it, as ahead of time, the code reads them from the table that
    /// `ThreadHeader::addresses` points at, and can have no frame state that holds one.
    pub resolve: Option<&'s dyn Fn(Address) -> Fallible<u64>>,
    /// The method that this code is the entry of, which it may call without going through the descriptor.
    pub method: Option<Method>,
    /// Whether a call to a known method is a branch with a [`Target::Method`](crate::Target::Method), which costs one
    /// instruction once the runtime has patched it and five until then. Through the descriptor it costs four.
    pub direct_calls: bool,
    /// How many words above x29 the shared deoptimization blob reaches. A frame whose slot lies beyond gets a stub.
    pub shared_deopt_entries: u32,
    /// Whether to prove the register allocation right.
    pub verify: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    OutOfMemory,
    /// The function goes past a limit of the back end.
    Unsupported(&'static str),
    /// The checker found that an operand of this machine instruction is not where the allocator says.
    Misallocated {
        instruction: u32,
        operand: u32,
    },
}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfMemory => OutOfMemory.fmt(f),
            Self::Unsupported(what) => write!(f, "the back end does not support {what}"),
            Self::Misallocated { instruction, operand } => {
                write!(f, "operand {operand} of machine instruction {instruction} is not where it was allocated")
            }
        }
    }
}

impl core::error::Error for Error {}
