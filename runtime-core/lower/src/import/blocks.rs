//! Basic blocks, and the edges that make them reachable.
//!
//! A block with one edge inherits its predecessor's stack as it is. Where edges merge, each stack slot has a register
//! of its own. The first edge decides its kind. If a later one needs a wider kind, the method is imported again.

use super::Importer;
use super::regions::{RegionId, Role};
use super::scan::BlockStart;
use super::stack::scalar_of;
use super::value::{Fact, Source, Value, is_float, is_same_class};
use crate::stop::{Lowered, invalid, require};
use crate::{Label, Op, Reg};
use cilica_base::entity;
use cilica_types::{Kind, Storage};

entity!(pub BlockId, "block");

impl BlockId {
    pub fn label(self) -> Label {
        Label(self.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    Unreached,
    Queued,
    Imported,
}

pub struct Block<'a> {
    pub start: BlockStart,
    pub region: Option<RegionId>,
    pub progress: Progress,
    pub stack: &'a [Value],
    /// Which of the first 64 locals every edge so far has assigned.
    pub assigned: u64,
}

/// What tells apart the registers that carry one stack slot.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Carrier {
    Scalar(Kind),
    /// The address of the layout.
    Struct(usize),
}

/// Where code goes among the chunks that belong to one IL offset.
#[derive(Clone, Copy)]
pub enum Rank {
    Prologue,
    Entry,
    CleanupExit,
    Continuation,
    HandlerEntry,
    Block,
}

impl<'a> Importer<'a> {
    pub fn start_chunk(&mut self, offset: u32, rank: Rank) -> Lowered {
        self.draft.position.il_offset = offset;
        self.draft.start_chunk(u64::from(offset) << 3 | rank as u64)
    }

    pub fn block_at(&self, offset: i64) -> Lowered<BlockId> {
        let found = self.blocks.rows().binary_search_by_key(&offset, |block| block.start.offset.into());
        let index = found.ok().filter(|_| offset < self.code.len() as i64);
        index.map(|index| BlockId(index as u32)).ok_or(invalid!("control runs off the end of the method"))
    }

    /// The reachable block that comes first in the IL, among those not yet imported.
    pub fn next_block(&mut self) -> Option<BlockId> {
        let queued =
            self.blocks.rows()[self.first_queued..].iter().position(|block| block.progress == Progress::Queued);
        self.first_queued += queued?;
        Some(BlockId(self.first_queued as u32))
    }

    pub fn enter_block(&mut self, id: BlockId) -> Lowered {
        let block = &mut self.blocks[id];
        block.progress = Progress::Imported;
        let (start, stack) = (block.start, block.stack);
        (self.region, self.variables.assigned, self.initialized) = (block.region, block.assigned, None);
        self.next = start.offset;
        self.block_end = self.blocks.rows().get(id.0 as usize + 1).map_or(self.code.len() as u32, |it| it.start.offset);
        self.stack.clear();
        self.stack.extend(stack.iter().copied())?;

        self.draft.position.handler = self.protection(self.region)?;
        if self.only_checks_filter() {
            self.draft.start_discarded_chunk()?;
        } else {
            self.start_chunk(start.offset, Rank::Block)?;
        }
        self.draft.bind(id.label())?;
        if start.is_loop_head {
            let count = self.draft.new_counts(1);
            self.emit(Op::LoopHead { count })?;
        }
        Ok(())
    }

    /// Ends the block with an ordinary jump.
    pub fn jump(&mut self, offset: i64) -> Lowered {
        let target = self.block_at(offset)?;
        self.carry_stack(target, 0)?;
        self.add_edge(target)?;
        self.emit(Op::Jump { target: target.label() })
    }

