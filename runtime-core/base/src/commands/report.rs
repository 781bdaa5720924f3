//! What `MemStat` and `MemLimit` print.

use crate::{ArenaKind, Budget, Cause, Refusal, Text};
use core::fmt;

/// The table keeps this many compilations, the costliest.
const ROWS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    OutOfMemory,
    /// The compiler gave up for another reason.
    Error,
}

impl Outcome {
    fn name(self) -> &'static str {
        ["ok", "oom", "err"][self as usize]
    }
}

/// What the budget does not know about a compilation.
#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    pub class: &'a str,
    pub method: &'a str,
    pub outcome: Outcome,
    pub duration_ns: u64,
    /// How many compilations of the method came before this one.
    pub recompilations: u32,
    pub thread: u64,
}

#[derive(Clone, Copy)]
pub struct MemStatRow {
    by_kind: [usize; ArenaKind::ALL.len()],
    outcome: Outcome,
    nodes: usize,
    limit: Option<usize>,
    limit_was_hit: bool,
    duration_ns: u64,
    recompilations: u32,
    thread: u64,
    name: Text,
}

impl MemStatRow {
    pub fn new(budget: &Budget<'_>, compilation: Compilation<'_>) -> Self {
        let Compilation { class, method, outcome, duration_ns, recompilations, thread } = compilation;
        let peak = budget.peak();
        Self {
            by_kind: ArenaKind::ALL.map(|kind| peak.of_kind(kind)),
            outcome,
            nodes: budget.nodes(),
            limit: budget.limit(),
            limit_was_hit: budget.refusal().is_some_and(|refusal| refusal.cause == Cause::Limit),
            duration_ns,
            recompilations,
            thread,
            name: Text::shortened(class, method),
        }
    }

    pub fn method(&self) -> &str {
        self.name.as_str()
    }

    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The most that the compilation held.
    pub fn total(&self) -> usize {
        self.by_kind.iter().sum()
    }

    fn write_header(f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9}", "total")?;
        ArenaKind::ALL.iter().try_for_each(|kind| write!(f, " {:>9}", kind.name()))?;
        writeln!(f, " result  #nodes      limit    time(ms) #rc thread method")
    }

    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>9}", self.total())?;
        self.by_kind.iter().try_for_each(|bytes| write!(f, " {bytes:>9}"))?;
        write!(f, " {:<6} {:>7} ", self.outcome.name(), self.nodes)?;
        match self.limit {
            Some(limit) => write!(f, "{limit:>10}{}", if self.limit_was_hit { '*' } else { ' ' }),
            None => write!(f, "{:>10} ", "-"),
        }?;
        let microseconds = self.duration_ns / 1000;
        write!(f, " {:>6}.{:03}", microseconds / 1000, microseconds % 1000)?;
        writeln!(f, " {:>3} {:>6} {}", self.recompilations, self.thread, self.name.as_str())
    }
}

/// One line, for `MemStat,PATTERN,print`.
impl fmt::Display for MemStatRow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MemStat: {} {} total={}", self.name.as_str(), self.outcome.name(), self.total())?;
        ArenaKind::ALL.iter().zip(self.by_kind).try_for_each(|(kind, bytes)| write!(f, " {}={bytes}", kind.name()))
    }
}

/// The costliest compilations, costliest first, in fixed memory.
#[derive(Clone)]
pub struct MemStatTable {
    rows: [Option<MemStatRow>; ROWS],
    recorded: usize,
}

impl Default for MemStatTable {
    fn default() -> Self {
        Self { rows: [None; ROWS], recorded: 0 }
    }
}

impl MemStatTable {
    pub fn record(&mut self, row: MemStatRow) {
        self.recorded += 1;
        let place = self.rows.partition_point(|other| other.as_ref().is_some_and(|other| other.total() >= row.total()));
        if place < ROWS {
            self.rows.copy_within(place..ROWS - 1, place + 1);
            self.rows[place] = Some(row);
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &MemStatRow> {
        self.rows.iter().flatten()
    }
}

impl fmt::Display for MemStatTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Compilation memory in bytes: the costliest {} of {}", self.rows().count(), self.recorded)?;
        MemStatRow::write_header(f)?;
        self.rows().try_for_each(|row| row.write(f))
    }
}

/// What `MemLimit,PATTERN,SIZE~crash` prints before the program ends.
pub struct CrashReport<'a> {
    pub class: &'a str,
    pub method: &'a str,
    pub refusal: &'a Refusal,
}

impl fmt::Display for CrashReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Refusal { kind, phase, requested, limit, usage, .. } = self.refusal;
        write!(f, "Fatal error: compiling {}::{} ", self.class, self.method)?;
        match limit {
            Some(limit) if self.refusal.cause == Cause::Limit => write!(f, "reached its memory limit of {limit} bytes"),
            _ => f.write_str("ran out of memory"),
        }?;
        let (kind, held) = (kind.name(), usage.total());
        write!(f, "\n  in phase {phase}, the {kind} arena asked for {requested} bytes with {held} held\n{usage}")
    }
}
