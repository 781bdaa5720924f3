//! The heap behind the kernel's own `Box`es and `Vec`s. The runtime never uses it.

use crate::arch::Lock;
use core::alloc::{GlobalAlloc, Layout};
use core::ops::Range;
use core::ptr::{self, NonNull};
use linked_list_allocator::Heap;

#[global_allocator]
static HEAP: KernelHeap = KernelHeap(Lock::new(Heap::empty()));

struct KernelHeap(Lock<Heap>);

/// # Safety
/// This is called once, with writable memory that nothing else will use.
pub unsafe fn start(memory: Range<usize>) {
    // SAFETY: the heap is still empty, and the memory is its alone.
    HEAP.0.with(|heap| unsafe { heap.init(memory.start as *mut u8, memory.len()) });
}

// SAFETY: `Heap` keeps the contract, and the lock lets one core in at a time.
unsafe impl GlobalAlloc for KernelHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.with(|heap| heap.allocate_first_fit(layout)).map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc` with this layout.
        self.0.with(|heap| unsafe { heap.deallocate(NonNull::new_unchecked(block), layout) });
    }
}
