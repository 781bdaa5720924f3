//! A fallible bump allocator that returns everything at once.

use crate::{Fallible, OutOfMemory, PAGE_SIZE, Pages};
use core::alloc::Layout;
use core::cell::Cell;
use core::fmt::{self, Write};
use core::ptr::NonNull;

const LARGEST_CHUNK_STEP: usize = 64 * 1024;

struct Chunk {
    previous: Option<NonNull<Chunk>>,
    layout: Layout,
}

/// Values placed here are never dropped.
pub struct Arena<'p> {
    pages: &'p dyn Pages,
    cursor: Cell<usize>,
    end: Cell<usize>,
    newest: Cell<Option<NonNull<Chunk>>>,
    held: Cell<usize>,
}

#[expect(clippy::mut_from_ref, reason = "each call hands out fresh memory")]
impl<'p> Arena<'p> {
    pub fn new(pages: &'p dyn Pages) -> Self {
        Self { pages, cursor: Cell::new(1), end: Cell::new(0), newest: Cell::new(None), held: Cell::new(0) }
    }

    /// The bytes taken from the page source.
    pub fn held_bytes(&self) -> usize {
        self.held.get()
    }

    pub fn alloc<T>(&self, value: T) -> Fallible<&mut T> {
        let place = self.allocate(Layout::new::<T>())?.cast::<T>();
        // SAFETY: the place is fresh, fits a `T` and lives as long as the arena.
        unsafe {
            place.write(value);
            Ok(&mut *place.as_ptr())
        }
    }

    pub fn slice_with<T>(&self, len: usize, mut element: impl FnMut(usize) -> T) -> Fallible<&mut [T]> {
        let start = self.allocate(Layout::array::<T>(len).map_err(|_| OutOfMemory)?)?.cast::<T>();
        // SAFETY: the place is fresh and fits `len` elements, all written before the slice is made.
        unsafe {
            (0..len).for_each(|index| start.add(index).write(element(index)));
            Ok(core::slice::from_raw_parts_mut(start.as_ptr(), len))
        }
    }

    pub fn filled<T: Clone>(&self, len: usize, value: T) -> Fallible<&mut [T]> {
        self.slice_with(len, |_| value.clone())
    }

    pub fn copy<T: Copy>(&self, items: &[T]) -> Fallible<&mut [T]> {
        self.slice_with(items.len(), |index| items[index])
    }

    pub fn format(&self, text: fmt::Arguments<'_>) -> Fallible<&str> {
        let mut bytes = crate::Vec::new(self);
        bytes.write_fmt(text).map_err(|_| OutOfMemory)?;
        // SAFETY: only whole strings were appended.
        Ok(unsafe { core::str::from_utf8_unchecked(bytes.into_slice()) })
    }

    #[inline]
    pub(crate) fn allocate(&self, layout: Layout) -> Fallible<NonNull<u8>> {
        let start = (self.cursor.get() + layout.align() - 1) & !(layout.align() - 1);
        if start + layout.size() > self.end.get() {
            return self.allocate_in_new_chunk(layout);
        }
        self.cursor.set(start + layout.size());
        NonNull::new(start as *mut u8).ok_or(OutOfMemory)
    }

    /// Lengthens the latest allocation, which ends at `end`, if there is room after it.
    pub(crate) fn extend_in_place(&self, end: usize, extra: usize) -> bool {
        let fits = end == self.cursor.get() && extra <= self.end.get().saturating_sub(end);
        if fits {
            self.cursor.set(end + extra);
        }
        fits
    }

    #[cold]
    fn allocate_in_new_chunk(&self, layout: Layout) -> Fallible<NonNull<u8>> {
        let needed = size_of::<Chunk>() + layout.align() + layout.size();
        // Growing by a quarter keeps both the waste and the number of chunks small.
        let size = needed.max((self.held.get() / 4).min(LARGEST_CHUNK_STEP)).next_multiple_of(PAGE_SIZE);
        let chunk_layout = Layout::from_size_align(size, PAGE_SIZE).map_err(|_| OutOfMemory)?;
        let chunk = self.pages.allocate(chunk_layout).ok_or(OutOfMemory)?.cast::<Chunk>();
        // SAFETY: the block is ours, and larger than its header.
        unsafe { chunk.write(Chunk { previous: self.newest.replace(Some(chunk)), layout: chunk_layout }) };
        self.held.set(self.held.get() + size);

        let base = chunk.as_ptr() as usize;
        let start = (base + size_of::<Chunk>()).next_multiple_of(layout.align());
        let cursor = start + layout.size();
        if base + size - cursor >= self.end.get().saturating_sub(self.cursor.get()) {
            self.cursor.set(cursor);
            self.end.set(base + size);
        }
        NonNull::new(start as *mut u8).ok_or(OutOfMemory)
    }
}

impl Drop for Arena<'_> {
    fn drop(&mut self) {
        while let Some(chunk) = self.newest.get() {
            // SAFETY: each chunk starts with its header, and nothing borrows from an arena that is being dropped.
            unsafe {
                let Chunk { previous, layout } = chunk.read();
                self.newest.set(previous);
                self.pages.release(chunk.cast(), layout);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::HostPages;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn allocations_keep_their_contents_and_all_pages_return(lengths in prop::collection::vec(0..3000usize, 0..40)) {
            let pages = HostPages::new();
            {
                let arena = Arena::new(&pages);
                let slices: std::vec::Vec<_> = lengths.iter().map(|&len| &*arena.filled(len, len as u32).unwrap()).collect();
                for slice in slices {
                    prop_assert!(slice.iter().all(|&word| word as usize == slice.len()));
                }
                prop_assert_eq!(arena.held_bytes(), pages.outstanding_bytes());
            }
            prop_assert_eq!(pages.outstanding_bytes(), 0);
        }
    }
}
