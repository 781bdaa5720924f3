//! The operations, and what each one may do.

use super::{GuardKind, Helper, ShapeId, Slot};
use cilica_base::entity;
use cilica_lower::{AtomicOp, BinaryOp, Condition, Conversion, Fence, Symbol, UnaryOp};
use cilica_types::{Fault, Kind, LoadError, Scalar, Ty};

entity!(pub AddressId, "a");
entity!(pub CallId, "call");
entity!(pub TableId, "table");

/// The bits of a register above an `I32` are unspecified.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    I32,
    I64,
    F32,
    F64,
    V128,
}

impl Type {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    pub(crate) fn kind(self) -> Kind {
        match self {
            Self::I32 => Kind::I32,
            Self::F32 => Kind::F32,
            Self::F64 => Kind::F64,
            Self::I64 | Self::Void | Self::V128 => Kind::I64,
        }
    }

    pub(crate) fn bits(self) -> u32 {
        Width::from(self).size() * 8
    }
}

impl From<Kind> for Type {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::I32 => Self::I32,
            Kind::I64 | Kind::Ref => Self::I64,
            Kind::F32 => Self::F32,
            Kind::F64 => Self::F64,
        }
    }
}

/// How memory holds a value. The narrow integers extend to `I32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
    F32,
    F64,
    V128,
}

impl Width {
    #[inline]
    pub fn size(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
            Self::V128 => 16,
        }
    }

    #[inline]
    pub fn ty(self) -> Type {
        match self {
            Self::I8 | Self::U8 | Self::I16 | Self::U16 | Self::I32 => Type::I32,
            Self::I64 => Type::I64,
            Self::F32 => Type::F32,
            Self::F64 => Type::F64,
            Self::V128 => Type::V128,
        }
    }

    /// The extension that a load of this width applies.
    pub(crate) fn narrow(self) -> Option<Scalar> {
        match self {
            Self::I8 => Some(Scalar::I8),
            Self::U8 => Some(Scalar::U8),
            Self::I16 => Some(Scalar::I16),
            Self::U16 => Some(Scalar::U16),
            _ => None,
        }
    }
}

impl From<Scalar> for Width {
    fn from(scalar: Scalar) -> Self {
        match scalar {
            Scalar::I8 => Self::I8,
            Scalar::U8 => Self::U8,
            Scalar::I16 => Self::I16,
            Scalar::U16 => Self::U16,
            _ => Type::from(scalar.kind()).into(),
        }
    }
}

impl From<Type> for Width {
    fn from(ty: Type) -> Self {
        match ty {
            Type::I32 => Self::I32,
            Type::I64 | Type::Void => Self::I64,
            Type::F32 => Self::F32,
            Type::F64 => Self::F64,
            Type::V128 => Self::V128,
        }
    }
}

/// Which memory an access touches. Different classes never overlap, except that `Unknown` may be any but the last three.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Alias {
    Unknown,
    /// The base is an object, so accesses at disjoint offsets are disjoint.
    Field,
    /// In an array or a string. The number is the size of its elements up to 254, [`Alias::REFERENCES`] if a reference is
    /// accessed, or [`Alias::ANY_ELEMENT`].
    Element(u8),
    Static,
    Frame,
    /// The runtime's own data.
    Runtime,
    /// Never written once its address can be had.
    Invariant,
    /// The length of an array or a string, which is invariant too.
    Length,
}

impl Alias {
    pub const REFERENCES: u8 = 0;
    pub const ANY_ELEMENT: u8 = u8::MAX;

    pub fn is_invariant(self) -> bool {
        matches!(self, Self::Invariant | Self::Length)
    }
}

/// A load's or store's address is its first argument plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub offset: i32,
    pub width: Width,
    pub alias: Alias,
    /// A load acquires and a store releases.
    pub ordered: bool,
}

impl Access {
    pub fn new(offset: i32, width: Width, alias: Alias) -> Self {
        Self { offset, width, alias, ordered: false }
    }
}

/// An address that the runtime supplies when the code is linked. None is null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Symbol(Symbol),
    /// An object of exactly this type, which a static readonly field keeps alive.
    Object(usize, Ty),
    /// What [`Helper::Fail`] takes.
    Error(Failure),
}

