//! Calls: which method is meant, and the machine call when it is not inlined.

use super::Builder;
use super::abi::parts;
use super::callees::never_returns;
use super::paths::Join;
use crate::ir::{Address, CallData, Callee, Location, Op, Reentry, Type, Value};
use cilica_base::{Fallible, Vec};
use cilica_lower::{Call, Frame, Symbol, Target, abi};
use cilica_types::{Method, Storage};

impl Builder<'_, '_> {
    pub(super) fn call(&mut self, call: &'static Call) -> Fallible<()> {
        let (mut done, frequency) = (Join::EMPTY, self.frequency());
        match call.target {
            Target::Direct(method) => self.call_known(call, method, &mut done)?,
            Target::Virtual(dispatch) => self.call_virtual(call, dispatch, &mut done)?,
            Target::Indirect(register) => {
                let descriptor = self.get(register)?;
                match self.graph.address(descriptor) {
                    Some(Address::Symbol(Symbol::Method(method))) => self.call_known(call, method, &mut done)?,
                    _ => self.call_indirect(call, descriptor, &mut done)?,
                }
            }
        }
        self.deliver(done, self.current.code.ops[self.current.at.0 as usize].def())?;
        // The exits of a callee's loops may add up to more than one.
        if self.reachable {
            self.graph.blocks[self.block].frequency = self.frequency().min(frequency);
        }
        Ok(())
    }

    /// This and the other ways to call send each path that returns to `done`, with a scalar result as its value.
    pub(super) fn call_known(&mut self, call: &'static Call, method: Method, done: &mut Join) -> Fallible<()> {
        if !self.reachable {
            return Ok(());
        }
        let is_doomed = never_returns(call);
        if let Some(code) = if is_doomed { None } else { self.code_to_inline(call, method)? } {
            return self.inline(call, code, done);
        }
        let descriptor = self.symbol(Symbol::Method(method))?;
        if is_doomed {
            self.graph.blocks[self.block].frequency *= f32::from(u8::from(self.block == crate::ir::Block::ENTRY));
            self.machine_call(call, descriptor, false)?;
            return self.end_unreachable();
        }
        if let Some(early) = self.early_return(call, method) {
            self.inline_early_return(call, early, done)?;
        }
        self.call_through(call, descriptor, done)
    }

    pub(super) fn call_through(&mut self, call: &'static Call, descriptor: Value, done: &mut Join) -> Fallible<()> {
        if !self.reachable {
            return Ok(());
        }
        let result = self.machine_call(call, descriptor, self.is_tail_call(call))?;
        self.leave(done, result.as_slice())
    }

    pub(super) fn is_tail_call(&self, call: &Call) -> bool {
        let releases = match call.frame {
            Frame::Keep => false,
            Frame::Tail => true,
            Frame::Jmp => !self.runtime.jmp_keeps_frame(),
        };
        releases && self.current.is_tail
    }

    fn machine_call(&mut self, call: &'static Call, descriptor: Value, is_tail: bool) -> Fallible<Option<Value>> {
        let start = self.operands.len();
        let mut locations = Vec::with_capacity(self.graph.arena, call.arguments.len())?;
        let mut assigner = abi::Assigner::default();
        for (&register, typed) in call.arguments.iter().zip(call.signature.parameters) {
            let argument = self.get(register)?;
            for part in parts(typed.storage, assigner.next(typed.storage)) {
                let packed = self.pack(typed.storage, argument, part)?;
                self.operands.push(packed)?;
                locations.push(part.location)?;
            }
        }
        let result = call
            .signature
            .result
            .zip(call.result)
            .map(|(typed, register)| (typed, register, abi::result_location(typed.storage)));
        if let Some((_, register, None)) = result {
            let buffer = self.result_buffer.filter(|_| is_tail).map_or_else(|| self.get(register), Ok)?;
            self.operands.push(buffer)?;
            locations.push(Location::General(8))?;
        }
        self.operands.push(descriptor)?;
        let data = CallData {
            callee: Callee::Managed,
            locations: locations.into_slice(),
            stack_bytes: assigner.stack_bytes(),
        };
        let id = self.graph.calls.push(data)?;
        let op = if is_tail { Op::TailCall(id) } else { Op::Call(id) };
        let inst = self.graph.append(self.block, op, Type::Void, &self.operands[start..])?;
        self.operands.truncate(start);
        self.available.clear();
        if is_tail {
            self.reachable = false;
            return Ok(None);
        }

        let Some((typed, register, Some(location))) = result else {
            return self.may_throw(inst, Some(Reentry::After)).map(|()| None);
        };
        let mut values = [Value::NONE; 4];
        for (value, part) in values.iter_mut().zip(parts(typed.storage, location)) {
            *value = self.effect(Op::Result(part.location), part.ty(), &[inst])?;
        }
        self.may_throw(inst, Some(Reentry::After))?;
        if matches!(typed.storage, Storage::Scalar(_)) {
            return self.declare(values[0], typed.ty).map(|()| Some(values[0]));
        }
        let address = self.get(register)?;
        parts(typed.storage, location).zip(values).try_for_each(|(part, value)| self.unpack(address, part, value))?;
        Ok(None)
    }
}
