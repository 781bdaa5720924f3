//! Constants, identities and cheaper operators. Floats are only ever evaluated, so their results stay bit for bit.

use super::{Step, rewrite, same_as};
use crate::analysis::Range;
use crate::ir::{Graph, Op, Type, Value};
use cilica_lower::{BinaryOp, Conversion, UnaryOp, evaluate};
use cilica_types::Scalar;

/// A constant as the evaluator takes it.
pub(super) fn bits(graph: &Graph<'_>, value: Value) -> Option<u64> {
    let constant = graph.constant(value)?;
    Some(if graph.ty(value) == Type::I32 { (constant as u32).into() } else { constant as u64 })
}

fn number(graph: &mut Graph<'_>, ty: Type, bits: u64) -> Step {
    same_as(graph.number(ty, bits as i64)?)
}

fn evaluated(graph: &Graph<'_>, op: BinaryOp, ty: Type, left: Value, right: Value) -> Option<u64> {
    evaluate::binary(op, ty.kind(), bits(graph, left)?, bits(graph, right)?).ok()
}

pub(super) fn binary(graph: &mut Graph<'_>, op: BinaryOp, ty: Type, left: Value, right: Value) -> Step {
    use BinaryOp::*;
    if let Some(result) = evaluated(graph, op, ty, left, right) {
        return number(graph, ty, result);
    }
    if !ty.is_integer() {
        return Ok(None);
    }
    if let Some(constant) = graph.constant(right) {
        return with_constant(graph, op, ty, left, constant);
    }
    let is_sum_of = |sum, index, term| graph.op(sum) == Op::Binary(Add) && graph.arg(sum, index) == term;
    match op {
        Add | Multiply | And | Or | Xor if graph.constant(left).is_some() => rewrite(Op::Binary(op), &[right, left]),
        And | Or if left == right => same_as(left),
        Subtract | Xor if left == right => number(graph, ty, 0),
        Subtract if graph.constant(left) == Some(0) => rewrite(Op::Unary(UnaryOp::Negate), &[right]),
        Subtract if is_sum_of(left, 0, right) => same_as(graph.arg(left, 1)),
        Subtract if is_sum_of(left, 1, right) => same_as(graph.arg(left, 0)),
        Or => rotation(graph, ty, left, right)
            .or_else(|| rotation(graph, ty, right, left))
            .map_or(Ok(None), |args| rewrite(Op::Binary(RotateRight), &args)),
        // The machine takes the amount modulo the width, as the mask that C# writes does.
        ShiftLeft | ShiftRight | ShiftRightUnsigned | RotateRight
            if operand_and_constant(graph, right, And)
                .is_some_and(|(_, mask)| !mask & i64::from(ty.bits() - 1) == 0) =>
        {
            rewrite(Op::Binary(op), &[left, graph.arg(right, 0)])
        }
        _ => Ok(None),
    }
}

fn operand_and_constant(graph: &Graph<'_>, value: Value, op: BinaryOp) -> Option<(Value, i64)> {
    (graph.op(value) == Op::Binary(op)).then(|| Some((graph.arg(value, 0), graph.constant(graph.arg(value, 1))?)))?
}

fn rotation(graph: &Graph<'_>, ty: Type, high: Value, low: Value) -> Option<[Value; 2]> {
    let (value, up) = operand_and_constant(graph, high, BinaryOp::ShiftLeft)?;
    let (other, down) = operand_and_constant(graph, low, BinaryOp::ShiftRightUnsigned)?;
    (value == other && up + down == ty.bits().into()).then(|| [value, graph.arg(low, 1)])
}

