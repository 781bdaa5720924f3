//! The table that the compile command `MemStat` collects.

use cilica_base::{MemStatRow, MemStatTable, Outcome};
use core::fmt;

/// A copy of the table that `compile_command=MemStat,PATTERN` collects. It prints as it does at the program's end.
#[derive(Clone, Default)]
pub struct CompileStatistics(pub(super) MemStatTable);

impl CompileStatistics {
    /// The 64 compilations that took the most memory, costliest first.
    pub fn iter(&self) -> impl Iterator<Item = Compilation<'_>> {
        self.0.rows().map(Compilation)
    }
}

impl fmt::Display for CompileStatistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// One row of the [`CompileStatistics`]. It prints as one line, with the bytes of each kind of arena.
#[derive(Clone, Copy)]
pub struct Compilation<'s>(&'s MemStatRow);

impl<'s> Compilation<'s> {
    /// `Name.Space.Type::Method`.
    pub fn method(&self) -> &'s str {
        self.0.method()
    }

    /// The most working memory that it held.
    pub fn peak_bytes(&self) -> usize {
        self.0.total()
    }

    /// Whether it gave code.
    pub fn succeeded(&self) -> bool {
        self.0.outcome() == Outcome::Ok
    }
}

impl fmt::Display for Compilation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
