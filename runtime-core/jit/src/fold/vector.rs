//! Constant vectors, and vectors that are taken apart and put together again.

use super::{Step, rewrite, same_as};
use crate::ir::{Graph, Op, Type, Value};
use cilica_lower::VectorOp;
use cilica_lower::VectorOperator::*;
use cilica_types::Scalar;

pub(super) fn fold(graph: &mut Graph<'_>, op: VectorOp, ty: Type, first: Value, second: Value) -> Step {
    let bits = |value| graph.constant(value).map(|bits| u128::from(bits as u64));
    match (op.operator, graph.op(first)) {
        (Splat | Not | Extract(_), Op::Const(half)) => {
            let operand =
                if op.takes_vector(0) { u128::from(half as u64) * (1 << 64 | 1) } else { (half as u64).into() };
            same_as(graph.number(ty, op.evaluate([operand, 0, 0]) as i64)?)
        }
        (Xor | Or, _) if bits(second) == Some(0) => same_as(first),
        (Not, Op::Vector(inner)) if inner.operator == Not => same_as(graph.arg(first, 0)),
        (Extract(read), Op::Vector(VectorOp { operator: Insert(written), lane, .. }))
            if lane.size() == op.lane.size() =>
        {
            match read == written {
                true if lane == op.lane && lane.size() >= 4 => same_as(graph.arg(first, 1)),
                true => Ok(None),
                false => rewrite(Op::Vector(op), &[graph.arg(first, 0)]),
            }
        }
        (Insert(_), inner) if inner == Op::Vector(op) => rewrite(inner, &[graph.arg(first, 0), second]),
        (Insert(index), _) => match (reassembled(graph, op, index, first, second), op.lanes() - u32::from(index)) {
            (Some((source, base)), left) if left == 1 || base == source => same_as(source),
            // A `Vector3` is widened so, after each of its operations.
            (Some((source, base)), 2) if index > 0 && graph.constant(base) == Some(0) => {
                let zero = graph.number(op.lane.kind().into(), 0)?;
                rewrite(Op::Vector(VectorOp { operator: Insert(index + 1), ..op }), &[source, zero])
            }
            _ => Ok(None),
        },
        // The indices of a shuffle go through these.
        (Min | Multiply | Add, _) if !op.is_half && !op.lane.is_float() => {
            let Some((first, second)) = constant_vector(graph, first).zip(constant_vector(graph, second)) else {
                return Ok(None);
            };
            let result = op.evaluate([first, second, 0]);
            let (low, high) = (graph.number(ty, result as i64)?, graph.number(Type::I64, (result >> 64) as i64)?);
            if result as u64 == (result >> 64) as u64 {
                same_as(low)
            } else {
                rewrite(Op::Vector(UPPER_HALF), &[low, high])
            }
        }
        _ => Ok(None),
    }
}

/// A constant of the IR has the same bits in both halves, and any other is made from one by this.
const UPPER_HALF: VectorOp = VectorOp { operator: Insert(1), lane: Scalar::U64, is_half: false };

fn constant_vector(graph: &Graph<'_>, value: Value) -> Option<u128> {
    let halves =
        if graph.op(value) == Op::Vector(UPPER_HALF) { [0, 1].map(|nth| graph.arg(value, nth)) } else { [value; 2] };
    let [low, high] = halves.map(|half| graph.constant(half).map(|bits| u128::from(bits as u64)));
    Some(high? << 64 | low?)
}

/// The vector whose lanes, from the lowest to this one, a chain of insertions has copied, and the one that they went into.
fn reassembled(
    graph: &Graph<'_>,
    op: VectorOp,
    index: u8,
    mut vector: Value,
    mut scalar: Value,
) -> Option<(Value, Value)> {
    let is = |value, operator| graph.op(value) == Op::Vector(VectorOp { operator, ..op });
    let source = is(scalar, Extract(index)).then(|| graph.arg(scalar, 0))?;
    if vector == source {
        return Some((source, source));
    }
    for index in (0..index).rev() {
        [vector, scalar] = is(vector, Insert(index)).then(|| [0, 1].map(|nth| graph.arg(vector, nth)))?;
        (is(scalar, Extract(index)) && graph.arg(scalar, 0) == source).then_some(())?;
    }
    Some((source, vector))
}
