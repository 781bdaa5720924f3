//! Register code: one method instance, checked and folded, as both tiers read it.
//!
//! - A register holds one scalar of a fixed [`Kind`] and may be assigned many times. It starts undefined, and no path
//!   reads it before writing it. `I64` and `Ref` registers may stand for each other as operands.
//! - An 8- or 16-bit integer is held extended to `I32`, also as an argument or a result.
//! - Structs, and locals whose address is taken, live in [`Home`]s. A struct operand is a register that holds the
//!   address of its bytes. A home's register is set on entry and never assigned, so a home stays where it is while the
//!   activation changes tier.
//! - An operation that throws has written no register, and goes on at the entry of its [`Position::handler`].
//! - Every cycle of jumps passes an [`Op::LoopHead`].

use crate::operators::{AtomicOp, BinaryOp, Condition, Conversion, Fence, UnaryOp};
use crate::profile::{Count, Seen};
use cilica_base::entity;
use cilica_types::{Dispatch, Fault, Field, Kind, Layout, Literal, LoadError, Method, Scalar, Signature, Ty};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(pub u16);

impl cilica_base::Entity for Reg {
    #[inline]
    fn from_index(index: usize) -> Self {
        Self(index as u16)
    }

    #[inline]
    fn index(self) -> usize {
        self.0.into()
    }
}

impl core::fmt::Debug for Reg {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "r{}", self.0)
    }
}

entity!(
    /// The index of an operation.
    pub Label, "@"
);
entity!(
    /// An index into [`Code::counts`].
    pub CountId, "c"
);

/// Each clause takes two registers, so there are fewer of them than of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HandlerId(pub u16);

impl core::fmt::Display for HandlerId {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "h{}", self.0)
    }
}

pub struct Code {
    pub method: Method,
    pub signature: &'static Signature,
    /// The kind of each register. Register `i` receives parameter `i`; for a struct it is a home's register, and the
    /// entry copies the argument into that home.
    pub registers: &'static [Kind],
    /// By ascending register.
    pub homes: &'static [Home],
    /// The size of all homes together, a multiple of 16.
    pub homes_size: u32,
    /// Execution starts at the first.
    pub ops: &'static [Op],
    /// Each operation's IL offset, and then, if there are handlers, its handler's index or else `u32::MAX`.
    pub(crate) positions: &'static [u32],
    pub handlers: &'static [Handler],
    /// The home that holds the locals shared with filters. A method that has one is never inlined, and the first pass
    /// of an exception must be able to find its address in any tier's frame.
    pub environment: Option<Reg>,
    /// What the interpreter has counted.
    pub counts: &'static [Count],
    /// Only the user's methods have it.
    pub debug: Option<&'static DebugInfo>,
}

impl Code {
    #[inline]
    pub fn position(&self, at: Label) -> Position {
        let handler = self.positions.get(self.ops.len() + at.0 as usize).and_then(|&index| index.try_into().ok());
        Position { il_offset: self.positions[at.0 as usize], handler: handler.map(HandlerId) }
    }

    /// One for each operation.
    pub fn positions(&self) -> impl Iterator<Item = Position> {
        (0..self.ops.len() as u32).map(|at| self.position(Label(at)))
    }

    /// How many operations it has, apart from those that serve only a debugger.
    #[inline]
    pub fn size(&self) -> usize {
        self.ops.len() - self.debug.map_or(0, |debug| debug.added_ops as usize)
    }

    /// The variables that an interpreted frame keeps, dead or not.
    #[inline]
    pub fn kept_variables(&self) -> impl Iterator<Item = &'static Variable> + use<> {
        self.debug.filter(|debug| debug.witness.is_some()).map_or(&[][..], |debug| debug.variables).iter().flatten()
    }
}

/// What a debugger needs beyond the positions.
pub struct DebugInfo {
    /// The parameters, then the locals. A local that no reachable code uses has no place.
    pub variables: &'static [Option<Variable>],
    /// The operations before it give the variables their first values.
    pub body_start: Label,
    /// Only in a `Debug` build, whose variables all start as zero, and whose statements each start with an
    /// [`Op::Statement`]. It is assigned on entry and never read, so it survives only if the frame was never compiled.
    pub witness: Option<Reg>,
    pub(crate) added_ops: u32,
}

#[derive(Clone, Copy)]
pub struct Variable {
    pub ty: Ty,
    pub register: Reg,
    /// If it has one, it lies in memory, this far from the address in the register.
    pub offset: Option<u32>,
}

/// Memory in the frame, with unspecified contents on entry.
#[derive(Clone, Copy, Debug)]
pub struct Home {
    pub register: Reg,
    /// From the start of the homes, which is 16-aligned.
    pub offset: u32,
    pub size: u32,
    /// Object references or managed pointers. The collector scans no other home.
    pub holds_references: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub il_offset: u32,
    /// The innermost clause that protects the operation.
    pub handler: Option<HandlerId>,
}

