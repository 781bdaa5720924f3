//! Type tests on objects, and the exceptions of those that fail.

use crate::exceptions::{Abrupt, Outcome};
use crate::objects::ObjectExt;
use crate::thread::Thread;
use cilica_heap::Object;
use cilica_types::{Class, Fault, Known, Ty};

impl Thread {
    #[inline]
    pub(crate) fn is_instance(&self, class: &'static Class, ty: Ty) -> Outcome<bool> {
        match class.quick_test(ty)? {
            Some(answer) => Ok(answer),
            None => self.test_structurally(class, ty),
        }
    }

    #[inline(never)]
    fn test_structurally(&self, class: &'static Class, ty: Ty) -> Outcome<bool> {
        let (vm, answer) = (self.vm, class.ty.is_assignable_to(ty)?);
        let stores = class.cache.offer(ty, answer, vm.options.supers_cache, || vm.platform.monotonic_ns());
        if stores != 0 {
            vm.counters.supers_cache_writes.add(stores);
        }
        Ok(answer)
    }

    #[inline]
    pub(crate) fn check_cast(&self, object: Object, ty: Ty) -> Outcome<()> {
        if self.is_instance(object.class(), ty)? { Ok(()) } else { Err(self.invalid_cast(object, ty)) }
    }

    #[inline]
    pub(crate) fn check_unbox(&self, object: Object, ty: Ty) -> Outcome<()> {
        let actual = object.class().ty;
        if actual == ty || actual.unboxes_as(ty)? { Ok(()) } else { Err(self.invalid_cast(object, ty)) }
    }

    #[inline]
    pub(crate) fn check_store(&self, array: Object, value: Object) -> Outcome<()> {
        match array.class().element {
            Some(element) if element.is(Known::Object) || self.is_instance(value.class(), element)? => Ok(()),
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
