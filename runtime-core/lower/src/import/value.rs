//! What the evaluation stack holds while a method is imported.
//!
//! A value costs no operation until one needs it in a register, so variables, constants, addresses and boxes can
//! fold into their uses.

use crate::{Place, Reg, Symbol};
use cilica_types::{Kind, Layout, Scalar, Storage, Ty, Typed};

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Register(Reg),
    /// A register plus an offset that is not zero.
    Offset(Reg, u32),
    Constant(u64),
    Symbol(Symbol),
}

/// What is known beyond a value's kind.
#[derive(Clone, Copy)]
#[repr(usize)]
pub enum Fact {
    None,
    /// 0 or 1.
    Bit,
    /// Already extended as this 8- or 16-bit integer is.
    Small(Scalar),
    /// Not null, and what a load through it touches.
    Address(Place),
    /// Null or an instance of the type.
    Declared(Ty),
    /// An object of just this type.
    Exact(Ty),
    /// A vector of just this type and length.
    Vector(Ty, u32),
    /// What `ldvirtftn` found: a method whose first parameter is an object.
    InstanceMethod,
    /// The value is the struct at this address. An exposed one is copied before anything writes to memory.
    Struct {
        layout: &'static Layout,
        is_exposed: bool,
    },
}

/// Work that the value still needs, unless its use makes it needless.
#[derive(Clone, Copy, PartialEq)]
#[repr(usize)]
pub enum Pending {
    None,
    /// To be boxed as this value type.
    Box(Ty),
    /// A symbol that is to be wrapped in the handle that `ldtoken` gives.
    Handle,
}

/// With this alignment, and its parts' tags of a word each, it is copied without a call.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct Value {
    pub kind: Kind,
    pub source: Source,
    pub fact: Fact,
    pub pending: Pending,
}

impl Fact {
    /// What holds for any scalar of a type.
    #[inline]
    pub fn of(ty: Ty, scalar: Scalar) -> Self {
        if scalar == Scalar::Object { Self::Declared(ty) } else { Self::of_scalar(scalar) }
    }

    #[inline]
    pub fn of_scalar(scalar: Scalar) -> Self {
        if scalar.size() < 4 { Self::Small(scalar) } else { Self::None }
    }
}

impl Value {
    pub const NULL: Self = Self::constant(Kind::Ref, 0);

    #[inline]
    pub const fn new(kind: Kind, source: Source, fact: Fact) -> Self {
        Self { kind, source, fact, pending: Pending::None }
    }

    #[inline]
    pub const fn register(kind: Kind, register: Reg) -> Self {
        Self::new(kind, Source::Register(register), Fact::None)
    }

    /// A variable or result. The register of a struct is its home's.
    #[inline]
    pub fn typed(typed: Typed, register: Reg) -> Self {
        match typed.storage {
            Storage::Scalar(scalar) => Self::register(scalar.kind(), register).with(Fact::of(typed.ty, scalar)),
            Storage::Struct(layout) => Self::in_home(layout, register),
        }
    }

    pub fn in_home(layout: &'static Layout, home: Reg) -> Self {
        Self::register(Kind::Ref, home).with(Fact::Struct { layout, is_exposed: false })
    }

    #[inline]
    pub const fn constant(kind: Kind, bits: u64) -> Self {
        Self::new(kind, Source::Constant(bits), Fact::None)
    }

    #[inline]
    pub const fn int(value: i32) -> Self {
        Self::constant(Kind::I32, value as u32 as u64)
    }

    pub fn bit(value: bool) -> Self {
        Self::int(value.into())
    }

    pub fn symbol(symbol: Symbol) -> Self {
        let kind = match symbol {
            Symbol::String(_) | Symbol::TypeObject(_) | Symbol::Statics(_) | Symbol::Data(_) => Kind::Ref,
            Symbol::Type(_) | Symbol::Class(_) | Symbol::Method(_) | Symbol::Field(_) => Kind::I64,
        };
        Self::new(kind, Source::Symbol(symbol), Fact::Address(Place::Unknown))
    }

    /// An address that is not null.
    #[inline]
    pub fn address(base: Reg, offset: u32, place: Place) -> Self {
        Self::new(Kind::Ref, Source::offset(base, offset), Fact::Address(place))
    }

    #[inline]
    pub const fn with(self, fact: Fact) -> Self {
        Self { fact, ..self }
    }

    /// The register that the value is read from.
    #[inline]
    pub fn base(&self) -> Option<Reg> {
        match self.source {
            Source::Register(base) | Source::Offset(base, _) => Some(base),
            Source::Constant(_) | Source::Symbol(_) => None,
        }
    }

    #[inline]
    pub fn bits(&self) -> Option<u64> {
        match (self.source, self.pending) {
            (Source::Constant(bits), Pending::None) if self.layout().is_none() => Some(bits),
            _ => None,
        }
    }

    #[inline]
    pub fn layout(&self) -> Option<&'static Layout> {
        if let Fact::Struct { layout, .. } = self.fact { Some(layout) } else { None }
    }

    /// The type that the value is the `Type` object of.
    pub fn reflected_type(&self) -> Option<Ty> {
        match (self.source, self.pending) {
            (Source::Symbol(Symbol::TypeObject(ty)), Pending::None) => Some(ty),
            _ => None,
        }
    }

    /// The type of the object, if it is known not to be null.
    pub fn exact_type(&self) -> Option<Ty> {
        match (self.pending, self.fact) {
            (Pending::Box(ty), _) => Some(ty).filter(|ty| ty.nullable_value().is_none()),
            (Pending::None, Fact::Exact(ty) | Fact::Vector(ty, _)) => Some(ty),
            _ => None,
        }
    }

    #[inline]
    pub fn is_never_null(&self) -> bool {
        match self.pending {
            Pending::None => matches!(self.fact, Fact::Address(_) | Fact::Exact(_) | Fact::Vector(..)),
            _ => self.exact_type().is_some(),
        }
    }

    /// Whether extending it as `scalar` would change nothing.
    pub fn fits(&self, scalar: Scalar) -> bool {
        match self.fact {
            Fact::Bit => true,
            Fact::Small(own) => own == scalar || own.size() < scalar.size() && (scalar.is_signed() || !own.is_signed()),
            _ => false,
        }
    }
}

impl Source {
    #[inline]
    pub fn offset(base: Reg, offset: u32) -> Self {
        if offset == 0 { Self::Register(base) } else { Self::Offset(base, offset) }
    }
}

/// Whether one register can hold values of both kinds.
#[inline]
pub fn is_same_class(a: Kind, b: Kind) -> bool {
    a == b || is_pointer(a) && is_pointer(b)
}

#[inline]
pub fn is_pointer(kind: Kind) -> bool {
    matches!(kind, Kind::I64 | Kind::Ref)
}

#[inline]
pub fn is_float(kind: Kind) -> bool {
    matches!(kind, Kind::F32 | Kind::F64)
}
