//! A fallible bump allocator that returns everything at once.

use crate::budget::Grant;
use crate::{ArenaKind, Budget, Fallible, OutOfMemory, PAGE_SIZE, Pages};
use core::alloc::Layout;
use core::cell::Cell;
use core::fmt::{self, Write};
use core::ops::Range;
use core::ptr::NonNull;

const FIRST_CHUNK: usize = 512;
const LARGEST_CHUNK_STEP: usize = 32 * 1024;

struct Chunk {
    previous: Option<NonNull<Chunk>>,
    size: usize,
    /// The phase that a budget charged it to.
    phase: u8,
}

#[derive(Clone, Copy)]
enum Source<'p> {
    Pages(&'p dyn Pages),
    Budget(&'p Budget<'p>, ArenaKind),
}

/// Values placed here are never dropped.
pub struct Arena<'p> {
    source: Source<'p>,
    cursor: Cell<usize>,
    end: Cell<usize>,
    /// The start and the end of the largest unused range that was given up for a larger one.
    spare: Cell<[usize; 2]>,
    newest: Cell<Option<NonNull<Chunk>>>,
    held: Cell<usize>,
}

#[expect(clippy::mut_from_ref, reason = "each call hands out fresh memory")]
impl<'p> Arena<'p> {
    pub fn new(pages: &'p dyn Pages) -> Self {
        Self::on(Source::Pages(pages))
    }

    pub(crate) fn charged_to(budget: &'p Budget<'p>, kind: ArenaKind) -> Self {
        Self::on(Source::Budget(budget, kind))
    }

    fn on(source: Source<'p>) -> Self {
        Self {
            source,
            cursor: Cell::new(1),
            end: Cell::new(0),
            spare: Cell::new([0; 2]),
            newest: Cell::new(None),
            held: Cell::new(0),
        }
    }

    pub fn budget(&self) -> Option<&'p Budget<'p>> {
        match self.source {
            Source::Pages(_) => None,
            Source::Budget(budget, _) => Some(budget),
        }
    }

    /// A new arena on the same budget, or on the same pages if there is none.
    pub fn sibling(&self, kind: ArenaKind) -> Self {
        self.budget().map_or_else(|| Self::on(self.source), |budget| Self::charged_to(budget, kind))
    }

    /// [`Budget::enter_phase`], if there is a budget.
    pub fn enter_phase(&self, name: &'static str) {
        if let Some(budget) = self.budget() {
            budget.enter_phase(name);
        }
    }

    /// [`Budget::remaining`], or `usize::MAX` if there is no budget.
    pub fn remaining(&self) -> usize {
        self.budget().map_or(usize::MAX, Budget::remaining)
    }

    /// The bytes taken from the pages or the budget.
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
        self.allocate_within(layout, usize::MAX)
    }

    /// Fails rather than hold more than `limit` bytes of pages.
    #[inline]
    pub(crate) fn allocate_within(&self, layout: Layout, limit: usize) -> Fallible<NonNull<u8>> {
        let start = (self.cursor.get() + layout.align() - 1) & !(layout.align() - 1);
        if start + layout.size() > self.end.get() {
            return self.allocate_in_new_chunk(layout, limit);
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

    /// Takes back an allocation if it is the latest, and otherwise recycles it.
    ///
    /// # Safety
    /// As for [`Arena::recycle`].
    #[cold]
    pub(crate) unsafe fn give_back(&self, range: Range<usize>) {
        if range.end == self.cursor.get() {
            self.cursor.set(range.start);
        } else {
            // SAFETY: nothing uses the range again.
            unsafe { self.recycle(range) }
        }
    }

    /// Allocates from `range` next, if it is longer than what is left of the current chunk. The shorter of the two may
    /// serve after that.
    ///
    /// # Safety
    /// The range is part of this arena, and nothing else uses it again.
    pub(crate) unsafe fn recycle(&self, mut range: Range<usize>) {
        if self.budget().is_some_and(Budget::counts_each_allocation) {
            return;
        }
        if range.len() > self.end.get().saturating_sub(self.cursor.get()) {
            range = self.cursor.replace(range.start)..self.end.replace(range.end);
        }
        let [start, end] = self.spare.get();
        if range.len() > end - start {
            self.spare.set([range.start, range.end]);
        }
    }

    #[cold]
    fn allocate_in_new_chunk(&self, layout: Layout, limit: usize) -> Fallible<NonNull<u8>> {
        let [start, end] = self.spare.get();
        if layout.size() + layout.align() <= end - start {
            self.spare.take();
            let start = start.next_multiple_of(layout.align());
            // SAFETY: the spare range is unused, and this is what is left of it.
            unsafe { self.recycle(start + layout.size()..end) };
            return NonNull::new(start as *mut u8).ok_or(OutOfMemory);
        }
        let needed = size_of::<Chunk>() + layout.align().saturating_sub(align_of::<Chunk>()) + layout.size();
        // Doubling up to a page, then growing by a quarter, keeps both the waste and the number of chunks small.
        let held = self.held.get();
        let step = held.clamp(FIRST_CHUNK, PAGE_SIZE).max((held / 4).min(LARGEST_CHUNK_STEP));
        let wanted = if end - start > PAGE_SIZE { 0 } else { step };
        let Grant { start: chunk, size, phase } = match self.source {
            Source::Budget(budget, kind) => {
                budget.take(kind, needed, if budget.counts_each_allocation() { 0 } else { wanted })?
            }
            Source::Pages(pages) => {
                let room = limit.saturating_sub(held) & !(PAGE_SIZE - 1);
                let size = (needed <= room).then(|| wanted.clamp(needed, room)).ok_or(OutOfMemory)?;
                let layout = Layout::from_size_align(size, PAGE_SIZE).or(Err(OutOfMemory))?.pad_to_align();
                Grant { start: pages.allocate(layout).ok_or(OutOfMemory)?, size: layout.size(), phase: 0 }
            }
        };
        let base = chunk.as_ptr() as usize;
        let start = (base + size_of::<Chunk>()).next_multiple_of(layout.align());
        self.held.set(held + size);
        // SAFETY: the block is ours, and fits its header, the allocation and the rest that is left over.
        unsafe {
            chunk.cast().write(Chunk { previous: self.newest.replace(Some(chunk.cast())), size, phase });
            self.recycle(start + layout.size()..base + size);
        }
        NonNull::new(start as *mut u8).ok_or(OutOfMemory)
    }
}

impl Drop for Arena<'_> {
    fn drop(&mut self) {
        while let Some(chunk) = self.newest.get() {
            // SAFETY: each chunk starts with its header, and nothing borrows from an arena that is being dropped.
            unsafe {
                let Chunk { previous, size, phase } = chunk.read();
                self.newest.set(previous);
                match self.source {
                    Source::Pages(pages) => {
                        pages.release(chunk.cast(), Layout::from_size_align_unchecked(size, PAGE_SIZE))
                    }
                    Source::Budget(budget, kind) => budget.give_back(kind, Grant { start: chunk.cast(), size, phase }),
                }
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
