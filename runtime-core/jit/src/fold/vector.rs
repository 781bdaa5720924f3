//! Constant vectors, and vectors that are taken apart and put together again.

use super::{Step, rewrite, same_as};
use crate::ir::{Graph, Op, Type, Value};
use cilica_lower::VectorOp;
use cilica_lower::VectorOperator::*;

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
        (Insert(index), _) => reassembled(graph, op, index, first, second).map_or(Ok(None), same_as),
        _ => Ok(None),
    }
}

/// The vector that a chain of insertions, from the lowest lane to this one, has copied.
fn reassembled(graph: &Graph<'_>, op: VectorOp, index: u8, mut vector: Value, mut scalar: Value) -> Option<Value> {
    let is = |value, operator| graph.op(value) == Op::Vector(VectorOp { operator, ..op });
    let source = is(scalar, Extract(index)).then(|| graph.arg(scalar, 0))?;
    if vector == source {
        return Some(source);
    }
    for index in (0..index).rev() {
        [vector, scalar] = is(vector, Insert(index)).then(|| [0, 1].map(|nth| graph.arg(vector, nth)))?;
        (is(scalar, Extract(index)) && graph.arg(scalar, 0) == source).then_some(())?;
    }
    (u32::from(index) + 1 == op.lanes()).then_some(source)
}
