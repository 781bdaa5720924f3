//! A platform on the build machine's operating system, where the runtime interprets.

mod input;
mod stack;

use cilica_base::{HostPages, HostThreads, Pages, Platform, Stream, Threads};
use core::alloc::Layout;
use core::hash::BuildHasher;
use core::ops::Range;
use core::ptr::NonNull;
use std::io::{self, Write};
use std::time::{Instant, SystemTime};

/// What the thread's start and the system's guard take from a stack.
const STACK_OVERHEAD: usize = 64 << 10;
const MEMORY_SIZE: usize = 2 << 30;

/// The process's allocator, clocks, threads and standard streams.
pub struct HostPlatform {
    pages: HostPages,
    start: Instant,
}

impl Default for HostPlatform {
    fn default() -> Self {
        Self { pages: HostPages::new(), start: Instant::now() }
    }
}

impl HostPlatform {
    /// Runs `work` on a new thread with `size` bytes of stack for the runtime.
    ///
    /// Any other thread can run it too, as deep as its own stack allows. An interpreted frame takes about 700 bytes.
    pub fn on_stack<T: Send>(size: usize, work: impl FnOnce() -> T + Send) -> io::Result<T> {
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(size + STACK_OVERHEAD).spawn_scoped(scope, || {
                stack::assume(size);
                work()
            })?;
            Ok(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })
    }
}

// SAFETY: it passes every request on.
unsafe impl Pages for HostPlatform {
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        self.pages.allocate(layout)
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: `allocate` took the block from these pages, with this layout.
        unsafe { self.pages.release(block, layout) }
    }
}

// SAFETY: the bounds lie inside the thread's stack, or end at its guard page.
unsafe impl Platform for HostPlatform {
    fn memory_size(&self) -> usize {
        MEMORY_SIZE
    }

    fn stack_bounds(&self) -> Range<usize> {
        HostThreads::stack_bounds().unwrap_or_else(stack::bounds)
    }

    fn monotonic_ns(&self) -> u64 {
        self.start.elapsed().as_nanos() as u64
    }

    fn utc_ns(&self) -> Option<u64> {
        Some(SystemTime::UNIX_EPOCH.elapsed().ok()?.as_nanos() as u64)
    }

    #[cfg(unix)]
    fn cpu_time_ns(&self) -> Option<u64> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: the call only writes to `time`.
        let status = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
        (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }

    fn write(&self, stream: Stream, bytes: &[u8]) {
        // As on .NET, a console that has gone away is no error to the program.
        let _ = match stream {
            Stream::Output => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Stream::Error => io::stderr().write_all(bytes),
        };
    }

    fn read(&self, buffer: &mut [u8]) -> Option<usize> {
        input::read(buffer)
    }

    fn threads(&self) -> Option<&dyn Threads> {
        Some(&HostThreads)
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        let keys = std::hash::RandomState::new();
        for (index, chunk) in buffer.chunks_mut(8).enumerate() {
            chunk.copy_from_slice(&keys.hash_one(index).to_le_bytes()[..chunk.len()]);
        }
    }
}
