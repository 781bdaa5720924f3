//! Reading and writing an object's fields and elements.

use crate::state::Thread;
use cilica_base::layout::ELEMENTS_OFFSET;
use cilica_heap::Object;
use cilica_types::Class;
use core::fmt::{self, Write};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Acquire;

pub(crate) trait ObjectExt: Copy {
    /// Not for the objects that hold statics, which have only a shape.
    fn class(self) -> &'static Class;

    /// The reference field at this offset.
    fn reference(self, offset: u32) -> Option<Object>;

    /// # Safety
    /// The object is an array or a string of `T`, which is no reference, and nothing else uses the elements meanwhile.
    unsafe fn elements<'a, T>(self) -> &'a mut [T];
}

impl ObjectExt for Object {
    #[inline]
    fn class(self) -> &'static Class {
        // SAFETY: the header points at a class.
        unsafe { self.field::<&Class>(0).read() }
    }

    #[inline]
    fn reference(self, offset: u32) -> Option<Object> {
        // SAFETY: the object's holder keeps what it refers to alive.
        unsafe { Object::from_address(reference_slot(self, offset).load(Acquire)) }
    }

    #[inline]
    unsafe fn elements<'a, T>(self) -> &'a mut [T] {
        // SAFETY: an array or a string has `length` elements from that offset, and nothing else uses them.
        unsafe {
            core::slice::from_raw_parts_mut(self.field(self.class().elements_offset() as usize), self.length() as usize)
        }
    }
}

#[inline]
pub(super) fn reference_slot<'a>(object: Object, offset: u32) -> &'a AtomicUsize {
    let shape = object.shape();
    let is_element = shape.element_references == [0]
        && (shape.elements_offset() as usize..object.size()).contains(&(offset as usize));
    debug_assert!(is_element || shape.references.contains(&offset));
    // SAFETY: offsets come from the object's own layout.
    unsafe { AtomicUsize::from_ptr(object.field(offset as usize)) }
}

/// Prints UTF-16 text.
pub(crate) struct Utf16<'a>(pub &'a [u16]);

impl fmt::Display for Utf16<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        char::decode_utf16(self.0.iter().copied())
            .try_for_each(|unit| f.write_char(unit.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }
}

#[inline]
pub(crate) fn set_reference(thread: &Thread, object: Object, offset: u32, value: Option<Object>) {
    thread.vm.heap.store(reference_slot(object, offset), value);
}

/// Stores into a vector of references, with no check of the value's type.
pub(crate) fn set_element(thread: &Thread, vector: Object, index: usize, value: Option<Object>) {
    assert!(index < vector.length() as usize);
    set_reference(thread, vector, ELEMENTS_OFFSET + 8 * index as u32, value);
}

/// Moves whole words, some of them references, between places that may overlap and may be in the heap.
///
/// # Safety
/// Both ranges are valid and 8-aligned.
#[inline]
pub(crate) unsafe fn move_references(thread: &Thread, destination: *mut u8, source: *const u8, size: usize) {
    use core::sync::atomic::Ordering::{Relaxed, Release};
    let (to, from) = (destination.cast::<usize>(), source.cast::<usize>().cast_mut());
    core::sync::atomic::fence(Release);
    // SAFETY: each word is aligned and inside its range. Word by word, so that no thread sees half a reference.
    unsafe {
        let copy = |word| {
            AtomicUsize::from_ptr(to.add(word)).store(AtomicUsize::from_ptr(from.add(word)).load(Relaxed), Relaxed)
        };
        if to < from {
            (0..size / 8).for_each(copy)
        } else {
            (0..size / 8).rev().for_each(copy)
        }
        thread.header.cards.get().mark_range(destination as usize, size);
    }
}
