//! Objects and bulk moves.

use super::parameters::StringRef;
use crate::objects::{self, ObjectExt};
use crate::state::Thread;
use crate::support::{Outcome, publish};
use crate::threads;
use cilica_base::layout::{ELEMENTS_OFFSET, FIELDS_OFFSET};
use cilica_heap::{HandleKind, Object};
use cilica_metadata::UserString;
use cilica_types::{Fault, Form, LoadError, Ty};

/// How much of an object is copied between two polls.
const CLONED_AT_ONCE: usize = 32 << 10;

natives! {
    NewObject => new_object(ty),
    NewArray => new_array(ty, lengths, lower_bounds),
    Clone => clone(original),
    DecodeUtf8 => decode_utf8([text]),
    Intern => intern(text, add),
    MoveBytes => leaf move_bytes(destination, source, size),
    ZeroBytes => leaf zero_bytes(destination, size),
    MoveReferences => move_references(destination, source, size),
}

fn new_object(thread: &Thread, ty: Ty) -> Outcome<Object> {
    objects::new_object(thread, ty.class()?)
}

unsafe fn new_array(thread: &Thread, ty: Ty, lengths: *const i32, lower_bounds: *const i32) -> Outcome<Object> {
    let bounded_rank = if let Form::Array { rank, .. } = ty.form { u32::from(rank) } else { 0 };
    // SAFETY: there is a length for each dimension.
    let lengths = unsafe { core::slice::from_raw_parts(lengths.cast::<u32>(), bounded_rank.max(1) as usize) };
    let count = lengths.iter().try_fold(1i32, |count, &length| count.checked_mul(length.try_into().ok()?));
    let too_many = LoadError::Described(Fault::OutOfMemory, &"Array dimensions exceeded supported range.");
    let array = objects::new_array(thread, ty.class()?, count.ok_or(too_many)?.into())?;
    let (bounds, rank) = (array.field::<u32>(ELEMENTS_OFFSET as usize), bounded_rank as usize);
    // SAFETY: the class leaves room for both lists, and there is a lower bound for each dimension if there are any.
    unsafe {
        bounds.copy_from(lengths.as_ptr(), rank);
        if !lower_bounds.is_null() {
            bounds.add(rank).copy_from(lower_bounds.cast(), rank);
        }
    }
    Ok(array)
}

fn clone(thread: &Thread, original: Object) -> Outcome<Object> {
    let class = original.class();
    let copy = match class.shape.element_size {
        0 => objects::new_object(thread, class),
        _ => objects::new_array(thread, class, original.length().into()),
    }?;
    let end = original.size();
    for start in (FIELDS_OFFSET as usize..end).step_by(CLONED_AT_ONCE) {
        let (to, from, size) = (copy.field(start), original.field(start), CLONED_AT_ONCE.min(end - start));
        // SAFETY: both objects have these bytes, which are whole words.
        unsafe {
            if class.shape.references.is_empty() && class.shape.element_references.is_empty() {
                move_bytes(to, from, size);
            } else {
                objects::move_references(thread, to, from, size);
            }
        }
        threads::give_way_to_stop(thread);
    }
    Ok(copy)
}

fn decode_utf8(thread: &Thread, text: &[u8]) -> Outcome<Object> {
    objects::new_string(thread, str::from_utf8(text).map_err(|_| Fault::BadImageFormat)?)
}

fn intern(thread: &Thread, string: StringRef, add: bool) -> Outcome<Option<Object>> {
    let vm = thread.vm;
    let (text, units) = (string.object(), string.unit_bytes());
    let literal = match vm.universe.find_literal(UserString(units)) {
        Some(literal) => literal,
        None if add => vm.universe.literal(UserString(vm.memory.copy(units)?))?,
        None => return Ok(None),
    };
    if add {
        // The string becomes the literal's object, and a handle that is never freed makes it immortal.
        publish(&literal.object, || Ok(vm.heap.new_handle(HandleKind::Pinned, Some(text)).map(|_| text.address())?))?;
    }
    Ok(Some(objects::string_literal(vm, literal)?))
}

unsafe extern "C" fn move_bytes(destination: *mut u8, source: *const u8, size: usize) {
    // SAFETY: the class library has checked both ranges.
    unsafe { destination.copy_from(source, size) }
}

unsafe extern "C" fn zero_bytes(destination: *mut u8, size: usize) {
    // SAFETY: the class library has checked the range.
    unsafe { destination.write_bytes(0, size) }
}

unsafe fn move_references(thread: &Thread, destination: *mut u8, source: *const u8, size: usize) -> Outcome<()> {
    // SAFETY: the class library has checked both ranges, and values with references are whole words.
    unsafe { objects::move_references(thread, destination, source, size) };
    Ok(())
}
