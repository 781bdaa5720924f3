//! Rust values on their way into managed code.

use super::plain::{bank_of, is_plain};
use super::{Declaration, Kept, Object, Plain, Text};
use crate::state::Thread;
use crate::support::{Bank, Outcome, ToBits};
use crate::{exec, objects};
use cilica_types::{Fault, Form, Known, LoadError, Ty, Typed};
use core::cell::Cell;

pub(super) const MAX_ARGUMENTS: usize = 8;

/// A span's reference and length.
pub(crate) type Span = [u64; 2];

/// A value that a [`Function`](crate::Function) takes.
///
/// | Rust | C# |
/// |---|---|
/// | [`Plain`] | Numbers, enums, pointers and structs of those |
/// | `bool` | `bool` |
/// | `&str`, and `String` with the feature `std` | `string`, a copy |
/// | `&[T]` | `ReadOnlySpan<T>`, with no copy |
/// | `&mut [T]` | `Span<T>`, with no copy |
/// | `&Cell<T>` | `ref T`, `out T`, `in T` or `T*` |
/// | `&`[`Object`], `&`[`Text`], `&`[`Kept`] | Any class, interface or array. The call checks the object's class |
/// | [`Kept`] | The same, and the call releases it |
/// | `Option` of a string or an object | The same, or `null` |
pub trait Argument {
    #[doc(hidden)]
    const BANK: Bank = Bank::General;

    /// It is a register's bits and no more, which `number` gives without the thread.
    #[doc(hidden)]
    const IS_NUMBER: bool = false;

    #[doc(hidden)]
    fn fits(ty: Ty, declaration: Declaration) -> bool;

    #[doc(hidden)]
    fn number(&self) -> u64 {
        unreachable!("it needs the thread")
    }

    /// The value as [`ToBits`] has it, for a parameter of a type that fits. A span is built in `span`.
    #[doc(hidden)]
    #[inline]
    fn word(&mut self, _thread: &Thread, _ty: Option<Ty>, _span: &mut Span) -> Outcome<u64> {
        Ok(self.number())
    }
}

/// The arguments that are references, which may therefore be null.
pub(crate) trait Reference: Argument {}

impl<T: Plain> Argument for T {
    const BANK: Bank = bank_of::<T>();
    const IS_NUMBER: bool = T::PRIMITIVE.is_some();

    fn fits(ty: Ty, _: Declaration) -> bool {
        is_plain::<T>(ty)
    }

    #[inline]
    fn number(&self) -> u64 {
        self.to_word()
    }
}

/// `[LibraryImport]` turns a `bool` into an integer.
pub(super) fn is_bool(ty: Ty, declaration: Declaration) -> bool {
    let is_integer = matches!(ty.known(), Some(Known::SByte | Known::Byte | Known::Int32 | Known::UInt32));
    ty.is(Known::Boolean) || is_integer && declaration == Declaration::Import
}

impl Argument for bool {
    const IS_NUMBER: bool = true;

    fn fits(ty: Ty, declaration: Declaration) -> bool {
        is_bool(ty, declaration)
    }

    #[inline]
    fn number(&self) -> u64 {
        self.to_bits()
    }
}

/// Whether the type is this kind of span, of `T`.
pub(super) fn is_span<T: Plain>(ty: Ty, kind: Known) -> bool {
    ty.is(kind) && ty.arguments().first().is_some_and(|element| is_plain::<T>(element))
}

#[inline]
fn fill_span<T>(elements: *const [T], span: &mut Span) -> Outcome<u64> {
    const TOO_LONG: LoadError =
        LoadError::Described(Fault::PlatformNotSupported, &"a span holds at most 2^31 - 1 elements");
    *span = [elements.cast::<T>() as u64, i32::try_from(elements.len()).map_err(|_| TOO_LONG)? as u64];
    Ok(span.as_ptr() as u64)
}

impl<T: Plain> Argument for &[T] {
    const BANK: Bank = Bank::Span;

    fn fits(ty: Ty, _: Declaration) -> bool {
        is_span::<T>(ty, Known::ReadOnlySpan)
    }

    #[inline]
    fn word(&mut self, _: &Thread, _: Option<Ty>, span: &mut Span) -> Outcome<u64> {
        fill_span(*self, span)
    }
}

impl<T: Plain> Argument for &mut [T] {
    const BANK: Bank = Bank::Span;

    fn fits(ty: Ty, _: Declaration) -> bool {
        is_span::<T>(ty, Known::Span) || is_span::<T>(ty, Known::ReadOnlySpan)
    }

    #[inline]
    fn word(&mut self, _: &Thread, _: Option<Ty>, span: &mut Span) -> Outcome<u64> {
        fill_span(core::ptr::from_mut(*self), span)
    }
}