/// One exception clause.
///
/// The first pass follows `next` and counts the catch and filter clauses that decline. The second enters every clause
/// on the way, at an [`Op::Caught`]: a catch or filter clause that finds the count above zero resumes with one less,
/// and a cleanup runs its body and resumes with the same count. That [`Op::Resume`] is protected by `next`.
#[derive(Clone, Copy, Debug)]
pub struct Handler {
    pub clause: Clause,
    pub entry: Label,
    pub next: Option<HandlerId>,
}

#[derive(Clone, Copy, Debug)]
pub enum Clause {
    Catch(Ty),
    /// A method from the environment's address and the exception to an `I32`, which is 1 to take it.
    Filter(Method),
    /// A finally or fault block.
    Cleanup,
}

/// A value that is constant once a runtime has given it an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    String(Literal),
    /// The `RuntimeType` object.
    TypeObject(Ty),
    /// The start of the type's static fields. It does not run the static constructor.
    Statics(Ty),
    /// The descriptor.
    Type(Ty),
    /// What the header of the type's objects holds.
    Class(Ty),
    /// The descriptor, which is also the function pointer.
    Method(Method),
    Field(Field),
    /// The initial data of a field with an RVA.
    Data(Field),
}

/// What a load or store is known to touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Anything, homes included.
    Unknown,
    /// The address is an object and the offset is that of a field.
    Field,
    /// Inside an array's or string's elements.
    Element,
    Static,
    /// A static field that no longer changes once its type is initialized.
    ReadonlyStatic,
    /// Memory that never changes once its address can be had.
    Invariant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub scalar: Scalar,
    pub place: Place,
    /// A null address, before the offset is added, throws.
    pub null_check: bool,
    /// A load acquires and a store releases.
    pub volatile: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    Direct(Method),
    /// Chosen by the class of the first argument, which is checked for null.
    Virtual(Dispatch),
    /// The register holds a method descriptor. Delegates are invoked so.
    Indirect(Reg),
}

/// Whether a call releases its caller's frame. The `Return` of its result follows it in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Frame {
    Keep,
    Tail,
    Jmp,
}

#[derive(Debug)]
pub struct Call {
    pub target: Target,
    pub signature: &'static Signature,
    pub arguments: &'static [Reg],
    /// Present if the signature has a result. For a struct it is read, not assigned: it holds the address to fill, which
    /// is in a home that neither the callee nor a handler can see.
    pub result: Option<Reg>,
    pub frame: Frame,
    /// The receivers' classes or, for an indirect call, the methods. Direct calls share one that stays empty.
    pub seen: &'static Seen,
    pub plan: crate::abi::LazyPlan,
}

/// What `isinst` tests for, and how many objects and nulls the interpreter has tested.
#[derive(Debug)]
pub struct InstanceTest {
    pub ty: Ty,
    pub objects: Count,
    pub nulls: Count,
}

