//! Threads: which one each core runs, and how they sleep and wake.

pub mod interrupts;
mod scheduler;
pub mod threads;

pub use scheduler::Reason;
