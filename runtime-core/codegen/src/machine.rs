//! Machine instructions over virtual registers, in SSA form and in their final order.
//!
//! Instruction `i` reads at position `2i` and writes at `2i + 1`. An operand that must outlive the instruction's
//! writes, or its call, is live at both. The allocator only ever changes a value's place at an even position or on an
//! edge, with moves that keep the flags. An instruction that can throw to a landing block is the last of its block.

use cilica_a64::Reg;
use cilica_a64::inst::{Access, Test};
use cilica_base::{Arena, Table, Vec, entity};
use cilica_jit::ir::{AddressId, Slot, TableId, Type, Value};
use core::ops::Range;

entity!(pub VReg, "r");
entity!(
    /// Blocks are numbered in the order of the code.
    pub BlockId, "m"
);
entity!(pub ConstantId, "k");

impl VReg {
    /// These two always mean their machine registers.
    pub const ZERO: Self = Self(0);
    pub const THREAD: Self = Self(1);
}

/// A value that can be made again anywhere, and so is never spilled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Known {
    Bits(u64),
    Slot(Slot, u32),
    Incoming(u32),
    Table(AddressId),
    /// The start of a switch's table of addresses.
    JumpTable(TableId),
}

/// How far a constant is worth keeping in a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    Nowhere,
    Block(BlockId),
    Loop(u32),
}

#[derive(Clone, Copy)]
pub struct Constant {
    pub value: Known,
    pub extent: Extent,
    pub vreg: VReg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Reg),
    /// Counted in words from the first spill.
    Spill(u32),
    Constant(ConstantId),
}

#[derive(Clone, Copy)]
pub struct VRegData {
    pub ty: Type,
    /// Where the value is while it has no register.
    pub home: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Read from a register.
    Use,
    /// Read from a register after the results have been written.
    LateUse,
    /// Read from anywhere.
    Any,
    /// Part of a frame state: anywhere, but it must survive the instruction.
    State,
    /// An argument of the preceding phi, read from anywhere at the end of a predecessor.
    Incoming,
    /// Written to a register.
    Def,
    /// Written anywhere.
    AnyDef,
    Phi,
}

impl Role {
    pub fn writes(self) -> bool {
        matches!(self, Self::Def | Self::AnyDef | Self::Phi)
    }
}

const NO_REGISTER: u8 = u8::MAX;

#[derive(Clone, Copy)]
pub struct Operand {
    pub vreg: VReg,
    pub role: Role,
    /// For a register of a [`Kind::Word`], the position of its field. For `Any` and `AnyDef`, a hint.
    detail: u8,
    register: u8,
    /// The definition also goes to the value's spill slot.
    pub spills: bool,
}

impl Operand {
    /// In place of a field, marks the last two operands of a [`Kind::Update`], which would share a register.
    pub const TIED: u8 = 32;

    pub fn new(role: Role, vreg: VReg) -> Self {
        let register = match vreg {
            VReg::ZERO => Reg::ZERO.index(),
            VReg::THREAD => crate::registers::THREAD.index(),
            _ => NO_REGISTER,
        };
        Self { vreg, role, detail: NO_REGISTER, register, spills: false }
    }

    pub fn in_field(self, at: u8) -> Self {
        Self { detail: at, ..self }
    }

    pub fn hinted(self, hint: Option<Reg>) -> Self {
        Self { detail: hint.map_or(NO_REGISTER, Reg::index), ..self }
    }

    pub fn field(self) -> u8 {
        self.detail
    }

    /// The register that the emitter moves the operand to or from.
    pub fn hint(self) -> Option<Reg> {
        (matches!(self.role, Role::Any | Role::AnyDef) && self.detail != NO_REGISTER)
            .then(|| Reg::from_index(self.detail))
    }

    pub fn register(self) -> Option<Reg> {
        (self.register != NO_REGISTER).then(|| Reg::from_index(self.register))
    }

    pub fn assign(&mut self, register: Reg) {
        self.register = register.index();
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// Starts each block. Its operands are the phis, each followed by its arguments in the order of the predecessors.
    Label,
    /// Takes the arguments from their registers.
    Parameters,
    /// One instruction, with zeros where its operands go.
    Word(u32),
    /// \[a source, a vector or else zero, the result's old value, result\]: likewise, but it also reads the register that it writes.
    Update(u32),
    /// \[base, one or two values\]: a load or a store at any offset.
    Transfer { load: bool, access: Access, offset: i32 },
    /// To the first successor if the test holds of the operand or the flags, and otherwise to the second.
    Branch(Test),
    /// Throws or deoptimizes, as the node says, if the test holds.
    Exit(Test, Value),
    /// A node that the emitter expands, and which keeps every allocated register.
    Node(Value),
    /// A node that keeps only the callee-saved registers.
    Call(Value),
}

#[derive(Clone, Copy)]
pub struct Inst {
    pub kind: Kind,
    pub block: BlockId,
    pub first_operand: u32,
    pub operand_count: u32,
}

impl Inst {
    pub fn operands(&self) -> Range<usize> {
        self.first_operand as usize..(self.first_operand + self.operand_count) as usize
    }
}

/// Positions, or instructions, from one up to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub from: u32,
    pub to: u32,
}

