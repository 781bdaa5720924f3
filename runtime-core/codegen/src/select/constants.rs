//! Constants and addresses. Each loop, and each block outside loops, gets its own virtual register for one, which has no
//! definition: the allocator makes the value wherever it enters a machine register.

use super::{Selected, Selector};
use crate::machine::{Constant, Extent, Known, Place, VReg, VRegData};
use crate::{Error, Settings};
use cilica_jit::ir::{Graph, Op, Type, Value};

/// How many of the latest constants are searched for one to share.
const RECENT: usize = 24;

/// What a floating node stands for.
pub fn known(graph: &Graph<'_>, settings: &Settings<'_>, value: Value) -> Result<Known, Error> {
    Ok(match (graph.op(value), settings.resolve) {
        (Op::Const(bits), _) if graph.ty(value) == Type::I32 => Known::Bits((bits as u32).into()),
        (Op::Const(bits), _) => Known::Bits(bits as u64),
        (Op::Address(id), Some(resolve)) => Known::Bits(resolve(graph.addresses[id])?),
        (Op::Address(id), None) => Known::Table(id),
        (Op::Slot(slot, offset), _) => Known::Slot(slot, offset),
        (Op::Incoming(offset), _) => Known::Incoming(offset),
        _ => return Err(Error::Unsupported("a removed object outside a frame state")),
    })
}

impl Selector<'_, '_> {
    /// The value of an integer constant, sign-extended.
    pub(super) fn integer(&self, value: Value) -> Option<i64> {
        self.graph.constant(value).filter(|_| self.graph.ty(value).is_integer())
    }

    pub(super) fn floating(&mut self, value: Value, in_register: bool) -> Selected<VReg> {
        if self.graph.op(value) == Op::Thread {
            return Ok(VReg::THREAD);
        }
        let known = known(self.graph, self.settings, value)?;
        self.constant(known, self.graph.ty(value), in_register)
    }

    /// A number that selection itself needs in a register.
    pub(super) fn number(&mut self, bits: u64) -> Selected<VReg> {
        self.constant(Known::Bits(bits), Type::I64, true)
    }

    pub(super) fn constant(&mut self, value: Known, ty: Type, in_register: bool) -> Selected<VReg> {
        let ty = if ty.is_integer() { Type::I64 } else { ty };
        let extent = if in_register { self.extent() } else { Extent::Nowhere };
        let function = &mut self.function;
        function.needs_frame |= matches!(value, Known::Slot(..) | Known::Incoming(_));
        let mut recent = function.constants.rows().iter().rev().take(RECENT);
        if let Some(same) =
            recent.find(|it| it.value == value && it.extent == extent && function.vregs[it.vreg].ty == ty)
        {
            return Ok(same.vreg);
        }
        let id = function.constants.push(Constant { value, extent, vreg: VReg(function.vregs.len() as u32) })?;
        Ok(function.vregs.push(VRegData { ty, home: Some(Place::Constant(id)) })?)
    }

    /// The nearest loop that is entered less often than this block runs.
    pub(super) fn extent(&self) -> Extent {
        let block = &self.function.blocks[self.id];
        let around = core::iter::successors(block.innermost_loop, |&index| self.function.loops[index as usize].parent);
        let mut worthwhile = around.take(2).filter(|&index| self.loop_entries[index as usize] < block.frequency);
        worthwhile.next().map_or(Extent::Block(self.id), Extent::Loop)
    }
}
