//! Samples the stack of whatever each core is running, from its timer.

use crate::arch::{self, Context, Lock, clock};
use crate::call_tree::{self, Node};
use crate::memory::{self, Block};
use crate::threads;
use cilica_boards::MAX_CORES;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

const MAX_DEPTH: usize = 96;
const MAX_TABLE: usize = 4 << 20;
const MEMORY_SHARE: usize = 32;

/// In nanoseconds; zero while there is no profile.
static INTERVAL: AtomicU64 = AtomicU64::new(0);
static DUE: [AtomicU64; MAX_CORES] = [const { AtomicU64::new(0) }; MAX_CORES];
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
    INTERVAL.store(interval_ns, Relaxed);
    Some(())
}

pub fn finish() -> Option<Profile> {
    INTERVAL.store(0, Relaxed);
    PROFILE.with(Option::take)
}

/// When this core's next sample is due.
pub fn alarm() -> Option<u64> {
    (INTERVAL.load(Relaxed) != 0).then(|| DUE[arch::core_index()].load(Relaxed))
}

/// Takes a sample of the interrupted thread, if one is due.
pub fn on_interrupt(context: &Context) {
    if alarm().is_none_or(|due| clock::now() < due) || threads::is_idle(context) {
        return;
    }
    // SAFETY: the stack is that of the thread which this core was running.
    let callers = unsafe { arch::callers(context.frame_pointer(), threads::stack_bounds()) };
    let frames = [context.pc].into_iter().chain(callers.map(|return_address| return_address.wrapping_sub(4)));
    let frames: heapless::Vec<_, MAX_DEPTH> = frames.take(MAX_DEPTH).filter(|&address| address != 0).collect();
    PROFILE
        .with(|profile| profile.as_mut().map(|profile| call_tree::add(profile.nodes(), frames.iter().rev().copied())));
    // Counting from now keeps the cost of sampling out of the profile.
    DUE[arch::core_index()].store(clock::now().saturating_add(INTERVAL.load(Relaxed)), Relaxed);
}
