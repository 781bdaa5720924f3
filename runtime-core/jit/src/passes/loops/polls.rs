//! Takes the poll out of an innermost loop that is sure to end soon: its counter has a small range, or walks memory.

use super::{Body, Counted};
use crate::fold::Test;
use crate::ir::{Op, Value};
use cilica_base::Fallible;
use cilica_lower::{BinaryOp, Condition};

const FEW_TRIPS: u64 = 1 << 16;

impl Body<'_, '_, '_> {
    pub(super) fn remove_polls(&mut self, Counted { counter, test, .. }: Counted) -> Fallible<()> {
        let graph = &*self.graph;
        let insts = || self.blocks.iter().flat_map(|&block| graph.blocks[block].insts.iter().copied());
        let [start, step, limit] = [counter.start, counter.step, test.right].map(|value| graph.constant(value));
        let is_short = start.zip(limit).is_some_and(|(start, limit)| start.abs_diff(limit) <= FEW_TRIPS)
            && matches!(
                (test.condition, step),
                (Condition::Less | Condition::LessOrEqual, Some(1..))
                    | (Condition::Greater | Condition::GreaterOrEqual, Some(..0))
            );
        let follows_counter = |index| {
            let terms = |sum: Value| match graph.op(sum) {
                Op::Binary(BinaryOp::Add | BinaryOp::Subtract) => [graph.arg(sum, 0), graph.arg(sum, 1)],
                _ => [sum; 2],
            };
            terms(index).into_iter().flat_map(terms).any(|term| term == counter.phi)
        };
        let walks_memory = || {
            let mut accesses =
                insts().filter(|&inst| matches!(graph.op(inst), Op::Load(_) | Op::Store(_) | Op::StoreRef(_)));
            accesses.any(|inst| graph.element_of(graph.arg(inst, 0)).is_some_and(|(_, index)| follows_counter(index)))
        };
        if !(is_short || walks_memory()) {
            return Ok(());
        }
        if step.is_none() {
            // A step of zero would never end, so a guard rules it out.
            if self.checkpoint.is_none() {
                return Ok(());
            }
            let zero = self.graph.number(self.graph.ty(counter.step), 0)?;
            self.require(Test::new(Condition::NotEqual, counter.step, zero))?;
        }
        for &block in self.blocks {
            for position in 0..self.graph.blocks[block].insts.len() {
                let inst = self.graph.blocks[block].insts[position];
                if self.graph.op(inst) == Op::Poll {
                    self.graph.remove(inst);
                    self.changed = true;
                }
            }
        }
        Ok(())
    }
}
