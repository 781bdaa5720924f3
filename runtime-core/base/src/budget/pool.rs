//! Where a budget's chunks come from: the host's pages, or one buffer.

use super::Cause;
use crate::{PAGE_SIZE, Pages};
use core::alloc::Layout;
use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ptr::NonNull;

/// The sizes and addresses of chunks are multiples of this.
pub(super) const GRAIN: usize = size_of::<Piece>();

type Link = Cell<Option<NonNull<Piece>>>;

/// Lies at the start of a free range.
#[repr(align(16))]
struct Piece {
    next: Link,
    size: usize,
}

/// A first-fit list of free ranges, in the order of their addresses.
///
/// On pages, the list serves only chunks smaller than a page. No range then crosses a page's edge, and a page goes
/// back to the host as soon as all of it is free.
pub(super) struct Pool<'p> {
    pages: Option<&'p dyn Pages>,
    pages_left: Cell<usize>,
    free: Link,
}

impl<'p> Pool<'p> {
    pub fn on_pages(pages: &'p dyn Pages, most_pages: usize) -> Self {
        Self { pages: Some(pages), pages_left: most_pages.into(), free: None.into() }
    }

    pub fn in_buffer(buffer: &'p mut [MaybeUninit<u8>]) -> Self {
        let pool = Self { pages: None, pages_left: 0.into(), free: None.into() };
        // SAFETY: any bytes are a valid `MaybeUninit`.
        let (_, grains, _) = unsafe { buffer.align_to_mut::<MaybeUninit<Piece>>() };
        let size = size_of_val(grains);
        if size != 0 {
            // SAFETY: the buffer is the pool's for as long as the pool exists.
            unsafe { pool.insert(NonNull::from(grains).cast(), size) };
        }
        pool
    }

    /// The least size from `size` up that wastes nothing.
    pub fn natural_size(&self, size: usize) -> usize {
        size.next_multiple_of(if self.pages.is_some() && size > PAGE_SIZE { PAGE_SIZE } else { GRAIN })
    }

    pub fn take(&self, size: usize) -> Result<NonNull<u8>, Cause> {
        if let Some(start) = self.first_fit(size) {
            return Ok(start);
        }
        let (pages, count) = (self.pages.ok_or(Cause::Limit)?, size.div_ceil(PAGE_SIZE));
        let left = self.pages_left.get().checked_sub(count).ok_or(Cause::Limit)?;
        let start = whole_pages(size).and_then(|layout| pages.allocate(layout)).ok_or(Cause::Host)?;
        self.pages_left.set(left);
        if size < PAGE_SIZE {
            // SAFETY: the rest of the page is free.
            unsafe { self.insert(start.add(size).cast(), PAGE_SIZE - size) };
        }
        Ok(start)
    }

    /// # Safety
    /// `take` gave `start` for this `size`, and the memory is not used again.
    pub unsafe fn give_back(&self, start: NonNull<u8>, size: usize) {
        // SAFETY: the range is free; on pages, one of a page or more is a whole block of the host's.
        unsafe {
            let Some(pages) = self.pages else { return self.insert(start.cast(), size) };
            let block = if size >= PAGE_SIZE {
                Some(start)
            } else {
                self.insert(start.cast(), size);
                self.first_fit(PAGE_SIZE)
            };
            if let Some((block, layout)) = block.zip(whole_pages(size)) {
                pages.release(block, layout);
                self.pages_left.update(|left| left + layout.size() / PAGE_SIZE);
            }
        }
    }

    fn first_fit(&self, size: usize) -> Option<NonNull<u8>> {
        let mut link = &self.free;
        loop {
            let start = link.get()?;
            // SAFETY: the list holds free ranges, each of which starts with a piece.
            unsafe {
                let piece = start.as_ref();
                if let Some(left) = piece.size.checked_sub(size) {
                    let (next, rest) = (piece.next.get(), start.byte_add(size));
                    if left != 0 {
                        rest.write(Piece { next: next.into(), size: left });
                    }
                    link.set(if left != 0 { Some(rest) } else { next });
                    return Some(start.cast());
                }
                link = &piece.next;
            }
        }
    }

    /// # Safety
    /// The range is free, in no list, and a multiple of [`GRAIN`].
    unsafe fn insert(&self, start: NonNull<Piece>, size: usize) {
        // SAFETY: the list holds free ranges, each of which starts with a piece; so does the new range.
        unsafe {
            let (mut before, mut link) = (None, &self.free);
            while let Some(piece) = link.get().filter(|&piece| piece < start) {
                (before, link) = (Some(piece), &piece.as_ref().next);
            }
            start.write(Piece { next: link.replace(Some(start)).into(), size });
            for piece in [Some(start), before].into_iter().flatten() {
                let (end, next) = (piece.byte_add(piece.as_ref().size), piece.as_ref().next.get());
                if next == Some(end) && !(self.pages.is_some() && end.addr().get().is_multiple_of(PAGE_SIZE)) {
                    piece.write(Piece { size: piece.as_ref().size + end.as_ref().size, ..end.read() });
                }
            }
        }
    }
}

fn whole_pages(size: usize) -> Option<Layout> {
    Layout::from_size_align(size, PAGE_SIZE).ok().map(|layout| layout.pad_to_align())
}
