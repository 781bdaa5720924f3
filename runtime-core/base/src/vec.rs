//! A growable array in an arena, whose growth can fail.

use crate::{Arena, Fallible, OutOfMemory};
use core::alloc::Layout;
use core::fmt;
use core::ops::{Deref, DerefMut};
use core::ptr::NonNull;

/// Elements are never dropped.
pub struct Vec<'a, T> {
    arena: &'a Arena<'a>,
    start: NonNull<T>,
    len: u32,
    capacity: u32,
}

/// A vector without its element type, so that all vectors share the code that grows them.
struct Buffer {
    start: NonNull<u8>,
    len: u32,
    capacity: u32,
}

impl Buffer {
    /// # Safety
    /// The buffer lies in this arena and holds such elements, and nothing borrows from it.
    #[inline(never)]
    unsafe fn grow(mut self, arena: &Arena<'_>, element: Layout, extra: usize) -> Fallible<Self> {
        let (old, size) = (self.capacity as usize, element.size());
        let wanted = extra.saturating_add(self.len as usize).max(old * 2).max(4);
        self.capacity = u32::try_from(wanted).map_err(|_| OutOfMemory)?;
        let layout = Layout::from_size_align(size.saturating_mul(wanted), element.align()).map_err(|_| OutOfMemory)?;
        let end = self.start.as_ptr() as usize + old * size;
        if old == 0 || !arena.extend_in_place(end, (wanted - old) * size) {
            let start = arena.allocate(layout)?;
            // SAFETY: the new block is fresh and larger than the `len` elements that move into it, and nothing
            // borrows from the old one.
            unsafe {
                start.copy_from_nonoverlapping(self.start, self.len as usize * size);
                arena.recycle(self.start.as_ptr() as usize..end);
            }
            self.start = start;
        }
        Ok(self)
    }
}

impl<'a, T> Vec<'a, T> {
    pub fn new(arena: &'a Arena<'a>) -> Self {
        Self { arena, start: NonNull::dangling(), len: 0, capacity: 0 }
    }

    pub fn with_capacity(arena: &'a Arena<'a>, capacity: usize) -> Fallible<Self> {
        if capacity == 0 {
            return Ok(Self::new(arena));
        }
        let start = arena.allocate(Layout::array::<T>(capacity).map_err(|_| OutOfMemory)?)?.cast();
        Ok(Self { arena, start, len: 0, capacity: capacity.try_into().map_err(|_| OutOfMemory)? })
    }

    pub fn collect(arena: &'a Arena<'a>, items: impl IntoIterator<Item = T>) -> Fallible<Self> {
        let mut vec = Self::new(arena);
        vec.extend(items)?;
        Ok(vec)
    }

    pub fn arena(&self) -> &'a Arena<'a> {
        self.arena
    }

    #[inline]
    pub fn reserve(&mut self, extra: usize) -> Fallible<()> {
        if extra > (self.capacity - self.len) as usize { self.grow(extra) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, extra: usize) -> Fallible<()> {
        let buffer = Buffer { start: self.start.cast(), len: self.len, capacity: self.capacity };
        // SAFETY: the buffer is this vector's, which takes the new one in its place.
        let grown = unsafe { buffer.grow(self.arena, Layout::new::<T>(), extra) }?;
        (self.start, self.capacity) = (grown.start.cast(), grown.capacity);
        Ok(())
    }

    #[inline]
    pub fn push(&mut self, value: T) -> Fallible<()> {
        self.reserve(1)?;
        // SAFETY: there is room for one more element.
        unsafe { self.start.add(self.len as usize).write(value) };
        self.len += 1;
        Ok(())
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        // SAFETY: the element was initialized, and is now outside the vector.
        Some(unsafe { self.start.add(self.len as usize).read() })
    }

    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) -> Fallible<()> {
        let mut items = items.into_iter();
        self.reserve(items.size_hint().0)?;
        items.try_for_each(|item| self.push(item))
    }

    pub fn insert(&mut self, index: usize, value: T) -> Fallible<()> {
        self.push(value)?;
        self[index..].rotate_right(1);
        Ok(())
    }

    pub fn remove(&mut self, index: usize) -> T {
        self[index..].rotate_left(1);
        self.pop().expect("the rotation checked the index")
    }

    pub fn swap_remove(&mut self, index: usize) -> T {
        let last = self.len() - 1;
        self.swap(index, last);
        self.pop().expect("the swap checked the index")
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        let mut kept = 0;
        for index in 0..self.len() {
            if keep(&self[index]) {
                self.swap(kept, index);
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    pub fn resize(&mut self, len: usize, value: T) -> Fallible<()>
    where
        T: Clone,
    {
        self.truncate(len);
        self.extend(core::iter::repeat_n(value, len - self.len()))
    }

    pub fn truncate(&mut self, len: usize) {
        self.len = len.min(self.len as usize) as u32;
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    /// Offers the unused capacity to the arena's next allocations.
    pub fn shrink_to_fit(&mut self) {
        let end_of = |count: u32| self.start.as_ptr() as usize + count as usize * size_of::<T>();
        let spare = end_of(self.len)..end_of(self.capacity);
        self.capacity = self.len;
        // SAFETY: those bytes are the arena's, and no longer this vector's.
        unsafe { self.arena.recycle(spare) };
    }

    pub fn into_slice(self) -> &'a mut [T] {
        // SAFETY: the elements are initialized and live as long as the arena, and the vector is consumed.
        unsafe { core::slice::from_raw_parts_mut(self.start.as_ptr(), self.len as usize) }
    }
}

impl<T> Deref for Vec<'_, T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` elements are initialized.
        unsafe { core::slice::from_raw_parts(self.start.as_ptr(), self.len as usize) }
    }
}

impl<T> DerefMut for Vec<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the first `len` elements are initialized, and the vector is borrowed exclusively.
        unsafe { core::slice::from_raw_parts_mut(self.start.as_ptr(), self.len as usize) }
    }
}

impl<T: fmt::Debug> fmt::Debug for Vec<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl fmt::Write for Vec<'_, u8> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.extend(text.bytes()).map_err(|_| fmt::Error)
    }

    fn write_char(&mut self, character: char) -> fmt::Result {
        match u8::try_from(character) {
            Ok(byte) if byte.is_ascii() => self.push(byte).map_err(|_| fmt::Error),
            _ => self.write_str(character.encode_utf8(&mut [0; 4])),
        }
    }
}
