//! A platform that records what a program does.

use cilica_base::{HostPages, HostThreads};
use runtime_core::{Pages, Platform, Priority, Stream, ThreadId, Threads};
use std::alloc::Layout;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

const MAIN_STACK: usize = 8 << 20;
/// A program that writes this line stays in the write until the test releases it.
const PAUSE: &[u8] = b"collected\n";

#[derive(PartialEq)]
pub enum Supply {
    None,
    /// Until the program has written something. One refusal is not enough, as the runtime collects and asks again.
    RefuseAtFirst,
    Plenty,
}

pub struct TestPlatform {
    pub pages: HostPages,
    pub release: OnceLock<()>,
    has_threads: bool,
    refuses_at_first: bool,
    start: Instant,
    /// The time, from the number of lines written so far.
    still_clock: Option<fn(usize) -> u64>,
    clock_reads: AtomicU64,
    /// Each write, and how often the clock was read since the one before.
    writes: Mutex<Vec<(String, u64)>>,
}

impl TestPlatform {
    pub fn new(supply: Supply) -> Self {
        Self {
            pages: HostPages::new(),
            release: OnceLock::new(),
            has_threads: supply != Supply::None,
            refuses_at_first: supply == Supply::RefuseAtFirst,
            start: Instant::now(),
            still_clock: None,
            clock_reads: AtomicU64::new(0),
            writes: Mutex::default(),
        }
    }

    pub fn with_still_clock(clock: fn(usize) -> u64) -> Self {
        Self { still_clock: Some(clock), ..Self::new(Supply::None) }
    }

    pub fn main_thread() -> std::thread::Builder {
        std::thread::Builder::new().stack_size(2 * MAIN_STACK)
    }

    pub fn output(&self) -> String {
        self.writes.lock().unwrap().iter().map(|(text, _)| &**text).collect()
    }

    pub fn clock_reads_by_line(&self) -> Vec<u64> {
        self.writes.lock().unwrap().iter().map(|&(_, reads)| reads).collect()
    }

    pub fn await_lines(&self, count: usize) {
        while self.output().lines().count() < count {
            std::thread::sleep(Duration::from_millis(5));
        }
    }
}

// SAFETY: it passes every request on.
unsafe impl Pages for TestPlatform {
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        self.pages.allocate(layout)
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the block came from the inner pages, with this layout.
        unsafe { self.pages.release(block, layout) }
    }
}

// SAFETY: a thread is either one of `HostThreads`, or the main one near the top of its stack.
unsafe impl Platform for TestPlatform {
    fn memory_size(&self) -> usize {
        1 << 30
    }

    fn stack_bounds(&self) -> Range<usize> {
        let here = &raw const self as usize;
        HostThreads::stack_bounds().unwrap_or(here - MAIN_STACK..here)
    }

    fn monotonic_ns(&self) -> u64 {
        self.clock_reads.fetch_add(1, SeqCst);
        let lines = self.writes.lock().unwrap().len();
        self.still_clock.map_or_else(|| self.start.elapsed().as_nanos() as u64, |clock| clock(lines))
    }

    fn write(&self, _: Stream, bytes: &[u8]) {
        self.writes.lock().unwrap().push((String::from_utf8_lossy(bytes).into(), self.clock_reads.swap(0, SeqCst)));
        if bytes == PAUSE {
            self.release.wait();
        }
    }

    /// No input ever comes.
    fn read(&self, _: &mut [u8]) -> Option<usize> {
        HostThreads.park(None);
        None
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        buffer.fill(7);
    }

    fn threads(&self) -> Option<&dyn Threads> {
        self.has_threads.then_some(self)
    }
}

// SAFETY: it passes every request on, or refuses it.
unsafe impl Threads for TestPlatform {
    unsafe fn spawn(&self, stack: usize, priority: Priority, entry: unsafe fn(usize), word: usize) -> Option<ThreadId> {
        if self.refuses_at_first && self.output().is_empty() {
            return None;
        }
        // SAFETY: `entry` and `word` are passed on unchanged, under the same contract.
        unsafe { HostThreads.spawn(stack, priority, entry, word) }
    }

    fn current(&self) -> ThreadId {
        HostThreads.current()
    }

    fn local(&self) -> usize {
        HostThreads.local()
    }

    fn set_local(&self, word: usize) {
        HostThreads.set_local(word);
    }

    fn park(&self, timeout_ns: Option<u64>) {
        HostThreads.park(timeout_ns);
    }

    fn unpark(&self, thread: ThreadId) {
        HostThreads.unpark(thread);
    }

    fn yield_now(&self) {
        HostThreads.yield_now();
    }

    fn set_priority(&self, thread: ThreadId, priority: Priority) {
        HostThreads.set_priority(thread, priority);
    }

    fn core_count(&self) -> usize {
        HostThreads.core_count()
    }

    fn current_core(&self) -> usize {
        HostThreads.current_core()
    }

    fn synchronize_cores(&self) {
        HostThreads.synchronize_cores();
    }
}
