//! The types in which natives take references and pointers.
//!
//! Only `natives!` makes them, from the arguments of a call whose declaration has the matching managed type.
//! So holding one proves that type for as long as the call lasts, and the natives that take them are safe code.

use crate::objects::{self, ObjectExt, Utf16};
use crate::state::Thread;
use crate::support::{FromBits, represents};
use cilica_base::layout::ELEMENTS_OFFSET;
use cilica_base::{Arena, Fallible};
use cilica_heap::{Handle, Object};
use cilica_interface::types;
use cilica_types::{Fault, LoadError, Loaded, Loader, Ty};
use core::sync::atomic::AtomicU32;

/// A `string` that is not null.
pub(super) struct StringRef(Object);

impl StringRef {
    pub fn object(&self) -> Object {
        self.0
    }

    /// Its UTF-16 code units, as they lie in memory.
    pub fn unit_bytes(&self) -> &[[u8; 2]] {
        // SAFETY: the object is a string, which never changes.
        unsafe { self.0.elements() }
    }

    pub fn to_utf8<'a>(&self, arena: &'a Arena<'_>) -> Fallible<&'a str> {
        // SAFETY: the object is a string, which never changes.
        arena.format(format_args!("{}", Utf16(unsafe { self.0.elements() })))
    }
}

/// A `RuntimeType[]`. Null is an empty one.
#[derive(Clone, Copy)]
pub(super) struct TypeArray(Option<Object>);

impl TypeArray {
    /// Lends `finish` the types.
    pub fn with_types<T>(self, thread: &Thread, finish: impl FnOnce(&[Ty]) -> Loaded<T>) -> Loaded<T> {
        let nth = |index: usize| {
            let element = self.0.and_then(|array| array.reference(ELEMENTS_OFFSET + 8 * index as u32));
            let element = element.ok_or(LoadError::Plain(Fault::NullReference))?;
            objects::type_of_type_object(thread.vm, element)
        };
        thread.vm.universe.with_types_out_of_line(self.0.map_or(0, Object::length) as usize, nth, finish)
    }
}

/// A `Loader` that is not null, and that the managed caller keeps alive.
pub(super) struct LoaderRef(pub Loader);

/// An `out` parameter.
pub(super) struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn set(self, value: T) {
        // SAFETY: it is the address of a variable that the managed caller has lent for the call.
        unsafe { self.0.write(value) }
    }
}

macro_rules! from_bits {
    ($($type:ty: |$bits:ident| $from:expr;)*) => {$(
        impl FromBits for $type {
            #[inline]
            #[allow(unused_unsafe)]
            unsafe fn from_bits($bits: u64) -> Self {
                // SAFETY: the bits are an argument of this type, which the managed caller keeps alive.
                unsafe { $from }
            }
        }
    )*};
}

from_bits! {
    StringRef: |bits| Self(Object::from_bits(bits));
    TypeArray: |bits| Self(FromBits::from_bits(bits));
    LoaderRef: |bits| Self(objects::loader_of_anchor(Object::from_bits(bits)));
    Option<LoaderRef>: |bits| (bits != 0).then(|| LoaderRef::from_bits(bits));
    Out<u32>: |bits| Self(bits as *mut u32);
    &AtomicU32: |bits| AtomicU32::from_ptr(bits as *mut u32);
    Option<Handle>: |bits| Handle::from_address(bits as usize);
}

represents! {
    StringRef: types::String;
    TypeArray: types::RuntimeTypes, Option<types::RuntimeTypes>;
    LoaderRef: types::Loader;
    Out<u32>: types::OutInt;
    &AtomicU32: types::Signal;
}

/// A span's elements. An empty one may have a null reference.
///
/// # Safety
/// `start` points at `length` elements, which nothing else uses meanwhile.
pub(super) unsafe fn span<'a, T>(start: *mut T, length: u32) -> &'a mut [T] {
    // SAFETY: a span that is not empty has a valid reference.
    if length == 0 { &mut [] } else { unsafe { core::slice::from_raw_parts_mut(start, length as usize) } }
}
