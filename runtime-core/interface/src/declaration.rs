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

impl Signature {
    /// Whether a native can be called with this. Its arguments are in at most eight registers. Only a leaf, which
    /// compiled code calls directly, has floats, and its result must fill 32 bits.
    pub const fn fits_registers(&self, is_leaf: bool) -> bool {
        let (mut rest, mut count, mut has_floats) = (self.parameters, 0, self.result.is_float());
        while let [(_, spelling), others @ ..] = rest {
            (rest, count, has_floats) =
                (others, count + 1 + spelling.has_length as u32, has_floats || spelling.is_float());
        }
        count <= 8 && if is_leaf { !matches!(self.result.csharp.as_bytes(), b"bool") } else { !has_floats }
    }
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

#[cfg(test)]
mod tests {
    use crate::types::Bytes;

    #[allow(dead_code, reason = "only the signatures are read")]
    mod samples {
        use super::Bytes;

        functions! {
            fn Half(x: f64) -> f64;
            fn IsOdd(x: i32) -> bool;
            fn Four(a: Bytes, b: Bytes, c: Bytes, d: Bytes);
            fn Nine(a: Bytes, b: Bytes, c: Bytes, d: Bytes, e: i32);
        }
    }

    #[test]
    fn a_native_must_fit_its_registers() {
        let fits = |index: usize| [false, true].map(|is_leaf| samples::SIGNATURES[index].fits_registers(is_leaf));
        assert_eq!([0, 1, 2, 3].map(fits), [[false, true], [true, false], [true, true], [false, false]]);
    }
}
