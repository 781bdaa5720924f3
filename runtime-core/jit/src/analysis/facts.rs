//! What the conditions that dominate a place prove about integers.
//!
//! Every question has a fixed amount of fuel, so that the answers cost no more in a large method than in a small one.

use crate::fold::{Outcomes, Test, is_never_null};
use crate::ir::{Alias, Graph, Op, Type, Value};
use cilica_base::{Arena, Fallible, Vec};
use cilica_lower::{BinaryOp, Condition, UnaryOp};
use cilica_types::Scalar;
use core::cell::Cell;

const FUEL: u32 = 48;
const FACTS_READ: usize = 12;
const DEPTH: u32 = 3;
/// `Array.MaxLength`.
const MAX_LENGTH: i64 = 0x7FFF_FFC7;
const NO_FACT: u32 = u32::MAX;

/// Signed and inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub min: i64,
    pub max: i64,
}

impl Range {
    pub fn of_type(ty: Type) -> Self {
        if ty == Type::I32 { Self::of_scalar(Scalar::I32) } else { Self { min: i64::MIN, max: i64::MAX } }
    }

    pub fn of_scalar(scalar: Scalar) -> Self {
        let bits = scalar.size() * 8;
        let max = i64::MAX >> (64 - bits);
        if scalar.is_signed() { Self { min: !max, max } } else { Self::up_to(max.saturating_mul(2) | 1) }
    }

    fn up_to(max: i64) -> Self {
        Self { min: 0, max }
    }

    pub fn contains(self, other: Self) -> bool {
        self.min <= other.min && other.max <= self.max
    }

    /// The range of a sum, a difference or a product, if it cannot wrap.
    pub fn combine(self, op: BinaryOp, other: Self, ty: Type) -> Option<Self> {
        let (min, max) = match op {
            BinaryOp::Add => (self.min.checked_add(other.min)?, self.max.checked_add(other.max)?),
            BinaryOp::Subtract => (self.min.checked_sub(other.max)?, self.max.checked_sub(other.min)?),
            _ if self.min < 0 || other.min < 0 => return None,
            _ => (self.min.checked_mul(other.min)?, self.max.checked_mul(other.max)?),
        };
        Some(Self { min, max }).filter(|&range| Self::of_type(ty).contains(range))
    }
}

/// `subject` stands in one of these relations to `other`.
#[derive(Clone, Copy)]
struct Fact {
    subject: Value,
    outcomes: Outcomes,
    other: Value,
    /// The one before it about the same subject.
    previous: u32,
}

pub(crate) struct Facts<'s> {
    latest: Vec<'s, u32>,
    stack: Vec<'s, Fact>,
    fuel: Cell<u32>,
}

impl<'s> Facts<'s> {
    pub fn new(scratch: &'s Arena<'s>, values: usize) -> Fallible<Self> {
        let latest = Vec::collect(scratch, core::iter::repeat_n(NO_FACT, values))?;
        Ok(Self { latest, stack: Vec::new(scratch), fuel: Cell::new(0) })
    }

    pub fn mark(&self) -> u32 {
        self.stack.len() as u32
    }

    pub fn forget_since(&mut self, mark: u32) {
        for fact in self.stack[mark as usize..].iter().rev() {
            self.latest[fact.subject.0 as usize] = fact.previous;
        }
        self.stack.truncate(mark as usize);
    }

    pub fn learn(&mut self, graph: &Graph<'_>, Test { condition, left, right }: Test) -> Fallible<()> {
        if !graph.ty(left).is_integer() {
            return Ok(());
        }
        for (subject, condition, other) in [(left, condition, right), (right, condition.swapped(), left)] {
            if let Some(latest) = self.latest.get_mut(subject.0 as usize).filter(|_| !graph.op(subject).floats()) {
                self.stack.push(Fact { subject, outcomes: condition.into(), other, previous: *latest })?;
                *latest = self.stack.len() as u32 - 1;
            }
        }
        Ok(())
    }

    fn about(&self, value: Value) -> impl Iterator<Item = &Fact> {
        let first = self.latest.get(value.0 as usize).and_then(|&index| self.stack.get(index as usize));
        core::iter::successors(first, |fact| self.stack.get(fact.previous as usize)).take(FACTS_READ)
    }