fn with_constant(graph: &mut Graph<'_>, op: BinaryOp, ty: Type, left: Value, constant: i64) -> Step {
    use BinaryOp::*;
    let unsigned = constant as u64 & (u64::MAX >> (64 - ty.bits()));
    let is_shift = matches!(op, ShiftLeft | ShiftRight | ShiftRightUnsigned | RotateRight);
    let inner = operand_and_constant(graph, left, op);
    let (op, left, constant) = match (op, constant, graph.op(left)) {
        (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | ShiftRightUnsigned | RotateRight, 0, _)
        | (Multiply | Divide | DivideUnsigned, 1, _)
        | (And, -1, _)
        | (And, 1, Op::Compare(_)) => return same_as(left),
        (Multiply | And, 0, _) | (Remainder | RemainderUnsigned, 1, _) => return number(graph, ty, 0),
        (Xor, 1, Op::Compare(condition)) => {
            let (first, second) = (graph.arg(left, 0), graph.arg(left, 1));
            return rewrite(Op::Compare(condition.negated(graph.ty(first).kind())), &[first, second]);
        }
        (Add, _, Op::Slot(slot, start))
            if (0..=graph.slots[slot].size.into()).contains(&constant.saturating_add(start.into())) =>
        {
            return same_as(graph.intern(Op::Slot(slot, (constant + i64::from(start)) as u32), ty)?);
        }
        (Subtract, ..) => (Add, left, constant.wrapping_neg()),
        (Multiply, ..) if unsigned.is_power_of_two() => (ShiftLeft, left, unsigned.ilog2().into()),
        (DivideUnsigned, ..) if unsigned.is_power_of_two() => (ShiftRightUnsigned, left, unsigned.ilog2().into()),
        (RemainderUnsigned, ..) if unsigned.is_power_of_two() => (And, left, constant.wrapping_sub(1)),
        _ if is_shift && !(0..ty.bits().into()).contains(&constant) => (op, left, constant & i64::from(ty.bits() - 1)),
        _ => match (op, inner) {
            // Counters are left as chains of steps, which need one register.
            (Add, Some((value, other))) if ty == Type::I64 || constant == -other => {
                (op, value, constant.wrapping_add(other))
            }
            (Multiply, Some((value, other))) => (op, value, constant.wrapping_mul(other)),
            (And, Some((value, other))) => (op, value, constant & other),
            (Or, Some((value, other))) => (op, value, constant | other),
            (Xor, Some((value, other))) => (op, value, constant ^ other),
            (ShiftLeft | ShiftRight | ShiftRightUnsigned, Some((value, other)))
                if constant + other < ty.bits().into() =>
            {
                (op, value, constant + other)
            }
            (ShiftRightUnsigned, _) if constant == 32 => {
                return packed_halves(graph, left).map_or(Ok(None), |(_, high)| same_as(high));
            }
            _ => return Ok(None),
        },
    };
    let is_shift = is_shift || matches!(op, ShiftLeft | ShiftRightUnsigned);
    let constant = graph.number(if is_shift { Type::I32 } else { ty }, constant)?;
    rewrite(Op::Binary(op), &[left, constant])
}

/// The two zero-extended halves of a word that was put together from them.
fn packed_halves(graph: &Graph<'_>, word: Value) -> Option<(Value, Value)> {
    let is_half = |value| graph.op(value) == Op::Extend(Scalar::U32);
    let &[low, shifted] = (graph.op(word) == Op::Binary(BinaryOp::Or)).then(|| graph.args(word))? else { return None };
    let (high, shift) = operand_and_constant(graph, shifted, BinaryOp::ShiftLeft)?;
    (shift == 32 && is_half(low) && is_half(high)).then_some((low, high))
}

pub(super) fn checked(graph: &mut Graph<'_>, op: BinaryOp, ty: Type, left: Value, right: Value) -> Step {
    evaluated(graph, op, ty, left, right).map_or(Ok(None), |result| number(graph, ty, result))
}

pub(super) fn unary(graph: &mut Graph<'_>, op: UnaryOp, ty: Type, value: Value) -> Step {
    match bits(graph, value) {
        Some(bits) => number(graph, ty, evaluate::unary(op, graph.ty(value).kind(), bits)),
        None if graph.op(value) == Op::Unary(op)
            && matches!(op, UnaryOp::Negate | UnaryOp::Not | UnaryOp::Reinterpret | UnaryOp::SwapBytes) =>
        {
            same_as(graph.arg(value, 0))
        }
        None => Ok(None),
    }
}

pub(super) fn extend(graph: &mut Graph<'_>, scalar: Scalar, ty: Type, value: Value) -> Step {
    if let Some(constant) = graph.constant(value) {
        let unused = 64 - 8 * scalar.size();
        let high = constant << unused;
        return number(graph, ty, if scalar.is_signed() { (high >> unused) as u64 } else { high as u64 >> unused });
    }
    if scalar.size() * 8 == ty.bits() {
        return same_as(value);
    }
    let whole = Range::of_scalar(scalar);
    let fits = match graph.op(value) {
        Op::Compare(_) => true,
        Op::Load(access) => access.width.narrow().is_some_and(|narrow| whole.contains(Range::of_scalar(narrow))),
        Op::Extend(inner) if whole.contains(Range::of_scalar(inner)) => true,
        Op::Extend(inner) if inner.size() >= scalar.size() => {
            return rewrite(Op::Extend(scalar), &[graph.arg(value, 0)]);
        }
        _ => false,
    };
    if fits && ty == Type::I32 { same_as(value) } else { Ok(None) }
}

pub(super) fn truncate(graph: &mut Graph<'_>, value: Value) -> Step {
    match graph.op(value) {
        Op::Const(constant) => number(graph, Type::I32, constant as u64),
        Op::Extend(Scalar::I32 | Scalar::U32) => same_as(graph.arg(value, 0)),
        Op::Extend(scalar) => rewrite(Op::Extend(scalar), &[graph.arg(value, 0)]),
        _ => packed_halves(graph, value).map_or(Ok(None), |(low, _)| rewrite(Op::Truncate, &[low])),
    }
}

pub(super) fn convert(graph: &mut Graph<'_>, conversion: Conversion, ty: Type, value: Value) -> Step {
    let result = bits(graph, value).and_then(|bits| evaluate::convert(conversion, bits).ok());
    result.map_or(Ok(None), |result| number(graph, ty, result))
}
