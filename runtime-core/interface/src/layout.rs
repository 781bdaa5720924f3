//! Offsets in the runtime's own data that the overlay reads. C# has them in the class `Layout`.
//!
//! The crate that owns a structure asserts, as it compiles, that the structure has these offsets.

use crate::Constant;

macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident = $value:literal;)*) => {
        $($(#[$doc])* pub const $name: u32 = $value;)*

        pub const CONSTANTS: &[Constant] = &[$(Constant { name: stringify!($name), value: $value }),*];
    };
}

constants! {
    /// In bytes, from the start of a class's descriptor.
    SHAPE_BASE_SIZE = 0;
    SHAPE_ELEMENT_SIZE = 4;

    /// In bytes, from a handle, whose target is first.
    HANDLE_DEPENDENT = 8;

    /// In bits, in the word that `TypeFacts` gives. It starts with the type's form, and each part ends where the next begins.
    FACTS_PRIMITIVE = 5;
    FACTS_RANK = 10;
    FACTS_TRAITS = 16;
    FACTS_SIZE = 32;

    /// The lowest number of a module that can be unloaded.
    FIRST_COLLECTIBLE_MODULE = 0x100_0000;
}
