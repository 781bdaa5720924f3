//! The forms of a declaration: as data, from which C# is written, and as a type, against which Rust is checked.

use crate::types::Spelling;
use core::marker::PhantomData;

/// A static method of the overlay.
pub struct Signature {
    pub name: &'static str,
    pub doc: &'static str,
    pub parameters: &'static [(&'static str, Spelling)],
    pub result: Spelling,
}

pub struct Enum {
    pub name: &'static str,
    pub doc: &'static str,
    /// Each member stands for a bit, and not for its position.
    pub is_flags: bool,
    pub members: &'static [&'static str],
}

pub struct Constant {
    pub name: &'static str,
    pub value: u32,
}

/// Stands for a parameter or a result that is declared as `T`.
pub struct Declared<T>(PhantomData<T>);

impl<T> Declared<T> {
    pub const NEW: Self = Self(PhantomData);
}

/// The type that stands for one native or hook.
pub trait Function {
    /// Its place among the `SIGNATURES` of its module.
    const INDEX: usize;
    /// A tuple with a [`Declared`] for each parameter.
    type Parameters;
    const PARAMETERS: Self::Parameters;
    type Result;
}

/// Declares a module's `SIGNATURES`, and a [`Function`] for each.
macro_rules! functions {
    ($($(#[doc = $doc:literal])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $(-> $result:ty)?;)*) => {
        enum Position { $($name),* }

        pub const SIGNATURES: &[$crate::Signature] = &[$($crate::Signature {
            name: stringify!($name),
            doc: concat!($($doc),*),
            parameters: &[$((stringify!($parameter), <$type as $crate::types::Spelled>::SPELLING)),*],
            result: <functions!(@result $($result)?) as $crate::types::Spelled>::SPELLING,
        }),*];

        $(
            $(#[doc = $doc])*
            pub struct $name;

            impl $crate::Function for $name {
                const INDEX: usize = Position::$name as usize;
                type Parameters = ($($crate::Declared<$type>,)*);
                const PARAMETERS: Self::Parameters = ($($crate::Declared::<$type>::NEW,)*);
                type Result = functions!(@result $($result)?);
            }
        )*
    };
    (@result) => { () };
    (@result $result:ty) => { $result };
}

pub(crate) use functions;
