//! The heap behind the `Box`es and `Vec`s of the kernel and of the services. The runtime never uses it.
//!
//! It takes pages as it needs them, and gives them back. When the program has taken them all, a reserve serves what
//! cannot fail.

use super::Memory;
use super::slabs::{Class, Slabs};
use crate::arch::Lock;
use core::alloc::{GlobalAlloc, Layout};
use core::ops::Range;
use core::ptr::{self, NonNull};
use linked_list_allocator::Heap;
use runtime_core::PAGE_SIZE;

#[global_allocator]
static HEAP: KernelHeap = KernelHeap(Lock::new(Parts { slabs: Slabs::new(), reserve: Heap::empty() }));

struct KernelHeap(Lock<Parts>);

struct Parts {
    slabs: Slabs,
    reserve: Heap,
}

/// # Safety
/// This is called once, with writable memory that nothing else will use.
pub unsafe fn start(reserve: Range<usize>) {
    // SAFETY: the reserve is still empty, and the memory is its alone.
    HEAP.0.with(|heap| unsafe { heap.reserve.init(reserve.start as *mut u8, reserve.len()) });
}

/// Gives back the empty pages that were kept at hand.
pub fn shrink() {
    while let Some(page) = HEAP.0.with(|heap| heap.slabs.take_empty()) {
        give_pages(page, PAGE_SIZE);
    }
}

fn take_pages(size: usize, alignment: usize) -> Option<NonNull<u8>> {
    NonNull::new(Memory::with(|memory| memory.take(size, alignment))?.start as *mut u8)
}

fn give_pages(block: *mut u8, size: usize) {
    Memory::with(|memory| memory.give(&(block as usize..block as usize + size.next_multiple_of(PAGE_SIZE))));
}

// SAFETY: each source gives blocks that fit the layout and that nothing else uses, and a block returns to its source.
unsafe impl GlobalAlloc for KernelHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.0.with(|heap| {
            let block = match Class::of(layout) {
                // SAFETY: the page is fresh.
                Some(class) => unsafe { heap.slabs.allocate(class, || take_pages(PAGE_SIZE, PAGE_SIZE)) },
                None => take_pages(layout.size(), layout.align()).map(NonNull::as_ptr),
            };
            block
                .or_else(|| heap.reserve.allocate_first_fit(layout).ok().map(NonNull::as_ptr))
                .unwrap_or(ptr::null_mut())
        })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `alloc` with this layout, and its address tells from where.
        self.0.with(|heap| unsafe {
            match Class::of(layout) {
                _ if (heap.reserve.bottom()..heap.reserve.top()).contains(&block) => {
                    heap.reserve.deallocate(NonNull::new_unchecked(block), layout);
                }
                Some(class) => {
                    heap.slabs.release(class, block).into_iter().for_each(|page| give_pages(page, PAGE_SIZE))
                }
                None => give_pages(block, layout.size()),
            }
        });
    }
}
