//! Fills a fast loop with vector operations, when the original works on neighbouring elements of one size, each by itself.
//!
//! Floats are never summed, since that would change the order of rounding.

use super::Body;
use super::fast::FastLoop;
use super::plan::Plan;
use crate::fold::{Draft, Test};
use crate::ir::{Access, Graph, Op, Type, Value, Width};
use cilica_base::{Arena, Fallible, Vec};
use cilica_lower::{BinaryOp, Condition, UnaryOp, VectorOp, VectorOperator};
use cilica_types::Scalar;

const VECTOR_BYTES: u32 = 16;
/// Each store is tested against each other access ahead of the loop.
const MOST_ACCESSES: usize = 5;

/// The wider the lanes, the more vectors a round takes. Narrow ones would leave too many trips to the original.
pub(super) fn trips_per_round(lane: u32, is_long: bool) -> i64 {
    let vectors = match lane {
        8 if is_long => 4,
        4 | 8 => 2,
        _ => 1,
    };
    (vectors * VECTOR_BYTES / lane).into()
}

fn access_of(graph: &Graph<'_>, inst: Value) -> Option<Access> {
    if let Op::Load(access) | Op::Store(access) = graph.op(inst) { Some(access) } else { None }
}

fn vector_op(operator: VectorOperator, ty: Type, size: u32, is_signed: bool) -> Op {
    let integers = if is_signed {
        [Scalar::I8, Scalar::I16, Scalar::I32, Scalar::I64]
    } else {
        [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64]
    };
    let lane = match ty {
        Type::F32 => Scalar::F32,
        Type::F64 => Scalar::F64,
        _ => integers[size.ilog2() as usize],
    };
    Op::Vector(VectorOp { operator, lane, is_half: false })
}

/// The operation on lanes of this size that gives the low bits of the instruction's result.
fn lanewise(graph: &Graph<'_>, inst: Value, size: u32) -> Option<Op> {
    use VectorOperator as Lanes;
    let ty = graph.ty(inst);
    let is_whole = ty.bits() == 8 * size;
    let operator = match graph.op(inst) {
        _ if !is_whole && (ty != Type::I32 || size > 4) => return None,
        Op::Binary(BinaryOp::Add) => Lanes::Add,
        Op::Binary(BinaryOp::Subtract) => Lanes::Subtract,
        Op::Binary(BinaryOp::Multiply) if ty != Type::I64 => Lanes::Multiply,
        Op::Binary(BinaryOp::Divide) if ty.is_float() => Lanes::Divide,
        Op::Binary(BinaryOp::And) => Lanes::And,
        Op::Binary(BinaryOp::Or) => Lanes::Or,
        Op::Binary(BinaryOp::Xor) => Lanes::Xor,
        Op::Binary(BinaryOp::ShiftLeft) if is_whole => Lanes::ShiftLeft,
        Op::Binary(BinaryOp::ShiftRight | BinaryOp::ShiftRightUnsigned) if is_whole => Lanes::ShiftRight,
        Op::Unary(UnaryOp::Negate) => Lanes::Negate,
        Op::Unary(UnaryOp::Not) => Lanes::Not,
        Op::Unary(UnaryOp::Abs) => Lanes::Abs,
        Op::Unary(UnaryOp::Sqrt) => Lanes::Sqrt,
        _ => return None,
    };
    Some(vector_op(operator, ty, size, graph.op(inst) != Op::Binary(BinaryOp::ShiftRightUnsigned)))
}

fn is_shift(op: Op) -> bool {
    matches!(op, Op::Vector(VectorOp { operator: VectorOperator::ShiftLeft | VectorOperator::ShiftRight, .. }))
}

