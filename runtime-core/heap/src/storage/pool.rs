//! Small records of one type, on pages of their own.

use super::Source;
use cilica_base::{Fallible, PAGE_SIZE};
use core::marker::PhantomData;
use core::ptr::NonNull;

/// Each page starts with the address of the one before it, so no record starts a page.
pub(crate) struct Pool<'p, T> {
    source: Source<'p>,
    last_page: usize,
    /// The first place in the last page that was never used.
    unused: usize,
    /// Free records are linked through their first words.
    free: usize,
    records: PhantomData<T>,
}

impl<'p, T> Pool<'p, T> {
    pub fn new(source: Source<'p>) -> Self {
        const { assert!(align_of::<T>() == align_of::<usize>() && size_of::<T>() >= size_of::<usize>()) };
        Self { source, last_page: 0, unused: 0, free: 0, records: PhantomData }
    }

    pub fn add(&mut self, record: T) -> Fallible<NonNull<T>> {
        // SAFETY: free records and new pages are the pool's, and the place is in a page.
        unsafe {
            let mut place = self.free;
            if place != 0 {
                self.free = (place as *const usize).read();
            } else {
                if self.last_page == 0 || self.unused + size_of::<T>() > self.last_page + PAGE_SIZE {
                    let page = self.source.take(PAGE_SIZE)?;
                    (page as *mut usize).write(self.last_page);
                    (self.last_page, self.unused) = (page, page + size_of::<usize>());
                }
                place = self.unused;
                self.unused += size_of::<T>();
            }
            (place as *mut T).write(record);
            Ok(NonNull::new_unchecked(place as *mut T))
        }
    }

    /// # Safety
    /// The record is this pool's, and is not used again.
    pub unsafe fn remove(&mut self, record: NonNull<T>) {
        // SAFETY: a record has room for a link.
        unsafe { record.cast::<usize>().write(self.free) };
        self.free = record.as_ptr() as usize;
    }

    /// Gives one page back to the host. Returns false if there was none.
    ///
    /// # Safety
    /// No record is used again.
    pub unsafe fn release_page(&mut self) -> bool {
        let page = self.last_page;
        if page != 0 {
            // SAFETY: the page starts with its link, and nothing uses the rest.
            unsafe {
                self.last_page = (page as *const usize).read();
                self.source.give_back(page, PAGE_SIZE);
            }
            (self.unused, self.free) = (self.last_page + PAGE_SIZE, 0);
        }
        page != 0
    }
}

impl<T> Drop for Pool<'_, T> {
    fn drop(&mut self) {
        // SAFETY: no record is used once its pool is dropped.
        while unsafe { self.release_page() } {}
    }
}
