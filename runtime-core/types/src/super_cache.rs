//! The secondary-super cache: a class's last answers to the type tests that its tables cannot decide.
//!
//! Threads that test one class against different types would rewrite it on nearly every test, and each write takes its
//! line away from every other core. So a counter on the same line limits the rate of writes. Once it is over its
//! threshold nothing on the line is written, the counter included, and all cores keep a shared copy.

use crate::{Ty, TypeData};
use cilica_base::{CachePolicy, OnceRef};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

/// Every value that an entry ever holds is right, so it needs no lock. It has a cache line to itself.
#[repr(C, align(64))]
#[derive(Default)]
pub struct SuperCache {
    /// The last type that the class was found to have.
    pub ty: OnceRef<TypeData>,
    /// The last type that it was found not to have.
    pub refused: OnceRef<TypeData>,
    /// The count of updates, kept as the time at which it will have decayed to zero: that way decay takes no write.
    drained_at: AtomicU64,
}

impl SuperCache {
    /// How many updates a burst may make.
    pub const THRESHOLD: u64 = 32;
    /// The count falls by one in this time, which is thus the shortest lasting interval between updates.
    pub const DECAY_NS: u64 = 10_000_000;

    #[inline]
    pub fn answer(&self, target: Ty) -> Option<bool> {
        if self.ty.get() == Some(target) { Some(true) } else { (self.refused.get() == Some(target)).then_some(false) }
    }

    /// Keeps an answer if the policy allows, and returns how many stores that made to the line.
    #[inline]
    pub fn offer(&self, target: Ty, answer: bool, policy: CachePolicy, now_ns: impl FnOnce() -> u64) -> u64 {
        let stores = match policy {
            CachePolicy::Off => return 0,
            CachePolicy::Unthrottled => 1,
            CachePolicy::Throttled => {
                let now = now_ns();
                let drained_at = self.drained_at.load(Relaxed).max(now) + Self::DECAY_NS;
                if drained_at - now > Self::THRESHOLD * Self::DECAY_NS {
                    return 0;
                }
                // Threads that race here count as one, which costs less than an atomic addition would.
                self.drained_at.store(drained_at, Relaxed);
                2
            }
        };
        if answer { &self.ty } else { &self.refused }.replace(target);
        stores
    }
}
