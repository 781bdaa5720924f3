//! Frame states: the live registers of each activation, as values.

use super::Builder;
use super::flow::Flow;
use crate::ir::{Op, Reentry, RegisterUse, Shape, Type, Value};
use cilica_base::{Arena, Fallible, Vec};
use cilica_lower::{Code, Label, Op as Operation, Reg, Registers};

/// What is live at each operation of one block. It is worked out backwards, once, and its changes are replayed forwards.
pub(super) struct LiveCursor<'s> {
    block: Option<u32>,
    live: Vec<'s, u64>,
    spare: Vec<'s, u64>,
    /// The operation, the index of a word, and the bits that differ across the operation. The earliest is last.
    changes: Vec<'s, (u32, u32, u64)>,
}

impl<'s> LiveCursor<'s> {
    pub fn new(scratch: &'s Arena<'s>) -> Self {
        Self { block: None, live: Vec::new(scratch), spare: Vec::new(scratch), changes: Vec::new(scratch) }
    }

    fn start(&mut self, code: &Code, flow: &Flow<'_>, block: u32) -> Fallible<()> {
        self.block = Some(block);
        self.changes.clear();
        self.live.resize(Registers::words(code), 0)?;
        self.spare.resize(Registers::words(code), 0)?;
        flow.liveness.at_end(block, &mut self.live);
        self.spare.copy_from_slice(&self.live);
        for at in flow.ops(block).rev() {
            flow.liveness.step_back(Label(at), &mut self.live);
            for ((&before, after), index) in self.live.iter().zip(self.spare.iter_mut()).zip(0..) {
                if before != *after {
                    self.changes.push((at, index, before ^ core::mem::replace(after, before)))?;
                }
            }
        }
        Ok(())
    }

    /// Calls for one block must not go back in it.
    fn live(
        &mut self,
        code: &Code,
        flow: &Flow<'_>,
        block: u32,
        at: Label,
        reentry: Reentry,
    ) -> Fallible<Registers<'_>> {
        if self.block != Some(block) {
            self.start(code, flow, block)?;
        }
        while let Some(&(_, index, bits)) = self.changes.last().filter(|change| change.0 < at.0) {
            self.live[index as usize] ^= bits;
            self.changes.pop();
        }
        if reentry == Reentry::At {
            return Ok(Registers(&self.live));
        }
        self.spare.copy_from_slice(&self.live);
        for &(_, index, bits) in self.changes.iter().rev().take_while(|change| change.0 == at.0) {
            self.spare[index as usize] ^= bits;
        }
        flow.liveness.step_into(at, &mut self.spare);
        Ok(Registers(&self.spare))
    }
}

impl Builder<'_, '_> {
    pub(super) fn frame_state(&mut self, reentry: Reentry) -> Fallible<Value> {
        let at = self.current.at;
        if let Some((_, state)) = self.current.state_at.filter(|&(label, _)| label == at && reentry == Reentry::At) {
            return Ok(state);
        }
        let depth = self.callers.len();
        let unknown = (1..=depth).rev().take_while(|&inner| self.activation(inner).callers_state.is_none()).count();
        for inner in depth + 1 - unknown..=depth {
            self.activation(inner).callers_state = Some(self.state_link(inner - 1, Reentry::After)?);
        }
        let state = self.state_link(depth, reentry)?;
        if reentry == Reentry::At {
            self.current.state_at = Some((at, state));
        }
        Ok(state)
    }

    fn state_link(&mut self, depth: usize, reentry: Reentry) -> Fallible<Value> {
        let (arena, is_called) = (self.graph.arena, depth == 0 && self.request.osr_entry.is_none());
        let activation = self.activation(depth);
        let (code, flow, scope, label) = (activation.code, activation.flow, activation.scope, activation.at);
        let callers_state = activation.callers_state;
        let buffer = activation.result_address.filter(|_| is_called);
        let live = activation.live.live(code, flow, activation.block, label, reentry)?;

        let op = &code.ops[label.0 as usize];
        let result = match op {
            Operation::Call(call) if op.def().is_none() => {
                call.result.filter(|&it| !flow.liveness.exposed.contains(it))
            }
            _ => None,
        };
        let uses = || {
            let pinned = flow.liveness.exposed.iter().chain(result).filter(|&register| !live.contains(register));
            let with = |address_only| move |register: Reg| RegisterUse { register, address_only };
            live.iter().map(with(false)).chain(pinned.map(with(true)))
        };
        let mut registers = Vec::with_capacity(arena, uses().count() + usize::from(buffer.is_some()))?;
        registers.extend(uses())?;

        let start = self.operands.len();
        for used in registers.iter_mut() {
            // A result's place may be a pointer into a home whose other bytes matter.
            used.address_only &= flow.liveness.is_home(used.register);
            let value = self.get_at(depth, used.register)?;
            self.operands.push(value)?;
        }
        registers
            .extend(buffer.map(|_| RegisterUse { register: Reg(code.registers.len() as u16), address_only: false }))?;
        self.operands.extend(buffer.into_iter().chain(callers_state))?;
        let registers = registers.into_slice();
        let shape = self.graph.shapes.push(Shape::Frame { scope, label, reentry, registers })?;
        let state = self.graph.add(Op::State(shape), Type::Void, &self.operands[start..]);
        self.operands.truncate(start);
        state
    }
}
