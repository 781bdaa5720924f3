//! Switches, which jump through a table: of distances from its start or, if selection gave that a register, of addresses.

use super::{Emitted, Emitter, Registers};
use crate::machine::BlockId;
use crate::registers::{IP0, IP1};
use crate::{Relocation, Target};
use cilica_a64::inst::{self, Access, AddSub, Address, Extend, Imm12, Test};
use cilica_a64::{Condition, Label, Reg, Width};
use cilica_jit::ir::{self, Op, TableId, Value};
use cilica_types::Scalar;

/// Well within what `adr` reaches, in bytes.
const TABLE_REACH: u32 = 1 << 19;
const BYTE_VALUES: usize = 1 << u8::BITS;

/// A switch that has been emitted, for its copies.
#[derive(Clone, Copy)]
pub(super) struct Switch {
    block: BlockId,
    default: Label,
    /// The offset of its table.
    table: u32,
}

impl Emitter<'_, '_> {
    /// The tables' labels follow the blocks'.
    pub(super) fn label_of_table(&self, table: TableId) -> Label {
        Label(self.function.blocks.len() as u32 + table.0)
    }

    /// Each case of a loop around a switch may have a branch of its own, which is predicted better too.
    pub(super) fn can_repeat_switch(&self, block: BlockId) -> bool {
        self.last_switch.is_some_and(|it| it.block == block && self.code.offset() - it.table < TABLE_REACH)
    }

    fn is_byte(&self, value: Value) -> bool {
        matches!(self.graph.op(value), Op::Load(ir::Access { width: ir::Width::U8, .. }) | Op::Extend(Scalar::U8))
    }

    pub(super) fn switch(&mut self, inst: usize, node: Value, id: TableId, [index, start, ..]: Registers) -> Emitted {
        let (from, table) = (self.function.insts[inst].block, self.graph.tables[id]);
        let (succs, earlier) = (self.function.blocks[from].succs, self.last_switch.filter(|it| it.block == from));
        let labels = self.deferred.arena().filled(if earlier.is_some() { 0 } else { succs.len() }, Label(0))?;
        for (label, &succ) in labels.iter_mut().zip(succs) {
            *label = self.target(from, succ)?;
        }
        let default = earlier.map_or_else(|| labels[0], |it| it.default);
        let has_addresses = self.function.operands_of(inst).len() > 1;
        // A table with an entry for every byte needs no test.
        let is_total = has_addresses && self.is_byte(self.graph.arg(node, 0));
        if !is_total {
            self.leave_if_past(index, table.len(), default)?;
        }
        let entry = |base| Address::Indexed { base, index, extend: Extend::Uxtw, scaled: true };
        if has_addresses {
            self.put(inst::load(Access::U64, IP0, entry(start)))?;
        } else {
            let distance = earlier.map_or(4, |it| (i64::from(it.table) - i64::from(self.code.offset())) / 4);
            self.put_all(&[
                inst::with_offset(inst::adr(IP0), distance).expect("a table is shared only within reach"),
                inst::load(Access::S32To64, IP1, entry(IP0)),
                inst::add_sub(AddSub::Add, Width::W64, IP0, IP0, IP1),
            ])?;
        }
        self.put(inst::br(IP0))?;
        if earlier.is_some() {
            return Ok(());
        }
        let (offset, mut cases) = (self.code.offset(), table.iter().map(|&succ| labels[succ as usize]));
        self.last_switch = Some(Switch { block: from, default, table: offset });
        if !has_addresses {
            return Ok(cases.try_for_each(|case| self.code.table_entry(offset, case))?);
        }
        let length = if is_total { BYTE_VALUES } else { table.len() };
        self.table_of_addresses(id, length, cases.chain(core::iter::repeat(default)))
    }

    fn leave_if_past(&mut self, index: Reg, count: usize, default: Label) -> Emitted {
        match Imm12::new(count as u64) {
            Some(count) => self.put(inst::add_sub_immediate(AddSub::Subs, Width::W32, Reg::ZERO, index, count))?,
            None => {
                self.number(IP0, count as u64)?;
                self.put(inst::add_sub(AddSub::Subs, Width::W32, Reg::ZERO, index, IP0))?;
            }
        }
        Ok(self.code.branch_if(Test::Flags(Condition::Hs), default)?)
    }

    fn table_of_addresses(&mut self, id: TableId, length: usize, cases: impl Iterator<Item = Label>) -> Emitted {
        if !self.code.offset().is_multiple_of(8) {
            self.put(inst::brk(0))?;
        }
        self.code.bind(self.label_of_table(id));
        let target = Target::JumpTable { length: length as u32 };
        self.relocations.push(Relocation { offset: self.code.offset(), target })?;
        cases.take(length).try_for_each(|case| {
            self.code.table_entry(0, case)?;
            self.put(0)
        })
    }
}