impl Body<'_, '_, '_> {
    /// The size of the lanes, if the loop can be vectorized.
    pub(super) fn lane_size(&self, plan: &Plan<'_>) -> Option<u32> {
        let graph = &*self.graph;
        let accesses = plan.repeated().filter_map(|inst| access_of(graph, inst));
        let size = accesses.clone().next().filter(|_| accesses.count() <= MOST_ACCESSES)?.width.size();
        let is_lanes = |&value: &Value| plan.stride(value).is_none();
        let fits = |inst: Value| match (access_of(graph, inst), graph.args(inst)) {
            _ if plan.stride(inst).is_some() => true,
            (Some(access), [base, value @ ..]) => {
                access.width.size() == size && plan.stride(*base) == Some(size.into()) && value.iter().all(is_lanes)
            }
            (_, args) => {
                let op = lanewise(graph, inst, size).filter(|&op| !is_shift(op) || self.is_invariant(args[1]));
                op.is_some() && args.iter().all(is_lanes)
            }
        };
        let uses = |value| plan.repeated().flat_map(|inst| graph.args(inst)).filter(|&&arg| arg == value).count();
        let phis = &graph.blocks[self.header].phis;
        let is_sum = |&phi: &Value| {
            let is_next =
                |&&next: &&Value| graph.op(next) == Op::Binary(BinaryOp::Add) && graph.args(next).contains(&phi);
            let next = graph
                .args(phi)
                .iter()
                .find(is_next)
                .filter(|_| graph.ty(phi).is_integer() && graph.ty(phi).bits() == 8 * size);
            next.is_some_and(|&next| uses(phi) == 1 && uses(next) == 0)
        };
        (size < VECTOR_BYTES && plan.repeated().all(fits) && phis.iter().filter(|phi| is_lanes(phi)).all(is_sum))
            .then_some(size)
    }

    /// Requires that no store lies within a round's bytes of another access, unless both are to the same element.
    pub(super) fn require_apart(&mut self, fast: &mut FastLoop<'_, '_>, round_bytes: i64) -> Fallible<()> {
        let plan = fast.plan;
        fast.phis.iter().try_for_each(|&[original, start, ..]| fast.copies.set(original, start))?;
        for inst in plan.repeated().filter(|&inst| plan.stride(inst).is_some()) {
            let draft = fast.copies.args(self.graph, inst);
            fast.copies.set(inst, self.ahead(draft.op, self.graph.ty(inst), draft.args())?)?;
        }
        for (position, one) in plan.repeated().enumerate() {
            for other in plan.repeated().take(position) {
                let (Some(first), Some(second)) = (access_of(self.graph, one), access_of(self.graph, other)) else {
                    continue;
                };
                let bases = [one, other].map(|inst| self.graph.arg(inst, 0));
                let only_reads = [one, other].iter().all(|&inst| matches!(self.graph.op(inst), Op::Load(_)));
                if only_reads || (bases[0], first.offset) == (bases[1], second.offset) {
                    continue;
                }
                let distance =
                    self.ahead(Op::Binary(BinaryOp::Subtract), Type::I64, &bases.map(|base| fast.copies.of(base)))?;
                let reach = round_bytes - 1;
                let shifted = self.plus(distance, i64::from(first.offset) - i64::from(second.offset) + reach)?;
                let near = self.graph.number(Type::I64, 2 * reach)?;
                self.require(Test::new(Condition::GreaterUnsigned, shifted, near))?;
            }
        }
        Ok(())
    }

    /// Each instruction is made for all of a round's vectors before the next one is, so that loads and stores pair.
    pub(super) fn emit_vectors<'s>(
        &mut self,
        fast: &mut FastLoop<'_, 's>,
        size: u32,
        trips: i64,
        scratch: &'s Arena<'s>,
    ) -> Fallible<()> {
        let (plan, mut vectors) = (fast.plan, Vec::new(scratch));
        for _ in 0..trips as u32 * size / VECTOR_BYTES {
            vectors.push(fast.copies.duplicate(scratch)?)?;
        }
        for inst in plan.repeated() {
            let sum = fast.phis.iter().find(|phi| phi[2] == inst && plan.stride(phi[0]).is_none()).map(|phi| phi[0]);
            for (copies, offset) in vectors.iter_mut().zip((0..).step_by(VECTOR_BYTES as usize)) {
                sum.map_or(Ok(()), |sum| copies.set(sum, fast.copies.of(sum)))?;
                let copy = match plan.stride(inst) {
                    Some(_) if offset > 0 => fast.copies.of(inst),
                    _ => self.emit_vector(fast, inst, copies.args(self.graph, inst), (size, offset))?,
                };
                copies.set(inst, copy)?;
                fast.copies.set(sum.unwrap_or(inst), copy)?;
            }
        }
        Ok(())
    }

    fn emit_vector(
        &mut self,
        fast: &FastLoop<'_, '_>,
        inst: Value,
        draft: Draft,
        (size, offset): (u32, i64),
    ) -> Fallible<Value> {
        match (access_of(self.graph, inst), draft.args()) {
            (None, args) if fast.plan.stride(inst).is_some() => {
                let ty = self.graph.ty(inst);
                fast.emit(self.graph, draft.op, ty, args)
            }
            (Some(access), &[base, ref value @ ..]) => {
                let (base, access) = (fast.plus(self.graph, base, offset)?, Access { width: Width::V128, ..access });
                match value.first().map(|&value| self.spread(value, size)).transpose()? {
                    Some(vector) => fast.emit(self.graph, Op::Store(access), Type::Void, &[base, vector]),
                    None => fast.emit(self.graph, Op::Load(access), Type::V128, &[base]),
                }
            }
            (_, args) => {
                let op = lanewise(self.graph, inst, size).expect("the loop was found to be vectorizable");
                let mut vectors = [self.spread(args[0], size)?, *args.last().unwrap_or(&args[0])];
                if !is_shift(op) {
                    vectors[1] = self.spread(vectors[1], size)?;
                }
                fast.emit(self.graph, op, Type::V128, &vectors[..args.len()])
            }
        }
    }

    /// A vector as it is, and an invariant in every lane.
    fn spread(&mut self, value: Value, size: u32) -> Fallible<Value> {
        match self.graph.ty(value) {
            Type::V128 => Ok(value),
            ty => self.ahead(vector_op(VectorOperator::Splat, ty, size, false), Type::V128, &[value]),
        }
    }

    /// A sum's value once the fast loop has gathered its terms in lanes.
    pub(super) fn total(&mut self, fast: &FastLoop<'_, '_>, start: Value, lanes: Value) -> Fallible<Value> {
        let ty = self.graph.ty(start);
        let sum = fast.emit(self.graph, vector_op(VectorOperator::Sum, ty, ty.bits() / 8, false), ty, &[lanes])?;
        fast.emit(self.graph, Op::Binary(BinaryOp::Add), ty, &[start, sum])
    }
}
