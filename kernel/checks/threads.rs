//! Checks of threads, through the interface that the runtime uses.

use alloc::vec::Vec;
use cilica_kernel::{Kernel, Writer};
use core::fmt::Write;
use core::hint::black_box;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use runtime_core::{Platform, Priority, Stream, ThreadId, Threads};

const STACK: usize = 64 * 1024;
const MILLISECOND: u64 = 1_000_000;

/// Runs `work` on `count` threads and `meanwhile` on this one, then waits for them all.
fn scope(
    kernel: &Kernel,
    count: usize,
    priority: Priority,
    work: &(dyn Fn() + Sync),
    meanwhile: impl FnOnce(&[ThreadId]),
) {
    unsafe fn entry(task: usize) {
        // SAFETY: `scope` keeps the task until every thread has counted itself out.
        let (work, left) = unsafe { *(task as *const (&dyn Fn(), &AtomicUsize)) };
        work();
        left.fetch_sub(1, SeqCst);
    }
    let left = AtomicUsize::new(count);
    let task: (&dyn Fn(), _) = (work, &left);
    // SAFETY: `entry` gets what it expects.
    let spawn = |_| unsafe { kernel.spawn(STACK, priority, entry, &raw const task as usize) }.unwrap();
    meanwhile(&(0..count).map(spawn).collect::<Vec<_>>());
    while left.load(SeqCst) > 0 {
        kernel.park(Some(MILLISECOND));
    }
}

/// Keeps every core busy until each has been seen, synchronizing them all the while, and prints their number.
pub fn cores(kernel: &Kernel) {
    let seen = AtomicUsize::new(0);
    let work = || {
        while seen.fetch_or(1 << kernel.current_core(), SeqCst) + 1 != 1 << kernel.core_count() {
            kernel.synchronize_cores();
        }
    };
    scope(kernel, kernel.core_count(), Priority::Normal, &work, |_| {});
    _ = writeln!(Writer(Stream::Output), "{}", seen.load(SeqCst).count_ones());
}

/// Threads that never yield, more of them than cores and of a higher priority, keep their registers and let us run.
pub fn preemption(kernel: &Kernel) {
    let (started, done) = (AtomicUsize::new(0), AtomicBool::new(false));
    let count = kernel.core_count() + 2;
    let work = || {
        let own = started.fetch_add(1, SeqCst) + 1;
        assert_eq!(kernel.local(), 0);
        kernel.set_local(own);
        let (mut sum, mut turns) = (0.0, 0u64);
        while !done.load(SeqCst) {
            (sum, turns) = (sum + own as f64, turns + 1);
        }
        assert_eq!((black_box(sum), kernel.local()), (turns as f64 * own as f64, own));
    };
    scope(kernel, count, Priority::Highest, &work, |_| {
        kernel.set_priority(kernel.current(), Priority::Lowest);
        while started.load(SeqCst) < count {}
        kernel.park(Some(10 * MILLISECOND));
        done.store(true, SeqCst);
    });
}

/// Sleeps for as long as asked, and not at all after an `unpark`.
pub fn sleep(kernel: &Kernel) {
    let start = kernel.monotonic_ns();
    kernel.park(Some(20 * MILLISECOND));
    assert!(kernel.monotonic_ns() - start >= 20 * MILLISECOND);
    kernel.unpark(kernel.current());
    kernel.park(None);
}

/// A thousand threads live at once, twice over, and a stack that does not fit the address space is refused.
pub fn many(kernel: &Kernel) {
    for _ in 0..2 {
        let (waiting, released) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = || {
            assert!(kernel.stack_bounds().len() >= STACK);
            waiting.fetch_add(1, SeqCst);
            while !released.load(SeqCst) {
                kernel.park(None);
            }
        };
        scope(kernel, 1000, Priority::Normal, &work, |threads| {
            while waiting.load(SeqCst) < threads.len() {
                kernel.yield_now();
            }
            released.store(true, SeqCst);
            threads.iter().for_each(|&thread| kernel.unpark(thread));
        });
    }
    for size in [1 << 47, usize::MAX] {
        // SAFETY: the thread would do nothing.
        assert!(unsafe { kernel.spawn(size, Priority::Normal, |_| {}, 0) }.is_none());
    }
}

/// Occupies every core for ever.
pub fn spin(kernel: &Kernel) {
    _ = writeln!(Writer(Stream::Output), "spinning");
    scope(kernel, kernel.core_count(), Priority::Highest, &|| while black_box(true) {}, |_| {});
}
