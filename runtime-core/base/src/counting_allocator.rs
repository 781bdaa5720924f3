//! For tests that show that code keeps away from the global allocator.

use core::cell::Cell;
use std::alloc::{GlobalAlloc, Layout, System};

std::thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

/// The system's allocator, with a count for each thread.
pub struct CountingAllocator;

impl CountingAllocator {
    /// How many blocks this thread has asked for.
    pub fn allocations(&self) -> usize {
        ALLOCATIONS.get()
    }
}

// SAFETY: it passes every request on.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the layout is passed on unchanged, so it is not empty.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: `alloc` took the block from the same allocator, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}
