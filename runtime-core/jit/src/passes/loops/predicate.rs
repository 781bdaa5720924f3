//! Replaces the bounds checks that follow a counter by guards, ahead of the loop, on its first and last values.

use super::{Body, Counted};
use crate::fold::Test;
use crate::ir::{Op, PointData, Type, Value};
use cilica_base::Fallible;
use cilica_lower::{BinaryOp, Condition};
use cilica_types::Scalar;

/// An index that is the counter plus these.
#[derive(Clone, Copy)]
struct Offset {
    invariant: Option<Value>,
    constant: i64,
}

impl Body<'_, '_, '_> {
    pub(super) fn predicate(&mut self, counted: Counted) -> Fallible<()> {
        let Some(checkpoint) = self.checkpoint.filter(|_| self.runs_to_its_limit(counted)) else { return Ok(()) };
        let mut extremes = None;
        for &block in self.blocks[1..].iter() {
            for position in 0..self.graph.blocks[block].insts.len() {
                let inst = self.graph.blocks[block].insts[position];
                let Some((offset, length)) = self.bounds_check(inst, counted).filter(|_| self.is_on_most_trips(block))
                else {
                    continue;
                };
                let [least, most] = match extremes {
                    Some(known) => known,
                    None => *extremes.insert(self.extremes(counted, checkpoint)?),
                };
                let (zero, length) = (self.graph.number(Type::I64, 0)?, self.widened(length)?);
                let (first, last) = (self.displaced(least, offset)?, self.displaced(most, offset)?);
                self.require(checkpoint, Test::new(Condition::GreaterOrEqual, first, zero))?;
                self.require(checkpoint, Test::new(Condition::Less, last, length))?;
                self.graph.remove(inst);
            }
        }
        Ok(())
    }

    /// A loop with another way out may have a limit that lies beyond its arrays.
    fn runs_to_its_limit(&self, Counted { counter, test }: Counted) -> bool {
        let graph = &*self.graph;
        let stays = |&succ| graph.is_in_loop(succ, self.id) || graph.blocks[succ].frequency == 0.0;
        let step = graph.constant(counter.step);
        let is_understood = match test.condition {
            Condition::Less | Condition::LessOrEqual => step.is_none_or(|step| step > 0),
            Condition::Greater | Condition::GreaterOrEqual => step.is_some_and(|step| step < 0),
            _ => false,
        };
        is_understood
            && graph.ty(counter.phi) == Type::I32
            && self.blocks[1..].iter().all(|&block| graph.blocks[block].succs.iter().all(stays))
    }

    fn bounds_check(&self, inst: Value, counted: Counted) -> Option<(Offset, Value)> {
        let test =
            Test::of(self.graph, inst).filter(|_| matches!(self.graph.op(inst), Op::Check(..) | Op::Guard(..)))?;
        let test = [test, test.swapped()]
            .into_iter()
            .find(|test| test.condition == Condition::LessUnsigned && self.is_invariant(test.right))?;
        let (sum, constant) = self.graph.split_offset(test.left);
        let phi = counted.counter.phi;
        let invariant = match *self.graph.args(sum) {
            _ if sum == phi => None,
            [one, other] if self.graph.op(sum) == Op::Binary(BinaryOp::Add) && (one == phi || other == phi) => {
                Some(Some(if one == phi { other } else { one }).filter(|&term| self.is_invariant(term))?)
            }
            _ => return None,
        };
        Some((Offset { invariant, constant }, test.right))
    }

    /// The least and greatest values of the counter inside the loop, as `I64`s, and guards that it does not wrap.
    fn extremes(&mut self, Counted { counter, test }: Counted, checkpoint: PointData) -> Fallible<[Value; 2]> {
        let (start, limit, step) =
            (self.widened(counter.start)?, self.widened(test.right)?, self.widened(counter.step)?);
        let (is_rising, slack) = match test.condition {
            Condition::Less => (true, -1),
            Condition::LessOrEqual => (true, 0),
            Condition::Greater => (false, 1),
            _ => (false, 0),
        };
        let last = self.displaced(limit, Offset { invariant: None, constant: slack })?;
        if self.graph.constant(step) != Some(-slack) {
            let beyond = self.ahead(Op::Binary(BinaryOp::Add), Type::I64, &[last, step])?;
            let (condition, bound) =
                if is_rising { (Condition::LessOrEqual, i32::MAX) } else { (Condition::GreaterOrEqual, i32::MIN) };
            let (bound, zero) = (self.graph.number(Type::I64, bound.into())?, self.graph.number(Type::I64, 0)?);
            self.require(checkpoint, Test::new(condition, beyond, bound))?;
            if is_rising {
                self.require(checkpoint, Test::new(Condition::GreaterOrEqual, step, zero))?;
            }
        }
        Ok(if is_rising { [start, last] } else { [last, start] })
    }

    fn widened(&mut self, value: Value) -> Fallible<Value> {
        self.ahead(Op::Extend(Scalar::I32), Type::I64, &[value])
    }

    fn displaced(&mut self, mut value: Value, offset: Offset) -> Fallible<Value> {
        if let Some(term) = offset.invariant {
            let term = self.widened(term)?;
            value = self.ahead(Op::Binary(BinaryOp::Add), Type::I64, &[value, term])?;
        }
        let constant = self.graph.number(Type::I64, offset.constant)?;
        self.ahead(Op::Binary(BinaryOp::Add), Type::I64, &[value, constant])
    }

    fn require(&mut self, checkpoint: PointData, mut test: Test) -> Fallible<()> {
        // Nothing here is near wrapping, so `limit - 1 < length` is `limit <= length`, which needs no widening.
        if let (Condition::Less, (limit, -1)) = (test.condition, self.graph.split_offset(test.left)) {
            test = Test::new(Condition::LessOrEqual, limit, test.right);
        }
        let test = test.simplified(self.graph)?;
        if test.decide(self.graph) == Some(true) { Ok(()) } else { self.guard_ahead(checkpoint, test) }
    }
}
