//! How the compiled function starts, from a call or from the interpreter's loop, and how an activation returns.

use super::Builder;
use super::abi::parts;
use super::memory::chunks;
use super::pointer_facts::{Origin, TypeInfo};
use crate::ir::{Access, Alias, Location, Op, Type, Value};
use cilica_base::{Fallible, Vec};
use cilica_lower::{Home, Label, Reg, abi};
use cilica_types::{Scalar, Storage};

const RESULT_BUFFER: Location = Location::General(8);

impl Builder<'_, '_> {
    pub(super) fn enter(&mut self, start: Label) -> Fallible<()> {
        let code = self.current.code;
        if let Some(result) = code.signature.result {
            let Some(location) = abi::result_location(result.storage) else {
                let buffer = self.effect(Op::Param(RESULT_BUFFER), Type::I64, &[])?;
                self.note_home(buffer)?;
                (self.result_buffer, self.current.result_address) = (Some(buffer), Some(buffer));
                return self.receive(start);
            };
            let locations = parts(result.storage, location).map(|part| part.location);
            self.graph.result_locations = Vec::collect(self.graph.arena, locations)?.into_slice();
        }
        self.receive(start)
    }

    fn receive(&mut self, start: Label) -> Fallible<()> {
        if self.request.osr_entry.is_some() {
            self.receive_registers(start)?
        } else {
            self.receive_arguments()?
        }
        if let Some(register) = self.current.code.environment {
            let (holder, environment) = (self.new_slot(8, false)?, self.get(register)?);
            self.store_at(holder, 0, Scalar::I64, environment)?;
            self.graph.environment = self.graph.slots.keys().next_back();
        }
        self.poll(Op::EntryPoll)
    }

    fn note_home(&mut self, address: Value) -> Fallible<()> {
        self.pointer_facts
            .set_origin(address, Origin { type_info: TypeInfo::NOT_NULL, alias: Some(Alias::Frame), base: None })
    }

    /// Gives a slot to each home that has no place yet.
    pub(super) fn make_homes(&mut self) -> Fallible<()> {
        for home in self.current.code.homes {
            if self.current.registers[usize::from(home.register.0)] == Value::NONE {
                let slot = self.new_slot(home.size, home.holds_references)?;
                self.set(home.register, slot);
            }
        }
        Ok(())
    }

    fn receive_arguments(&mut self) -> Fallible<()> {
        let signature = self.current.code.signature;
        let located = || {
            let mut assigner = abi::Assigner::default();
            signature
                .parameters
                .iter()
                .zip(0..)
                .map(move |(typed, index)| (Reg(index), typed, assigner.next(typed.storage)))
        };
        let mut received = Vec::new(self.scratch);
        for (register, typed, location) in located() {
            for part in parts(typed.storage, location) {
                let value = match part.location {
                    Location::Block { offset, .. } => self.graph.intern(Op::Incoming(offset), Type::I64)?,
                    location => self.effect(Op::Param(location), part.ty(), &[])?,
                };
                match typed.storage {
                    Storage::Scalar(_) => {
                        self.declare(value, typed.ty)?;
                        self.set(register, value);
                    }
                    Storage::Struct(layout) if layout.size > Home::LARGEST_MOVED => self.set(register, value),
                    Storage::Struct(layout) => received.push((register, layout, part, value))?,
                }
            }
        }
        self.make_homes()?;
        for &(register, layout, part, value) in received.iter() {
            let home = self.get(register)?;
            if matches!(part.location, Location::Block { .. }) {
                self.copy_struct(home, value, layout)?
            } else {
                self.unpack(home, part, value)?
            }
        }
        self.graph.stack_bytes = abi::stack_bytes(signature);
        self.current.is_tail = true;
        Ok(())
    }

    /// A home that only its register points at can move here, where it may be promoted.
    fn receive_registers(&mut self, start: Label) -> Fallible<()> {
        let (code, flow) = (self.current.code, self.current.flow);
        let file = self.effect(Op::Param(Location::General(0)), Type::I64, &[])?;
        let read = |this: &mut Self, register: Reg| {
            let ty = Type::from(code.registers[usize::from(register.0)]);
            this.load(file, Access::new(8 * i32::from(register.0), ty.into(), Alias::Runtime))
        };
        let block = flow.block_at(start);
        for register in flow.liveness.carried(block) {
            let value = read(self, register)?;
            self.set(register, value);
        }
        for home in code.homes {
            let mut address = read(self, home.register)?;
            self.note_home(address)?;
            if !flow.liveness.exposed.contains(home.register) && home.size <= Home::LARGEST_MOVED {
                let old = core::mem::replace(&mut address, self.new_slot(home.size, home.holds_references)?);
                let size = if flow.liveness.at_start(block).contains(home.register) { home.size } else { 0 };
                for (offset, scalar) in chunks(0, size) {
                    let bits = self.load_at(old, offset, scalar)?;
                    self.store_at(address, offset, scalar, bits)?;
                }
            }
            self.set(home.register, address);
        }
        Ok(())
    }

    pub(super) fn ret(&mut self, register: Option<Reg>) -> Fallible<()> {
        let mut result =
            register.map(|register| self.get(register)).transpose()?.zip(self.current.code.signature.result);
        if let (Some(destination), Some((source, typed))) = (self.current.result_address, result)
            && let Storage::Struct(layout) = typed.storage
        {
            self.copy_struct(destination, source, layout)?;
            result = None;
        }
        if !self.callers.is_empty() {
            let mut returns = self.current.returns;
            self.leave(&mut returns, result.map(|(value, _)| value).as_slice())?;
            self.current.returns = returns;
            return Ok(());
        }
        let start = self.operands.len();
        if let Some((value, typed)) = result {
            for part in
                abi::result_location(typed.storage).into_iter().flat_map(|location| parts(typed.storage, location))
            {
                let packed = self.pack(typed.storage, value, part)?;
                self.operands.push(packed)?;
            }
        }
        self.graph.append(self.block, Op::Return, Type::Void, &self.operands[start..])?;
        self.operands.truncate(start);
        self.reachable = false;
        Ok(())
    }
}
