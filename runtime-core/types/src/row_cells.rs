//! A cell for each row of a table. A program meets few of a library's rows, so the cells are made a page at a time.

use cilica_base::{Fallible, OnceRef, Permanent};

const PAGE: usize = 8;

pub(crate) struct RowCells<T: Sync + 'static> {
    pages: &'static [OnceRef<[OnceRef<T>; PAGE]>],
    len: usize,
}

impl<T: Sync> RowCells<T> {
    pub fn new(memory: &Permanent, len: usize) -> Fallible<Self> {
        Ok(Self { pages: memory.slice_with(len.div_ceil(PAGE), |_| OnceRef::new())?, len })
    }

    /// `None` past the last row.
    #[inline]
    pub fn cell(&self, memory: &Permanent, index: usize) -> Fallible<Option<&'static OnceRef<T>>> {
        let Some(page) = self.pages.get(index / PAGE).filter(|_| index < self.len) else { return Ok(None) };
        page.get_or_try(|| Self::new_page(memory)).map(|page| Some(&page[index % PAGE]))
    }

    #[inline(never)]
    fn new_page(memory: &Permanent) -> Fallible<&'static [OnceRef<T>; PAGE]> {
        Ok(memory.alloc([const { OnceRef::new() }; PAGE])?)
    }
}
