//! When to collect, which collection to make, how fast it must go, and how far the heap may grow.

use crate::Collection;
use crate::space::{BLOCK_SIZE, Space};
use cilica_base::Options;
use cilica_interface::{LatencyMode, NoGcEnd};
use core::ops::RangeInclusive;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The heap may grow by this much between full collections, however little is live.
const LEAST_GROWTH: usize = 4 * MIB;
/// The size of a Cortex-A72's second-level cache on the Raspberry Pi 4.
const LEAST_NURSERY: usize = MIB;
/// Kept back from the limit. The first half is for creating and handling an `OutOfMemoryException`, and the second for
/// the allocations that are [`Need::Essential`].
const RESERVE: RangeInclusive<usize> = 256 * KIB..=512 * KIB;
/// The most of the host's memory that the heap leaves for types and code.
const LARGEST_MARGIN: usize = 4 * MIB;
/// What a thread pays at most for one region during a collection, unless that would make the region tiny.
const REGION_PRICE: usize = 4096;
const SMALLEST_REGION: usize = 256;
/// The work for each byte allocated during a minor collection: sixteen times the most that the byte can cause.
const MINOR_RATE: usize = 2;
const HIGHEST_RATE: usize = 1 << 20;

/// How far into the reserves an allocation may go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Ordinary,
    /// The program did not ask for it, or cannot be what filled the heap.
    Essential,
}

#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// About how much memory the host has, which sizes the card table.
    pub memory_size: usize,
    /// The most memory that blocks and large objects may hold.
    pub limit: usize,
    /// Make minor collections.
    pub generational: bool,
    /// Collect in tiny steps at allocations drawn from this seed, verify the heap between them, move all that may move,
    /// and poison what is freed.
    pub stress: Option<u32>,
}

impl Config {
    pub fn new(memory_size: usize, options: &Options) -> Self {
        Self {
            memory_size,
            limit: options.gc_heap_limit.unwrap_or(memory_size / 4 * 3),
            generational: options.gc_generational,
            stress: options.gc_stress.then_some(options.seed),
        }
    }

    /// How much of the host's memory the heap leaves free, where the host can tell.
    pub fn margin(&self) -> usize {
        (self.memory_size / 24).min(LARGEST_MARGIN)
    }
}

pub(crate) struct Policy {
    pub config: Config,
    pub latency: LatencyMode,
    /// The bytes that may be handed out before the next collection.
    pub allowance: usize,
    pub next_collection: Collection,
    /// Someone is waiting for a full collection.
    pub wants_full: bool,
    /// An allocation has failed, so the next full collection must make every free byte usable.
    pub is_exhausted: bool,
    /// The work that is due for each byte allocated; zero between collections.
    rate: usize,
    first_rate: usize,
    /// How the region without collections would end now.
    pub no_gc: NoGcEnd,
    /// The size of old objects at which a minor collection no longer does.
    full_threshold: usize,
    /// The last full collection left the blocks mostly empty.
    is_sparse: bool,
    reserve_open: bool,
    random: u64,
    /// Under stress, about how much is allocated during a collection.
    stress_span: usize,
}

impl Policy {
    pub fn new(config: Config) -> Self {
        let mut policy = Self {
            config,
            latency: LatencyMode::Interactive,
            allowance: 0,
            next_collection: Collection::Full,
            wants_full: false,
            is_exhausted: false,
            rate: 0,
            first_rate: 0,
            no_gc: NoGcEnd::NotInProgress,
            full_threshold: 0,
            is_sparse: false,
            reserve_open: false,
            random: config.stress.unwrap_or(0).into(),
            stress_span: 0,
        };
        policy.plan(Collection::Full, 0, 0);
        policy
    }

    pub fn is_collecting(&self) -> bool {
        self.rate != 0
    }

    pub fn is_due(&self) -> bool {
        self.allowance == 0 && !self.is_collecting()
    }

    pub fn ask_for_minor(&mut self) {
        self.allowance = 0;
        if self.config.generational {
            self.next_collection = Collection::Minor;
        }
    }

    /// The most that a region should have now.
    pub fn region_size(&mut self) -> usize {
        match self.rate {
            0 => self.allowance,
            _ if self.config.stress.is_some() => self.draw(self.stress_span / 2),
            rate => (REGION_PRICE / rate).max(SMALLEST_REGION),
        }
    }

    /// The work that a thread must do before it takes `bytes`.
    pub fn price(&self, bytes: usize) -> usize {
        bytes.saturating_mul(self.rate)
    }

    /// Chooses the collection that begins now, and a rate at which it ends within a quarter of the room that is left.
    pub fn begin(&mut self, space: &Space<'_>, young_bytes: usize) -> Collection {
        if self.no_gc == NoGcEnd::Succeeded {
            self.no_gc = if self.allowance == 0 { NoGcEnd::AllocationExceeded } else { NoGcEnd::CollectionInduced };
        }
        let is_full = core::mem::take(&mut self.wants_full) || self.next_collection == Collection::Full;
        let traced = young_bytes + if is_full { space.old_bytes() } else { 0 };
        // A unit of work is at least a word.
        let work = traced / size_of::<usize>();
        let used = space.old_bytes() + young_bytes;
        let room = self.ceiling(Need::Ordinary, space).saturating_sub(used + used / 8);
        self.rate = match self.config.stress {
            Some(_) => work / 2 / self.stress_span + 1,
            None => work.div_ceil(room / 4 + 1).clamp(if is_full { 1 } else { MINOR_RATE }, HIGHEST_RATE),
        };
        self.first_rate = self.rate;
        if is_full { Collection::Full } else { Collection::Minor }
    }