    /// Moves the stack, but for its top `operands` values, to where a merge expects it.
    pub fn carry_stack(&mut self, target: BlockId, operands: usize) -> Lowered {
        let depth = self.stack.len() - operands;
        if depth == 0 || !self.blocks[target].start.is_merge {
            return Ok(());
        }
        for slot in 0..depth {
            self.stack[slot] = self.settle(self.stack[slot])?;
        }
        if self.blocks[target].progress == Progress::Unreached && self.blocks[target].stack.is_empty() {
            let stack = self.arena.copy(&self.stack[..depth])?;
            for (slot, value) in stack.iter_mut().enumerate() {
                *value = self.carrier(target, slot, *value)?;
            }
            self.blocks[target].stack = stack;
        }
        let expected = self.blocks[target].stack;
        require!(expected.len() == depth, "paths merge with different stack depths");
        // The top value goes first, while the operation that produced it can still be told to leave it there.
        for (slot, wanted) in expected.iter().enumerate().rev() {
            let (Source::Register(to), value) = (wanted.source, self.stack[slot]) else { continue };
            if value.source != wanted.source || value.kind != wanted.kind {
                self.stack[slot] = Value::NULL;
                let converted = self.fit_to_carrier(target, slot, value, *wanted)?;
                let is_unchanged = is_same_class(value.kind, wanted.kind);
                self.stack[slot] = if is_unchanged { Value::NULL } else { value };
                self.assign(to, converted, true)?;
                if is_unchanged {
                    self.stack[slot] = carried(value, *wanted);
                }
            }
        }
        Ok(())
    }

    fn carrier(&mut self, target: BlockId, slot: usize, value: Value) -> Lowered<Value> {
        let kind = self.widened.get(&(target, slot)).copied().unwrap_or(value.kind);
        let key = value.layout().map_or(Carrier::Scalar(kind), |it| Carrier::Struct(core::ptr::from_ref(it).addr()));
        let register: Reg = match (self.carriers.get(&(slot, key)), value.layout()) {
            (Some(&register), _) => register,
            (None, Some(layout)) => self.draft.registers.fresh_home(cilica_types::Storage::Struct(layout))?,
            (None, None) => self.draft.registers.fresh(kind)?,
        };
        self.carriers.insert((slot, key), register)?;
        Ok(value.layout().map_or(Value::register(kind, register), |layout| Value::in_home(layout, register)))
    }

    fn fit_to_carrier(&mut self, target: BlockId, slot: usize, value: Value, wanted: Value) -> Lowered<Value> {
        if let Some(layout) = wanted.layout() {
            return self.coerce(value, Storage::Struct(layout));
        }
        require!(value.layout().is_none(), "paths merge with different types on the stack");
        require!(is_float(value.kind) == is_float(wanted.kind), "paths merge with different types on the stack");
        if matches!(wanted.kind, Kind::I32 | Kind::F32) && value.kind != wanted.kind {
            self.widened.insert((target, slot), value.kind)?;
            self.must_repeat = true;
            return Ok(Value::constant(wanted.kind, 0));
        }
        self.coerce(value, Storage::Scalar(scalar_of(wanted.kind, true)))
    }

    /// Notes an ordinary edge, after [`Importer::carry_stack`].
    pub fn add_edge(&mut self, target: BlockId) -> Lowered {
        let Block { start, region, .. } = self.blocks[target];
        if region != self.region {
            require!(self.regions.around(self.region, start.offset) == self.region, "a branch leaves its region");
            require!(self.stack.is_empty(), "a protected block is entered with values on the stack");
            for (_, entered) in self.regions.outwards(region).take_while(|&(id, _)| Some(id) != self.region) {
                require!(entered.role == Role::Protected && entered.start == start.offset, "a branch enters a region");
            }
        }
        if !start.is_merge && !self.stack.is_empty() {
            self.blocks[target].stack = self.arena.copy(&self.stack)?;
        }
        self.reach(target, self.stack.len(), self.variables.assigned)
    }

    /// Notes an edge of any sort, which brings `depth` values.
    pub fn reach(&mut self, target: BlockId, depth: usize, assigned: u64) -> Lowered {
        let block = &mut self.blocks[target];
        require!(block.stack.len() == depth, "paths merge with different stack depths");
        match block.progress {
            Progress::Unreached => {
                (block.progress, block.assigned) = (Progress::Queued, assigned);
                self.first_queued = self.first_queued.min(target.0 as usize);
            }
            Progress::Queued => block.assigned &= assigned,
            Progress::Imported => self.variables.read_unassigned |= block.assigned & !assigned,
        }
        Ok(())
    }
}

/// The value once it is in its carrier, with what is known of it on this path.
fn carried(value: Value, carrier: Value) -> Value {
    match value.fact {
        Fact::Struct { .. } | Fact::Address(_) => carrier,
        fact => carrier.with(fact),
    }
}