/// Compares by address.
#[derive(Clone, Copy, Debug)]
pub struct Failure(pub &'static LoadError);

impl PartialEq for Failure {
    fn eq(&self, other: &Self) -> bool {
        core::ptr::eq(self.0, other.0)
    }
}

impl Eq for Failure {}

impl core::hash::Hash for Failure {
    fn hash<H: core::hash::Hasher>(&self, hasher: &mut H) {
        self.0.fault().hash(hasher);
    }
}

/// Where one piece of an argument or a result travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    /// An X register. The address of a result's buffer is in number 8.
    General(u8),
    Float(u8),
    /// A scalar at this offset in the stack arguments.
    Stack(u32),
    /// The value is an address, from which `size` bytes are copied to this offset in the stack arguments.
    Block {
        offset: u32,
        size: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Callee {
    /// The node's last argument, after those that have locations, is the method's descriptor.
    Managed,
    Helper(Helper),
}

#[derive(Clone, Copy, Debug)]
pub struct CallData<'a> {
    pub callee: Callee,
    pub locations: &'a [Location],
    /// What the callee pops.
    pub stack_bytes: u32,
}

/// Arguments are given in brackets. A condition compares the first two, as it does in register code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// An `I32` is sign-extended, a float is its bits, and a `V128` is these bits twice.
    Const(i64),
    Address(AddressId),
    /// The address of a byte of a stack slot.
    Slot(Slot, u32),
    /// The address of a byte of this function's stack arguments, which are its own to change.
    Incoming(u32),
    /// The address of the `ThreadHeader`.
    Thread,
    /// A link of a frame state, which is read through [`Graph::state_entries`](super::Graph::state_entries).
    State(ShapeId),
    /// Stands in frame states for an object that was never allocated: \[class\].
    Virtual {
        size: u32,
    },

    /// These come first in the entry block.
    Param(Location),
    Phi,
    /// Only between passes: stands for \[value\].
    Forward,
    /// Only between passes: holds the frame state of a loop's entry, for the guards that may be put there.
    Checkpoint,

    Unary(UnaryOp),
    /// Never a checked operator or a float's remainder. A divisor has been checked already.
    Binary(BinaryOp),
    /// One of the checked operators, which throws OverflowException.
    Checked(BinaryOp),
    /// \[left, right, addend\], on floats.
    FusedMultiplyAdd,
    /// A whole vector is a `V128`, and a half one an `F64`.
    Vector(cilica_lower::VectorOp),
    /// The low bits of an `I32`, read as this integer and extended to the node's type.
    Extend(Scalar),
    /// From `I64` to `I32`.
    Truncate,
    /// Unchecked, between numbers of 32 or 64 bits of which at least one is a float.
    Convert(Conversion),
    /// An `I32` 0 or 1.
    Compare(Condition),
    /// \[left, right, if it holds, if not\]
    Select(Condition),

    /// \[base\]
    Load(Access),
    /// \[base, value\]
    Store(Access),
    /// \[base, reference\], to memory that may be in the heap: the one place for release ordering and the barrier.
    StoreRef(Access),
    /// \[destination, source\], which are the same or disjoint. It stores no reference to the heap.
    Copy {
        size: u32,
    },
    /// \[destination\]
    Zero {
        size: u32,
    },
    /// \[address, value\], and then \[expected\] for a compare-exchange. It gives the old value, with a full fence.
    Atomic(AtomicOp, Scalar),
    Fence(Fence),
    /// \[size\]: an `I64` number of bytes, to be rounded up to 16 and checked against the stack's limit.
    Localloc {
        zeroed: bool,
    },
    /// \[value\] must be in a register or the frame here.
    KeepAlive,

    /// \[class\]: a zeroed object with its header set. The slow path is [`Helper::New`].
    Allocate {
        size: u32,
    },
    /// \[class, `I64` length\]: likewise, with its length set. The slow path, which a negative or large length must take,
    /// is [`Helper::NewArray`].
    AllocateArray {
        base_size: u16,
        element_size: u32,
    },

    /// Throws unless the condition holds.
    Check(Condition, Fault),
    /// Deoptimizes unless the condition holds.
    Guard(Condition, GuardKind),
    /// The stack check, and the poll of a method's entry. A function that calls no managed code has none.
    EntryPoll,
    Poll,

    /// Gives no value itself.
    Call(CallId),
    /// \[call\]: one piece of its result. These directly follow the call.
    Result(Location),
    /// A rarely taken call with at most three integer arguments, which preserves every register but its result's.
    SlowCall(Helper),

    Jump,
    /// To the first successor if the condition holds, and otherwise to the second.
    Branch(Condition),
    /// \[`I32` index\]: to the successor that the table gives or, past its end, to the first one.
    Switch(TableId),
    /// \[instruction\]: to the first successor, or to the second if that instruction threw.
    Invoke,
    /// The arguments go to [`Graph::result_locations`](super::Graph::result_locations).
    Return,
    TailCall(CallId),
    Deoptimize(GuardKind),
    /// What came before does not return.
    Unreachable,
}

impl Op {
    #[inline]
    pub fn floats(self) -> bool {
        use Op::*;
        matches!(self, Const(_) | Address(_) | Slot(..) | Incoming(_) | Thread | State(_) | Virtual { .. })
    }

    #[inline]
    pub fn is_terminator(self) -> bool {
        use Op::*;
        matches!(self, Jump | Branch(_) | Switch(_) | Invoke | Return | TailCall(_) | Deoptimize(_) | Unreachable)
    }

    /// Whether the value depends on the arguments alone, and computing it does nothing else.
    #[inline]
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(
            self,
            Unary(_)
                | Binary(_)
                | FusedMultiplyAdd
                | Vector(_)
                | Extend(_)
                | Truncate
                | Convert(_)
                | Compare(_)
                | Select(_)
        )
    }

    /// Whether it may go when nothing uses its value.
    #[inline]
    pub fn is_removable(self) -> bool {
        match self {
            Op::Load(access) => !access.ordered,
            Op::Phi | Op::Param(_) | Op::Result(_) | Op::Forward | Op::Allocate { .. } => true,
            _ => self.is_pure(),
        }
    }

    #[inline]
    pub fn can_throw(self) -> bool {
        use Op::*;
        matches!(self, Checked(_) | Allocate { .. } | AllocateArray { .. } | Check(..) | Call(_) | SlowCall(_))
    }
}
