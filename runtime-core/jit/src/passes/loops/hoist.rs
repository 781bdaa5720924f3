//! Moves invariant arithmetic, loads and checks ahead of their loop.

use super::Body;
use crate::fold::Test;
use crate::ir::{Access, Alias, Block, Op, Type, Value, Width};
use crate::passes::induction::Counter;
use cilica_base::layout::LENGTH_OFFSET;
use cilica_base::{Fallible, Table};
use cilica_lower::{BinaryOp, Condition};
use cilica_types::Fault;

/// A block that runs less often than this for each entry to its loop keeps its work.
const LEAST_RUNS: f32 = 0.5;

/// What lies between the start of a trip and some place in it, and stays in the loop.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Barrier {
    None,
    /// An effect, which a check may not throw ahead of.
    Effect,
    /// A condition on what changes from trip to trip. It may be why a pointer is valid, but not why an invariant object
    /// is not null or has some field.
    Variant,
    /// A condition on invariant values, which may be why anything after it is safe.
    Invariant,
}

impl Body<'_, '_, '_> {
    pub(super) fn hoist(&mut self, barriers: &mut Table<'_, Block, Barrier>) -> Fallible<()> {
        for &block in self.blocks {
            let mut barrier = self.barrier_before(block, barriers);
            let thrower = self.graph.landing(block).map(|(inst, _)| inst);
            let mut insts = self.graph.take_insts(block);
            let mut kept = 0;
            for index in 0..insts.len() {
                let inst = insts[index];
                if !self.try_hoist(block, inst, barrier, thrower == Some(inst))? {
                    barrier = barrier.max(self.barrier_of(inst));
                    insts[kept] = inst;
                    kept += 1;
                }
            }
            insts.truncate(kept);
            self.graph.blocks[block].insts = insts;
            barriers[block] = barrier;
        }
        Ok(())
    }

    fn barrier_before(&self, block: Block, barriers: &Table<'_, Block, Barrier>) -> Barrier {
        if block == self.header {
            return Barrier::None;
        }
        let mut above = self.dominators.parent(block);
        let mut barrier = barriers[above];
        while let Some(inner) = self.graph.blocks[above].innermost_loop.filter(|&inner| inner != self.id) {
            above = self.dominators.parent(self.graph.loops[inner].header);
            barrier = barrier.max(barriers[above]);
        }
        barrier.max(Barrier::Variant)
    }

    fn barrier_of(&self, inst: Value) -> Barrier {
        match self.graph.op(inst) {
            Op::Check(..) | Op::Guard(..) | Op::Branch(_) | Op::Switch(_) | Op::SlowCall(_)
                if self.has_invariant_args(inst) =>
            {
                Barrier::Invariant
            }
            Op::Poll | Op::Forward => Barrier::None,
            op if op.is_pure() || op.is_removable() && !op.can_throw() => Barrier::None,
            Op::Store(_) | Op::StoreRef(_) => Barrier::Effect,
            _ => Barrier::Variant,
        }
    }

    fn has_invariant_args(&self, inst: Value) -> bool {
        self.graph.args(inst).iter().all(|&arg| self.is_invariant(arg))
    }

    /// Returns whether the instruction has left the block.
    fn try_hoist(&mut self, block: Block, inst: Value, barrier: Barrier, lands: bool) -> Fallible<bool> {
        let op = self.graph.op(inst);
        if let (Op::Check(_, Fault::NullReference), Some(_)) = (op, self.checkpoint)
            && let pointer = self.graph.arg(inst, 0)
            && self.homes.rows().get(pointer.0 as usize) == Some(&self.header)
            && let Some(counter) = Counter::of(self.graph, self.id, pointer)
            && self.is_on_most_trips(block)
        {
            // A pointer that walks memory does not arrive at null.
            self.require(Test::new(Condition::NotEqual, counter.start, self.graph.arg(inst, 1)))?;
            self.graph.remove(inst);
            return Ok(true);
        }
        let is_candidate = op.is_pure() || matches!(op, Op::Load(_) | Op::Check(..) | Op::Guard(..));
        if !is_candidate
            || !self.has_invariant_args(inst)
            || self.graph.blocks[block].frequency < LEAST_RUNS * self.graph.blocks[self.preheader].frequency
        {
            return Ok(false);
        }
        let moves = match op {
            Op::Load(access) => {
                let is_fixed = self.graph.op(self.graph.arg(inst, 0)).floats()
                    && self.graph.constant(self.graph.arg(inst, 0)).is_none();
                let passes = match access.alias {
                    _ if is_fixed => Barrier::Invariant,
                    Alias::Field | Alias::Length | Alias::Frame => Barrier::Variant,
                    Alias::Invariant if self.graph.op(self.graph.arg(inst, 0)) != Op::Binary(BinaryOp::Add) => {
                        Barrier::Variant
                    }
                    _ => Barrier::Effect,
                };
                !self.effects.reach(self.graph, inst)
                    && (barrier <= passes
                        || barrier == Barrier::Variant && self.check_element_ahead(block, inst, access)?)
            }
            Op::Check(..) if barrier == Barrier::None && !lands => true,
            Op::Check(..) | Op::Guard(..) => {
                // Behind an invariant condition it may be known to fail.
                let may_speculate =
                    self.checkpoint.is_some() && barrier < Barrier::Invariant && self.is_on_most_trips(block);
                let Some(test) = Test::of(self.graph, inst).filter(|_| may_speculate) else { return Ok(false) };
                self.require(test)?;
                self.graph.remove(inst);
                return Ok(true);
            }
            _ => true,
        };
        if moves {
            self.place(inst)?;
        }
        Ok(moves)
    }

    /// Makes it safe to load an invariant element ahead of the loop, if it can. The test is nearly always known to hold
    /// there, and value numbering then removes it.
    fn check_element_ahead(&mut self, block: Block, load: Value, access: Access) -> Fallible<bool> {
        let is_in_vector = matches!(access.alias, Alias::Element(size) if size != Alias::ANY_ELEMENT);
        let element =
            self.graph.element_of(self.graph.arg(load, 0)).filter(|&(_, index)| self.graph.ty(index) == Type::I32);
        let Some((array, index)) =
            element.filter(|_| is_in_vector && self.checkpoint.is_some() && self.is_on_most_trips(block))
        else {
            return Ok(false);
        };
        let length =
            self.ahead(Op::Load(Access::new(LENGTH_OFFSET as i32, Width::I32, Alias::Length)), Type::I32, &[array])?;
        self.require(Test::new(Condition::LessUnsigned, index, length)).map(|()| true)
    }
}

impl crate::ir::Graph<'_> {
    /// The base and the 32-bit index of an address that adds a multiple of the index to the base.
    pub(super) fn element_of(&self, address: Value) -> Option<(Value, Value)> {
        use BinaryOp::{Add, Multiply, ShiftLeft};
        let &[base, mut distance] = (self.op(address) == Op::Binary(Add)).then(|| self.args(address))? else {
            return None;
        };
        if matches!(self.op(distance), Op::Binary(ShiftLeft | Multiply)) {
            distance = self.arg(distance, 0);
        }
        let index = if matches!(self.op(distance), Op::Extend(_)) { self.arg(distance, 0) } else { distance };
        Some((self.split_offset(base).0, index))
    }
}
