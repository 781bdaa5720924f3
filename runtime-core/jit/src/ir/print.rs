//! The text of a graph.

use super::{Access, Address, Block, Callee, Entry, Graph, Op, Reentry, Type, Value};
use core::fmt::{self, Display, Formatter};

/// A value as an operand: one that floats is written out.
struct Operand<'g, 'a>(&'g Graph<'a>, Value);

impl Display for Operand<'_, '_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(graph, value) = *self;
        match (graph.op(value), graph.ty(value)) {
            (Op::Const(bits), Type::F32) => write!(f, "{:?}f", f32::from_bits(bits as u32)),
            (Op::Const(bits), Type::F64) => write!(f, "{:?}", f64::from_bits(bits as u64)),
            (Op::Const(bits), _) => write!(f, "{bits}"),
            (Op::Address(id), _) => match graph.addresses[id] {
                Address::Symbol(symbol) => write!(f, "{symbol:?}"),
                Address::Object(_, ty) => write!(f, "Object({ty})"),
                Address::Error(failure) => write!(f, "Error({})", failure.0),
            },
            (Op::Slot(slot, 0), _) => write!(f, "{slot}"),
            (Op::Slot(slot, offset), _) => write!(f, "{slot}+{offset}"),
            (Op::Incoming(offset), _) => write!(f, "incoming+{offset}"),
            (Op::Thread, _) => f.write_str("thread"),
            (Op::Virtual { .. }, _) => write!(f, "virtual {value}"),
            _ => write!(f, "{value}"),
        }
    }
}

impl Display for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "({:?} {:?}{:+}{})", self.width, self.alias, self.offset, if self.ordered { " ordered" } else { "" })
    }
}

impl Graph<'_> {
    fn print_block_header(&self, f: &mut Formatter<'_>, block: Block) -> fmt::Result {
        let data = &self.blocks[block];
        write!(f, "{block}:")?;
        if !data.preds.is_empty() {
            write!(f, " from {:?}", data.preds)?;
        }
        if let Some(id) = data.innermost_loop {
            write!(f, " {id}")?;
        }
        if data.cold { writeln!(f, " cold") } else { writeln!(f, " x{:.2}", data.frequency) }
    }

    fn print_inst(&self, f: &mut Formatter<'_>, value: Value) -> fmt::Result {
        match self.ty(value) {
            Type::Void if !self.op(value).can_throw() => f.write_str("    ")?,
            Type::Void => write!(f, "    {value} ")?,
            ty => write!(f, "    {value}: {ty:?} = ")?,
        }
        match self.op(value) {
            Op::Unary(op) => write!(f, "{op:?}")?,
            Op::Binary(op) | Op::Checked(op) => write!(f, "{op:?}")?,
            Op::Vector(op) => write!(f, "Vector({:?} {} x {:?})", op.operator, op.lanes(), op.lane)?,
            Op::Convert(conversion) => write!(f, "Convert({:?} to {:?})", conversion.from, conversion.to)?,
            Op::Load(access) => write!(f, "Load{access}")?,
            Op::Store(access) => write!(f, "Store{access}")?,
            Op::StoreRef(access) => write!(f, "StoreRef{access}")?,
            Op::Switch(table) => write!(f, "Switch{:?}", self.tables[table])?,
            Op::Call(id) => match self.calls[id].callee {
                Callee::Managed => write!(f, "Call{:?}", self.calls[id].locations)?,
                Callee::Helper(helper) => write!(f, "Call({helper:?})")?,
            },
            Op::TailCall(id) => write!(f, "TailCall{:?}", self.calls[id].locations)?,
            op => write!(f, "{op:?}")?,
        }
        for (index, &arg) in self.args(value).iter().enumerate().filter(|&(_, &arg)| arg != Value::NONE) {
            write!(f, "{}{}", if index == 0 { " " } else { ", " }, Operand(self, arg))?;
        }
        self.state(value).map_or(Ok(()), |state| self.print_state(f, state))
    }

    fn print_state(&self, f: &mut Formatter<'_>, state: Value) -> fmt::Result {
        f.write_str("  {")?;
        for entry in self.state_entries(state) {
            match entry {
                Entry::Store { base, offset, value, .. } => {
                    write!(f, " [{}+{offset}]={}", Operand(self, base), Operand(self, value))?;
                }
                Entry::Frame { scope, label, reentry: Reentry::At } => write!(f, " {scope} at {label}:")?,
                Entry::Frame { scope, label, reentry: Reentry::After } => write!(f, " {scope} after {label}:")?,
                Entry::Register { register, value } => write!(f, " {register:?}={}", Operand(self, value))?,
            }
        }
        f.write_str(" }")
    }
}

impl Display for Graph<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for scope in self.scopes.keys() {
            write!(f, "{scope}: {}", self.scopes[scope].code.method)?;
            match self.scopes[scope].caller {
                Some((caller, label)) => writeln!(f, " in {caller} at {label}")?,
                None => writeln!(f)?,
            }
        }
        for assumption in self.assumptions.iter() {
            writeln!(f, "assumes {} is {}", assumption.dispatch.method, assumption.target)?;
        }
        for slot in self.slots.keys().filter(|&slot| self.slots[slot].size != 0) {
            writeln!(f, "{slot}: {} bytes", self.slots[slot].size)?;
        }
        for &block in self.order.iter() {
            self.print_block_header(f, block)?;
            let data = &self.blocks[block];
            for &value in data.phis.iter().chain(data.insts.iter()) {
                self.print_inst(f, value)?;
                if self.op(value).is_terminator() && !data.succs.is_empty() {
                    write!(f, " -> {:?}", data.succs)?;
                }
                writeln!(f)?;
            }
        }
        Ok(())
    }
}
