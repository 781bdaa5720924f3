//! Pages from the standard library, for host tools and tests.

use crate::Pages;
use core::alloc::Layout;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::alloc::{GlobalAlloc, System};

/// Takes pages from the system's allocator, never the global one, and counts those not yet returned.
#[derive(Default)]
pub struct HostPages {
    outstanding: AtomicUsize,
}

impl HostPages {
    pub const fn new() -> Self {
        Self { outstanding: AtomicUsize::new(0) }
    }

    pub fn outstanding_bytes(&self) -> usize {
        self.outstanding.load(Relaxed)
    }
}

// SAFETY: the system's allocator gives exclusive blocks of the layout asked for.
unsafe impl Pages for HostPages {
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        // SAFETY: the size is not zero.
        let block = NonNull::new((layout.size() > 0).then(|| unsafe { System.alloc(layout) })?)?;
        self.outstanding.fetch_add(layout.size(), Relaxed);
        Some(block)
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        self.outstanding.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller passes a block of `allocate` with its layout.
        unsafe { System.dealloc(block.as_ptr(), layout) }
    }
}
