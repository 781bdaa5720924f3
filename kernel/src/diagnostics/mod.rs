//! What tells a developer about a program: the profiler, symbols for GDB, and the causes of faults.

pub mod call_tree;
pub mod debugger;
pub mod fault;
pub mod profiler;
mod symbol_file;
