//! Writes the code: the blocks in order, and after them the slow paths and whatever else they deferred.

mod allocation;
mod blocks;
mod bulk;
mod calls;
mod frame;
mod live_slots;
mod moves;
mod ordering;
mod sites;
mod switches;

use crate::machine::{BlockId, Function, Kind, Moment, Move, Operand, Place, Role};
use crate::output::StateWriter;
use crate::registers::{IP0, RELOADS, THREAD, VECTOR_RELOADS, is_vector};
use crate::{Compiled, Error, Relocation, Settings, Site, Stub};
use cilica_a64::inst::{self, Access, AddSub, Address, Extend, Test};
use cilica_a64::{Assembler, Condition, Label, Linked, Reg, Width};
use cilica_base::layout::ThreadHeader;
use cilica_base::{Arena, ArenaKind, Fallible, Vec};
use cilica_jit::ir::{Graph, Op, Value};
use cilica_types::Method;
use core::mem::offset_of;

type Emitted<T = ()> = Result<T, Error>;

/// Code that goes after the blocks.
#[derive(Clone, Copy)]
enum Deferred {
    /// The slow path of an instruction, which goes back to `resume` if it has one.
    Slow {
        inst: u32,
        resume: Option<Label>,
    },
    /// Checks the address in the first reload register against the stack's real limit. No instruction means the prologue.
    CheckStack {
        inst: Option<u32>,
        resume: Label,
    },
    Edge {
        from: BlockId,
        to: BlockId,
    },
    Landing {
        site: u32,
        from: BlockId,
    },
    Veneer {
        descriptor: Value,
    },
}

struct Emitter<'e, 'a> {
    graph: &'e Graph<'e>,
    function: &'e Function<'e>,
    settings: &'e Settings<'e>,
    layout: frame::Layout<'e>,
    live_slots: live_slots::LiveSlots<'e>,
    /// The block whose code each block's is. An empty one stands for its successor.
    destinations: &'e [BlockId],
    code: Assembler<'e>,
    /// This and the sites are part of the result, and are built in its arena.
    relocations: Vec<'a, Relocation>,
    sites: Vec<'a, Site>,
    states: StateWriter<'e>,
    deferred: Vec<'e, (Label, Deferred)>,
    veneers: cilica_base::Map<'e, Method, Label>,
    /// The block that is emitted after the current one, if control can fall into it.
    next: Option<BlockId>,
    last_switch: Option<switches::Switch>,
    moves: Vec<'e, Move>,
    objects: Vec<'e, Value>,
    literals: Vec<'e, (Label, u64, Access)>,
}

pub fn emit<'a>(
    graph: &Graph<'_>,
    function: &Function<'_>,
    arena: &'a Arena<'a>,
    settings: &Settings<'_>,
) -> Emitted<Compiled<'a>> {
    let scratch = &arena.sibling(ArenaKind::Code);
    let exits =
        function.insts.iter().filter(|it| matches!(it.kind, Kind::Exit(..) | Kind::Call(_) | Kind::Node(_))).count();
    let words = function.insts.len() + function.moves.len() + exits * 5 + 16;
    let mut emitter = Emitter {
        graph,
        function,
        settings,
        layout: frame::Layout::new(graph, function, scratch)?,
        live_slots: live_slots::LiveSlots::compute(graph, function, scratch)?,
        destinations: blocks::destinations(function, scratch)?,
        code: Assembler::new(scratch, words, function.blocks.len() * 3 / 2 + exits * 2)?,
        relocations: Vec::with_capacity(arena, exits)?,
        sites: Vec::with_capacity(arena, exits)?,
        states: StateWriter::new(scratch),
        deferred: Vec::with_capacity(scratch, exits)?,
        veneers: cilica_base::Map::new(scratch),
        next: None,
        last_switch: None,
        moves: Vec::new(scratch),
        objects: Vec::new(scratch),
        literals: Vec::new(scratch),
    };
    let deopt_stub = loop {
        emitter.blocks()?;
        emitter.deferred_code()?;
        let deopt_stub = emitter.deopt_stub()?;
        emitter.literal_pool()?;
        if emitter.code.link()? == Linked::Done {
            break deopt_stub;
        }
        emitter.relocations.clear();
        emitter.sites.clear();
        emitter.states.bytes.clear();
        emitter.deferred.clear();
        emitter.veneers.clear();
    };
    emitter.locate_veneers();
    Ok(Compiled {
        frame: emitter.layout.frame,
        live_ranges: emitter.live_ranges(arena)?,
        relocations: emitter.relocations.into_slice(),
        sites: emitter.sites.into_slice(),
        states: arena.copy(&emitter.states.bytes)?,
        words: arena.copy(emitter.code.into_words())?,
        deopt_stub,
    })
}

