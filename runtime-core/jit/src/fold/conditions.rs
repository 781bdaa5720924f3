//! Comparisons: their algebra, and those that their operands alone decide.

use super::arithmetic::bits;
use super::{Step, rewrite, same_as};
use crate::analysis::Range;
use crate::ir::{Address, Graph, Op, Type, Value};
use cilica_base::Fallible;
use cilica_lower::Condition::{self, *};
use cilica_lower::{BinaryOp, Symbol, evaluate};
use cilica_types::Scalar;

/// A set of the five ways in which two integers can compare: equal, or less or greater with equal or unequal signs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Outcomes(u8);

impl Outcomes {
    pub const EQUAL: Self = Self(1);
    const LESS: u8 = 2;
    const GREATER: u8 = 4;
    const ONLY_LEFT_NEGATIVE: u8 = 8;
    const ONLY_RIGHT_NEGATIVE: u8 = 16;
    pub const SAME_SIGN: Self = Self(7);
    pub const ANY: Self = Self(31);

    pub fn between(left: Range, right: Range) -> Self {
        let when = |holds: bool, outcome: u8| if holds { outcome } else { 0 };
        let may_share_sign = left.min < 0 && right.min < 0 || left.max >= 0 && right.max >= 0;
        Self(
            when(left.min <= right.max && right.min <= left.max, Self::EQUAL.0)
                | when(may_share_sign && left.min < right.max, Self::LESS)
                | when(may_share_sign && left.max > right.min, Self::GREATER)
                | when(left.min < 0 && right.max >= 0, Self::ONLY_LEFT_NEGATIVE)
                | when(left.max >= 0 && right.min < 0, Self::ONLY_RIGHT_NEGATIVE),
        )
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    /// The truth of a condition, if these are the only possible outcomes.
    pub fn settles(self, condition: Self) -> Option<bool> {
        if self.within(condition) { Some(true) } else { (!self.meets(condition)).then_some(false) }
    }
}

impl core::ops::BitAndAssign for Outcomes {
    fn bitand_assign(&mut self, other: Self) {
        self.0 &= other.0;
    }
}

impl From<Condition> for Outcomes {
    #[inline]
    fn from(condition: Condition) -> Self {
        let strict = match condition {
            Equal => 0,
            NotEqual => Self::ANY.0 & !Self::EQUAL.0,
            Less | LessOrEqual => Self::LESS | Self::ONLY_LEFT_NEGATIVE,
            Greater | GreaterOrEqual => Self::GREATER | Self::ONLY_RIGHT_NEGATIVE,
            LessUnsigned | LessOrEqualUnsigned => Self::LESS | Self::ONLY_RIGHT_NEGATIVE,
            GreaterUnsigned | GreaterOrEqualUnsigned => Self::GREATER | Self::ONLY_LEFT_NEGATIVE,
        };
        let is_strict = matches!(condition, NotEqual | Less | Greater | LessUnsigned | GreaterUnsigned);
        Self(strict | u8::from(!is_strict))
    }
}

pub(crate) fn is_never_null(graph: &Graph<'_>, value: Value) -> bool {
    use Op::*;
    match graph.op(value) {
        Const(constant) => constant != 0,
        op => matches!(op, Address(_) | Slot(..) | Incoming(_) | Thread | Allocate { .. } | AllocateArray { .. }),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Test {
    pub condition: Condition,
    pub left: Value,
    pub right: Value,
}

impl Test {
    pub fn new(condition: Condition, left: Value, right: Value) -> Self {
        Self { condition, left, right }
    }

    /// The test of a node that has one.
    pub fn of(graph: &Graph<'_>, inst: Value) -> Option<Self> {
        let (Op::Branch(condition)
        | Op::Check(condition, _)
        | Op::Guard(condition, _)
        | Op::Compare(condition)
        | Op::Select(condition)) = graph.op(inst)
        else {
            return None;
        };
        Some(Self::new(condition, graph.arg(inst, 0), graph.arg(inst, 1)))
    }

    pub fn replace_in(self, graph: &mut Graph<'_>, inst: Value) {
        let op = match graph.op(inst) {
            Op::Check(_, fault) => Op::Check(self.condition, fault),
            Op::Guard(_, kind) => Op::Guard(self.condition, kind),
            _ => Op::Branch(self.condition),
        };
        graph.set_op(inst, op);
        graph.args_mut(inst).copy_from_slice(&self.args());
    }

    pub fn args(self) -> [Value; 2] {
        [self.left, self.right]
    }

    pub fn negated(self, graph: &Graph<'_>) -> Self {
        Self { condition: self.condition.negated(graph.ty(self.left).kind()), ..self }
    }

    pub fn swapped(self) -> Self {
        Self::new(self.condition.swapped(), self.right, self.left)
    }

    /// An equivalent test with any constant on the right, and no comparison or widening inside it.
    pub fn simplified(mut self, graph: &mut Graph<'_>) -> Fallible<Self> {
        if graph.op(self.left).floats() && !graph.op(self.right).floats() {
            self = self.swapped();
        }
        while let Some(simpler) = self.step(graph)? {
            self = simpler;
        }
        Ok(self)
    }

    fn step(self, graph: &mut Graph<'_>) -> Fallible<Option<Self>> {
        let Self { condition, left, right } = self;
        let ty = graph.ty(left);
        let inner = |graph: &Graph<'_>, condition| Self::new(condition, graph.arg(left, 0), graph.arg(left, 1));
        Ok(Some(match (condition, graph.op(left), graph.constant(right)) {
            _ if !ty.is_integer() => return Ok(None),
            (GreaterUnsigned, _, Some(0)) => Self::new(NotEqual, left, right),
            (LessOrEqualUnsigned, _, Some(0)) => Self::new(Equal, left, right),
            (NotEqual, Op::Compare(held), Some(0)) | (Equal, Op::Compare(held), Some(1)) => inner(graph, held),
            (Equal, Op::Compare(held), Some(0)) | (NotEqual, Op::Compare(held), Some(1)) => {
                inner(graph, held).negated(graph)
            }
            (Equal | NotEqual, Op::Binary(BinaryOp::Xor), Some(0)) => inner(graph, condition),
            (_, Op::Extend(scalar @ (Scalar::I32 | Scalar::U32)), constant) => {
                let narrow = match constant {
                    Some(constant) if Range::of_scalar(scalar).contains(Range { min: constant, max: constant }) => {
                        graph.number(Type::I32, constant)?
                    }
                    _ if graph.op(right) == Op::Extend(scalar) => graph.arg(right, 0),
                    _ => return Ok(None),
                };
                Self::new(
                    if scalar == Scalar::U32 { unsigned(condition) } else { condition },
                    graph.arg(left, 0),
                    narrow,
                )
            }
            _ => return Ok(None),
        }))
    }

    /// The truth of a simplified test, if its operands alone give it.
    pub fn decide(self, graph: &Graph<'_>) -> Option<bool> {
        let Self { condition, left, right } = self;
        let ty = graph.ty(left);
        if let (Some(left), Some(right)) = (bits(graph, left), bits(graph, right)) {
            return Some(evaluate::compare(condition, ty.kind(), left, right));
        }
        let unequal = Outcomes::from(NotEqual);
        let possible = match (graph.constant(left), graph.constant(right)) {
            _ if !ty.is_integer() => return None,
            _ if left == right => Outcomes::EQUAL,
            (_, Some(0)) if is_never_null(graph, left) => unequal,
            (Some(0), _) if is_never_null(graph, right) => unequal,
            (_, Some(0)) => GreaterOrEqualUnsigned.into(),
            _ if are_distinct(graph, left, right) => unequal,
            _ => return None,
        };
        possible.settles(condition.into())
    }
}

fn unsigned(condition: Condition) -> Condition {
    match condition {
        Less => LessUnsigned,
        LessOrEqual => LessOrEqualUnsigned,
        Greater => GreaterUnsigned,
        GreaterOrEqual => GreaterOrEqualUnsigned,
        other => other,
    }
}

/// Whether two different values are descriptors, which exist once each.
fn are_distinct(graph: &Graph<'_>, left: Value, right: Value) -> bool {
    [left, right].into_iter().all(|value| {
        let Some(Address::Symbol(symbol)) = graph.address(value) else { return false };
        matches!(symbol, Symbol::Class(_) | Symbol::Type(_) | Symbol::TypeObject(_) | Symbol::Method(_))
    })
}

pub(super) fn compare(graph: &mut Graph<'_>, original: Test) -> Step {
    let test = original.simplified(graph)?;
    match test.decide(graph) {
        Some(holds) => same_as(graph.number(Type::I32, holds.into())?),
        None if test == original => Ok(None),
        None => rewrite(Op::Compare(test.condition), &test.args()),
    }
}

pub(super) fn select(graph: &mut Graph<'_>, original: Test, then: Value, otherwise: Value) -> Step {
    let test = original.simplified(graph)?;
    match (test.decide(graph), graph.ty(then), graph.constant(then), graph.constant(otherwise)) {
        (Some(holds), ..) => same_as(if holds { then } else { otherwise }),
        _ if then == otherwise => same_as(then),
        (_, Type::I32, Some(1), Some(0)) => rewrite(Op::Compare(test.condition), &test.args()),
        (_, Type::I32, Some(0), Some(1)) => rewrite(Op::Compare(test.negated(graph).condition), &test.args()),
        _ if test == original => Ok(None),
        _ => rewrite(Op::Select(test.condition), &[test.left, test.right, then, otherwise]),
    }
}
