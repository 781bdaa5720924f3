//! Type tests on objects, and the exceptions of those that fail.

use super::calls::invoke;
use super::exceptions::fault_with;
use super::questions::retry_with_answers;
use crate::objects::{self, ObjectExt};
use crate::state::Thread;
use crate::support::{Abrupt, FromBits, Outcome, ToBits};
use cilica_heap::Object;
use cilica_types::{Class, Dispatch, Fault, Known, LoadError, Method, Ty};

/// What an object that casts dynamically does about an interface that it does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Refusal {
    Answers,
    Throws,
}

#[inline]
pub(crate) fn is_instance(thread: &Thread, object: Object, ty: Ty) -> Outcome<bool> {
    Ok(is_subclass(thread, object.class(), ty)? || claims_interface(thread, object, ty, Refusal::Answers)?)
}

/// Whether every object of the class is an instance of the type.
#[inline]
pub(crate) fn is_subclass(thread: &Thread, class: &'static Class, ty: Ty) -> Outcome<bool> {
    match class.quick_test(ty)? {
        Some(answer) => Ok(answer),
        None => test_structurally(thread, class, ty),
    }
}

#[inline(never)]
fn test_structurally(thread: &Thread, class: &'static Class, ty: Ty) -> Outcome<bool> {
    let (vm, answer) = (thread.vm, class.ty.is_assignable_to(ty)?);
    // Compiled code takes a refusal in the cache as final.
    if !answer && class.casts_dynamically || class.refer_weakly(ty.loader).is_err() {
        return Ok(answer);
    }
    let stores = class.cache.offer(ty, answer, vm.options.supers_cache, || vm.platform.monotonic_ns());
    if stores != 0 {
        vm.counters.supers_cache_writes.add(stores);
    }
    Ok(answer)
}

/// Whether the object says, through `IDynamicInterfaceCastable`, that it has an interface which its class lacks.
#[inline]
fn claims_interface(thread: &Thread, object: Object, ty: Ty, refusal: Refusal) -> Outcome<bool> {
    if !object.class().casts_dynamically || !ty.is_interface() {
        return Ok(false);
    }
    ask_for_interface(thread, object, ty, refusal)
}

#[cold]
fn ask_for_interface(thread: &Thread, object: Object, interface: Ty, refusal: Refusal) -> Outcome<bool> {
    let (helper, interface) = (thread.vm.universe.dynamic_cast_helper()?, objects::type_object(thread.vm, interface)?);
    let arguments = [object.to_bits(), interface.to_bits(), (refusal == Refusal::Throws).into()];
    // SAFETY: those are the helper's parameters, and it returns a bool.
    Ok(unsafe { invoke(thread, helper, &arguments, core::ptr::null_mut()) }? as u8 != 0)
}

/// What a virtual call on the object reaches.
#[inline]
pub(crate) fn find_target(thread: &Thread, object: Object, dispatch: Dispatch) -> Outcome<Method> {
    object.class().target(dispatch).or_else(|error| ask_for_target(thread, object, dispatch, error))
}

/// As on .NET, the first object to be asked answers for its whole class.
#[cold]
fn ask_for_target(thread: &Thread, object: Object, dispatch: Dispatch, error: LoadError) -> Outcome<Method> {
    let (class, method) = (object.class(), dispatch.method);
    if error.is_question() {
        return retry_with_answers(thread, error.into(), &mut || find_target(thread, object, dispatch));
    }
    if !class.casts_dynamically || !method.owner.is_interface() || class.ty.is_assignable_to(method.owner)? {
        return Err(error.into());
    }
    let helper = thread.vm.universe.dynamic_implementation_helper()?;
    let arguments = [object.to_bits(), objects::type_object(thread.vm, method.owner)?.to_bits()];
    // SAFETY: those are the helper's parameters, and it returns a type object or throws.
    let implementer = unsafe {
        let answer = invoke(thread, helper, &arguments, core::ptr::null_mut())?;
        objects::type_of_type_object(thread.vm, Object::from_bits(answer))?
    };
    Ok(class.remember_target(method, implementer.implementation(method)?)?)
}

#[inline]
pub(crate) fn check_cast(thread: &Thread, object: Object, ty: Ty) -> Outcome<()> {
    let passes = is_subclass(thread, object.class(), ty)? || claims_interface(thread, object, ty, Refusal::Throws)?;
    if passes { Ok(()) } else { Err(invalid_cast(thread, object, ty)) }
}

#[inline]
pub(crate) fn check_unbox(thread: &Thread, object: Object, ty: Ty) -> Outcome<()> {
    let actual = object.class().ty;
    if actual == ty || actual.unboxes_as(ty)? { Ok(()) } else { Err(invalid_cast(thread, object, ty)) }
}

#[inline]
pub(crate) fn check_store(thread: &Thread, array: Object, value: Object) -> Outcome<()> {
    match array.class().element {
        Some(element) if element.is(Known::Object) || is_instance(thread, value, element)? => Ok(()),
        _ => Err(Fault::ArrayTypeMismatch.into()),
    }
}

#[cold]
fn invalid_cast(thread: &Thread, object: Object, ty: Ty) -> Abrupt {
    fault_with(
        thread,
        Fault::InvalidCast,
        format_args!("Unable to cast object of type '{}' to type '{}'.", object.class().ty.unnested(), ty.unnested()),
    )
}
