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
    /// A pointer to a number. While that is above the next word, the handle needs `SettleHandle` before it is used.
    HANDLE_WINDOW = 16;
    HANDLE_SETTLED = 24;

    /// The sizes of a block of small objects and of a line in it, as powers of two.
    BLOCK_SHIFT = 15;
    LINE_SHIFT = 9;
    /// In bytes, from the start of a block: a flag for each line, and a count of objects whose addresses are not their hashes.
    BLOCK_HASHED_LINES = 32;
    BLOCK_MOVED_HASHES = 96;
    /// Where in its first page an object that is not in a block starts.
    LARGE_OBJECT_OFFSET = 64;

    /// In bits, in the word that `TypeFacts` gives. It starts with the type's form, and each part ends where the next begins.
    FACTS_PRIMITIVE = 5;
    FACTS_RANK = 10;
    FACTS_TRAITS = 16;
    FACTS_SIZE = 32;

    /// The lowest number of a module that can be unloaded.
    FIRST_COLLECTIBLE_MODULE = 0x100_0000;
}
