//! What the runtime asks of a host that has threads.

/// Names a thread. A host never gives two threads the same one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ThreadId(pub u64);

/// A thread's share of a busy core, in the order of .NET's `ThreadPriority`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Priority {
    Lowest,
    BelowNormal,
    #[default]
    Normal,
    AboveNormal,
    Highest,
}

/// Preemptive threads. The runtime spins on short locks, so every thread that can run must run in time, whatever its
/// priority.
///
/// # Safety
/// Each method does what it says, and a thread's stack stays in place until its `entry` returns.
pub unsafe trait Threads: Sync {
    /// Starts a thread that runs `entry(argument)` on at least `stack_size` bytes of stack, and ends when that returns.
    ///
    /// # Safety
    /// It is sound to make that call on another thread.
    unsafe fn spawn(
        &self,
        stack_size: usize,
        priority: Priority,
        entry: unsafe fn(usize),
        argument: usize,
    ) -> Option<ThreadId>;

    /// Whether a stack takes memory only as it is used. The runtime then asks for stacks of hundreds of megabytes, and
    /// every thread can recurse as deep as on .NET. See [`Platform::commit_stack`](crate::Platform::commit_stack).
    fn stacks_grow(&self) -> bool {
        false
    }

    fn current(&self) -> ThreadId;

    /// The calling thread's own word, which starts as 0.
    fn local(&self) -> usize;

    fn set_local(&self, word: usize);

    /// Sleeps until [`Threads::unpark`] or the time-out, and may return sooner. An `unpark` that came since the last
    /// `park` makes it return at once, so test the awaited condition before each call.
    fn park(&self, timeout_ns: Option<u64>);

    /// Wakes a thread, which then sees all that the caller wrote. A thread that has ended is ignored.
    fn unpark(&self, thread: ThreadId);

    /// Lets another thread run, if one is waiting for a core.
    fn yield_now(&self);

    fn set_priority(&self, thread: ThreadId, priority: Priority);

    fn core_count(&self) -> usize;

    /// The core that the caller ran on a moment ago, below [`Threads::core_count`].
    fn current_core(&self) -> usize;

    /// Returns once every core has passed a full memory barrier and discarded the instructions that it had fetched.
    fn synchronize_cores(&self);
}
