//! Type tests on objects, and the exceptions of those that fail.

use crate::exec::exceptions::{Abrupt, Outcome};
use crate::objects::ObjectExt;
use crate::state::thread::Thread;
use crate::support::arguments::{FromBits, ToBits};
use cilica_heap::Object;
use cilica_types::{Class, Dispatch, Fault, Known, LoadError, Method, Ty};

/// What an object that casts dynamically does about an interface that it does not have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Refusal {
    Answers,
    Throws,
}

impl Thread {
    #[inline]
    pub(crate) fn is_instance(&self, object: Object, ty: Ty) -> Outcome<bool> {
        Ok(self.is_subclass(object.class(), ty)? || self.claims(object, ty, Refusal::Answers)?)
    }

    /// Whether every object of the class is an instance of the type.
    #[inline]
    pub(crate) fn is_subclass(&self, class: &'static Class, ty: Ty) -> Outcome<bool> {
        match class.quick_test(ty)? {
            Some(answer) => Ok(answer),
            None => self.test_structurally(class, ty),
        }
    }

    #[inline(never)]
    fn test_structurally(&self, class: &'static Class, ty: Ty) -> Outcome<bool> {
        let (vm, answer) = (self.vm, class.ty.is_assignable_to(ty)?);
        // Compiled code takes a refusal in the cache as final.
        if !answer && class.casts_dynamically {
            return Ok(false);
        }
        let stores = class.cache.offer(ty, answer, vm.options.supers_cache, || vm.platform.monotonic_ns());
        if stores != 0 {
            vm.counters.supers_cache_writes.add(stores);
        }
        Ok(answer)
    }

    /// Whether the object says, through `IDynamicInterfaceCastable`, that it has an interface which its class lacks.
    #[inline]
    fn claims(&self, object: Object, ty: Ty, refusal: Refusal) -> Outcome<bool> {
        if !object.class().casts_dynamically || !ty.is_interface() {
            return Ok(false);
        }
        self.ask_for_interface(object, ty, refusal)
    }

    #[cold]
    fn ask_for_interface(&self, object: Object, interface: Ty, refusal: Refusal) -> Outcome<bool> {
        let (helper, interface) = (self.vm.universe.dynamic_cast_helper()?, self.vm.type_object(interface)?);
        let arguments = [object.to_bits(), interface.to_bits(), (refusal == Refusal::Throws).into()];
        // SAFETY: those are the helper's parameters, and it returns a bool.
        Ok(unsafe { self.invoke(helper, &arguments, core::ptr::null_mut()) }? as u8 != 0)
    }

    /// What a virtual call on the object reaches.
    #[inline]
    pub(crate) fn find_target(&self, object: Object, dispatch: Dispatch) -> Outcome<Method> {
        object.class().target(dispatch).or_else(|error| self.ask_for_target(object, dispatch.method, error))
    }

    /// As on .NET, the first object to be asked answers for its whole class.
    #[cold]
    fn ask_for_target(&self, object: Object, method: Method, error: LoadError) -> Outcome<Method> {
        let class = object.class();
        if !class.casts_dynamically || !method.owner.is_interface() || class.ty.is_assignable_to(method.owner)? {
            return Err(error.into());
        }
        let helper = self.vm.universe.dynamic_implementation_helper()?;
        let arguments = [object.to_bits(), self.vm.type_object(method.owner)?.to_bits()];
        // SAFETY: those are the helper's parameters, and it returns a type object or throws.
        let implementer = unsafe {
            let answer = self.invoke(helper, &arguments, core::ptr::null_mut())?;
            self.vm.type_of_type_object(Object::from_bits(answer))?
        };
        Ok(class.remember_target(method, implementer.implementation(method)?)?)
    }

    #[inline]
    pub(crate) fn check_cast(&self, object: Object, ty: Ty) -> Outcome<()> {
        let passes = self.is_subclass(object.class(), ty)? || self.claims(object, ty, Refusal::Throws)?;
        if passes { Ok(()) } else { Err(self.invalid_cast(object, ty)) }
    }

    #[inline]
    pub(crate) fn check_unbox(&self, object: Object, ty: Ty) -> Outcome<()> {
        let actual = object.class().ty;
        if actual == ty || actual.unboxes_as(ty)? { Ok(()) } else { Err(self.invalid_cast(object, ty)) }
    }

    #[inline]
    pub(crate) fn check_store(&self, array: Object, value: Object) -> Outcome<()> {
        match array.class().element {
            Some(element) if element.is(Known::Object) || self.is_instance(value, element)? => Ok(()),
            _ => Err(Fault::ArrayTypeMismatch.into()),
        }
    }

    #[cold]
    fn invalid_cast(&self, object: Object, ty: Ty) -> Abrupt {
        self.fault_with(
            Fault::InvalidCast,
            format_args!(
                "Unable to cast object of type '{}' to type '{}'.",
                object.class().ty.unnested(),
                ty.unnested()
            ),
        )
    }
}
