//! Figures for `System.GC` and the counters.

use crate::Collection;
use cilica_interface::CollectionKind;

/// A thread's region counts as allocated, whole; subtract what it has not used to be exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statistics {
    /// What the last collection left, and what was allocated since.
    pub used_bytes: usize,
    /// What the last collection left.
    pub survived_bytes: usize,
    /// Everything allocated since the heap was created.
    pub allocated_bytes: u64,
    /// The memory of blocks and large objects, which the limit bounds.
    pub held_bytes: usize,
    pub limit_bytes: usize,
    pub pending_finalizers: usize,
    pub handles: usize,
    pub totals: Totals,
}

/// What has happened since the heap was created.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Minor and full ones together. One counts when its marking ends.
    pub collections: u64,
    pub full_collections: u64,
    /// The most that was held at the end of any marking.
    pub peak_bytes: usize,
    /// Allocations that found no room, and waited for a whole collection.
    pub stalls: u64,
    /// Times that allocation was slowed because marking could not end.
    pub throttles: u64,
    /// Stops that had no budget, or a raised one.
    pub long_stops: u64,
    pub evacuations: u64,
    pub evacuated_bytes: u64,
}

/// What one collection did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The number of collections up to this one; zero if there has been none.
    pub index: u64,
    pub collection: Collection,
    /// It was a full one that allocation began, and the program ran meanwhile.
    pub is_concurrent: bool,
    pub is_compacted: bool,
    pub old_bytes_before: usize,
    pub young_bytes_before: usize,
    pub survived_bytes: usize,
    /// What is held, less the empty blocks.
    pub occupied_bytes: usize,
    pub held_bytes: usize,
    pub pending_finalizers: usize,
    pub pinned_handles: usize,
    /// All its stops together.
    pub pause_ns: u64,
}

/// The report of the last collection of each kind.
#[derive(Default)]
pub(crate) struct Reports {
    /// Of the collection under way.
    pub open: Option<Report>,
    last: [Report; CollectionKind::ALL.len()],
    latest: usize,
}

impl Reports {
    pub fn last(&self, kind: CollectionKind) -> Report {
        self.last[if kind == CollectionKind::Any { self.latest } else { kind as usize }]
    }

    /// That of the collection under way, or else of the one that ended last.
    pub fn current(&mut self) -> &mut Report {
        self.open.as_mut().unwrap_or(&mut self.last[self.latest])
    }

    pub fn close(&mut self) {
        let Some(report) = self.open.take() else { return };
        self.latest = match report.collection {
            Collection::Minor => CollectionKind::Ephemeral,
            Collection::Full if report.is_concurrent => CollectionKind::Background,
            Collection::Full => CollectionKind::FullBlocking,
        } as usize;
        self.last[self.latest] = report;
    }
}
