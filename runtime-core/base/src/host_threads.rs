//! Threads from the standard library, for host tools and tests.

use crate::{Priority, ThreadId, Threads};
use core::cell::Cell;
use core::ops::Range;
use core::sync::atomic::{AtomicU64, Ordering, fence};
use core::time::Duration;
use spin::Mutex;
use std::collections::BTreeMap;
use std::thread::{self, Thread};

/// Stack for the standard library's own frames, and for thread-local storage.
const STACK_SLACK: usize = 128 * 1024;

// The standard library's threads belong to the process, and so does their table.
static LIVE: Mutex<BTreeMap<u64, Thread>> = Mutex::new(BTreeMap::new());
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

struct Registration(u64);

impl Registration {
    fn new(id: u64) -> Self {
        LIVE.lock().insert(id, thread::current());
        Self(id)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        LIVE.lock().remove(&self.0);
    }
}

std::thread_local! {
    static REGISTRATION: std::cell::OnceCell<Registration> = const { std::cell::OnceCell::new() };
    static LOCAL: Cell<usize> = const { Cell::new(0) };
    static STACK: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

/// Runs threads on the build machine, whose scheduler takes no priorities and does not tell cores apart.
#[derive(Clone, Copy, Default)]
pub struct HostThreads;

impl HostThreads {
    /// The calling thread's stack, if [`Threads::spawn`] started it.
    pub fn stack_bounds() -> Option<Range<usize>> {
        STACK.get().map(|(start, end)| start..end)
    }
}

// SAFETY: each method is the standard library's counterpart.
unsafe impl Threads for HostThreads {
    unsafe fn spawn(&self, stack_size: usize, _: Priority, entry: unsafe fn(usize), word: usize) -> Option<ThreadId> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let (registered, wait) = std::sync::mpsc::channel();
        let run = move || {
            let top = core::hint::black_box(&raw const id) as usize;
            STACK.set(Some((top - stack_size, top)));
            REGISTRATION.with(|cell| registered.send(cell.get_or_init(|| Registration::new(id)).0).ok());
            // SAFETY: the caller of `spawn` vouches for the call.
            unsafe { core::hint::black_box(entry)(word) }
        };
        thread::Builder::new().stack_size(stack_size.checked_add(STACK_SLACK)?).spawn(run).ok()?;
        wait.recv().ok().map(ThreadId)
    }

    fn stacks_grow(&self) -> bool {
        true
    }

    fn current(&self) -> ThreadId {
        let register = || Registration::new(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        ThreadId(REGISTRATION.with(|cell| cell.get_or_init(register).0))
    }

    fn local(&self) -> usize {
        LOCAL.get()
    }

    fn set_local(&self, word: usize) {
        LOCAL.set(word);
    }

    fn park(&self, timeout_ns: Option<u64>) {
        timeout_ns.map(Duration::from_nanos).map_or_else(thread::park, thread::park_timeout);
    }

    fn unpark(&self, thread: ThreadId) {
        let thread = LIVE.lock().get(&thread.0).cloned();
        thread.inspect(Thread::unpark);
    }

    fn yield_now(&self) {
        thread::yield_now();
    }

    fn set_priority(&self, _: ThreadId, _: Priority) {}

    fn core_count(&self) -> usize {
        thread::available_parallelism().map_or(1, usize::from)
    }

    fn current_core(&self) -> usize {
        0
    }

    /// No code is published on the build machine, and a fence on this core is all that the standard library offers.
    fn synchronize_cores(&self) {
        fence(Ordering::SeqCst);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_has_its_own_word_and_stack_and_wakes_its_parent() {
        static SEEN: AtomicU64 = AtomicU64::new(0);
        fn child(parent: usize) {
            let is_on_stack = HostThreads::stack_bounds().unwrap().contains(&(&raw const parent as usize));
            SEEN.store(if is_on_stack && HostThreads.local() == 0 { 1 } else { 2 }, Ordering::Release);
            HostThreads.unpark(ThreadId(parent as u64));
        }

        HostThreads.set_local(7);
        // SAFETY: `child` is safe to call.
        unsafe { HostThreads.spawn(1 << 16, Priority::Normal, child, HostThreads.current().0 as usize) }.unwrap();
        while SEEN.load(Ordering::Acquire) == 0 {
            HostThreads.park(None);
        }
        assert_eq!((SEEN.load(Ordering::Acquire), HostThreads.local()), (1, 7));
    }
}
