//! Values that are the same bytes in both languages.

use crate::support::Bank;
use cilica_types::{Form, Known, Ty};

/// A number, a raw pointer, an array of those, or a struct that [`plain!`](crate::plain!) declared.
///
/// | Rust | C# |
/// |---|---|
/// | `i8` `i16` `i32` `i64` | `sbyte` `short` `int` `long`, or an enum of that type |
/// | `u8` `u16` `u32` `u64` | `byte` `ushort` `uint` `ulong`, or an enum of that type; `u16` is also `char` |
/// | `f32` `f64` | `float` `double` |
/// | `isize` `usize` `*const T` `*mut T` | `nint`, `nuint`, or any pointer |
/// | `[T; N]` | A `fixed` buffer, an `[InlineArray]`, or `N` fields |
///
/// # Safety
/// Only this crate and its macro implement it.
pub unsafe trait Plain: Copy + 'static {
    /// The name of the .NET primitive, if it is one.
    #[doc(hidden)]
    const PRIMITIVE: Option<&'static str> = None;

    /// Whether `test` holds for the offset and the name of each primitive in a value at `offset`.
    #[doc(hidden)]
    fn all_primitives(offset: usize, test: &dyn Fn(usize, &str) -> bool) -> bool {
        Self::PRIMITIVE.is_some_and(|name| test(offset, name))
    }

    /// The same, where `Self` is inferred from a struct's field.
    #[doc(hidden)]
    fn all_primitives_of_field<S>(_field: fn(S) -> Self, offset: usize, test: &dyn Fn(usize, &str) -> bool) -> bool {
        Self::all_primitives(offset, test)
    }

    /// The bits of a register or, for a struct, its address.
    #[doc(hidden)]
    #[inline]
    fn to_word(&self) -> u64 {
        core::ptr::from_ref(self) as u64
    }

    /// # Safety
    /// The word is as `to_word` gives it.
    #[doc(hidden)]
    #[inline]
    unsafe fn from_word(word: u64) -> Self {
        // SAFETY: a struct or an array travels as the address of its bytes.
        unsafe { (word as *const Self).read_unaligned() }
    }
}

