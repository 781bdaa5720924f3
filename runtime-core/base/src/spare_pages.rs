//! A few single pages, kept between one scratch arena and the next. Most arenas need just one.

use crate::{PAGE_SIZE, Pages};
use core::alloc::Layout;
use core::ptr::{NonNull, null_mut};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub(crate) struct SparePages {
    source: &'static (dyn Pages + Sync),
    slots: [AtomicPtr<u8>; 3],
}

impl SparePages {
    pub fn new(source: &'static (dyn Pages + Sync)) -> Self {
        Self { source, slots: Default::default() }
    }

    fn slots_for(&self, layout: Layout) -> &[AtomicPtr<u8>] {
        if layout == ONE_PAGE { &self.slots } else { &[] }
    }
}

pub const ONE_PAGE: Layout = match Layout::from_size_align(PAGE_SIZE, PAGE_SIZE) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};

// SAFETY: each block is the source's, and a slot gives it to one taker.
unsafe impl Pages for SparePages {
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        let spare = self.slots_for(layout).iter().find_map(|slot| NonNull::new(slot.swap(null_mut(), Acquire)));
        spare.or_else(|| self.source.allocate(layout))
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        let keep = |slot: &AtomicPtr<u8>| slot.compare_exchange(null_mut(), block.as_ptr(), Release, Relaxed).is_ok();
        if !self.slots_for(layout).iter().any(keep) {
            // SAFETY: the block came from the source, with this layout.
            unsafe { self.source.release(block, layout) }
        }
    }
}

impl Drop for SparePages {
    fn drop(&mut self) {
        for page in self.slots.iter_mut().filter_map(|slot| NonNull::new(*slot.get_mut())) {
            // SAFETY: it came from the source, and nothing has taken it.
            unsafe { self.source.release(page, ONE_PAGE) }
        }
    }
}
