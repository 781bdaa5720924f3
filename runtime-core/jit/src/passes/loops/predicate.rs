//! Replaces the bounds checks that follow a counter by tests, ahead of the loop, of its first and last values.

use super::{Body, Counted};
use crate::fold::Test;
use crate::ir::{Op, Type, Value};
use cilica_base::Fallible;
use cilica_lower::{BinaryOp, Condition};
use cilica_types::Scalar;

/// A check that the counter, plus or minus a term, plus a constant, is a valid index for a length. Both values are invariant.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub term: Option<(BinaryOp, Value)>,
    pub constant: i64,
    pub length: Value,
}

/// The least and greatest values of the counter inside the loop, as `I64`s, once they have been computed.
pub(super) type Extremes = Option<[Value; 2]>;

impl Body<'_, '_, '_> {
    pub(super) fn predicate(&mut self, counted: Counted) -> Fallible<()> {
        // A loop with another way out may have a limit that lies beyond its arrays.
        let stays = |&succ| self.graph.is_in_loop(succ, self.id) || self.graph.blocks[succ].frequency == 0.0;
        if self.checkpoint.is_none()
            || !self
                .blocks
                .iter()
                .all(|&block| block == counted.block || self.graph.blocks[block].succs.iter().all(stays))
        {
            return Ok(());
        }
        let mut extremes = None;
        for &block in &self.blocks[usize::from(!counted.tests_last)..] {
            for position in 0..self.graph.blocks[block].insts.len() {
                let inst = self.graph.blocks[block].insts[position];
                let is_check =
                    matches!(self.graph.op(inst), Op::Check(..) | Op::Guard(..)) && self.is_on_most_trips(block);
                if let Some(bounds) =
                    Test::of(self.graph, inst).filter(|_| is_check).and_then(|test| self.bounds(test, counted))
                {
                    self.require_bounds(counted, &mut extremes, bounds)?;
                    self.graph.remove(inst);
                    self.changed = true;
                }
            }
        }
        Ok(())
    }

    pub(super) fn bounds(&self, test: Test, counted: Counted) -> Option<Bounds> {
        let (phi, step) = (counted.counter.phi, self.graph.constant(counted.counter.step));
        let is_understood = match counted.test.condition {
            Condition::Less | Condition::LessOrEqual | Condition::LessUnsigned => step.is_none_or(|step| step > 0),
            Condition::Greater | Condition::GreaterOrEqual => step.is_some_and(|step| step < 0),
            _ => false,
        };
        let is_bound = |test: &Test| test.condition == Condition::LessUnsigned && self.is_invariant(test.right);
        let test = [test, test.swapped()]
            .into_iter()
            .find(is_bound)
            .filter(|_| is_understood && self.graph.ty(phi) == Type::I32)?;
        let (sum, outer) = self.graph.split_offset(test.left);
        let (rest, term) = match (self.graph.op(sum), self.graph.args(sum)) {
            (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract)), &[rest, term]) if self.is_invariant(term) => {
                (rest, Some((op, term)))
            }
            (Op::Binary(op @ BinaryOp::Add), &[term, rest]) if self.is_invariant(term) => (rest, Some((op, term))),
            _ => (sum, None),
        };
        let (base, inner) = self.graph.split_offset(rest);
        (base == phi).then_some(Bounds { term, constant: outer + inner, length: test.right })
    }

    pub(super) fn require_bounds(&mut self, counted: Counted, extremes: &mut Extremes, bounds: Bounds) -> Fallible<()> {
        let [mut first, mut last] = match *extremes {
            Some(known) => known,
            None => *extremes.insert(self.extremes(counted)?),
        };
        if let Some((op, term)) = bounds.term {
            let term = self.widened(term, Scalar::I32)?;
            first = self.ahead(Op::Binary(op), Type::I64, &[first, term])?;
            last = self.ahead(Op::Binary(op), Type::I64, &[last, term])?;
        }
        let (least, length) =
            (self.graph.number(Type::I64, -bounds.constant)?, self.widened(bounds.length, Scalar::I32)?);
        self.require(Test::new(Condition::GreaterOrEqual, first, least))?;
        // One past the last is usually the limit itself, which is compared without widening.
        let end = self.plus(last, bounds.constant + 1)?;
        self.require(Test::new(Condition::LessOrEqual, end, length))
    }

    /// It also requires that the counter does not wrap.
    fn extremes(&mut self, Counted { counter, test, tests_last, .. }: Counted) -> Fallible<[Value; 2]> {
        if tests_last {
            self.require(Test { left: counter.start, ..test })?;
        }
        let scalar = if test.condition == Condition::LessUnsigned { Scalar::U32 } else { Scalar::I32 };
        let (start, limit) = (self.widened(counter.start, scalar)?, self.widened(test.right, scalar)?);
        let (is_rising, slack) = match test.condition {
            Condition::Less | Condition::LessUnsigned => (true, -1),
            Condition::LessOrEqual => (true, 0),
            Condition::Greater => (false, 1),
            _ => (false, 0),
        };
        let (last, step) = (self.plus(limit, slack)?, self.widened(counter.step, Scalar::I32)?);
        if self.graph.constant(step) != Some(-slack) {
            let beyond = self.ahead(Op::Binary(BinaryOp::Add), Type::I64, &[last, step])?;
            let (condition, bound) =
                if is_rising { (Condition::LessOrEqual, i32::MAX) } else { (Condition::GreaterOrEqual, i32::MIN) };
            let (bound, zero) = (self.graph.number(Type::I64, bound.into())?, self.graph.number(Type::I64, 0)?);
            self.require(Test::new(condition, beyond, bound))?;
            if is_rising {
                self.require(Test::new(Condition::GreaterOrEqual, step, zero))?;
            }
        }
        Ok(if is_rising { [start, last] } else { [last, start] })
    }

    fn widened(&mut self, value: Value, from: Scalar) -> Fallible<Value> {
        self.ahead(Op::Extend(from), Type::I64, &[value])
    }

    pub(super) fn plus(&mut self, value: Value, constant: i64) -> Fallible<Value> {
        let ty = self.graph.ty(value);
        let constant = self.graph.number(ty, constant)?;
        self.ahead(Op::Binary(BinaryOp::Add), ty, &[value, constant])
    }
}
