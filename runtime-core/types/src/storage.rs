//! How values are held in registers and in memory.

use crate::Ty;

/// What a register holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    I32,
    I64,
    F32,
    F64,
    /// An object or a managed pointer.
    Ref,
}

/// A value that fits one register, as memory holds it. Unmanaged pointers are `I64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    Object,
    /// A managed pointer, which only stacks hold.
    Interior,
}

impl Scalar {
    #[inline]
    pub const fn size(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Object | Self::Interior => 8,
        }
    }

    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::I8 | Self::U8 | Self::I16 | Self::U16 | Self::I32 | Self::U32 => Kind::I32,
            Self::I64 | Self::U64 => Kind::I64,
            Self::F32 => Kind::F32,
            Self::F64 => Kind::F64,
            Self::Object | Self::Interior => Kind::Ref,
        }
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    #[inline]
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }
}

/// The instance fields of a type. A struct's offsets count from its first byte, and a class's from its header.
#[derive(Debug)]
pub struct Layout {
    pub size: u32,
    pub alignment: u32,
    /// The offset of each field that the type itself declares, by its index there; 0 for a static one.
    pub offsets: &'static [u32],
    /// The offsets of all object references, ascending.
    pub references: &'static [u32],
    pub has_interior_pointers: bool,
    /// It holds an inline array or a fixed buffer, so a span may end where it does.
    pub has_buffer: bool,
    /// The struct is best moved as 16-byte vectors.
    pub is_vectors: bool,
    /// Set if a struct is nothing but one to four floats of one type.
    pub floats: Option<(Scalar, u8)>,
    /// A struct's scalars by ascending offset, if they are few, disjoint and all of its state.
    pub scalars: Option<&'static [(u32, Scalar)]>,
}

#[derive(Clone, Copy, Debug)]
#[repr(usize)]
pub enum Storage {
    Scalar(Scalar),
    Struct(&'static Layout),
}

impl Storage {
    #[inline]
    pub fn size(self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Struct(layout) => layout.size,
        }
    }

    pub fn alignment(self) -> u32 {
        match self {
            Self::Scalar(scalar) => scalar.size(),
            Self::Struct(layout) => layout.alignment,
        }
    }

    /// The offsets of the object references in the value.
    pub fn references(self) -> &'static [u32] {
        match self {
            Self::Scalar(Scalar::Object) => &[0],
            Self::Scalar(_) => &[],
            Self::Struct(layout) => layout.references,
        }
    }

    pub fn has_interior_pointers(self) -> bool {
        match self {
            Self::Scalar(scalar) => scalar == Scalar::Interior,
            Self::Struct(layout) => layout.has_interior_pointers,
        }
    }
}

/// A type whose storage is known.
#[derive(Clone, Copy, Debug)]
pub struct Typed {
    pub ty: Ty,
    pub storage: Storage,
}

#[derive(Debug)]
pub struct Signature {
    /// `this`, if there is one, comes first.
    pub parameters: &'static [Typed],
    pub result: Option<Typed>,
    pub has_this: bool,
}
