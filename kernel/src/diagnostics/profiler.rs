//! Samples the stack of whatever each core is running, from its timer.

use super::call_tree::{self, Node};
use crate::arch::{self, Context, Lock, clock};
use crate::memory::{self, Block};
use crate::sched::threads;
use cilica_boards::MAX_CORES;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MAX_DEPTH: usize = 96;
const MAX_TABLE: usize = 4 << 20;
const MEMORY_SHARE: usize = 32;
/// The program runs at least this many times as long as the rest of a sample's interrupt took.
const PROGRAM_SHARE: u64 = 8;

/// In nanoseconds; zero while there is no profile.
static INTERVAL: AtomicU64 = AtomicU64::new(0);
static DUE: [AtomicU64; MAX_CORES] = [const { AtomicU64::new(0) }; MAX_CORES];
/// When each core finished a sample, until its next is scheduled; otherwise zero.
static SAMPLED: [AtomicU64; MAX_CORES] = [const { AtomicU64::new(0) }; MAX_CORES];
static PROFILE: Lock<Option<Profile>> = Lock::new(None);

pub struct Profile(Block);

impl Profile {
    pub fn nodes(&mut self) -> &mut [Node] {
        // SAFETY: any bytes make a node.
        unsafe { self.0.bytes_mut().align_to_mut() }.1
    }
}

pub fn start(interval_ns: u64) -> Option<()> {
    let mut table = Block::new(MAX_TABLE.min(memory::free_bytes() / MEMORY_SHARE))?;
    table.bytes_mut().fill(0);
    PROFILE.with(|profile| *profile = Some(Profile(table)));
    SAMPLED.iter().chain(&DUE).for_each(|time| time.store(0, Relaxed));
    INTERVAL.store(interval_ns, Relaxed);
    Some(())
}

pub fn finish() -> Option<Profile> {
    INTERVAL.store(0, Relaxed);
    PROFILE.with(Option::take)
}

/// When this core's next sample is due. The core is about to resume a thread.
///
/// The interval counts from now, which keeps the cost of sampling out of the profile. It is stretched on a machine whose
/// interrupts are too slow for it, where each sample would otherwise be due before the thread had run again.
pub fn alarm() -> Option<u64> {
    let interval = Some(INTERVAL.load(Relaxed)).filter(|&interval| interval != 0)?;
    let core = arch::core_index();
    if let sampled @ 1.. = SAMPLED[core].swap(0, Relaxed) {
        let now = clock::now();
        DUE[core].store(now.saturating_add(interval.max(PROGRAM_SHARE * (now - sampled))), Relaxed);
    }
    Some(DUE[core].load(Relaxed))
}

/// Takes a sample of the interrupted thread, if one is due.
pub fn on_interrupt(context: &Context) {
    let core = arch::core_index();
    if INTERVAL.load(Relaxed) == 0 || clock::now() < DUE[core].load(Relaxed) || threads::is_idle(context) {
        return;
    }
    // SAFETY: the stack is that of the thread which this core was running.
    let callers = unsafe { arch::callers(context.frame_pointer(), threads::committed_stack()) };
    let frames = [context.pc].into_iter().chain(callers.map(|return_address| return_address.wrapping_sub(4)));
    let frames: heapless::Vec<_, MAX_DEPTH> = frames.take(MAX_DEPTH).filter(|&address| address != 0).collect();
    PROFILE
        .with(|profile| profile.as_mut().map(|profile| call_tree::add(profile.nodes(), frames.iter().rev().copied())));
    SAMPLED[core].store(clock::now(), Relaxed);
}
