//! The mark stack: a chain of pages, so that growing never copies it.

use crate::Object;
use crate::storage::Source;
use cilica_base::{Fallible, PAGE_SIZE};

const WORD: usize = size_of::<usize>();

/// Each page starts with the address of the one below it, or with zero.
pub(super) struct MarkStack<'p> {
    source: Source<'p>,
    /// Just past the last entry.
    top: usize,
    /// The page that was left last, or zero.
    spare: usize,
}

impl<'p> MarkStack<'p> {
    pub fn new(source: Source<'p>) -> Fallible<Self> {
        let page = source.take(PAGE_SIZE)?;
        // SAFETY: the page is fresh.
        unsafe { (page as *mut usize).write(0) };
        Ok(Self { source, top: page + WORD, spare: 0 })
    }

    /// The word below the top is a link or an object, and only the lowest link is zero.
    pub fn is_empty(&self) -> bool {
        // SAFETY: that word is in the top page.
        unsafe { ((self.top - WORD) as *const usize).read() == 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, object: Object) -> Fallible<()> {
        if self.top.is_multiple_of(PAGE_SIZE) {
            self.climb()?;
        }
        let place = self.top;
        self.top = place + WORD;
        // SAFETY: the top page has room.
        unsafe { (place as *mut Object).write(object) };
        Ok(())
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Object> {
        if (self.top - WORD).is_multiple_of(PAGE_SIZE) {
            self.descend()?;
        }
        self.top -= WORD;
        // SAFETY: the word is above the page's link, and so an entry.
        Some(unsafe { (self.top as *const Object).read() })
    }

    #[cold]
    fn climb(&mut self) -> Fallible<()> {
        let page = if self.spare == 0 { self.source.take(PAGE_SIZE)? } else { core::mem::take(&mut self.spare) };
        // SAFETY: the page is this stack's, and unused.
        unsafe { (page as *mut usize).write(self.top - PAGE_SIZE) };
        self.top = page + WORD;
        Ok(())
    }

    /// The top page is empty.
    #[cold]
    fn descend(&mut self) -> Option<()> {
        let page = self.top - WORD;
        // SAFETY: the page starts with its link.
        let below = Some(unsafe { (page as *const usize).read() }).filter(|&below| below != 0)?;
        self.release_spare();
        (self.top, self.spare) = (below + PAGE_SIZE, page);
        Some(())
    }

    pub fn release_spare(&mut self) {
        if self.spare != 0 {
            // SAFETY: the page holds nothing.
            unsafe { self.source.give_back(core::mem::take(&mut self.spare), PAGE_SIZE) };
        }
    }
}

impl Drop for MarkStack<'_> {
    fn drop(&mut self) {
        while self.pop().is_some() {}
        self.release_spare();
        // SAFETY: only the lowest page is left.
        unsafe { self.source.give_back(self.top - WORD, PAGE_SIZE) };
    }
}
