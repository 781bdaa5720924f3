//! Objects, bulk moves and the collector.

use super::parameters::StringRef;
use crate::objects::{self, ObjectExt};
use crate::state::Thread;
use crate::support::{Outcome, publish};
use crate::{gc, seam, stack};
use cilica_base::layout::{ELEMENTS_OFFSET, FIELDS_OFFSET};
use cilica_heap::{Handle, HandleKind, Object};
use cilica_interface::HeapFigure;
use cilica_metadata::UserString;
use cilica_types::{Fault, Form, LoadError, Ty};

natives! {
    NewObject => new_object(ty),
    NewArray => new_array(ty, lengths, lower_bounds),
    Clone => clone(original),
    DecodeUtf8 => decode_utf8([text]),
    Intern => intern(text, add),
    MoveBytes => leaf move_bytes(destination, source, size),
    ZeroBytes => leaf zero_bytes(destination, size),
    MoveReferences => move_references(destination, source, size),
    Collect => collect(),
    ShrinkHeap => shrink_heap(),
    IsOld => is_old(object),
    HeapFigure => heap_figure(which),
    NewHandle => new_handle(kind, target, dependent),
    FreeHandle => free_handle(handle),
    SetFinalizable => set_finalizable(object, finalizable),
    NextToFinalize => next_to_finalize(),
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
    let start = FIELDS_OFFSET as usize;
    let (to, from, size) = (copy.field(start), original.field(start), original.size() - start);
    // SAFETY: both objects have this size, which is a whole number of words.
    unsafe {
        if class.shape.references.is_empty() && class.shape.element_references.is_empty() {
            move_bytes(to, from, size);
        } else {
            objects::move_references(thread, to, from, size);
        }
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
        publish(&literal.object, || Ok(vm.heap.new_handle(HandleKind::Strong, Some(text)).map(|_| text.address())?))?;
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

fn shrink_heap(thread: &Thread) -> Outcome<()> {
    // SAFETY: the native has no argument.
    unsafe { stack::holding_only(thread, 0, || thread.vm.heap.shrink(thread)) };
    Ok(())
}

fn collect(thread: &Thread) -> Outcome<()> {
    // SAFETY: the native has no argument.
    unsafe { stack::holding_only(thread, 0, || gc::collect_and_unload(thread)) }
}

fn is_old(thread: &Thread, object: Object) -> Outcome<bool> {
    Ok(thread.vm.heap.is_old(object))
}

fn heap_figure(thread: &Thread, which: HeapFigure) -> Outcome<u64> {
    let (heap, region) = (thread.vm.heap.statistics(), &thread.header.region);
    Ok(match which {
        HeapFigure::Collections => heap.collections,
        HeapFigure::FullCollections => heap.full_collections,
        HeapFigure::InUse => heap.used_bytes.saturating_sub(region.unused_bytes()) as u64,
        HeapFigure::Committed => heap.held_bytes as u64,
        HeapFigure::Allocated => heap.allocated_bytes - region.unused_bytes() as u64,
        HeapFigure::AllocatedByThread => region.allocated_bytes(),
        HeapFigure::Limit => heap.limit_bytes as u64,
        HeapFigure::PauseNanoseconds => thread.vm.gc_pause_ns.load(core::sync::atomic::Ordering::Relaxed),
        HeapFigure::Survived => heap.survived_bytes as u64,
        HeapFigure::TypesAndCode => (thread.vm.memory.held_bytes() + seam::code_cache_bytes(thread.vm)) as u64,
    })
}

fn new_handle(thread: &Thread, kind: HandleKind, target: Option<Object>, dependent: Option<Object>) -> Outcome<usize> {
    let heap = &thread.vm.heap;
    let create = || match kind {
        HandleKind::Dependent => heap.new_dependent_handle(target, dependent),
        kind => heap.new_handle(kind, target),
    };
    gc::with_room(thread, || Ok(create()?.address()))
}

fn free_handle(thread: &Thread, handle: Option<Handle>) -> Outcome<()> {
    if let Some(handle) = handle {
        thread.vm.heap.free_handle(handle);
    }
    Ok(())
}

fn set_finalizable(thread: &Thread, object: Object, finalizable: bool) -> Outcome<()> {
    if finalizable {
        objects::register_finalizer(thread, object)?;
    } else {
        thread.vm.heap.suppress_finalizer(object);
    }
    Ok(())
}

fn next_to_finalize(thread: &Thread) -> Outcome<Option<Object>> {
    thread.vm.threads.finalizer.note_step();
    Ok(thread.vm.heap.next_finalizable())
}