    /// The program has made more work since the last stop than one stop can do. Slowing it makes the next one's less.
    pub fn quicken(&mut self) {
        self.rate = (self.rate * 4).min(HIGHEST_RATE);
    }

    pub fn end_marking(&mut self) {
        self.rate = self.first_rate;
    }

    pub fn end(&mut self) {
        self.rate = 0;
    }

    fn reserve(&self) -> usize {
        (self.config.limit / 32).clamp(*RESERVE.start(), *RESERVE.end()).min(self.config.limit / 8)
    }

    fn essential_reserve(&self) -> usize {
        self.reserve() / 2 / BLOCK_SIZE * BLOCK_SIZE
    }

    /// The most that the heap may hold now.
    pub fn ceiling(&self, need: Need, space: &Space<'_>) -> usize {
        let (reserve, margin) = match need {
            Need::Essential => (0, 0),
            Need::Ordinary if self.reserve_open => (self.essential_reserve(), self.config.margin() / 2),
            Need::Ordinary => (self.reserve(), self.config.margin()),
        };
        (self.config.limit - reserve).min(space.reach().saturating_sub(margin))
    }

    /// Whether the heap is within a reserve's size of its ordinary ceiling.
    fn is_nearly_full(&self, space: &Space<'_>) -> bool {
        let ceiling = self.config.limit - self.reserve();
        space.occupied_bytes() + self.reserve() > ceiling.min(space.reach().saturating_sub(self.config.margin()))
    }

    /// Makes sure that the exception for a refused allocation has room.
    pub fn note_exhaustion(&mut self, space: &Space<'_>) {
        self.reserve_open |= self.is_nearly_full(space);
    }

    /// Closes the reserve once a collection has made room.
    pub fn note_recovery(&mut self, space: &Space<'_>) {
        self.reserve_open = self.reserve_open && self.is_nearly_full(space);
    }

    /// Whether memory is short enough, or the heap sparse enough, to pay for reusing the smallest holes.
    pub fn is_frugal(&self, space: &Space<'_>) -> bool {
        self.is_sparse || space.occupied_bytes() > self.config.limit / 2
    }

    /// Follows [`Policy::plan`]. Old garbage is the likeliest reason for a sparse heap, so a full collection is tried first.
    pub fn note_occupancy(&mut self, finished: Collection, occupied: usize) {
        let is_sparse = occupied > self.full_threshold / 2 * 3;
        if finished == Collection::Full {
            self.is_sparse = is_sparse;
        } else if is_sparse && !self.is_sparse && self.latency != LatencyMode::LowLatency {
            self.next_collection = Collection::Full;
        }
    }

    /// How much of the empty blocks to keep, rather than return and take again.
    pub fn spare_bytes(&self, live: usize) -> usize {
        self.full_threshold.saturating_sub(live).max(self.allowance) / 8 * 9 + BLOCK_SIZE
    }

    /// Sets the time and kind of the collection after `finished`.
    pub fn plan(&mut self, finished: Collection, live: usize, allocated: u64) {
        // Using only a quarter of what is left makes allocation fill holes first, and leaves whole pages for large objects.
        let headroom = (self.config.limit.saturating_sub(live) / 4).max(self.config.limit / 64).max(BLOCK_SIZE);
        // With the blocks' headers and what is allocated during a collection, the heap stays within twice its live size.
        let growth = (live / 8 * 3).max(LEAST_GROWTH).min(headroom);
        if finished == Collection::Full {
            self.full_threshold = live + growth;
        }
        // A large program has more roots and dirty cards, so the nursery grows with the heap to keep their cost in proportion.
        let nursery = (live / 32).max(LEAST_NURSERY).min(growth.div_ceil(2));
        self.allowance = if self.config.generational { nursery } else { growth };
        let postponed = if self.latency == LatencyMode::LowLatency { self.config.limit / 4 * 3 } else { 0 };
        let mut minor = self.config.generational && live + nursery <= self.full_threshold.max(postponed);
        if self.config.stress.is_some() {
            self.allowance = self.allowance.min(self.stress_interval(live, allocated));
            self.stress_span = self.allowance;
            minor &= self.draw(4) != 0;
        }
        self.next_collection = if minor { Collection::Minor } else { Collection::Full };
    }

    /// A few objects at first, so that a short program is collected hundreds of times. Later the interval grows with
    /// the work done and with the live heap, so that a long one pays a bounded price for each byte.
    fn stress_interval(&mut self, live: usize, allocated: u64) -> usize {
        let mean = if live > 256 * KIB { live } else { (allocated / 64).min(256 * KIB as u64) as usize + 64 };
        1 + self.draw(2 * mean)
    }

    pub fn draw(&mut self, bound: usize) -> usize {
        // Knuth's MMIX generator, of which only the high bits are any good.
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((u128::from(self.random) * bound as u128) >> 64) as usize
    }
}
