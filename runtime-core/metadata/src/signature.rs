//! A cursor over signature blobs (ECMA-335 II.23.2).
//!
//! Types are in prefix notation: [`Signature::element`] reads one node, and says which types follow it.

use crate::cells::TypeDefOrRef;
use crate::rows::decode_coded;
use crate::{Error, Part, Reader, Result, Token};

/// How deeply types may nest in one signature. Code that recurses over elements holds itself to this.
pub const MAX_SIGNATURE_DEPTH: u32 = 128;

const FIELD: u8 = 0x06;
const LOCALS: u8 = 0x07;
const INSTANTIATION: u8 = 0x0A;
const VALUE_TYPE: u8 = 0x11;
const CLASS: u8 = 0x12;
const MALFORMED: Error = Error::Malformed(Part::Signature);

macro_rules! primitives {
    ($($code:literal $variant:ident $name:literal,)*) => {
        /// The types that a signature names with one byte.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Primitive {
            $($variant = $code,)*
        }

        impl Primitive {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            #[inline]
            pub const fn from_code(code: u8) -> Option<Self> {
                match code {
                    $($code => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// Its name in the `System` namespace.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

primitives! {
    0x01 Void "Void", 0x02 Bool "Boolean", 0x03 Char "Char",
    0x04 I8 "SByte", 0x05 U8 "Byte", 0x06 I16 "Int16", 0x07 U16 "UInt16",
    0x08 I32 "Int32", 0x09 U32 "UInt32", 0x0A I64 "Int64", 0x0B U64 "UInt64",
    0x0C F32 "Single", 0x0D F64 "Double", 0x0E String "String", 0x16 TypedReference "TypedReference",
    0x18 ISize "IntPtr", 0x19 USize "UIntPtr", 0x1C Object "Object",
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Primitive(Primitive),
    Named {
        ty: Token,
        is_value_type: bool,
    },
    /// `arity` types follow.
    Instance {
        definition: Token,
        is_value_type: bool,
        arity: u32,
    },
    TypeParameter(u32),
    MethodParameter(u32),
    /// The target type follows.
    Pointer,
    /// The target type follows.
    ByRef,
    /// The element type follows.
    Vector,
    /// The element type follows, then a [`Signature::array_shape`].
    Array,
    /// The return type and the parameters follow.
    FunctionPointer(MethodHeader),
    /// The modified type follows.
    Modifier {
        ty: Token,
        is_required: bool,
    },
    /// The local's type follows.
    Pinned,
    /// The first of a call's variable arguments follows.
    Sentinel,
}

/// The start of a method or property signature. The return type follows, then the parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MethodHeader {
    pub convention: u8,
    pub generic_arity: u32,
    pub param_count: u32,
}

impl MethodHeader {
    #[inline]
    pub fn has_this(self) -> bool {
        self.convention & 0x20 != 0
    }

    /// Whether `this` is also listed as the first parameter.
    #[inline]
    pub fn has_explicit_this(self) -> bool {
        self.convention & 0x40 != 0
    }

    #[inline]
    pub fn is_vararg(self) -> bool {
        self.convention & 0x0F == 5
    }

    pub fn is_unmanaged(self) -> bool {
        matches!(self.convention & 0x0F, 1..=4 | 9)
    }
}

/// Declared sizes and lower bounds are no part of an array's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayShape {
    pub rank: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Signature<'a>(Reader<'a>);

impl<'a> Signature<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(Reader::new(bytes, Part::Signature))
    }

    /// The bytes not yet read.
    #[inline]
    pub fn bytes(&self) -> &'a [u8] {
        self.0.rest()
    }

    #[inline]
    pub fn is_field(&self) -> bool {
        self.0.peek() == Some(FIELD)
    }

    #[inline]
    fn expect(&mut self, kind: u8) -> Result<()> {
        if self.0.u8()? == kind { Ok(()) } else { Err(MALFORMED) }
    }

    /// A number of items. Each takes a byte or more, so callers may allocate that many.
    #[inline]
    fn count(&mut self) -> Result<u32> {
        let count = self.0.compressed()?;
        if count as usize <= self.bytes().len() { Ok(count) } else { Err(Error::Truncated(Part::Signature)) }
    }

    #[inline]
    fn token(&mut self) -> Result<Token> {
        decode_coded(TypeDefOrRef::TABLES, self.0.compressed()?)
    }

    /// The field's type follows.
    #[inline]
    pub fn field_header(&mut self) -> Result<()> {
        self.expect(FIELD)
    }

    /// The number of local variables whose types follow.
    pub fn locals_header(&mut self) -> Result<u32> {
        self.expect(LOCALS)?;
        self.count()
    }

    /// The number of a generic method's arguments that follow.
    pub fn instantiation_header(&mut self) -> Result<u32> {
        self.expect(INSTANTIATION)?;
        self.count()
    }

    pub fn method_header(&mut self) -> Result<MethodHeader> {
        let convention = self.0.u8()?;
        if matches!(convention & 0x0F, FIELD | LOCALS | INSTANTIATION..) {
            return Err(MALFORMED);
        }
        let generic_arity = if convention & 0x10 != 0 { self.0.compressed()? } else { 0 };
        Ok(MethodHeader { convention, generic_arity, param_count: self.count()? })
    }

    #[inline(always)]
    pub fn element(&mut self) -> Result<Element> {
        Ok(match self.0.u8()? {
            0x0F => Element::Pointer,
            0x10 => Element::ByRef,
            code @ (VALUE_TYPE | CLASS) => Element::Named { ty: self.token()?, is_value_type: code == VALUE_TYPE },
            0x13 => Element::TypeParameter(self.0.compressed()?),
            0x14 => Element::Array,
            0x15 => match self.0.u8()? {
                code @ (VALUE_TYPE | CLASS) => {
                    let definition = self.token()?;
                    Element::Instance { definition, is_value_type: code == VALUE_TYPE, arity: self.count()? }
                }
                _ => return Err(MALFORMED),
            },
            0x1B => Element::FunctionPointer(self.method_header()?),
            0x1D => Element::Vector,
            0x1E => Element::MethodParameter(self.0.compressed()?),
            code @ (0x1F | 0x20) => Element::Modifier { ty: self.token()?, is_required: code == 0x1F },
            0x41 => Element::Sentinel,
            0x45 => Element::Pinned,
            code => Element::Primitive(Primitive::from_code(code).ok_or(MALFORMED)?),
        })
    }

    /// The next element that is not a modifier, `pinned` or a sentinel.
    #[inline(always)]
    pub fn plain_element(&mut self) -> Result<Element> {
        loop {
            match self.element()? {
                Element::Modifier { .. } | Element::Pinned | Element::Sentinel => {}
                element => return Ok(element),
            }
        }
    }

    pub fn array_shape(&mut self) -> Result<ArrayShape> {
        let rank = self.0.compressed()?;
        for _sizes_then_bounds in 0..2 {
            for _ in 0..self.count()? {
                self.0.compressed()?;
            }
        }
        if rank == 0 { Err(MALFORMED) } else { Ok(ArrayShape { rank }) }
    }

    pub fn skip_type(&mut self) -> Result<()> {
        self.skip_nested(MAX_SIGNATURE_DEPTH)
    }

    fn skip_nested(&mut self, depth_left: u32) -> Result<()> {
        let depth_left = depth_left.checked_sub(1).ok_or(Error::SignatureTooDeep)?;
        let element = self.plain_element()?;
        let children = match element {
            Element::Instance { arity, .. } => arity,
            Element::FunctionPointer(header) => header.param_count + 1,
            Element::Pointer | Element::ByRef | Element::Vector | Element::Array => 1,
            _ => 0,
        };
        (0..children).try_for_each(|_| self.skip_nested(depth_left))?;
        if element == Element::Array {
            self.array_shape()?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nesting_is_limited() {
        let mut bytes = [0x1D; MAX_SIGNATURE_DEPTH as usize + 1];
        bytes[MAX_SIGNATURE_DEPTH as usize] = Primitive::I32 as u8;
        assert_eq!(Signature::new(&bytes[1..]).skip_type(), Ok(()));
        assert_eq!(Signature::new(&bytes).skip_type(), Err(Error::SignatureTooDeep));
    }

    #[test]
    fn a_count_cannot_exceed_the_blob() {
        assert_eq!(Signature::new(&[LOCALS, 2, 8, 8]).locals_header(), Ok(2));
        assert_eq!(Signature::new(&[LOCALS, 3, 8, 8]).locals_header(), Err(Error::Truncated(Part::Signature)));
    }
}
