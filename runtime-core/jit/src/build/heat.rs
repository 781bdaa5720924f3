//! Polls, at which precompiled code also counts towards being compiled again.

use super::Builder;
use super::objects::changing_word;
use super::paths::Join;
use crate::ir::{Access, Helper, Op, Scope, Type, Width};
use cilica_base::Fallible;
use cilica_lower::{BinaryOp, Condition, Symbol};
use cilica_types::MethodData;
use core::mem::offset_of;

impl Builder<'_, '_> {
    pub(super) fn poll(&mut self, op: Op) -> Fallible<()> {
        self.stop(op)?;
        if !self.runtime.counts_heat() {
            return Ok(());
        }
        let descriptor = self.symbol(Symbol::Method(self.graph.scopes[Scope(0)].code.method))?;
        let access = Access { width: Width::I32, ..changing_word(offset_of!(MethodData, heat)) };
        let heat = self.load(descriptor, access)?;
        let left = self.with_constant(BinaryOp::Add, heat, -1)?;
        self.store(descriptor, access, left, false)?;
        let (mut done, is_cold) = (Join::EMPTY, self.against(left, Condition::Greater, 0)?);
        self.leave_if(is_cold, 1.0, &mut done, &[])?;
        let call = self.effect(Op::SlowCall(Helper::Hot), Type::Void, &[descriptor])?;
        self.mark(call, None)?;
        self.leave(&mut done, &[])?;
        self.rejoin(done).map(drop)
    }
}
