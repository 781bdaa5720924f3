//! When to collect, which collection to make, and how far the heap may grow.

use crate::Collection;
use crate::space::{BLOCK_SIZE, Space};
use cilica_base::Options;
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
    /// Make minor collections. Every store of a reference must then pass the write barrier.
    pub generational: bool,
    /// Collect at allocations drawn from this seed, verify the heap each time, and poison what is freed.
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
    /// The bytes that may be handed out before the next collection.
    pub allowance: usize,
    pub next_collection: Collection,
    /// The size of old objects at which a minor collection no longer does.
    full_threshold: usize,
    reserve_open: bool,
    random: u64,
}

impl Policy {
    pub fn new(config: Config) -> Self {
        let random = config.stress.unwrap_or(0).into();
        let mut policy = Self {
            config,
            allowance: 0,
            next_collection: Collection::Full,
            full_threshold: 0,
            reserve_open: false,
            random,
        };
        policy.plan(Collection::Full, 0, 0);
        policy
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
        let occupied = space.occupied_bytes();
        occupied > self.config.limit / 2 || occupied > self.full_threshold * 2
    }

    /// How much of the empty blocks to keep, rather than return and take again.
    pub fn spare_bytes(&self, live: usize) -> usize {
        self.full_threshold.saturating_sub(live).max(self.allowance) / 8 * 9 + BLOCK_SIZE
    }

    /// Sets the time and kind of the collection after `finished`.
    pub fn plan(&mut self, finished: Collection, live: usize, allocated: u64) {
        // Using only a quarter of what is left makes allocation fill holes first, and leaves whole pages for large objects.
        let headroom = (self.config.limit.saturating_sub(live) / 4).max(self.config.limit / 64).max(BLOCK_SIZE);
        let growth = live.max(LEAST_GROWTH).min(headroom);
        if finished == Collection::Full {
            self.full_threshold = live + growth;
        }
        // A minor collection reads every card, so the nursery grows with the heap to keep that cost in proportion.
        let nursery = (live / 32).max(LEAST_NURSERY).min(growth.div_ceil(2));
        self.allowance = if self.config.generational { nursery } else { growth };
        let mut minor = self.config.generational && live + nursery <= self.full_threshold;
        if self.config.stress.is_some() {
            self.allowance = self.allowance.min(self.stress_interval(live, allocated));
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

    fn draw(&mut self, bound: usize) -> usize {
        // Knuth's MMIX generator, of which only the high bits are any good.
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((u128::from(self.random) * bound as u128) >> 64) as usize
    }
}
