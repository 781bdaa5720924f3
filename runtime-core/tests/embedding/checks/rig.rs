//! A platform that counts and refuses memory, around the real one.

use alloc::boxed::Box;
use alloc::string::{String, ToString};
use core::alloc::Layout;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicUsize};
use runtime_core::{Arguments, CodeMemory, Context, Error, Options, Pages, Platform, Priority, Returned, Runtime};
use runtime_core::{Stream, Threads};

pub struct Rig<'a> {
    pub platform: &'a dyn Platform,
    pub options: &'a Options,
    pub guest: &'a [u8],
    pub plug_in: &'a [u8],
    /// Whether the long checks do all their work, or a sample.
    pub is_thorough: bool,
}

impl<'a> Rig<'a> {
    pub fn meter(&self) -> Meter<'a> {
        let (held, allocations, releases, refused) = Default::default();
        Meter {
            inner: self.platform,
            held,
            allocations,
            releases,
            refused,
            has_threads: true,
            is_quiet: false,
            on_allocation: &|| {},
        }
    }

    pub fn try_start<'m>(&'m self, meter: &'m Meter<'_>, options: &[&str]) -> Result<Runtime<'m>, Error> {
        let mut all = self.options.clone();
        options.iter().for_each(|option| all.set(option).unwrap());
        Runtime::new(meter, all, self.guest)
    }

    pub fn start<'m>(&'m self, meter: &'m Meter<'_>, options: &[&str]) -> Runtime<'m> {
        self.try_start(meter, options).unwrap()
    }

    /// Runs `work` on a context of a new runtime.
    pub fn with_context(&self, options: &[&str], work: impl FnOnce(&Context<'_>)) {
        work(&self.start(&self.meter(), options).attach().unwrap());
    }

    fn threads(&self) -> &dyn Threads {
        self.platform.threads().unwrap()
    }

    /// Runs `other` on a new thread and `own` on this one, and waits for both.
    pub fn beside<T>(&self, other: impl FnOnce() + Send, own: impl FnOnce() -> T) -> T {
        unsafe fn enter(work: usize) {
            // SAFETY: `beside` made the box, and waits for its end.
            unsafe { Box::from_raw(work as *mut Box<dyn FnOnce()>)() }
        }
        let is_done = AtomicBool::new(false);
        let work: Box<dyn FnOnce()> = Box::new(|| {
            other();
            is_done.store(true, SeqCst);
        });
        // SAFETY: `enter` gets the box, and `other` is `Send`.
        unsafe { self.threads().spawn(1 << 20, Priority::Normal, enter, Box::into_raw(Box::new(work)) as usize) }
            .unwrap();
        let result = own();
        self.wait_until(|| is_done.load(SeqCst));
        result
    }

    pub fn wait_until(&self, mut condition: impl FnMut() -> bool) {
        let deadline = self.platform.monotonic_ns() + 300_000_000_000;
        while !condition() {
            assert!(self.platform.monotonic_ns() < deadline, "the wait did not end");
            self.threads().park(Some(200_000));
        }
    }

    pub fn sleep(&self, milliseconds: u64) {
        let deadline = self.platform.monotonic_ns() + milliseconds * 1_000_000;
        self.wait_until(|| self.platform.monotonic_ns() > deadline);
    }
}

/// Looks a method of the namespace `Guest` up, and calls it.
#[track_caller]
pub fn try_call<'r, R: Returned>(
    context: &Context<'r>,
    name: &str,
    arguments: impl Arguments,
) -> Result<R::Of<'r>, Error> {
    context.function::<_, R>(&["Guest.", name].concat())?.call(context, arguments)
}

#[track_caller]
pub fn call<'r, R: Returned>(context: &Context<'r>, name: &str, arguments: impl Arguments) -> R::Of<'r> {
    try_call::<R>(context, name, arguments).unwrap()
}

/// The class and the message of the exception.
#[track_caller]
pub fn thrown<T>(result: Result<T, Error>) -> String {
    let error = result.err().expect("nothing was thrown");
    [error.exception_type().unwrap_or(&error.to_string()), ": ", error.message()].concat()
}

pub fn counter(runtime: &Runtime<'_>, name: &str) -> u64 {
    runtime.counters().get(name).unwrap()
}

/// When it is dropped, every byte must have come back.
pub struct Meter<'a> {
    inner: &'a dyn Platform,
    pub held: AtomicUsize,
    pub allocations: AtomicUsize,
    pub releases: AtomicUsize,
    /// The numbers of the allocations that fail.
    pub refused: Range<usize>,
    pub has_threads: bool,
    /// Drops what is written.
    pub is_quiet: bool,
    pub on_allocation: &'a (dyn Fn() + Sync),
}

impl Meter<'_> {
    fn take<T>(&self, size: usize, allocate: impl FnOnce() -> Option<T>) -> Option<T> {
        (self.on_allocation)();
        let is_refused = self.refused.contains(&self.allocations.fetch_add(1, SeqCst));
        (!is_refused).then(allocate).flatten().inspect(|_| _ = self.held.fetch_add(size, SeqCst))
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        assert_eq!(self.held.load(SeqCst), 0, "bytes were lost, with allocations {:?} refused", self.refused);
    }
}

// SAFETY: it passes every request on.
unsafe impl Pages for Meter<'_> {
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        self.take(layout.size(), || self.inner.allocate(layout))
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        self.held.fetch_sub(layout.size(), SeqCst);
        self.releases.fetch_add(1, SeqCst);
        // SAFETY: the block came from the inner pages, with this layout.
        unsafe { self.inner.release(block, layout) }
    }
}

// SAFETY: it passes every request on.
unsafe impl CodeMemory for Meter<'_> {
    fn reserve(&self, size: usize) -> Option<usize> {
        self.take(size, || self.inner.code_memory()?.reserve(size))
    }

    unsafe fn release(&self, address: usize, size: usize) {
        self.held.fetch_sub(size, SeqCst);
        // SAFETY: the range is a reservation of the inner code memory, and nothing runs in it.
        unsafe { self.inner.code_memory().unwrap().release(address, size) }
    }

    unsafe fn publish(&self, address: usize, words: &[u32]) {
        // SAFETY: the words lie in a reservation of the inner code memory.
        unsafe { self.inner.code_memory().unwrap().publish(address, words) }
    }
}

// SAFETY: it passes every request on.
unsafe impl Platform for Meter<'_> {
    fn memory_size(&self) -> usize {
        self.inner.memory_size().min(128 << 20)
    }

    fn stack_bounds(&self) -> Range<usize> {
        self.inner.stack_bounds()
    }

    fn monotonic_ns(&self) -> u64 {
        self.inner.monotonic_ns()
    }

    fn write(&self, stream: Stream, bytes: &[u8]) {
        if !self.is_quiet {
            self.inner.write(stream, bytes);
        }
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        self.inner.fill_random(buffer);
    }

    fn code_memory(&self) -> Option<&dyn CodeMemory> {
        self.inner.code_memory().map(|_| self as _)
    }

    fn threads(&self) -> Option<&dyn Threads> {
        self.inner.threads().filter(|_| self.has_threads)
    }
}