    pub fn decide(&self, graph: &Graph<'_>, Test { condition, left, right }: Test) -> Option<bool> {
        if !graph.ty(left).is_integer() {
            return None;
        }
        let wanted = Outcomes::from(condition);
        let mut possible = Outcomes::ANY;
        self.about(left).filter(|fact| fact.other == right).for_each(|fact| possible &= fact.outcomes);
        if let Some(answer) = possible.settles(wanted) {
            return Some(answer);
        }
        self.fuel.set(FUEL);
        let (low, high) = (self.range_within(graph, left, DEPTH), self.range_within(graph, right, DEPTH));
        possible &= Outcomes::between(low, high);
        if possible.settles(wanted).is_none() && !matches!(condition, Condition::Equal | Condition::NotEqual) {
            // Only the strict or the loose ordering can settle it, whichever the condition or its negation states.
            let (lesser, greater, gap, outcomes) = match condition {
                Condition::Less
                | Condition::LessUnsigned
                | Condition::GreaterOrEqual
                | Condition::GreaterOrEqualUnsigned => (left, right, 1, Condition::Less),
                _ => (left, right, 0, Condition::LessOrEqual),
            };
            self.fuel.set(FUEL);
            if self.is_below(graph, lesser, gap, greater, DEPTH) {
                possible &= outcomes.into();
                if low.min >= 0 {
                    possible &= Outcomes::SAME_SIGN;
                }
            }
        }
        possible.settles(wanted)
    }

    pub fn range(&self, graph: &Graph<'_>, value: Value) -> Range {
        self.fuel.set(FUEL);
        self.range_within(graph, value, DEPTH)
    }

    fn spend(&self) -> bool {
        self.fuel.replace(self.fuel.get().saturating_sub(1)) > 0
    }

    fn range_within(&self, graph: &Graph<'_>, value: Value, depth: u32) -> Range {
        if let Some(constant) = graph.constant(value) {
            return Range { min: constant, max: constant };
        }
        let deeper = depth.checked_sub(1).filter(|_| self.spend());
        let mut range = self.range_by_definition(graph, value, deeper).unwrap_or(Range::of_type(graph.ty(value)));
        let mut not_zero = false;
        for fact in self.about(value) {
            let other = match (graph.constant(fact.other), deeper) {
                (Some(constant), _) => Range { min: constant, max: constant },
                (None, Some(depth)) => self.range_within(graph, fact.other, depth.saturating_sub(1)),
                (None, None) => Range::of_type(graph.ty(value)),
            };
            let gap = i64::from(!fact.outcomes.meets(Outcomes::EQUAL));
            not_zero |= gap == 1 && other == Range::up_to(0);
            let unsigned_below = fact.outcomes.within(Condition::LessOrEqualUnsigned.into()) && other.min >= 0;
            if unsigned_below {
                range.min = range.min.max(0);
            }
            if unsigned_below || fact.outcomes.within(Condition::LessOrEqual.into()) {
                range.max = range.max.min(other.max.saturating_sub(gap));
            }
            let unsigned_above = fact.outcomes.within(Condition::GreaterOrEqualUnsigned.into()) && range.min >= 0;
            if unsigned_above {
                range.min = range.min.max(other.min.max(0).saturating_add(gap));
            } else if fact.outcomes.within(Condition::GreaterOrEqual.into()) {
                range.min = range.min.max(other.min.saturating_add(gap));
            }
        }
        range.min += i64::from(not_zero && range.min == 0);
        // Facts that contradict each other belong to code that never runs.
        Range { min: range.min.min(range.max), ..range }
    }