/// The types of the operands of arithmetic are those of their registers.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Const {
        to: Reg,
        bits: u64,
    },
    Symbol {
        to: Reg,
        symbol: &'static Symbol,
    },
    Move {
        to: Reg,
        from: Reg,
    },
    Unary {
        op: UnaryOp,
        kind: Kind,
        to: Reg,
        value: Reg,
    },
    Binary {
        op: BinaryOp,
        kind: Kind,
        to: Reg,
        left: Reg,
        right: Reg,
    },
    /// `left * right + addend` on floats, rounded once.
    FusedMultiplyAdd {
        kind: Kind,
        to: Reg,
        left: Reg,
        right: Reg,
        addend: Reg,
    },
    /// A vector is given by its address. If the result is one, `to` is read, not assigned: it is a home's register.
    Vector {
        op: crate::VectorOp,
        to: Reg,
        operands: [Reg; 3],
    },
    /// Gives an `I32` 0 or 1.
    Compare {
        condition: Condition,
        kind: Kind,
        to: Reg,
        left: Reg,
        right: Reg,
    },
    Convert {
        conversion: Conversion,
        to: Reg,
        value: Reg,
    },
    /// `base + offset`.
    AddOffset {
        to: Reg,
        base: Reg,
        offset: u32,
    },
    /// `base + index * scale`, with the index extended as `index_type` says.
    AddScaled {
        to: Reg,
        base: Reg,
        index: Reg,
        index_type: Scalar,
        scale: u32,
    },

    Load {
        to: Reg,
        address: Reg,
        offset: u32,
        access: Access,
    },
    Store {
        address: Reg,
        offset: u32,
        value: Reg,
        access: Access,
    },
    /// Copies a struct between places that are the same or disjoint. It checks neither for null.
    Copy {
        destination: Reg,
        source: Reg,
        layout: &'static Layout,
    },
    Zero {
        destination: Reg,
        size: u32,
    },
    /// Moves an `I64` number of bytes, which may overlap and are not references in the heap.
    MoveBytes {
        destination: Reg,
        source: Reg,
        size: Reg,
    },
    FillBytes {
        destination: Reg,
        value: Reg,
        size: Reg,
    },
    /// Gives the old value, with a full fence. Only `CompareExchange` reads `expected`. The address is not null.
    Atomic {
        op: AtomicOp,
        scalar: Scalar,
        to: Reg,
        address: Reg,
        value: Reg,
        expected: Reg,
    },
    Fence(Fence),
    /// Takes an `I64` number of bytes from the frame, 16-aligned.
    Localloc {
        to: Reg,
        size: Reg,
        zeroed: bool,
    },
    /// Does nothing. A debugger can stop here.
    Statement,
    KeepAlive {
        value: Reg,
    },

    NullCheck {
        value: Reg,
    },
    /// Throws `fault` unless the condition holds.
    Check {
        condition: Condition,
        kind: Kind,
        left: Reg,
        right: Reg,
        fault: Fault,
    },

    /// The `I32` length of an array or a string, which is checked for null.
    Length {
        to: Reg,
        object: Reg,
    },
    /// The address of an element of a vector or string, after null and bounds checks. Elements begin at offset `first`.
    ElementAddress {
        to: Reg,
        array: Reg,
        index: Reg,
        index_kind: Kind,
        first: u8,
        size: u32,
    },
    /// Throws ArrayTypeMismatchException unless `value` is null or fits the elements of `array`, which is not null.
    CheckStore {
        array: Reg,
        value: Reg,
    },

    /// A zeroed instance or, for a value type, a zeroed box.
    New {
        to: Reg,
        ty: Ty,
    },
    /// A zeroed vector of type `ty`, or a string, of an `I64` length. A negative one throws OverflowException.
    NewArray {
        to: Reg,
        ty: Ty,
        length: Reg,
    },
    /// The header word, after a null check.
    ClassOf {
        to: Reg,
        object: Reg,
    },
    /// `Object.GetType`, after a null check.
    TypeObjectOf {
        to: Reg,
        object: Reg,
    },
    /// The object if it is an instance of the type, and otherwise null. That is never a `Nullable<T>`, here or in the next two.
    IsInstance {
        to: Reg,
        object: Reg,
        test: &'static InstanceTest,
    },
    /// Throws InvalidCastException unless the object is null or an instance of `ty`.
    CheckCast {
        object: Reg,
        ty: Ty,
    },
    /// The address of the value in a box of `ty`, or of a type with the same underlying primitive. Anything else throws.
    Unbox {
        to: Reg,
        object: Reg,
        ty: Ty,
    },
    /// The method that a virtual call on the object would reach, after a null check.
    FindMethod {
        to: Reg,
        object: Reg,
        dispatch: &'static Dispatch,
    },

    /// Runs the static constructor unless it has run or this thread is running it.
    InitClass {
        ty: Ty,
    },
    /// The start of this thread's copy of the type's thread-static fields.
    ThreadStatics {
        to: Reg,
        ty: Ty,
    },

    Call(&'static Call),
    Return {
        value: Option<Reg>,
    },

    /// A poll, and a place where compiled code can take over. `count` counts arrivals.
    LoopHead {
        count: CountId,
    },
    Jump {
        target: Label,
    },
    /// `count` counts the times taken, and the next counter the times not taken.
    Branch {
        condition: Condition,
        kind: Kind,
        left: Reg,
        right: Reg,
        target: Label,
        count: CountId,
    },
    /// Branches if an integer or reference is zero or, with `when_zero` false, if it is not. It counts as `Branch` does.
    BranchZero {
        when_zero: bool,
        kind: Kind,
        value: Reg,
        target: Label,
        count: CountId,
    },
    /// Goes on with the next operation if the `I32` value, taken as unsigned, is past the table.
    Switch {
        value: Reg,
        targets: &'static &'static [Label],
    },

    /// Starts a new trace. A null exception throws NullReferenceException.
    Throw {
        exception: Reg,
    },
    /// Throws again, and adds to the trace.
    Rethrow {
        exception: Reg,
    },
    /// The first operation of a handler, reached by no jump: takes the exception and the `I64` count of declines.
    Caught {
        exception: Reg,
        declined: Reg,
    },
    /// Goes on with the second pass.
    Resume {
        exception: Reg,
        declined: Reg,
    },
    /// Throws what lowering met here.
    Fail(&'static LoadError),
}

const _: () = assert!(size_of::<Op>() <= 16);
