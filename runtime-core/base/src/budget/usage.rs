//! What a compilation holds, by arena kind and by phase.

use core::fmt;

/// Phases past this many share the last entry.
pub(super) const MAX_PHASES: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArenaKind {
    /// The graph, with the inlined callees.
    Ir,
    /// What one pass needs while it runs, and what lowering a callee or loading a type does.
    Scratch,
    /// Selected instructions.
    Lir,
    /// The register allocator's data.
    Registers,
    /// Machine code and its tables, until they are published.
    Code,
}

impl ArenaKind {
    pub const ALL: [Self; 5] = [Self::Ir, Self::Scratch, Self::Lir, Self::Registers, Self::Code];

    pub fn name(self) -> &'static str {
        ["ir", "scratch", "lir", "registers", "code"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub total: usize,
    by_kind: [usize; ArenaKind::ALL.len()],
    by_phase: [usize; MAX_PHASES],
}

/// The make-up of a budget's chunks at one moment. The kinds add up to the total, and so do the phases.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    tally: Tally,
    phase_names: [&'static str; MAX_PHASES],
}

impl Usage {
    pub fn total(&self) -> usize {
        self.tally.total
    }

    pub fn of_kind(&self, kind: ArenaKind) -> usize {
        self.tally.by_kind[kind as usize]
    }

    /// The phases that took chunks which are still held, in the order in which they began.
    pub fn phases(&self) -> impl Iterator<Item = (&'static str, usize)> {
        self.phase_names.into_iter().zip(self.tally.by_phase).filter(|&(_, bytes)| bytes != 0)
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "  by arena:")?;
        ArenaKind::ALL.iter().try_for_each(|&kind| write!(f, " {}={}", kind.name(), self.of_kind(kind)))?;
        write!(f, "\n  by phase:")?;
        self.phases().try_for_each(|(name, bytes)| write!(f, " {name}={bytes}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The limit would have been passed, or the fixed buffer is full.
    Limit,
    /// The host had no pages.
    Host,
    /// [`Budget::failing_at`](super::Budget::failing_at) asked for it.
    Injected,
}

/// The allocation at which a compilation was stopped.
#[derive(Clone, Copy, Debug)]
pub struct Refusal {
    pub cause: Cause,
    pub kind: ArenaKind,
    pub phase: &'static str,
    /// The size of the smallest chunk that would have served.
    pub requested: usize,
    pub limit: Option<usize>,
    /// What was held at that moment.
    pub usage: Usage,
}

pub(super) struct Ledger {
    pub now: Tally,
    /// Stale while `now` is higher: it is brought up to date only when the total is about to fall.
    peak: Tally,
    phase_names: [&'static str; MAX_PHASES],
    phase_count: usize,
    phase: usize,
    /// Differs from the entry's name once the entries have run out.
    phase_name: &'static str,
    pub refused: Option<(Cause, ArenaKind, &'static str, usize, Tally)>,
}

impl Ledger {
    pub fn new() -> Self {
        let (now, peak) = Default::default();
        let mut phase_names = ["other"; MAX_PHASES];
        phase_names[0] = "start";
        Self { now, peak, phase_names, phase_count: 1, phase: 0, phase_name: phase_names[0], refused: None }
    }

    pub fn enter_phase(&mut self, name: &'static str) {
        let known = self.phase_names[..self.phase_count].iter().position(|&other| other == name);
        (self.phase, self.phase_name) = (known.unwrap_or(self.phase_count), name);
        if known.is_none() && self.phase_count < MAX_PHASES - 1 {
            self.phase_names[self.phase] = name;
            self.phase_count += 1;
        }
    }

    /// Returns the phase that was charged.
    pub fn charge(&mut self, kind: ArenaKind, bytes: usize) -> usize {
        self.now.total += bytes;
        self.now.by_kind[kind as usize] += bytes;
        self.now.by_phase[self.phase] += bytes;
        self.phase
    }

    pub fn refund(&mut self, kind: ArenaKind, phase: usize, bytes: usize) {
        if self.now.total > self.peak.total {
            self.peak = self.now;
        }
        self.now.total -= bytes;
        self.now.by_kind[kind as usize] -= bytes;
        self.now.by_phase[phase] -= bytes;
    }

    pub fn refuse(&mut self, cause: Cause, kind: ArenaKind, requested: usize) {
        self.refused.get_or_insert((cause, kind, self.phase_name, requested, self.now));
    }

    pub fn peak(&self) -> Usage {
        Usage {
            tally: if self.now.total > self.peak.total { self.now } else { self.peak },
            phase_names: self.phase_names,
        }
    }

    pub fn refusal(&self, limit: Option<usize>) -> Option<Refusal> {
        let (cause, kind, phase, requested, tally) = self.refused?;
        Some(Refusal { cause, kind, phase, requested, limit, usage: Usage { tally, phase_names: self.phase_names } })
    }
}
