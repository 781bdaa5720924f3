//! Where an instruction stands in the source, and what the interpreter would hold there.

use super::{Graph, Op, Value, Width};
use cilica_base::entity;
use cilica_lower::{Code, Label, Reg};

entity!(
    /// The compiled method, or one call inlined into it.
    pub Scope, "scope"
);
entity!(pub Point, "p");
entity!(pub ShapeId, "shape");

#[derive(Clone, Copy)]
pub struct ScopeData {
    pub code: &'static Code,
    /// The call that this scope stands for.
    pub caller: Option<(Scope, Label)>,
}

/// The origin of an instruction that may throw, stop or deoptimize.
#[derive(Clone, Copy)]
pub struct PointData {
    pub scope: Scope,
    pub label: Label,
    /// Guards always have one. Other instructions do only in code that may be invalidated.
    pub state: Option<Value>,
}

/// What a guard speculates on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GuardKind {
    BranchNotTaken,
    ReceiverClass,
    CallTarget,
    /// A check that was moved ahead of its loop passes.
    HoistedCheck,
    /// A type test meets no null.
    NotNull,
}

/// Where the interpreter takes up a frame. An exception is thrown at the operation in either case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reentry {
    /// At the operation, which has had no effect yet.
    At,
    /// After the call, whose result is still to be delivered.
    After,
}

/// One step in rebuilding the interpreter's frames. Stores come first, then frames from the innermost outwards.
#[derive(Clone, Copy, Debug)]
pub enum Entry {
    /// Write `value` at `base + offset`. The base is an [`Op::Slot`] or an [`Op::Virtual`].
    Store {
        base: Value,
        offset: u32,
        width: Width,
        value: Value,
    },
    Frame {
        scope: Scope,
        label: Label,
        reentry: Reentry,
    },
    /// A register of the latest frame. One that is not listed is dead: if it is a home's, any memory will do for it.
    /// In the outermost frame, the register after the last holds the result's buffer, if the method was called with one.
    Register {
        register: Reg,
        value: Value,
    },
}

#[derive(Clone, Copy)]
pub(crate) struct RegisterUse {
    pub register: Reg,
    /// The register is a home's, and nothing reads the home through it before overwriting it.
    pub address_only: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Piece {
    pub base: Value,
    pub offset: u32,
    pub width: Width,
}

/// Describes the arguments of an [`Op::State`]. One more argument, if there is one, is the next link.
#[derive(Clone, Copy)]
pub(crate) enum Shape<'a> {
    Frame { scope: Scope, label: Label, reentry: Reentry, registers: &'a [RegisterUse] },
    Stores(&'a [Piece]),
}

impl Shape<'_> {
    pub fn len(&self) -> usize {
        match self {
            Self::Frame { registers, .. } => registers.len(),
            Self::Stores(pieces) => pieces.len(),
        }
    }
}

impl<'a> Graph<'a> {
    pub(crate) fn shape(&self, link: Value) -> Shape<'a> {
        let Op::State(shape) = self.op(link) else { unreachable!("a frame state is a chain of state nodes") };
        self.shapes[shape]
    }

    pub(crate) fn state_links(&self, state: Value) -> impl Iterator<Item = Value> {
        core::iter::successors(Some(state), |&link| self.args(link).get(self.shape(link).len()).copied())
    }

    /// The values in these entries are what [`Graph::state_values`] gives, in the same order.
    pub fn state_entries(&self, state: Value) -> impl Iterator<Item = Entry> {
        self.state_links(state).flat_map(move |link| {
            let (shape, values) = (self.shape(link), self.args(link));
            let frame = match shape {
                Shape::Frame { scope, label, reentry, .. } => Some(Entry::Frame { scope, label, reentry }),
                Shape::Stores(_) => None,
            };
            let needed = (0..shape.len()).filter(|&index| !self.is_dropped(values[index]));
            frame.into_iter().chain(needed.map(move |index| match shape {
                Shape::Frame { registers, .. } => {
                    Entry::Register { register: registers[index].register, value: values[index] }
                }
                Shape::Stores(pieces) => {
                    let Piece { base, offset, width } = pieces[index];
                    Entry::Store { base, offset, width, value: values[index] }
                }
            }))
        })
    }

    /// The values that deoptimization reads. Those that float need no location.
    pub fn state_values(&self, state: Value) -> impl Iterator<Item = Value> {
        let all = self.state_links(state).flat_map(|link| self.args(link)[..self.shape(link).len()].iter().copied());
        all.filter(|&value| !self.is_dropped(value))
    }

    /// Whether the value is the address of a home that nothing else points at, and whose contents do not matter.
    #[inline]
    fn is_dropped(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Slot(slot, _) if self.slots[slot].size == 0)
    }

    /// Visits the values through which the interpreter could read memory.
    #[inline]
    pub fn for_each_exposed(&self, state: Value, mut visit: impl FnMut(Value)) {
        for link in self.state_links(state) {
            match self.shape(link) {
                Shape::Frame { registers, .. } => {
                    let uses = registers.iter().zip(self.args(link));
                    uses.filter(|(used, _)| !used.address_only).for_each(|(_, &value)| visit(value));
                }
                Shape::Stores(pieces) => self.args(link)[..pieces.len()].iter().for_each(|&value| visit(value)),
            }
        }
    }

    /// The method and operation at a point, and then each call that was inlined to reach it.
    pub fn inline_chain(&self, point: Point) -> impl Iterator<Item = (Scope, Label)> {
        let PointData { scope, label, .. } = self.points[point];
        core::iter::successors(Some((scope, label)), |&(scope, _)| self.scopes[scope].caller)
    }
}