/// Declares structs that cross to C# and back as they are: by value, in a slice, or as a `&Cell`.
///
/// Each is `#[repr(C)]`, `Clone` and `Copy`, and its fields are [`Plain`]. A look-up compares it with the C# struct, field
/// by field.
///
/// ```
/// runtime_core::plain! {
///     /// C#: `struct Reading { public int Sensor; public double Celsius; }`
///     #[derive(Debug, PartialEq)]
///     pub struct Reading {
///         pub sensor: i32,
///         pub celsius: f64,
///     }
/// }
/// ```
///
/// A struct or a field may be under `#[cfg]`, and what is left is what counts. The macro vouches for no other struct
/// that takes the place of one that was left out:
///
/// ```compile_fail,E0277
/// #[derive(Clone, Copy)]
/// struct Reading { sensor: &'static i32 }
///
/// runtime_core::plain! {
///     #[cfg_attr(all(), cfg(any()))]
///     struct Reading { sensor: usize }
/// }
/// ```
///
/// ```compile_fail
/// #[derive(Clone, Copy)]
/// struct Reading { sensor: u32, is_valid: bool }
///
/// runtime_core::plain! {
///     #[cfg_attr(all(), cfg(any()))]
///     struct Reading { sensor: u32 }
/// }
/// ```
#[macro_export]
macro_rules! plain {
    ($($(#[$($attribute:tt)*])* $visibility:vis struct $name:ident {
        $($(#[$($field_attribute:tt)*])* $field_visibility:vis $field:ident: $type:ty),+ $(,)?
    })+) => {$(
        $(#[$($attribute)*])*
        #[repr(C)]
        #[derive(Clone, Copy)]
        $visibility struct $name {
            $($(#[$($field_attribute)*])* $field_visibility $field: $type,)+
        }

        $crate::__implement_plain! { [] [] $(#[$($attribute)*])* $name $($(#[$($field_attribute)*])* $field)+ }
    )+};
}

/// Pairs the struct's name and each field's with its `cfg` conditions, drops other attributes, and implements [`Plain`].
/// The brackets hold the finished pairs, and the conditions so far of the next name.
#[doc(hidden)]
#[macro_export]
macro_rules! __implement_plain {
    ([[$($condition:tt)*] $name:ident $([$($field_condition:tt)*] $field:ident)+] []) => {
        $(#[cfg $condition])*
        // SAFETY: any bytes make a value of each field, and so of the struct. An attribute can change a struct, so this
        // compiles only if the struct as it is has just these fields, and their types there are `Plain`.
        unsafe impl $crate::Plain for $name {
            fn all_primitives(offset: usize, test: &dyn Fn(usize, &str) -> bool) -> bool {
                let _ = |Self { $($(#[cfg $field_condition])* $field: _,)+ }: Self| ();
                $(
                    $(#[cfg $field_condition])*
                    if !$crate::Plain::all_primitives_of_field(
                        |value: Self| value.$field,
                        offset + ::core::mem::offset_of!(Self, $field),
                        test,
                    ) {
                        return false;
                    }
                )+
                true
            }
        }
    };
    // One step for all that is left, so that a long struct stays within the limit of recursion.
    ([$($done:tt)*] [] $($(#[doc $($text:tt)*])* $name:ident)+) => {
        $crate::__implement_plain! { [$($done)* $([] $name)+] [] }
    };
    ([$($done:tt)*] $conditions:tt $(#[doc $($text:tt)*])* $name:ident $($rest:tt)*) => {
        $crate::__implement_plain! { [$($done)* $conditions $name] [] $($rest)* }
    };
    ($done:tt [$($conditions:tt)*] #[cfg $condition:tt] $($rest:tt)*) => {
        $crate::__implement_plain! { $done [$($conditions)* $condition] $($rest)* }
    };
    ($done:tt $conditions:tt #$other:tt $($rest:tt)*) => {
        $crate::__implement_plain! { $done $conditions $($rest)* }
    };
}

macro_rules! primitives {
    ($($(<$parameter:ident>)? for $type:ty = $name:literal: |$value:ident| $to:expr, |$word:ident| $from:expr;)*) => {$(
        // SAFETY: any bytes make a value.
        #[allow(clippy::unnecessary_cast)]
        unsafe impl$(<$parameter: 'static>)? Plain for $type {
            const PRIMITIVE: Option<&'static str> = Some($name);

            #[inline]
            fn to_word(&self) -> u64 {
                let $value = *self;
                $to as u64
            }

            #[inline]
            unsafe fn from_word($word: u64) -> Self {
                $from as Self
            }
        }
    )*};
}

primitives! {
    for i8 = "SByte": |value| value as u32, |word| word;
    for u8 = "Byte": |value| value, |word| word;
    for i16 = "Int16": |value| value as u32, |word| word;
    for u16 = "UInt16": |value| value, |word| word;
    for i32 = "Int32": |value| value as u32, |word| word;
    for u32 = "UInt32": |value| value, |word| word;
    for i64 = "Int64": |value| value, |word| word;
    for u64 = "UInt64": |value| value, |word| word;
    for f32 = "Single": |value| value.to_bits(), |word| f32::from_bits(word as u32);
    for f64 = "Double": |value| value.to_bits(), |word| f64::from_bits(word);
    for isize = "IntPtr": |value| value, |word| word;
    for usize = "IntPtr": |value| value, |word| word;
    <T> for *const T = "IntPtr": |value| value, |word| word;
    <T> for *mut T = "IntPtr": |value| value, |word| word;
}

// SAFETY: any bytes make each element.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {
    fn all_primitives(offset: usize, test: &dyn Fn(usize, &str) -> bool) -> bool {
        (0..N).all(|index| T::all_primitives(offset + index * size_of::<T>(), test))
    }
}

pub(super) const fn bank_of<T: Plain>() -> Bank {
    match T::PRIMITIVE {
        Some(name) if matches!(name.as_bytes(), b"Single" | b"Double") => Bank::Float,
        Some(_) => Bank::General,
        None => Bank::Unknown,
    }
}

/// Whether the managed type's values are `T`'s.
pub(super) fn is_plain<T: Plain>(ty: Ty) -> bool {
    if T::PRIMITIVE.is_some() || primitive_name(ty).is_some() {
        return T::PRIMITIVE == primitive_name(ty);
    }
    let Ok(storage) = ty.storage() else { return false };
    let has_no_pointers = storage.references().is_empty() && !storage.has_interior_pointers();
    has_no_pointers
        && storage.size() as usize == size_of::<T>()
        && T::all_primitives(0, &|offset, name| has_primitive(ty, offset, name))
}

fn primitive_name(ty: Ty) -> Option<&'static str> {
    if matches!(ty.form, Form::Pointer(_) | Form::FunctionPointer { .. }) {
        return Some("IntPtr");
    }
    let ty = ty.underlying().ok().filter(|ty| ty.is_primitive())?;
    Some(match ty.known()? {
        Known::Char => "UInt16",
        Known::UIntPtr => "IntPtr",
        _ => ty.definition()?.name,
    })
}

/// Whether a value of the type has this primitive at this offset. A `bool` field is a byte.
fn has_primitive(ty: Ty, offset: usize, name: &str) -> bool {
    if let Some(own) = primitive_name(ty) {
        return offset == 0 && (own == name || own == "Boolean" && name == "Byte");
    }
    let rows = ty.definition().and_then(|definition| definition.module.assembly.fields_of(definition.row).ok());
    let fields = || rows.clone().into_iter().flatten().filter_map(|row| ty.field(row).ok()).filter(|f| !f.is_static());
    // A fixed buffer and an inline array are one field, repeated.
    let repeats = fields().count() == 1;
    fields().any(|field| {
        let (Ok(start), Ok(storage)) = (field.offset(), field.ty.storage()) else { return false };
        let (inner, size) = (offset.wrapping_sub(start as usize), storage.size() as usize);
        (repeats || inner < size) && has_primitive(field.ty, inner % size, name)
    })
}
