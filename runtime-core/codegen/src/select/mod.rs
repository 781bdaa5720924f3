//! Instruction selection.
//!
//! The graph is walked backwards, so every use of a value is seen before the value. A user that can do an operand's
//! work itself, as a shift or an address, does not ask for it, and a pure node that nobody asked for is left out.

mod arithmetic;
mod calls;
mod conditions;
mod constants;
mod conversions;
mod division;
mod memory;
mod patterns;
mod shared_flags;
mod vectors;

pub use calls::{direct_callee, kept_state};
pub use constants::known;

use crate::machine::{
    BlockData, BlockId, Extent, Function, Inst, Kind, Known, LoopData, Operand, Role, Span, VReg, VRegData,
};
use crate::{Error, Settings};
use cilica_a64::{Reg, Width};
use cilica_base::{Arena, ArenaKind, Entity, Fallible};
use cilica_jit::ir::{Block, Graph, Op, TableId, Type, Value};
use cilica_lower::BinaryOp;
use cilica_types::Scalar;

type Selected<T = ()> = Result<T, Error>;

/// Stand in a word for the operands that the emitter fills in.
const X: Reg = Reg::x(0);
const V: Reg = Reg::v(0);

/// The fields of a word's first, second and third source.
const SOURCE_FIELDS: [u8; 3] = [5, 16, 10];

/// The code of a graph no larger than this lies well within what `adr` reaches.
const MOST_VALUES_WITHIN_REACH: usize = 4096;
/// Such a table may be long, and must not be what makes a compilation pass its budget.
const ROOM_FOR_A_TABLE_OF_ADDRESSES: usize = 128 << 10;

/// What has been decided about a node before its turn.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Plan {
    #[default]
    Alone,
    /// The earlier half of a pair, this far from the later. Loads pair at the earlier, and stores at the later.
    Paired(u8),
    /// A load that does the sign extension which is its only use.
    Extending,
    /// A step of a phi that only a phi uses. At the end of its block it can take over the old value's register.
    Last,
}

#[derive(Clone, Copy, Default)]
struct Facts {
    /// Set once the value has been asked for.
    vreg: u32,
    uses: u8,
    plan: Plan,
    /// Tells the loops apart well enough to guide folding.
    loop_tag: u8,
}

struct Selector<'s, 'a> {
    graph: &'s Graph<'s>,
    settings: &'s Settings<'s>,
    function: Function<'a>,
    facts: &'s mut [Facts],
    block: Block,
    id: BlockId,
    /// The instructions of the block up to the one being selected.
    earlier: &'s [Value],
    /// How often each loop is entered.
    loop_entries: &'s mut [f32],
    /// Where the operands of the next instruction start.
    pending_operands: u32,
}

pub fn select<'a>(graph: &Graph<'_>, arena: &'a Arena<'a>, settings: &Settings<'_>) -> Selected<Function<'a>> {
    let scratch = arena.sibling(ArenaKind::Scratch);
    let mut selector = Selector {
        graph,
        settings,
        function: Function::new(arena),
        facts: scratch.filled(graph.value_count(), Facts::default())?,
        block: Block::ENTRY,
        id: BlockId(0),
        earlier: &[],
        pending_operands: 0,
        loop_entries: scratch.filled(graph.loops.len(), 0.0)?,
    };
    selector.copy_blocks(arena, &scratch)?;
    selector.survey()?;
    for (index, &block) in graph.order.iter().enumerate().rev() {
        (selector.block, selector.id) = (block, BlockId::from_index(index));
        selector.select_block()?;
    }
    selector.function.insts.reverse();
    shared_flags::share_flags(&mut selector.function, &scratch)?;
    selector.number_positions()?;
    Ok(selector.function)
}

fn width_of(ty: Type) -> Width {
    if matches!(ty, Type::I32 | Type::F32) { Width::W32 } else { Width::W64 }
}

