//! Managed values on their way out to Rust.

use super::arguments::is_bool;
use super::plain::{bank_of, is_plain};
use super::{Declaration, Object, Plain, Text};
use crate::exec;
use crate::state::Thread;
use crate::support::{Bank, FromBits, Outcome};
use cilica_types::{Fault, Known, Ty};
use core::marker::PhantomData;

/// A value that a [`Function`](crate::Function) returns.
///
/// | Rust | C# |
/// |---|---|
/// | `()` | `void` |
/// | [`Plain`] | Numbers, enums, pointers and structs of those |
/// | `bool` | `bool` |
/// | [`Text`], and `String` with the feature `std` | `string` |
/// | [`Object`] | Any class, interface or array |
/// | `Option` of a string or an object | The same, or `null`, which is otherwise a `NullReferenceException` |
pub trait Returned {
    /// The type itself, borrowing the runtime for `'r` if it is an object.
    type Of<'r>;

    #[doc(hidden)]
    const BANK: Bank = Bank::General;

    /// It is a register's bits and no more, so it can be had without the thread.
    #[doc(hidden)]
    const IS_NUMBER: bool = false;

    /// `None` is `void`.
    #[doc(hidden)]
    fn fits(ty: Option<Ty>, declaration: Declaration) -> bool;

    #[doc(hidden)]
    fn read<'r>(thread: &Thread, word: Word<'r, Self>) -> Outcome<Self::Of<'r>>;
}

/// A managed value as [`FromBits`] takes it. Holding one proves that it may be read as a `T` which borrows for `'r`.
pub(crate) struct Word<'r, T: ?Sized>(u64, PhantomData<(&'r (), *const T)>);

impl<T: ?Sized> Word<'_, T> {
    /// # Safety
    /// The bits are a value of a type that fits `T`, and the runtime outlives the borrow. Unless the value is a number,
    /// the thread is running until it is read.
    #[inline(always)]
    pub(super) unsafe fn new(bits: u64) -> Self {
        Self(bits, PhantomData)
    }
}

/// The results that are references, which may therefore be null.
pub(crate) trait Reference: Returned {}

impl Returned for () {
    type Of<'r> = ();

    fn fits(ty: Option<Ty>, _: Declaration) -> bool {
        ty.is_none()
    }

    #[inline]
    fn read<'r>(_: &Thread, _: Word<'r, Self>) -> Outcome<Self::Of<'r>> {
        Ok(())
    }
}

impl<T: Plain> Returned for T {
    type Of<'r> = T;
    const BANK: Bank = bank_of::<T>();
    const IS_NUMBER: bool = T::PRIMITIVE.is_some();

    fn fits(ty: Option<Ty>, _: Declaration) -> bool {
        ty.is_some_and(is_plain::<T>)
    }

    #[inline]
    fn read<'r>(_: &Thread, word: Word<'r, Self>) -> Outcome<Self::Of<'r>> {
        // SAFETY: the word is a value of a managed type that fits `T`.
        Ok(unsafe { T::from_word(word.0) })
    }
}

impl Returned for bool {
    type Of<'r> = bool;
    const IS_NUMBER: bool = true;

    fn fits(ty: Option<Ty>, declaration: Declaration) -> bool {
        ty.is_some_and(|ty| is_bool(ty, declaration))
    }

    #[inline]
    fn read<'r>(_: &Thread, word: Word<'r, Self>) -> Outcome<Self::Of<'r>> {
        Ok(word.0 as u32 != 0)
    }
}

macro_rules! references {
    ($($(#[$attribute:meta])* $type:ty as $of:ty: $fits:expr, |$object:ident| $value:expr;)*) => {$(
        $(#[$attribute])*
        impl Reference for $type {}

        $(#[$attribute])*
        impl Returned for $type {
            type Of<'r> = $of;

            fn fits(ty: Option<Ty>, _: Declaration) -> bool {
                ty.is_some_and($fits)
            }

            fn read<'r>(thread: &Thread, word: Word<'r, Self>) -> Outcome<Self::Of<'r>> {
                // SAFETY: the word is null or a live reference.
                let Some(target) = (unsafe { FromBits::from_bits(word.0) }) else {
                    let message = format_args!("The host cannot take null as `{}`.", core::any::type_name::<Self>());
                    return Err(exec::fault_with(thread, Fault::NullReference, message));
                };
                let $object = Object::new(thread.vm, target)?;
                Ok($value)
            }
        }
    )*};
}

references! {
    Object<'_> as Object<'r>: |ty| ty.is_reference_type(), |object| object;
    Text<'_> as Text<'r>: |ty| ty.is(Known::String), |object| Text::new(object);
    #[cfg(feature = "std")]
    std::string::String as Self: |ty| ty.is(Known::String), |object| Self::from_utf16_lossy(Text::new(object).utf16());
}

impl<T: Reference> Returned for Option<T> {
    type Of<'r> = Option<T::Of<'r>>;

    fn fits(ty: Option<Ty>, declaration: Declaration) -> bool {
        T::fits(ty, declaration)
    }

    fn read<'r>(thread: &Thread, word: Word<'r, Self>) -> Outcome<Self::Of<'r>> {
        // An option fits only the types that its value fits.
        (word.0 != 0).then(|| T::read(thread, Word(word.0, PhantomData))).transpose()
    }
}
