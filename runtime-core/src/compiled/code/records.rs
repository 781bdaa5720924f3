//! Memory for the records of functions, which come and go.

use cilica_base::{Fallible, OutOfMemory, Permanent};
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// Four sizes to each doubling.
const CLASSES: usize = 4 * 24;
const SMALLEST: usize = 128;

/// Free lists over permanent memory: a record that is freed serves the next one of its size.
pub(crate) struct Records {
    free: [Option<NonNull<u8>>; CLASSES],
}

// SAFETY: it owns the blocks on its lists.
unsafe impl Send for Records {}

/// The index and the size of the smallest class that fits.
fn class_for(size: usize) -> (usize, usize) {
    let below = size.max(SMALLEST + 1) - 1;
    let shift = below.ilog2() - 2;
    let quarters = below >> shift;
    (4 * (below.ilog2() - SMALLEST.ilog2()) as usize + quarters - 4, (quarters + 1) << shift)
}

impl Records {
    pub fn new() -> Self {
        Self { free: [None; CLASSES] }
    }

    pub fn take(&mut self, memory: &Permanent, size: usize) -> Fallible<RecordWriter> {
        let (class, class_size) = class_for(size);
        let list = self.free.get_mut(class).ok_or(OutOfMemory)?;
        let block = match *list {
            Some(block) => {
                // SAFETY: a free block starts with the next one's address.
                *list = unsafe { block.cast::<Option<NonNull<u8>>>().read() };
                block
            }
            None => NonNull::from(memory.slice_with(class_size / 8, |_| MaybeUninit::<u64>::uninit())?).cast(),
        };
        Ok(RecordWriter { next: block, left: size })
    }

    /// # Safety
    /// `block` is the start of what `take` gave for this size, and is not used again.
    pub unsafe fn give_back(&mut self, block: NonNull<u8>, size: usize) {
        let list = &mut self.free[class_for(size).0];
        // SAFETY: the block is no longer used, and is aligned and large enough for a link.
        unsafe { block.cast::<Option<NonNull<u8>>>().write(list.replace(block)) };
    }
}

/// Cuts one record into slices.
pub(crate) struct RecordWriter {
    next: NonNull<u8>,
    left: usize,
}

impl RecordWriter {
    pub const fn size_of<T>(len: usize) -> usize {
        (len * size_of::<T>()).next_multiple_of(8)
    }

    pub fn uninit<T>(&mut self, len: usize) -> &'static mut [MaybeUninit<T>] {
        const { assert!(align_of::<T>() <= 8) };
        let (start, size) = (self.next, Self::size_of::<T>(len));
        self.left = self.left.checked_sub(size).expect("the record was sized for its parts");
        // SAFETY: those bytes of the record are aligned and not handed out yet.
        unsafe {
            self.next = start.add(size);
            core::slice::from_raw_parts_mut(start.cast().as_ptr(), len)
        }
    }

    pub fn collect<T>(&mut self, len: usize, items: impl Iterator<Item = T>) -> &'static [T] {
        let places = self.uninit::<T>(len);
        let written = places.iter_mut().zip(items).map(|(place, item)| place.write(item)).count();
        // SAFETY: that many were just written.
        unsafe { core::slice::from_raw_parts(places.as_ptr().cast(), written) }
    }

    pub fn copy<T: Copy>(&mut self, items: &[T]) -> &'static [T] {
        self.uninit(items.len()).write_copy_of_slice(items)
    }
}