/// The registers of an instruction's first operands, which are all that it may need in registers.
type Registers = [Reg; 4];

fn thread_field(offset: usize) -> Address {
    Address::Offset(THREAD, offset as i32)
}

fn compare(left: Reg, right: Reg) -> u32 {
    match left {
        Reg::SP => inst::add_sub_extended(AddSub::Subs, Width::W64, Reg::ZERO, left, right, Extend::Uxtx, 0),
        _ => inst::add_sub(AddSub::Subs, Width::W64, Reg::ZERO, left, right),
    }
}

fn with_register(test: Test, register: Reg) -> Test {
    match test {
        Test::Flags(_) => test,
        Test::Zero(width, _) => Test::Zero(width, register),
        Test::NotZero(width, _) => Test::NotZero(width, register),
        Test::BitClear(_, bit) => Test::BitClear(register, bit),
        Test::BitSet(_, bit) => Test::BitSet(register, bit),
    }
}

impl<'e> Emitter<'e, '_> {
    fn put(&mut self, word: u32) -> Emitted {
        Ok(self.code.put(word)?)
    }

    fn put_all(&mut self, words: &[u32]) -> Emitted {
        words.iter().try_for_each(|&word| self.put(word))
    }

    fn defer(&mut self, code: Deferred) -> Fallible<Label> {
        let label = self.code.label()?;
        self.deferred.push((label, code))?;
        Ok(label)
    }

    /// Branches to an instruction's slow path, and gives the label at which that comes back.
    fn slow_path_if(&mut self, test: Test, inst: usize) -> Emitted<Label> {
        let resume = self.code.label()?;
        let slow = self.defer(Deferred::Slow { inst: inst as u32, resume: Some(resume) })?;
        self.code.branch_if(test, slow)?;
        Ok(resume)
    }

    fn deferred_code(&mut self) -> Emitted {
        self.next = None;
        let mut index = 0;
        while let Some(&(label, deferred)) = self.deferred.get(index) {
            self.code.bind(label);
            match deferred {
                Deferred::Slow { inst, resume } => self.slow_path(inst as usize, resume)?,
                Deferred::CheckStack { inst, resume } => self.stack_check_path(inst, resume)?,
                Deferred::Edge { from, to } => self.follow(from, to, 0)?,
                Deferred::Landing { site, from } => {
                    self.sites[site as usize].set_landing(self.code.offset());
                    self.reset_stack_pointer()?;
                    self.follow(from, self.function.blocks[from].succs[1], 0)?;
                }
                Deferred::Veneer { descriptor } => self.veneer(descriptor)?,
            }
            index += 1;
        }
        Ok(())
    }

    /// The register that stands in for a result that has none.
    fn result_register(&self, operand: Operand, earlier_results: usize) -> Reg {
        operand.register().unwrap_or_else(|| self.reloads(operand)[2 - earlier_results])
    }

    fn reloads(&self, operand: Operand) -> [Reg; 3] {
        if is_vector(self.function.vregs[operand.vreg].ty) { VECTOR_RELOADS } else { RELOADS }
    }

    fn reload(&mut self, operands: &[Operand]) -> Emitted<Registers> {
        let (mut registers, mut results) = ([Reg::ZERO; 4], 0);
        for (index, (&operand, register)) in operands.iter().zip(&mut registers).enumerate() {
            match (operand.role, operand.register()) {
                (_, Some(assigned)) => *register = assigned,
                (Role::Use | Role::LateUse, None) => {
                    *register = self.reloads(operand)[index];
                    self.fetch(*register, operand)?;
                }
                (Role::Def, None) => {
                    *register = self.result_register(operand, results);
                    results += 1;
                }
                _ => {}
            }
        }
        Ok(registers)
    }

    fn spill_results(&mut self, operands: &[Operand], registers: Registers) -> Emitted {
        for (index, &operand) in operands.iter().enumerate() {
            let register = match operand.register() {
                Some(register) if operand.spills => register,
                None if operand.role == Role::Def => registers[index],
                _ => continue,
            };
            let ty = self.function.vregs[operand.vreg].ty;
            self.perform(Move { from: Place::Register(register), to: self.function.home(operand.vreg), ty })?;
        }
        Ok(())
    }

    /// Emits any instruction, except that it only gives a branch's test.
    fn instruction(&mut self, inst: usize) -> Emitted<Option<Test>> {
        self.moves_at(Moment::before(inst))?;
        let operands = self.function.operands_of(inst);
        let registers = self.reload(operands)?;
        match self.function.insts[inst].kind {
            Kind::Label => {}
            Kind::Parameters => self.take_results(operands)?,
            Kind::Word(word) => {
                let fields =
                    operands.iter().zip(registers).map(|(it, register)| u32::from(register.number()) << it.field());
                self.put(fields.fold(word, |word, field| word | field))?;
            }
            Kind::Update(word) => {
                let [n, m, old, result] = registers;
                if old != result {
                    self.put(inst::vector_mov(result, old))?;
                }
                let second = if m.is_vector() { u32::from(m.number()) << 16 } else { 0 };
                self.put(word | second | u32::from(n.number()) << 5 | u32::from(result.number()))?;
            }
            Kind::Transfer { load, access, offset } => {
                let (base, start) = match operands[0].role {
                    Role::Any => self.base(operands[0], RELOADS[0])?,
                    _ => (registers[0], 0),
                };
                self.transfer(load, access, &registers[1..operands.len()], (base, start + i64::from(offset)))?;
            }
            Kind::Branch(test) => return Ok(Some(with_register(test, registers[0]))),
            Kind::Exit(test, _) => {
                let slow = self.defer(Deferred::Slow { inst: inst as u32, resume: None })?;
                self.code.branch_if(with_register(test, registers[0]), slow)?;
            }
            Kind::Call(node) => self.call(inst, node)?,
            Kind::Node(node) => self.node(inst, node, registers)?,
        }
        self.spill_results(operands, registers)?;
        Ok(None)
    }

    fn node(&mut self, inst: usize, node: Value, registers: Registers) -> Emitted {
        let operands = self.function.operands_of(inst);
        match self.graph.op(node) {
            Op::StoreRef(_) => self.store_reference(registers[0], registers[1]),
            Op::Atomic(op, scalar) => self.atomic(op, scalar, registers, operands[operands.len() - 1]),
            Op::Fence(fence) => self.fence(fence),
            Op::Copy { size } => {
                let (to, from) = (self.base(operands[0], RELOADS[0])?, self.base(operands[1], RELOADS[1])?);
                self.copy(to, from, size)
            }
            Op::Zero { size } => {
                let to = self.base(operands[0], RELOADS[0])?;
                self.zero(to, size)
            }
            Op::Localloc { zeroed } => self.localloc(inst, registers[0], zeroed, operands[1]),
            Op::Allocate { size } => self.allocate(inst, size, registers),
            Op::AllocateArray { base_size, element_size } => {
                self.allocate_array(inst, node, base_size, element_size, registers)
            }
            Op::EntryPoll => {
                self.put(inst::load(Access::U64, IP0, thread_field(offset_of!(ThreadHeader, stack_limit))))?;
                self.put(compare(Reg::SP, IP0))?;
                self.poll_if(Test::Flags(Condition::Ls), inst)
            }
            Op::Poll => {
                self.put(inst::load(Access::U64, IP0, thread_field(offset_of!(ThreadHeader, poll))))?;
                self.poll_if(Test::NotZero(Width::W64, IP0), inst)
            }
            Op::SlowCall(helper) => self.slow_call(inst, node, Stub::Slow(helper)),
            Op::Deoptimize(_) => self.slow_call(inst, node, Stub::Deoptimize),
            Op::Switch(table) => self.switch(inst, node, table, registers),
            Op::Return => self.leave(operands),
            Op::TailCall(call) => self.tail_call(inst, node, call),
            Op::Unreachable => self.put(inst::brk(0)),
            Op::KeepAlive => Ok(()),
            _ => Err(Error::Unsupported("a node that has no expansion")),
        }
    }

    fn poll_if(&mut self, test: Test, inst: usize) -> Emitted {
        let resume = self.slow_path_if(test, inst)?;
        self.code.bind(resume);
        Ok(())
    }
}
