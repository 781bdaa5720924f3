//! A block that one thread uses again and again.

use cilica_base::{Fallible, OutOfMemory, PAGE_SIZE, Platform};
use core::alloc::Layout;
use core::cell::Cell;
use core::ops::Range;
use core::ptr::NonNull;

pub(crate) struct Scratch {
    platform: &'static dyn Platform,
    block: Cell<Option<(NonNull<u8>, Layout)>>,
    used: Cell<usize>,
}

impl Scratch {
    pub fn new(platform: &'static dyn Platform) -> Self {
        Self { platform, block: Cell::new(None), used: Cell::new(0) }
    }

    /// Room for `size` bytes, in place of what it held.
    pub fn reserve(&self, size: usize) -> Fallible<*mut u8> {
        let block = match self.block.get() {
            Some((block, layout)) if size <= layout.size() => block,
            _ => {
                let layout = Layout::from_size_align(size.max(1).next_multiple_of(PAGE_SIZE), PAGE_SIZE)
                    .map_err(|_| OutOfMemory)?;
                let block = self.platform.allocate(layout).ok_or(OutOfMemory)?;
                self.release();
                self.block.set(Some((block, layout)));
                block
            }
        };
        self.used.set(size);
        Ok(block.as_ptr())
    }

    /// Gives its block to a new value, so that the block's contents outlast the next reservation here.
    pub fn take(&self) -> Self {
        Self { platform: self.platform, block: self.block.take().into(), used: self.used.take().into() }
    }

    pub fn swap(&self, other: &Self) {
        self.block.swap(&other.block);
        self.used.swap(&other.used);
    }

    /// The addresses of what was last reserved.
    pub fn contents(&self) -> Range<usize> {
        self.block.get().map_or(0..0, |(block, _)| block.as_ptr() as usize..block.as_ptr() as usize + self.used.get())
    }

    fn release(&self) {
        if let Some((block, layout)) = self.block.take() {
            // SAFETY: `reserve` took it with this layout.
            unsafe { self.platform.release(block, layout) };
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.release();
    }
}
