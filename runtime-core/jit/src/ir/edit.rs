//! Changes to blocks and edges.
//!
//! A pass that takes an edge away changes only the successors. The tidying that follows drops the stale predecessors and
//! their phi arguments together, which keeps a block with thousands of them cheap.

use super::{Block, Graph, Op, Type, Value};
use cilica_base::{Fallible, Vec};

impl<'a> Graph<'a> {
    #[inline]
    pub fn append(&mut self, block: Block, op: Op, ty: Type, args: &[Value]) -> Fallible<Value> {
        let value = self.add(op, ty, args)?;
        self.blocks[block].insts.push(value)?;
        Ok(value)
    }

    /// Ends a block. The phis of the successors are the caller's to extend.
    pub fn terminate(&mut self, block: Block, op: Op, args: &[Value], succs: &[Block]) -> Fallible<Value> {
        self.blocks[block].succs = self.arena.copy(succs)?;
        succs.iter().try_for_each(|&succ| self.blocks[succ].preds.push(block))?;
        self.append(block, op, Type::Void, args)
    }

    pub fn add_phi(&mut self, block: Block, ty: Type, args: &[Value]) -> Fallible<Value> {
        let phi = self.add(Op::Phi, ty, args)?;
        self.blocks[block].phis.push(phi)?;
        Ok(phi)
    }

    pub(crate) fn insert_before_terminator(&mut self, block: Block, value: Value) -> Fallible<()> {
        let insts = &mut self.blocks[block].insts;
        insts.insert(insts.len() - 1, value)
    }

    /// Deletes an instruction whose value nothing uses.
    #[inline]
    pub(crate) fn remove(&mut self, value: Value) {
        self.forward(value, Value::NONE);
    }

    pub(crate) fn take_insts(&mut self, block: Block) -> Vec<'a, Value> {
        core::mem::replace(&mut self.blocks[block].insts, Vec::new(self.arena))
    }

    /// Turns the terminator into a jump to one of its successors.
    pub(crate) fn keep_successor(&mut self, block: Block, index: usize) -> Fallible<()> {
        let terminator = self.terminator(block);
        self.set_op(terminator, Op::Jump);
        let succs = core::mem::take(&mut self.blocks[block].succs);
        self.blocks[block].succs = &mut succs[index..=index];
        self.set_args(terminator, &[])
    }

    #[inline]
    pub(crate) fn has_edge(&self, from: Block, to: Block) -> bool {
        self.blocks[from].succs.contains(&to)
    }

    pub(crate) fn replace_predecessor(&mut self, block: Block, old: Block, new: Block) {
        // The edges that change most often are the latest.
        if let Some(pred) = self.blocks[block].preds.iter_mut().rfind(|pred| **pred == old) {
            *pred = new;
        }
    }

    /// Drops a predecessor and its phi arguments. The last one takes its place.
    pub(crate) fn remove_predecessor(&mut self, block: Block, index: usize) {
        self.blocks[block].preds.swap_remove(index);
        for position in 0..self.blocks[block].phis.len() {
            let phi = self.blocks[block].phis[position];
            if self.op(phi) == Op::Phi {
                self.swap_remove_arg(phi, index);
            }
        }
    }

    /// The value and the constant of `value + constant`, and otherwise the value itself and 0.
    #[inline]
    pub(crate) fn split_offset(&self, value: Value) -> (Value, i64) {
        if matches!(self.op(value), Op::Binary(cilica_lower::BinaryOp::Add))
            && self.ty(value).is_integer()
            && let Some(offset) = self.constant(self.arg(value, 1))
        {
            return (self.arg(value, 0), offset);
        }
        (value, 0)
    }
}
