//! A growable array on whole pages.

use super::Source;
use cilica_base::{Fallible, PAGE_SIZE};
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;

pub(crate) struct PageVec<'p, T: Copy> {
    source: Source<'p>,
    start: NonNull<T>,
    len: usize,
    capacity: usize,
}

impl<'p, T: Copy> PageVec<'p, T> {
    pub fn new(source: Source<'p>) -> Self {
        const { assert!(size_of::<T>().is_power_of_two() && size_of::<T>() <= PAGE_SIZE) };
        Self { source, start: NonNull::dangling(), len: 0, capacity: 0 }
    }

    pub fn with_capacity(source: Source<'p>, capacity: usize) -> Fallible<Self> {
        let mut vec = Self::new(source);
        vec.set_capacity(capacity)?;
        Ok(vec)
    }

    pub fn source(&self) -> Source<'p> {
        self.source
    }

    /// Moves to pages that hold `capacity` elements, or the present ones if those are more.
    #[cold]
    pub fn set_capacity(&mut self, capacity: usize) -> Fallible<()> {
        let bytes = (capacity.max(self.len).max(1) * size_of::<T>()).next_multiple_of(PAGE_SIZE);
        if bytes != self.capacity * size_of::<T>() {
            // SAFETY: pages are not null, and the new ones fit the elements.
            let start = unsafe {
                let start = NonNull::new_unchecked(self.source.take(bytes)? as *mut T);
                start.copy_from_nonoverlapping(self.start, self.len);
                start
            };
            *self = Self { source: self.source, start, len: self.len, capacity: bytes / size_of::<T>() };
        }
        Ok(())
    }

    /// Makes sure that the next push succeeds.
    #[inline]
    pub fn reserve_one(&mut self) -> Fallible<()> {
        if self.len == self.capacity { self.set_capacity(self.capacity * 2) } else { Ok(()) }
    }

    #[inline]
    pub fn push(&mut self, value: T) -> Fallible<()> {
        self.reserve_one()?;
        let len = self.len;
        self.len = len + 1;
        // SAFETY: there is room for one more element.
        unsafe { self.start.add(len).write(value) };
        Ok(())
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: the element was initialized.
        Some(unsafe { self.start.add(self.len).read() })
    }

    pub fn swap_remove(&mut self, index: usize) -> T {
        let last = self.len - 1;
        self.swap(index, last);
        self.len = last;
        // SAFETY: the element was initialized.
        unsafe { self.start.add(last).read() }
    }
}

impl<T: Copy> Deref for PageVec<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` elements are initialized.
        unsafe { core::slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T: Copy> DerefMut for PageVec<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` elements are initialized, and the vector is borrowed exclusively.
        unsafe { core::slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<T: Copy> Drop for PageVec<'_, T> {
    fn drop(&mut self) {
        if self.capacity != 0 {
            // SAFETY: these are the pages that `set_capacity` took.
            unsafe { self.source.give_back(self.start.as_ptr() as usize, self.capacity * size_of::<T>()) };
        }
    }
}
