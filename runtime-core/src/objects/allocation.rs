//! Allocating objects, arrays and strings.

use super::access::ObjectExt;
use crate::state::Thread;
use crate::support::Outcome;
use crate::{gc, seam};
use cilica_base::Fallible;
use cilica_base::layout::Shape;
use cilica_heap::{Heap, Object};
use cilica_types::{Class, Fault, Known, LoadError, Ty};
use core::fmt;

/// `Array.MaxLength`.
const MAX_ARRAY_LENGTH: i64 = 0x7FFF_FFC7;
const MAX_STRING_LENGTH: i64 = 0x3FFF_FFDF;

#[inline]
fn allocate(thread: &Thread, class: &'static Class, length: u32) -> Outcome<Object> {
    seam::admit_class(thread, class)?;
    allocate_shape(thread, &class.shape, length).or_else(|_| allocate_after_finalizers(thread, &class.shape, length))
}

#[inline]
fn allocate_shape(thread: &Thread, shape: &'static Shape, length: u32) -> Fallible<Object> {
    // SAFETY: the region is this thread's.
    unsafe { thread.vm.heap.allocate(&thread.header.region, shape, length, thread) }
}

#[cold]
fn allocate_after_finalizers(thread: &Thread, shape: &'static Shape, length: u32) -> Outcome<Object> {
    gc::retry_after_finalizers(thread, &mut || Ok(allocate_shape(thread, shape, length)?))
}

/// An object that the program did not ask for here, and so could not expect to fail.
pub(crate) fn new_essential(thread: &Thread, class: &'static Class, length: u32) -> Outcome<Object> {
    seam::admit_class(thread, class)?;
    Ok(allocate_essential(thread, &class.shape, length)?)
}

pub(super) fn allocate_essential(thread: &Thread, shape: &'static Shape, length: u32) -> Fallible<Object> {
    allocate_shape(thread, shape, length).or_else(|_| thread.vm.heap.allocate_essential(shape, length))
}

/// A zeroed instance or box.
#[inline]
pub(crate) fn new_object(thread: &Thread, class: &'static Class) -> Outcome<Object> {
    let object = allocate(thread, class, 0)?;
    if class.has_finalizer {
        register_finalizer(thread, object)?;
    }
    Ok(object)
}

/// As [`new_object`], if that needs nothing but room in the thread's region.
#[inline(always)]
pub(crate) fn new_object_in_region(thread: &Thread, ty: Ty) -> Option<Object> {
    allocate_in_region(thread, ty.built_class().filter(|class| !class.has_finalizer)?, 0)
}

/// As [`new_array`], if that needs nothing but room in the thread's region.
#[inline(always)]
pub(crate) fn new_array_in_region(thread: &Thread, ty: Ty, length: u64) -> Option<Object> {
    allocate_in_region(thread, ty.built_class().filter(|_| length <= MAX_STRING_LENGTH as u64)?, length as u32)
}

#[inline(always)]
fn allocate_in_region(thread: &Thread, class: &'static Class, length: u32) -> Option<Object> {
    if !seam::is_admitted(class) {
        return None;
    }
    // SAFETY: the region is this thread's.
    unsafe { Heap::allocate_in_region(&thread.header.region, &class.shape, length) }
}

#[inline(never)]
pub(crate) fn register_finalizer(thread: &Thread, object: Object) -> Outcome<()> {
    // From here on the Rust frames hold the object, whatever a caller has said.
    let only_root = thread.only_root.take();
    let outcome = gc::with_room(thread, || Ok(thread.vm.heap.register_finalizer(object)?));
    thread.only_root.set(only_root);
    outcome
}

/// A zeroed string, or an array whose bounds, if it has any, are still to be written.
#[inline]
pub(crate) fn new_array(thread: &Thread, class: &'static Class, length: i64) -> Outcome<Object> {
    let is_string = class.element.is_none();
    if (0..=if is_string { MAX_STRING_LENGTH } else { MAX_ARRAY_LENGTH }).contains(&length) {
        return allocate(thread, class, length as u32);
    }
    Err(match length {
        _ if is_string => Fault::OutOfMemory.into(),
        0..=0x7FFF_FFFF => {
            LoadError::Described(Fault::OutOfMemory, &"Array dimensions exceeded supported range.").into()
        }
        _ => Fault::Overflow.into(),
    })
}

pub(crate) fn new_string(thread: &Thread, text: &str) -> Outcome<Object> {
    let string =
        new_array(thread, thread.vm.universe.known(Known::String)?.class()?, text.encode_utf16().count() as i64)?;
    // SAFETY: the string is new.
    unsafe { string.elements() }.iter_mut().zip(text.encode_utf16()).for_each(|(slot, unit)| *slot = unit);
    Ok(string)
}

pub(crate) fn format_string(thread: &Thread, text: fmt::Arguments<'_>) -> Outcome<Object> {
    new_string(thread, thread.vm.memory.scratch().format(text)?)
}
