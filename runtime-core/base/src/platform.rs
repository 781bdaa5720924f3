//! What the runtime asks of its host.

use crate::Threads;
use core::alloc::Layout;
use core::ops::Range;
use core::ptr::NonNull;

/// The unit in which the runtime takes memory.
pub const PAGE_SIZE: usize = 4096;

/// What a stack that takes memory as it is used has from the start. See [`Platform::commit_stack`].
pub const INITIAL_STACK: usize = 256 << 10;

/// A source of memory.
///
/// # Safety
/// A block that `allocate` returns is readable, writable, aligned as asked and used by nothing else until released.
pub unsafe trait Pages {
    /// Takes a block with unspecified contents. Size and alignment are multiples of [`PAGE_SIZE`].
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>>;

    /// Gives a whole block back.
    ///
    /// # Safety
    /// `block` came from `allocate` with this `layout`, and is not used again.
    unsafe fn release(&self, block: NonNull<u8>, layout: Layout);

    /// About how many bytes are left, if that is known and quick to tell. The heap and new threads then leave a margin, so
    /// that a program which has used up the machine can still load the code that handles its `OutOfMemoryException`.
    fn free_bytes(&self) -> Option<usize> {
        None
    }
}

/// One of the program's two outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

/// The machine that a runtime runs on.
///
/// # Safety
/// `stack_bounds` covers the calling thread's whole stack, which is usable as far as `commit_stack` says. Either the clock
/// advances or the random bytes vary, as that tells a runtime's handles from an earlier one's.
pub unsafe trait Platform: Pages + Sync {
    /// About how many bytes [`Pages`] can give in all. Default limits derive from it.
    fn memory_size(&self) -> usize;

    /// The addresses of the calling thread's stack.
    fn stack_bounds(&self) -> Range<usize>;

    /// Gives the calling thread's stack memory from `lowest` up, and returns false if there is not enough. What lies
    /// below `lowest` is unused, and may be taken back.
    ///
    /// The runtime asks before it goes past the top [`INITIAL_STACK`] bytes. The default suits stacks that have all their
    /// memory from the start, or get it by page faults.
    fn commit_stack(&self, _lowest: usize) -> bool {
        true
    }

    /// Nanoseconds since a fixed moment, such as reset.
    fn monotonic_ns(&self) -> u64;

    /// Nanoseconds since 1970 began in UTC, if the machine knows the date.
    fn utc_ns(&self) -> Option<u64> {
        None
    }

    /// Nanoseconds that the program's threads have spent running, summed over the cores, if the machine keeps count.
    fn cpu_time_ns(&self) -> Option<u64> {
        None
    }

    fn write(&self, stream: Stream, bytes: &[u8]);

    /// Waits for console input and returns how many bytes it stored; 0 means that the input has ended.
    ///
    /// It returns `None`, and is called again, if [`Threads::unpark`] woke it first. Otherwise a thread that waits for
    /// input would keep the program from ending.
    fn read(&self, _buffer: &mut [u8]) -> Option<usize> {
        Some(0)
    }

    fn fill_random(&self, buffer: &mut [u8]);

    /// Makes an image's precompiled code executable where it lies, visible to instruction fetch, and returns the address
    /// to run it at. If the image starts on a page, `code` starts and ends on one. With `None`, the runtime copies it to
    /// [`Platform::code_memory`].
    fn map_code(&self, _code: &[u8]) -> Option<usize> {
        None
    }

    /// Undoes [`Platform::map_code`].
    ///
    /// # Safety
    /// The range is one whole mapping, and no core runs its code again.
    unsafe fn unmap_code(&self, _address: usize, _size: usize) {}

    /// Tells a debugger or a profiler which method's machine code is about to run at these addresses. If they were named
    /// before, that code is gone. It must not call into the runtime.
    fn name_code(&self, _code: Range<usize>, _method: &dyn core::fmt::Display) {}

    /// Executable memory. Without it the runtime only interprets.
    fn code_memory(&self) -> Option<&dyn CodeMemory> {
        None
    }

    /// Threads. Without them a program has only the one that called the runtime.
    fn threads(&self) -> Option<&dyn Threads> {
        None
    }
}

/// Memory that can be executed, and written only through [`CodeMemory::publish`].
///
/// # Safety
/// A reserved range is readable and executable, and used by nothing else until released.
pub unsafe trait CodeMemory: Sync {
    /// Reserves `size` bytes, a multiple of [`PAGE_SIZE`], and returns their address.
    fn reserve(&self, size: usize) -> Option<usize>;

    /// # Safety
    /// The range is one whole reservation, and no core runs its code again.
    unsafe fn release(&self, address: usize, size: usize);

    /// Writes instructions, each with one aligned store, and makes them visible to instruction fetch.
    ///
    /// # Safety
    /// The words lie inside a reservation, and it is sound for any core that reaches them to run them.
    unsafe fn publish(&self, address: usize, words: &[u32]);
}