impl Span {
    pub fn is_empty(self) -> bool {
        self.from >= self.to
    }

    pub fn contains(self, position: u32) -> bool {
        self.from <= position && position < self.to
    }

    pub fn clipped(self, to: Self) -> Self {
        Self { from: self.from.max(to.from), to: self.to.min(to.to) }
    }

    pub fn joined(self, other: Self) -> Self {
        if self.is_empty() { other } else { Self { from: self.from.min(other.from), to: self.to.max(other.to) } }
    }

    pub fn indices(self) -> Range<usize> {
        self.from as usize..self.to as usize
    }
}

#[derive(Clone, Copy)]
pub struct BlockData<'a> {
    pub positions: Span,
    pub preds: &'a [BlockId],
    /// A block that ends with neither a branch nor a switch goes on to the first.
    pub succs: &'a [BlockId],
    pub frequency: f32,
    pub innermost_loop: Option<u32>,
    /// The second successor is where the last instruction throws to.
    pub lands: bool,
}

impl BlockData<'_> {
    pub fn insts(&self) -> Range<usize> {
        self.positions.from as usize / 2..self.positions.to as usize / 2
    }
}

#[derive(Clone, Copy)]
pub struct LoopData {
    /// Of its hot blocks.
    pub positions: Span,
    pub parent: Option<u32>,
}

/// When a move happens. Those of one moment are parallel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(u64);

impl Moment {
    pub fn before(inst: usize) -> Self {
        Self(inst as u64)
    }

    pub fn edge(from: BlockId, to: BlockId) -> Self {
        Self(u64::from(from.0 + 1) << 32 | u64::from(to.0))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: Place,
    pub to: Place,
    pub ty: Type,
}

pub struct Function<'a> {
    pub arena: &'a Arena<'a>,
    pub insts: Vec<'a, Inst>,
    pub operands: Vec<'a, Operand>,
    pub vregs: Table<'a, VReg, VRegData>,
    pub constants: Table<'a, ConstantId, Constant>,
    pub blocks: Table<'a, BlockId, BlockData<'a>>,
    pub loops: Vec<'a, LoopData>,
    /// The position from which all blocks are cold.
    pub cold_start: u32,
    /// Whether anything but spills and saved registers calls for a frame.
    pub needs_frame: bool,
    pub has_localloc: bool,
    /// Whether a frame may be deoptimized while it waits for a call to return.
    pub deoptimizes_lazily: bool,

    /// From here on, the allocator's results. The moves are sorted.
    pub moves: Vec<'a, (Moment, Move)>,
    pub spill_words: u32,
    pub saved: u64,
    /// For each instruction that may stop or throw, the general registers whose values outlive it.
    pub live_registers: &'a [u32],
    /// The instructions across which a spill slot holds a 64-bit integer, and the slot's word.
    pub live_spills: Vec<'a, (Span, u32)>,
}

impl<'a> Function<'a> {
    pub fn new(arena: &'a Arena<'a>) -> Self {
        Self {
            arena,
            insts: Vec::new(arena),
            operands: Vec::new(arena),
            vregs: Table::new(arena),
            constants: Table::new(arena),
            blocks: Table::new(arena),
            loops: Vec::new(arena),
            cold_start: u32::MAX,
            needs_frame: false,
            has_localloc: false,
            deoptimizes_lazily: false,
            moves: Vec::new(arena),
            spill_words: 0,
            saved: 0,
            live_registers: &[],
            live_spills: Vec::new(arena),
        }
    }

    pub fn operands_of(&self, inst: usize) -> &[Operand] {
        &self.operands[self.insts[inst].operands()]
    }

    pub fn block_at(&self, position: u32) -> BlockId {
        self.insts[position as usize / 2].block
    }

    /// The operands of a block's label, one phi with its arguments at a time.
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = (Operand, &[Operand])> {
        let block = &self.blocks[block];
        self.operands_of(block.insts().start).chunks_exact(block.preds.len() + 1).map(|phi| (phi[0], &phi[1..]))
    }

    pub fn constant(&self, vreg: VReg) -> Option<&Constant> {
        if let Some(Place::Constant(id)) = self.vregs[vreg].home { Some(&self.constants[id]) } else { None }
    }

    pub fn home(&self, vreg: VReg) -> Place {
        self.vregs[vreg].home.expect("a value without a register has a home")
    }

    pub fn place(&self, operand: Operand) -> Place {
        operand.register().map_or_else(|| self.home(operand.vreg), Place::Register)
    }

    pub fn moves_at(&self, moment: Moment) -> &[(Moment, Move)] {
        let rest = &self.moves[self.moves.partition_point(|&(other, _)| other < moment)..];
        &rest[..rest.iter().take_while(|&&(other, _)| other == moment).count()]
    }
}