impl<'a> Selector<'_, 'a> {
    fn copy_blocks(&mut self, arena: &'a Arena<'a>, scratch: &Arena<'_>) -> Fallible<()> {
        let graph = self.graph;
        let ids = scratch.filled(graph.blocks.len(), BlockId(0))?;
        graph.order.iter().enumerate().for_each(|(index, block)| ids[block.index()] = BlockId::from_index(index));
        let renumbered = |blocks: &[Block]| arena.slice_with(blocks.len(), |index| ids[blocks[index].index()]);

        self.function.blocks.rows_mut().reserve(graph.order.len())?;
        for &block in graph.order.iter() {
            let data = &graph.blocks[block];
            let lands = graph.landing(block).is_some();
            self.function.needs_frame |= lands;
            self.function.blocks.push(BlockData {
                positions: Span::default(),
                preds: renumbered(&data.preds)?,
                succs: renumbered(data.succs)?,
                frequency: data.frequency,
                innermost_loop: data.innermost_loop.filter(|_| !data.cold).map(|it| it.0),
                lands,
            })?;
        }
        for (data, entries) in graph.loops.rows().iter().zip(self.loop_entries.iter_mut()) {
            let outside =
                graph.blocks[data.header].preds.iter().filter(|pred| ids[pred.index()] < ids[data.header.index()]);
            *entries = outside.map(|&pred| graph.blocks[pred].frequency).sum();
            self.function.loops.push(LoopData { positions: Span::default(), parent: data.parent.map(|it| it.0) })?;
        }
        Ok(())
    }

    /// Counts uses, and asks for the arguments of phis, which are the only uses that may come before their values.
    fn survey(&mut self) -> Selected {
        let graph = self.graph;
        let (mut nodes, mut operands) = (0, 0);
        for &block in graph.order.iter() {
            let data = &graph.blocks[block];
            let loop_tag = self.loop_tag(block);
            for &value in data.phis.iter().chain(data.insts.iter()) {
                self.facts[value.index()].loop_tag = loop_tag;
                let mut count = |used: Value| {
                    let uses = &mut self.facts[used.index()].uses;
                    *uses = uses.saturating_add(1);
                    operands += 1;
                };
                graph.args(value).iter().copied().for_each(&mut count);
                if let Some(state) = graph.state(value) {
                    graph.state_values(state).for_each(count);
                }
            }
            nodes += data.phis.len() + data.insts.len();
        }
        self.function.insts.reserve(nodes + nodes / 3 + graph.order.len())?;
        self.function.operands.reserve(operands + nodes * 2 / 3 + 4)?;
        self.function.vregs.rows_mut().reserve(nodes + 4)?;
        assert_eq!((self.temporary(Type::I64)?, self.temporary(Type::I64)?), (VReg::ZERO, VReg::THREAD));

        let phis = graph.order.iter().flat_map(|&block| graph.blocks[block].phis.iter());
        for &argument in phis.flat_map(|&phi| graph.args(phi)) {
            if !graph.op(self.original(argument)).floats() {
                self.register(argument)?;
            }
            let step = self.operands_of(argument, BinaryOp::Add).filter(|_| self.facts[argument.index()].uses == 1);
            if step.is_some_and(|(old, by)| graph.op(old) == Op::Phi && graph.op(by).floats()) {
                self.facts[argument.index()].plan = Plan::Last;
            }
        }
        Ok(())
    }

    fn loop_tag(&self, block: Block) -> u8 {
        self.graph.blocks[block].innermost_loop.map_or(u8::MAX, |it| it.0 as u8)
    }

    fn number_positions(&mut self) -> Fallible<()> {
        let function = &mut self.function;
        for (inst, from) in function.insts.iter().zip((0..).step_by(2)) {
            let positions = &mut function.blocks[inst.block].positions;
            *positions = positions.joined(Span { from, to: from + 2 });
        }
        let cold = self.graph.order.iter().rev().take_while(|&&block| self.graph.blocks[block].cold).count();
        if let Some(first) = function.blocks.rows().get(function.blocks.len() - cold) {
            function.cold_start = first.positions.from;
        }
        for block in function.blocks.rows() {
            if let Some(index) = block.innermost_loop {
                let positions = &mut function.loops[index as usize].positions;
                *positions = positions.joined(block.positions);
            }
        }
        for index in 0..function.loops.len() {
            if let LoopData { positions: inner, parent: Some(parent) } = function.loops[index]
                && !inner.is_empty()
            {
                let positions = &mut function.loops[parent as usize].positions;
                *positions = positions.joined(inner);
            }
        }
        Ok(())
    }

    fn select_block(&mut self) -> Selected {
        let graph = self.graph;
        let data = &graph.blocks[self.block];
        let can_delay = !self.function.blocks[self.id].lands;
        for (index, &value) in data.insts.iter().enumerate().rev() {
            if !(can_delay && self.facts[value.index()].plan == Plan::Last) {
                self.earlier = &data.insts[..index];
                self.select_in_reverse(value)?;
            }
            if can_delay && index + 1 == data.insts.len() {
                for &value in data.insts.iter() {
                    if self.facts[value.index()].plan == Plan::Last {
                        self.select_in_reverse(value)?;
                    }
                }
            }
        }
        if self.id == BlockId(0) {
            self.parameters()?;
        }
        for &phi in data.phis.iter() {
            if let Some(vreg) = self.requested(phi) {
                self.operand(Role::Phi, vreg)?;
                for &argument in graph.args(phi) {
                    let vreg = self.anywhere(argument)?;
                    self.operand(Role::Incoming, vreg)?;
                }
            }
        }
        self.finish(Kind::Label)
    }

    fn select_in_reverse(&mut self, value: Value) -> Selected {
        let (op, first) = (self.graph.op(value), self.function.insts.len());
        if self.requested(value).is_some() || !op.is_removable() || op.can_throw() {
            self.select_node(value, op)?;
            self.function.insts[first..].reverse();
        }
        Ok(())
    }

    fn select_node(&mut self, value: Value, op: Op) -> Selected {
        match op {
            Op::Unary(op) => self.unary(value, op),
            Op::Binary(op) => self.binary(value, op),
            Op::Checked(op) => self.checked(value, op),
            Op::FusedMultiplyAdd => self.fused_multiply_add(value),
            Op::Vector(op) => self.vector(value, op),
            Op::Extend(from) => self.extend(value, from),
            Op::Convert(conversion) => self.convert(value, conversion),
            Op::Compare(condition) => self.compare(value, condition),
            Op::Select(condition) => self.choose(value, condition),
            Op::Check(condition, _) | Op::Guard(condition, _) => self.exit_unless(value, condition),
            Op::Branch(condition) => self.branch(value, condition),
            Op::Load(access) => self.load(value, access),
            Op::Store(access) => self.store(value, access),
            Op::StoreRef(access) => self.store_reference(value, access),
            Op::Param(location) => self.stack_parameter(value, location),
            Op::Call(call) | Op::TailCall(call) => self.call(value, call),
            Op::Return => self.leave(value),
            Op::Switch(table) => self.switch(value, table),
            Op::Atomic(..) => self.node(value, Role::Use, Role::AnyDef),
            Op::Allocate { .. } | Op::AllocateArray { .. } => self.node(value, Role::LateUse, Role::Def),
            Op::Localloc { .. } => {
                (self.function.needs_frame, self.function.has_localloc) = (true, true);
                self.node(value, Role::Use, Role::AnyDef)
            }
            Op::Copy { .. } | Op::Zero { .. } | Op::Fence(_) | Op::KeepAlive | Op::EntryPoll | Op::Poll => {
                self.node(value, Role::Any, Role::AnyDef)
            }
            Op::SlowCall(_) | Op::Deoptimize(_) | Op::Unreachable => self.node(value, Role::Any, Role::AnyDef),
            Op::Result(_) | Op::Jump | Op::Invoke => Ok(()),
            _ => Err(Error::Unsupported("a node that only the optimizer should see")),
        }
    }

    /// In a loop, code whose address will be known keeps its table's start in a register, and has addresses in the table.
    fn switch(&mut self, value: Value, table: TableId) -> Selected {
        let index = self.register(self.graph.arg(value, 0))?;
        self.operand(Role::Use, index)?;
        let is_within_reach = self.graph.value_count() <= MOST_VALUES_WITHIN_REACH;
        let is_affordable = self.function.arena.remaining() >= ROOM_FOR_A_TABLE_OF_ADDRESSES;
        if self.settings.resolve.is_some()
            && is_within_reach
            && is_affordable
            && matches!(self.extent(), Extent::Loop(_))
        {
            let start = self.constant(Known::JumpTable(table), Type::I64, true)?;
            self.operand(Role::Use, start)?;
        }
        self.finish(Kind::Node(value))
    }

    /// Hands a node to the emitter: its arguments, its result if it has one, and its frame state.
    fn node(&mut self, value: Value, arguments: Role, result: Role) -> Selected {
        let graph = self.graph;
        for &argument in graph.args(value) {
            let vreg = if arguments == Role::Any { self.anywhere(argument)? } else { self.register(argument)? };
            self.operand(arguments, vreg)?;
        }
        if graph.ty(value) != Type::Void {
            let vreg = self.register(value)?;
            self.operand(result, vreg)?;
        }
        self.state(value)?;
        self.finish(Kind::Node(value))
    }

    fn temporary(&mut self, ty: Type) -> Fallible<VReg> {
        self.function.vregs.push(VRegData { ty, home: None })
    }

    fn requested(&self, value: Value) -> Option<VReg> {
        Some(VReg(self.facts[value.index()].vreg)).filter(|&vreg| vreg != VReg::ZERO)
    }

    /// Looks through conversions that change no bit of the register.
    fn original(&self, mut value: Value) -> Value {
        loop {
            let same = match self.graph.op(value) {
                Op::Truncate => true,
                Op::Extend(Scalar::I32 | Scalar::U32) if self.graph.ty(value) == Type::I32 => true,
                Op::Extend(Scalar::U32) => self.clears_upper_half(self.graph.arg(value, 0)),
                _ => false,
            };
            if !same {
                return value;
            }
            value = self.graph.arg(value, 0);
        }
    }

    /// Asks for a value as the operand of an instruction that needs it in a register.
    fn register(&mut self, value: Value) -> Selected<VReg> {
        if let Some(vreg) = self.requested(value) {
            return Ok(vreg);
        }
        let value = self.original(value);
        if self.graph.op(value).floats() {
            return self.floating(value, true);
        }
        if self.requested(value).is_none() {
            self.facts[value.index()].vreg = self.temporary(self.graph.ty(value))?.0;
        }
        Ok(VReg(self.facts[value.index()].vreg))
    }

    /// For a field in which number 31 reads as zero.
    fn register_or_zero(&mut self, value: Value) -> Selected<VReg> {
        if self.integer(value) == Some(0) { Ok(VReg::ZERO) } else { self.register(value) }
    }

    /// For an operand that the emitter moves anyway, so that a constant is best made where it is wanted.
    fn anywhere(&mut self, value: Value) -> Selected<VReg> {
        let value = self.original(value);
        if self.graph.op(value).floats() { self.floating(value, false) } else { self.register(value) }
    }

    fn operand(&mut self, role: Role, vreg: VReg) -> Fallible<()> {
        self.function.operands.push(Operand::new(role, vreg))
    }

    /// Makes an instruction of the operands that were added since the last one.
    fn finish(&mut self, kind: Kind) -> Selected {
        let end = self.function.operands.len() as u32;
        let first_operand = core::mem::replace(&mut self.pending_operands, end);
        Ok(self.function.insts.push(Inst {
            kind,
            block: self.id,
            first_operand,
            operand_count: end - first_operand,
        })?)
    }

    /// One instruction with the usual fields. A result of [`VReg::ZERO`] is discarded.
    fn word(&mut self, word: u32, result: VReg, sources: &[VReg]) -> Selected {
        for (&source, at) in sources.iter().zip(SOURCE_FIELDS) {
            self.function.operands.push(Operand::new(Role::Use, source).in_field(at))?;
        }
        self.function.operands.push(Operand::new(Role::Def, result).in_field(0))?;
        self.finish(Kind::Word(word))
    }

    /// One instruction whose first field is not a register that it writes.
    fn effect(&mut self, word: u32, sources: &[(VReg, u8)]) -> Selected {
        for &(source, at) in sources {
            self.function.operands.push(Operand::new(Role::Use, source).in_field(at))?;
        }
        self.finish(Kind::Word(word))
    }

    /// Likewise, into a new register.
    fn step(&mut self, word: u32, ty: Type, sources: &[VReg]) -> Selected<VReg> {
        let result = self.temporary(ty)?;
        self.word(word, result, sources)?;
        Ok(result)
    }

    /// One instruction that computes `value` from other values.
    fn define(&mut self, value: Value, word: u32, sources: &[Value]) -> Selected {
        let mut vregs = [VReg::ZERO; 3];
        for (vreg, &source) in vregs.iter_mut().zip(sources) {
            *vreg = self.register(source)?;
        }
        let result = self.register(value)?;
        self.word(word, result, &vregs[..sources.len()])
    }
}
