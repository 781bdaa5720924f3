//! Where a tail call's arguments wait while the caller's frame is released.

use super::{Frame, memory};
use crate::arguments::Arguments;
use cilica_base::{Fallible, OutOfMemory, PAGE_SIZE, Platform};
use cilica_heap::Roots;
use cilica_lower::Call;
use cilica_types::{Method, Storage};
use core::alloc::Layout;
use core::cell::Cell;
use core::ptr::NonNull;

/// A word for each argument, then the bytes of those that are structs. The callee copies them before it can make
/// a tail call of its own.
pub(crate) struct TailCall {
    platform: &'static dyn Platform,
    block: Cell<Option<(NonNull<u8>, Layout)>>,
    used: Cell<usize>,
    target: Cell<Option<Method>>,
}

impl TailCall {
    pub fn new(platform: &'static dyn Platform) -> Self {
        Self { platform, block: Cell::new(None), used: Cell::new(0), target: Cell::new(None) }
    }

    fn reserve(&self, size: usize) -> Fallible<*mut u8> {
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

    fn release(&self) {
        if let Some((block, layout)) = self.block.take() {
            // SAFETY: `reserve` took it with this layout.
            unsafe { self.platform.release(block, layout) };
        }
    }

    /// # Safety
    /// The frame is at this call.
    pub(super) unsafe fn prepare(&self, frame: &Frame, call: &Call, target: Method) -> Fallible<()> {
        let parameters = call.signature.parameters;
        let extra =
            |storage| if let Storage::Struct(layout) = storage { layout.size.next_multiple_of(8) as usize } else { 0 };
        let block = self.reserve(parameters.iter().map(|parameter| 8 + extra(parameter.storage)).sum())?;
        // SAFETY: the block has room for what was just added up, and the arguments are live.
        unsafe {
            let mut free = block.add(8 * parameters.len());
            for (index, (parameter, &register)) in parameters.iter().zip(call.arguments).enumerate() {
                let mut value = frame.get(register);
                if let Storage::Struct(layout) = parameter.storage {
                    memory::copy_plain(free as u64, value, layout.size);
                    value = free as u64;
                    free = free.add(extra(parameter.storage));
                }
                block.cast::<u64>().add(index).write(value);
            }
        }
        self.target.set(Some(target));
        Ok(())
    }

    pub fn take(&self) -> (Method, Arguments<'static>) {
        let ((block, _), target) = self.block.get().zip(self.target.take()).expect("a tail call was prepared");
        (target, Arguments::from_registers(block.as_ptr().cast(), &[]))
    }

    pub fn scan(&self, roots: &mut Roots<'_, '_>) {
        if let Some((block, _)) = self.block.get() {
            let start = block.as_ptr() as usize;
            // SAFETY: that much of the block is in use.
            unsafe { roots.range(start..start + self.used.get()) };
        }
    }
}

impl Drop for TailCall {
    fn drop(&mut self) {
        self.release();
    }
}
