//! What tells a developer about a program: the profiler, symbols for GDB, the causes of faults, and fatal errors.

pub mod call_tree;
pub mod debugger;
pub mod fatal;
pub mod fault;
pub mod profiler;
mod symbol_file;