    fn range_by_definition(&self, graph: &Graph<'_>, value: Value, deeper: Option<u32>) -> Option<Range> {
        use BinaryOp::*;
        let ty = graph.ty(value);
        let operand = |index| {
            let arg = graph.arg(value, index);
            match deeper {
                None if graph.constant(arg).is_none() => Range::of_type(graph.ty(arg)),
                _ => self.range_within(graph, arg, deeper.unwrap_or(0)),
            }
        };
        let shift = || Some(graph.constant(graph.arg(value, 1))? as u32 % ty.bits());
        let natural = |range: Range| Some(range).filter(|range| range.min >= 0);
        match graph.op(value) {
            Op::Forward => Some(operand(0)),
            Op::Load(access) if access.alias == Alias::Length => Some(Range::up_to(MAX_LENGTH)),
            Op::Load(access) => access.width.narrow().map(Range::of_scalar),
            Op::Compare(_) => Some(Range::up_to(1)),
            Op::Unary(UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::PopCount) => Some(Range::up_to(64)),
            Op::Extend(scalar) => {
                let whole = Range::of_scalar(scalar);
                Some(Some(operand(0)).filter(|&range| whole.contains(range)).unwrap_or(whole))
            }
            Op::Truncate => Some(operand(0)).filter(|&range| Range::of_type(ty).contains(range)),
            Op::Binary(op @ (Add | Subtract | Multiply)) => operand(0).combine(op, operand(1), ty),
            Op::Binary(And) => {
                [operand(1), operand(0)].into_iter().filter_map(natural).map(|range| range.max).min().map(Range::up_to)
            }
            Op::Binary(Or | Xor) => {
                let widest = natural(operand(1))?.max | natural(operand(0))?.max;
                Some(Range::up_to((u64::MAX.checked_shr(widest.leading_zeros()).unwrap_or(0)) as i64))
            }
            Op::Binary(ShiftLeft) => {
                let factor = 1i64.checked_shl(shift()?)?;
                operand(0).combine(Multiply, Range { min: factor, max: factor }, ty)
            }
            Op::Binary(op @ (ShiftRight | ShiftRightUnsigned)) => match (operand(0), shift()) {
                (range, Some(shift)) if op == ShiftRight || range.min >= 0 => {
                    Some(Range { min: range.min >> shift, max: range.max >> shift })
                }
                (_, Some(shift @ 1..)) => Some(Range::up_to(Range::of_type(ty).max >> (shift - 1))),
                (range, _) => natural(range).map(|range| Range::up_to(range.max)),
            },
            Op::Binary(DivideUnsigned) => Some(Range::up_to(natural(operand(0))?.max / operand(1).min.max(1))),
            Op::Binary(RemainderUnsigned) => Some(Range::up_to((natural(operand(1))?.max - 1).max(0))),
            Op::Binary(Remainder) => {
                let max = (natural(operand(1))?.max - 1).max(0);
                Some(Range { min: -max, max })
            }
            // The facts that hold here may be about a later trip round a loop than the one that gave the argument.
            Op::Phi if graph.args(value).len() <= 4 => {
                graph.args(value).iter().try_fold(Range::up_to(0), |all, &arg| {
                    let range = match graph.constant(arg) {
                        Some(constant) => Range { min: constant, max: constant },
                        None if matches!(
                            graph.op(arg),
                            Op::Load(_) | Op::Compare(_) | Op::Extend(_) | Op::Binary(And)
                        ) =>
                        {
                            self.range_by_definition(graph, arg, None)?
                        }
                        None => return None,
                    };
                    Some(Range { min: all.min.min(range.min), max: all.max.max(range.max) })
                })
            }
            _ => None,
        }
    }

    /// Whether `left + gap <= right` as signed numbers that do not wrap.
    fn is_below(&self, graph: &Graph<'_>, left: Value, gap: i64, right: Value, depth: u32) -> bool {
        if left == right {
            return gap <= 0;
        }
        let Some(depth) = depth.checked_sub(1).filter(|_| self.spend() && gap.abs() < 1 << 32) else { return false };
        let range = |value| self.range_within(graph, value, DEPTH - 1);
        let exact_offset = |value| {
            let (base, offset) = graph.split_offset(value);
            let step = Range { min: offset, max: offset };
            (base != value && offset.unsigned_abs() < 1 << 32)
                .then(|| range(base).combine(BinaryOp::Add, step, graph.ty(value)).map(|_| (base, offset)))?
        };
        let by_facts = self.about(left).filter(|fact| graph.constant(fact.other).is_none()).any(|fact| {
            let strict = i64::from(!fact.outcomes.meets(Outcomes::EQUAL));
            let is_bound = fact.outcomes.within(Condition::LessOrEqual.into())
                || fact.outcomes.within(Condition::LessOrEqualUnsigned.into()) && range(fact.other).min >= 0;
            is_bound && self.is_below(graph, fact.other, gap - strict, right, depth)
        });
        let operand_below = |index, slack| {
            let operand = graph.arg(left, index);
            range(operand).min >= 0 && self.is_below(graph, operand, gap - slack, right, depth)
        };
        by_facts
            || exact_offset(left).is_some_and(|(base, offset)| self.is_below(graph, base, gap + offset, right, depth))
            || exact_offset(right).is_some_and(|(base, offset)| self.is_below(graph, left, gap - offset, base, depth))
            || match graph.op(left) {
                Op::Binary(BinaryOp::RemainderUnsigned) => operand_below(1, 1),
                Op::Binary(BinaryOp::And) => operand_below(1, 0) || operand_below(0, 0),
                Op::Binary(BinaryOp::ShiftRight | BinaryOp::ShiftRightUnsigned | BinaryOp::DivideUnsigned) => {
                    operand_below(0, 0)
                }
                Op::Binary(BinaryOp::Subtract) => range(graph.arg(left, 1)).min >= 0 && operand_below(0, 0),
                _ => false,
            }
    }

    /// For null checks only: an address a little past one that is not null is not null either.
    pub fn is_valid_address(&self, graph: &Graph<'_>, address: Value) -> bool {
        let (base, offset) = graph.split_offset(address);
        let not_zero = |fact: &Fact| !fact.outcomes.meets(Outcomes::EQUAL) && graph.constant(fact.other) == Some(0);
        offset >= 0 && (is_never_null(graph, base) || self.about(base).any(not_zero))
    }
}
