//! A lock that may be held while a disk works, and a list of sleeping threads.

use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicUsize, fence};
use runtime_core::{ThreadId, Threads};
use spin::mutex::{SpinMutex, SpinMutexGuard};

/// A thread that finds it taken sleeps. Get one from [`System::mutex`](crate::System::mutex).
pub struct Mutex<'a, T> {
    value: SpinMutex<T>,
    queue: Queue<'a>,
}

struct Queue<'a> {
    threads: Option<&'a dyn Threads>,
    sleepers: SpinMutex<Vec<ThreadId>>,
    length: AtomicUsize,
}

pub struct Guard<'g, T> {
    value: SpinMutexGuard<'g, T>,
    /// Dropped after the value is unlocked.
    _waker: Waker<'g>,
}

struct Waker<'g>(&'g Queue<'g>);

impl<'a, T> Mutex<'a, T> {
    pub(crate) fn new(threads: Option<&'a dyn Threads>, value: T) -> Self {
        let queue = Queue { threads, sleepers: SpinMutex::new(Vec::new()), length: AtomicUsize::new(0) };
        Self { value: SpinMutex::new(value), queue }
    }

    #[inline]
    pub fn lock(&self) -> Guard<'_, T> {
        Guard { value: self.value.try_lock().unwrap_or_else(|| self.await_turn()), _waker: Waker(&self.queue) }
    }

    #[cold]
    fn await_turn(&self) -> SpinMutexGuard<'_, T> {
        let Some(threads) = self.queue.threads else { return self.value.lock() };
        let this = threads.current();
        self.queue.edit(threads, |sleepers| sleepers.push(this));
        // Either the holder sees this thread in the queue, or this thread sees the lock free.
        fence(SeqCst);
        let guard = loop {
            match self.value.try_lock() {
                Some(guard) => break guard,
                None => threads.park(None),
            }
        };
        self.queue.edit(threads, |sleepers| sleepers.retain(|&other| other != this));
        threads.unpark(this);
        guard
    }
}

impl Queue<'_> {
    fn edit<R>(&self, threads: &dyn Threads, edit: impl FnOnce(&mut Vec<ThreadId>) -> R) -> R {
        loop {
            if let Some(mut sleepers) = self.sleepers.try_lock() {
                let result = edit(&mut sleepers);
                self.length.store(sleepers.len(), Relaxed);
                return result;
            }
            threads.yield_now();
        }
    }

    #[cold]
    fn wake_first(&self) {
        if let Some(threads) = self.threads
            && let Some(first) = self.edit(threads, |sleepers| sleepers.first().copied())
        {
            threads.unpark(first);
        }
    }
}

impl Drop for Waker<'_> {
    #[inline]
    fn drop(&mut self) {
        fence(SeqCst);
        if self.0.length.load(Relaxed) != 0 {
            self.0.wake_first();
        }
    }
}

impl<T> Deref for Guard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> DerefMut for Guard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

/// The threads that wait for something to change. It lies under the lock of that thing.
#[derive(Default)]
pub struct Waiters(Vec<ThreadId>);

impl Waiters {
    /// Adds the calling thread, which then unlocks and calls [`System::sleep`](crate::System::sleep).
    pub fn add(&mut self, system: &crate::System) {
        if let Some(this) = system.threads().map(Threads::current).filter(|this| !self.0.contains(this)) {
            self.0.push(this);
        }
    }

    #[inline]
    pub fn wake(&mut self, system: &crate::System) {
        if !self.0.is_empty()
            && let Some(threads) = system.threads()
        {
            self.0.drain(..).for_each(|thread| threads.unpark(thread));
        }
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use crate::System;

    #[test]
    fn contending_threads_lose_no_update_and_no_wake_up() {
        let platform = runtime_core::HostPlatform::default();
        let count = System::new(&platform).mutex(0);
        let add = || {
            for _ in 0..2000 {
                let mut count = count.lock();
                let before = *count;
                std::thread::yield_now();
                *count = before + 1;
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(add)));
        assert_eq!(*count.lock(), 8000);
    }
}
