//! Reads a loop whose trips all run straight through, and decides what a fast copy of it would do with each instruction.

use super::predicate::Bounds;
use super::{Body, Counted};
use crate::fold::Test;
use crate::ir::{Block, Op, Type, Value};
use crate::passes::induction::{Counter, staying_test};
use cilica_base::{Arena, Fallible, Vec};
use cilica_lower::BinaryOp;
use cilica_types::Scalar;

/// A longer loop gains too little for a second copy.
const MOST_INSTRUCTIONS: usize = 48;
/// Keeps every multiple of a stride far from wrapping.
const LARGEST_STRIDE: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub(super) enum Role {
    /// It is invariant, and is computed ahead.
    Ahead,
    /// It checks or leaves by this invariant test, which is made ahead.
    Required(Test),
    Bounded(Bounds),
    Repeated,
}

pub(super) struct Plan<'s> {
    pub steps: Vec<'s, (Value, Role)>,
    /// The values that grow by a constant on each trip.
    strides: Vec<'s, (Value, i64)>,
}

impl Plan<'_> {
    pub fn stride(&self, value: Value) -> Option<i64> {
        self.strides.iter().find(|row| row.0 == value).map(|row| row.1)
    }

    pub fn repeated(&self) -> impl Iterator<Item = Value> + Clone {
        self.steps.iter().filter(|step| matches!(step.1, Role::Repeated)).map(|step| step.0)
    }

    pub fn removes_checks(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.1, Role::Required(_) | Role::Bounded(_)))
    }
}

impl Body<'_, '_, '_> {
    /// What it finds invariant counts as outside the loop until [`Body::forget`].
    pub(super) fn plan<'s>(&mut self, counted: Counted, scratch: &'s Arena<'s>) -> Fallible<(Plan<'s>, bool)> {
        let mut plan = Plan { steps: Vec::new(scratch), strides: Vec::new(scratch) };
        let size: usize = self.blocks.iter().map(|&block| self.graph.blocks[block].insts.len()).sum();
        let is_straight =
            |&block: &Block| self.graph.blocks[block].preds.len() == 1 + usize::from(block == self.header);
        if size > MOST_INSTRUCTIONS
            || self.blocks.len() < 2 && !counted.tests_last
            || !self.blocks.iter().all(is_straight)
        {
            return Ok((plan, false));
        }
        for position in 0..self.graph.blocks[self.header].phis.len() {
            let counter = Counter::of(self.graph, self.id, self.graph.blocks[self.header].phis[position]);
            let stride = counter.and_then(|counter| Some((counter.phi, self.graph.constant(counter.step)?)));
            plan.strides.extend(stride.filter(|(_, step)| step.unsigned_abs() <= LARGEST_STRIDE))?;
        }
        let mut is_guarded = false;
        for &block in self.blocks {
            for position in 0..self.graph.blocks[block].insts.len() {
                let inst = self.graph.blocks[block].insts[position];
                let op = self.graph.op(inst);
                if matches!(op, Op::Jump | Op::Invoke) || block == counted.block && op.is_terminator() {
                    continue;
                }
                let Some(role) = self.role(block, inst, counted, is_guarded) else { return Ok((plan, false)) };
                plan.steps.push((inst, role))?;
                match role {
                    Role::Ahead => self.homes[inst] = self.preheader,
                    Role::Repeated => {
                        is_guarded |= op.can_throw();
                        let stride =
                            self.stride_of(inst, &plan).filter(|stride| stride.unsigned_abs() <= LARGEST_STRIDE);
                        plan.strides.extend(stride.map(|stride| (inst, stride)))?;
                    }
                    _ => {}
                }
            }
        }
        Ok((plan, true))
    }

    pub(super) fn forget(&mut self, plan: &Plan<'_>) {
        plan.steps.iter().for_each(|&(inst, _)| self.homes[inst] = self.header);
    }

    /// `is_guarded` says that a check before the instruction stays in the loop.
    fn role(&self, block: Block, inst: Value, counted: Counted, is_guarded: bool) -> Option<Role> {
        let (graph, op) = (&*self.graph, self.graph.op(inst));
        let is_invariant = graph.args(inst).iter().all(|&arg| self.is_invariant(arg));
        let can_repeat = graph.state(inst).is_none() && graph.landing(block).is_none_or(|(thrower, _)| thrower != inst);
        let test = match op {
            Op::Branch(_) => Some(staying_test(graph, self.id, block)?),
            Op::Check(..) | Op::Guard(..) => Test::of(graph, inst),
            _ => None,
        };
        // The header runs once more than the body, and the copy leaves that run to the original.
        match (op, test) {
            (_, Some(test)) if is_invariant => Some(Role::Required(test)),
            (_, Some(test)) => {
                let only_throws = graph.blocks[block]
                    .succs
                    .iter()
                    .all(|&succ| graph.is_in_loop(succ, self.id) || graph.blocks[succ].frequency == 0.0);
                let bounds = self.bounds(test, counted).filter(|_| only_throws).map(Role::Bounded);
                bounds.or((matches!(op, Op::Check(..)) && can_repeat).then_some(Role::Repeated))
            }
            (Op::Load(_), _) if is_invariant && !is_guarded && !self.effects.reach(graph, inst) => Some(Role::Ahead),
            (Op::Load(access) | Op::Store(access) | Op::StoreRef(access), _) => {
                (!access.ordered).then_some(Role::Repeated)
            }
            (Op::Checked(_) | Op::Poll, _) => can_repeat.then_some(Role::Repeated),
            _ if op.is_pure() => Some(if is_invariant { Role::Ahead } else { Role::Repeated }),
            _ => None,
        }
    }

    /// An index is taken not to wrap between two trips that both use it in an address.
    fn stride_of(&self, inst: Value, plan: &Plan<'_>) -> Option<i64> {
        let stride = |index| {
            let arg = self.graph.arg(inst, index);
            if self.is_invariant(arg) { Some(0) } else { plan.stride(arg) }
        };
        let constant = || self.graph.constant(self.graph.arg(inst, 1));
        match self.graph.op(inst) {
            _ if !matches!(self.graph.ty(inst), Type::I32 | Type::I64) => None,
            Op::Binary(BinaryOp::Add) => Some(stride(0)? + stride(1)?),
            Op::Binary(BinaryOp::Subtract) => Some(stride(0)? - stride(1)?),
            Op::Binary(BinaryOp::Multiply) => stride(0)?.checked_mul(constant()?),
            Op::Binary(BinaryOp::ShiftLeft) => stride(0)?.checked_mul(1 << constant()?.clamp(0, 32)),
            Op::Extend(Scalar::I32 | Scalar::U32) => stride(0),
            _ => None,
        }
    }
}
