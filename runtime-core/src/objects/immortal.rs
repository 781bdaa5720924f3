//! The objects that live as long as their loader: literals, type objects and the holders of statics. None moves.
//!
//! Making one never collects and runs no managed code, so the compiler may ask for them.

use super::access::{ObjectExt, reference_slot};
use crate::gc;
use crate::state::Vm;
use crate::support::publish;
use cilica_base::Fallible;
use cilica_base::layout::Shape;
use cilica_heap::{HandleKind, Object};
use cilica_lower::Symbol;
use cilica_metadata::UserString;
use cilica_types::{Fault, FieldPlace, Known, Literal, LoadError, Loaded, Loader, Ty};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Acquire;

#[inline]
fn immortal(word: &AtomicUsize, make: impl FnOnce() -> Loaded<Object>) -> Loaded<Object> {
    let address = publish(word, || make().map(Object::address))?;
    // SAFETY: the word is not zero, and holds an object that lives as long as the word.
    Ok(unsafe { Object::from_address(address).unwrap_unchecked() })
}

fn allocate_for(vm: &Vm, loader: Loader, shape: &'static Shape, length: u32) -> Fallible<Object> {
    match gc::anchor_of(loader) {
        // SAFETY: it is an anchor, and whoever is using a loader's descriptors keeps it alive.
        Some(anchor) => unsafe { vm.heap.allocate_kept(anchor, shape, length) },
        None => vm.heap.allocate_immortal(shape, length),
    }
}

/// Makes an object that the calling thread holds live as long as the loader, and stay where it is.
pub(crate) fn keep_with(vm: &Vm, loader: Loader, object: Object) -> Fallible<()> {
    match gc::anchor_of(loader) {
        // SAFETY: it is an anchor, and whoever is using a loader's descriptors keeps it alive.
        Some(anchor) => unsafe { vm.heap.keep(anchor, object) },
        None => vm.heap.new_handle(HandleKind::Pinned, Some(object)).map(drop),
    }
}

#[inline]
pub(crate) fn string_literal(vm: &Vm, literal: Literal) -> Loaded<Object> {
    immortal(&literal.object, || new_string_literal(vm, literal))
}

#[cold]
#[inline(never)]
fn new_string_literal(vm: &Vm, literal: Literal) -> Loaded<Object> {
    let units = literal.text.units();
    let string =
        allocate_for(vm, literal.loader, &vm.universe.known(Known::String)?.class()?.shape, units.len() as u32)?;
    // SAFETY: the string is new.
    unsafe { string.elements() }.iter_mut().zip(units).for_each(|(slot, unit)| *slot = unit);
    Ok(string)
}

#[inline]
pub(crate) fn type_object(vm: &Vm, ty: Ty) -> Loaded<Object> {
    immortal(&ty.state.object, || new_type_object(vm, ty))
}

#[cold]
#[inline(never)]
fn new_type_object(vm: &Vm, ty: Ty) -> Loaded<Object> {
    let object = allocate_for(vm, ty.loader, &vm.universe.known(Known::RuntimeType)?.class()?.shape, 0)?;
    // SAFETY: the object is new, and that field is a native integer.
    unsafe { object.field::<Ty>(handle_offset(vm)?).write(ty) };
    Ok(object)
}

pub(crate) fn type_of_type_object(vm: &Vm, object: Object) -> Loaded<Ty> {
    if !object.class().ty.is(Known::RuntimeType) {
        return Err(LoadError::Plain(Fault::InvalidCast));
    }
    // SAFETY: only `type_object` makes objects of that class.
    Ok(unsafe { object.field::<Ty>(handle_offset(vm)?).read() })
}

fn handle_offset(vm: &Vm) -> Loaded<usize> {
    let find = || vm.universe.known(Known::RuntimeType)?.find_field("m_handle")?.offset().map(|offset| offset as usize);
    publish(&vm.type_handle_offset, find)
}

#[inline]
pub(crate) fn statics_of(vm: &Vm, ty: Ty) -> Loaded<Object> {
    immortal(&ty.state.statics, || new_statics(vm, ty))
}

#[cold]
#[inline(never)]
fn new_statics(vm: &Vm, ty: Ty) -> Loaded<Object> {
    let statics = allocate_for(vm, ty.loader, &ty.statics()?.shape, 0)?;
    // `String.Empty` is the one static field that no constructor sets.
    if ty.is(Known::String)
        && let FieldPlace::Static(offset) = ty.find_field("Empty")?.place()?
    {
        let empty = string_literal(vm, vm.universe.literal(UserString(&[]))?)?;
        vm.heap.store_while_blocked(reference_slot(statics, offset), Some(empty));
    }
    Ok(statics)
}

#[inline]
pub(crate) fn address_of(vm: &Vm, symbol: Symbol) -> Loaded<usize> {
    Ok(match symbol {
        Symbol::String(literal) => string_literal(vm, literal)?.address(),
        Symbol::TypeObject(ty) => type_object(vm, ty)?.address(),
        Symbol::Statics(ty) => statics_of(vm, ty)?.address(),
        Symbol::Type(ty) => core::ptr::from_ref(ty) as usize,
        Symbol::Class(ty) => core::ptr::from_ref(ty.class()?) as usize,
        Symbol::Method(method) => core::ptr::from_ref(method) as usize,
        Symbol::Field(field) => core::ptr::from_ref(field) as usize,
        Symbol::Data(field) => field.data_address()?,
    })
}

/// As [`address_of`], unless that has something to make or load first.
#[inline(never)]
pub(crate) fn known_address(symbol: Symbol) -> Option<usize> {
    let address = match symbol {
        Symbol::String(literal) => literal.object.load(Acquire),
        Symbol::TypeObject(ty) => ty.state.object.load(Acquire),
        Symbol::Statics(ty) => ty.state.statics.load(Acquire),
        Symbol::Type(ty) => core::ptr::from_ref(ty) as usize,
        Symbol::Class(ty) => core::ptr::from_ref(ty.built_class()?) as usize,
        Symbol::Method(method) => core::ptr::from_ref(method) as usize,
        Symbol::Field(field) => core::ptr::from_ref(field) as usize,
        Symbol::Data(field) => field.data_address().ok()?,
    };
    (address != 0).then_some(address)
}
