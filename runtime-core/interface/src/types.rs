//! The types that a declaration may use, and how C# spells each. `Option` of a reference or a descriptor may be null.

#[derive(Clone, Copy)]
pub struct Spelling {
    /// Its name here, which may say more than C#'s.
    pub declared: &'static str,
    pub csharp: &'static str,
    pub is_nullable: bool,
    /// It is two parameters, of which the second is an `int` length.
    pub has_length: bool,
}

impl Spelling {
    pub(crate) const fn new(declared: &'static str, csharp: &'static str) -> Self {
        Self { declared, csharp, is_nullable: false, has_length: false }
    }

    pub(crate) const fn is_float(&self) -> bool {
        matches!(self.csharp.as_bytes(), b"double")
    }
}

pub trait Spelled {
    const SPELLING: Spelling;
}

impl<T: Spelled> Spelled for Option<T> {
    const SPELLING: Spelling = Spelling { is_nullable: true, ..T::SPELLING };
}

macro_rules! spellings {
    ($($type:ty = $csharp:literal;)*) => {$(
        impl Spelled for $type {
            const SPELLING: Spelling = Spelling::new(stringify!($type), $csharp);
        }
    )*};
}

spellings! {
    () = "void";
    bool = "bool";
    i32 = "int";
    i64 = "long";
    u64 = "ulong";
    isize = "nint";
    usize = "nuint";
    f64 = "double";
    *const u8 = "byte*";
    *const i32 = "int*";
    *mut u64 = "void*";
    *const *const u8 = "void**";
}

macro_rules! markers {
    (has_length: $has_length:literal, $($(#[$doc:meta])* $name:ident = $csharp:literal;)*) => {$(
        $(#[$doc])*
        pub enum $name {}

        impl Spelled for $name {
            const SPELLING: Spelling = Spelling { has_length: $has_length, ..Spelling::new(stringify!($name), $csharp) };
        }
    )*};
}

markers! {
    has_length: false,
    Object = "object";
    String = "string";
    Strings = "string[]";
    Array = "Array";
    Delegate = "Delegate";
    Exception = "Exception";
    RuntimeType = "RuntimeType";
    RuntimeTypes = "RuntimeType[]";
    /// The object that a collectible loader lives as long as.
    Loader = "Loader";
    /// Pairs of a method and an IL offset.
    Trace = "nint[]";

    /// The address of the runtime's descriptor, as are the next two.
    Type = "nint";
    Method = "nint";
    Field = "nint";
    /// A [`Method`] or a [`Field`].
    Member = "nint";
    Handle = "nint";

    RefByte = "ref byte";
    /// A word that other threads write.
    Signal = "ref int";
    OutInt = "out int";

    Table = "Table";
    ElementType = "CorElementType";
}

markers! {
    has_length: true,
    Chars = "ref char";
    Bytes = "ref byte";
    Ints = "ref int";
    Words = "ref nint";
    WritableBytes = "ref byte";
    PinnedBytes = "byte*";
    WritablePinnedBytes = "byte*";
}