/// Whether the type is a managed or an unmanaged pointer to `T`.
pub(super) fn points_at<T: Plain>(ty: Ty) -> bool {
    matches!(ty.form, Form::ByRef(target) | Form::Pointer(target) if is_plain::<T>(target))
}

impl<T: Plain> Argument for &Cell<T> {
    fn fits(ty: Ty, _: Declaration) -> bool {
        points_at::<T>(ty)
    }

    #[inline]
    fn word(&mut self, _: &Thread, _: Option<Ty>, _: &mut Span) -> Outcome<u64> {
        Ok(self.as_ptr() as u64)
    }
}

macro_rules! references {
    ($($(#[$attribute:meta])* $type:ty: $fits:expr, |$value:ident, $thread:ident| $object:expr;)*) => {$(
        $(#[$attribute])*
        impl Reference for $type {}

        $(#[$attribute])*
        impl Argument for $type {
            fn fits(ty: Ty, _: Declaration) -> bool {
                $fits(ty)
            }

            #[inline]
            fn word(&mut self, $thread: &Thread, ty: Option<Ty>, _: &mut Span) -> Outcome<u64> {
                let $value = self;
                let object = $object?;
                exec::check_cast($thread, object, ty.expect("a reference has a parameter"))?;
                Ok(object.to_bits())
            }
        }
    )*};
}

references! {
    &str: |ty: Ty| ty.is(Known::String), |text, thread| objects::new_string(thread, text);
    #[cfg(feature = "std")]
    std::string::String: |ty: Ty| ty.is(Known::String), |text, thread| objects::new_string(thread, text);
    &Object<'_>: |ty: Ty| ty.is_reference_type(), |object, thread| object.target_for(thread);
    &Text<'_>: |ty: Ty| ty.is(Known::String), |text, thread| text.target_for(thread);
    &Kept: |ty: Ty| ty.is_reference_type(), |kept, thread| kept.target_for(thread);
    Kept: |ty: Ty| ty.is_reference_type(), |kept, thread| kept.take(thread);
}

impl<T: Reference> Argument for Option<T> {
    fn fits(ty: Ty, declaration: Declaration) -> bool {
        T::fits(ty, declaration)
    }

    #[inline]
    fn word(&mut self, thread: &Thread, ty: Option<Ty>, span: &mut Span) -> Outcome<u64> {
        self.as_mut().map_or(Ok(0), |value| value.word(thread, ty, span))
    }
}

/// All that a [`Function`](crate::Function) takes: `()`, one [`Argument`], or a tuple of up to eight.
pub trait Arguments {
    #[doc(hidden)]
    const BANKS: &[Bank];

    #[doc(hidden)]
    fn fit(parameters: &[Typed]) -> bool;

    #[doc(hidden)]
    fn words(&mut self, thread: &Thread, parameters: &[Typed], words: &mut [u64], spans: &mut [Span]) -> Outcome<()>;
}

/// It cannot panic, so it costs nothing for the arguments that do not look at their type.
#[inline(always)]
fn type_at(parameters: &[Typed], index: usize) -> Option<Ty> {
    parameters.get(index).map(|parameter| parameter.ty)
}

impl<T: Argument> Arguments for T {
    const BANKS: &[Bank] = &[T::BANK];

    fn fit(parameters: &[Typed]) -> bool {
        <(T,)>::fit(parameters)
    }

    #[inline]
    fn words(&mut self, thread: &Thread, parameters: &[Typed], words: &mut [u64], spans: &mut [Span]) -> Outcome<()> {
        words[0] = self.word(thread, type_at(parameters, 0), &mut spans[0])?;
        Ok(())
    }
}

macro_rules! tuples {
    ($(($($index:tt $type:ident),*))*) => {$(
        impl<$($type: Argument),*> Arguments for ($($type,)*) {
            const BANKS: &[Bank] = &[$($type::BANK),*];

            fn fit(parameters: &[Typed]) -> bool {
                parameters.len() == Self::BANKS.len() $(&& $type::fits(parameters[$index].ty, Declaration::Method))*
            }

            #[inline]
            fn words(&mut self, _thread: &Thread, _parameters: &[Typed], _words: &mut [u64], _spans: &mut [Span]) -> Outcome<()> {
                $(_words[$index] = self.$index.word(_thread, type_at(_parameters, $index), &mut _spans[$index])?;)*
                Ok(())
            }
        }
    )*};
}

tuples! {
    ()
    (0 A)
    (0 A, 1 B)
    (0 A, 1 B, 2 C)
    (0 A, 1 B, 2 C, 3 D)
    (0 A, 1 B, 2 C, 3 D, 4 E)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G)
    (0 A, 1 B, 2 C, 3 D, 4 E, 5 F, 6 G, 7 H)
}
