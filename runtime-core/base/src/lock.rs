//! The lock around the runtime's short critical sections.

use crate::Threads;
use spin::{Mutex, MutexGuard};

const SPINS_BEFORE_YIELD: u32 = 64;

/// One turn of a loop that waits for another core.
#[inline]
pub fn relax() {
    // `spin_loop` is ISB there. An emulator that runs its cores in turns takes only YIELD as the cue to change.
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a hint changes no state.
    unsafe {
        core::arch::asm!("yield", options(nomem, nostack, preserves_flags));
    }
    core::hint::spin_loop();
}

/// A spin lock whose waiters give up their core after a while, since the holder may have been preempted.
#[derive(Default)]
pub struct Lock<'t, T> {
    mutex: Mutex<T>,
    threads: Option<&'t dyn Threads>,
}

impl<'t, T> Lock<'t, T> {
    /// Until [`Lock::yield_through`], its waiters only spin.
    pub const fn new(value: T) -> Self {
        Self { mutex: Mutex::new(value), threads: None }
    }

    pub fn yield_through(&mut self, threads: Option<&'t dyn Threads>) {
        self.threads = threads;
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.mutex.try_lock().unwrap_or_else(|| self.contend())
    }

    #[inline]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        (!self.mutex.is_locked()).then(|| self.mutex.try_lock()).flatten()
    }

    #[cold]
    fn contend(&self) -> MutexGuard<'_, T> {
        let mut spins = 0..SPINS_BEFORE_YIELD;
        loop {
            match self.threads {
                Some(threads) if spins.next().is_none() => threads.yield_now(),
                _ => relax(),
            }
            if let Some(guard) = self.try_lock() {
                return guard;
            }
        }
    }
}
