//! Slow paths, and what is recorded about each call: its origin, landing pad, frame state and stack map.

use super::{Deferred, Emitted, Emitter};
use crate::machine::{Kind, Known, Operand, Place, Role, Span};
use crate::select::{kept_state, known};
use crate::{Error, Frame, LiveRange, SLOW_ARGUMENTS, SLOW_RESULT, Site, SiteKind, Source, StackMap, StateEntry, Stub};
use cilica_a64::Label;
use cilica_a64::inst;
use cilica_base::{Arena, Vec};
use cilica_jit::ir::{Entry, Helper, Op, Scope, Value};
use cilica_types::Fault;

const METHOD_START: (Scope, cilica_lower::Label) = (Scope(0), cilica_lower::Label(0));

impl Emitter<'_, '_> {
    fn node_of(&self, inst: usize) -> Value {
        match self.function.insts[inst].kind {
            Kind::Exit(_, node) | Kind::Node(node) | Kind::Call(node) => node,
            _ => unreachable!("only nodes have slow paths"),
        }
    }

    fn origin(&self, node: Value) -> (Scope, cilica_lower::Label) {
        self.graph
            .point(node)
            .map_or(METHOD_START, |point| (self.graph.points[point].scope, self.graph.points[point].label))
    }

    pub(super) fn slow_path(&mut self, inst: usize, resume: Option<Label>) -> Emitted {
        let node = self.node_of(inst);
        let stub = match self.graph.op(node) {
            Op::Check(_, fault) => Stub::Throw(fault),
            Op::Checked(_) => Stub::Throw(Fault::Overflow),
            Op::Guard(..) => Stub::Deoptimize,
            Op::Allocate { .. } => Stub::Slow(Helper::New),
            Op::AllocateArray { .. } => Stub::Slow(Helper::NewArray),
            _ => Stub::Poll,
        };
        self.slow_call(inst, node, stub)?;
        Ok(resume.map_or(Ok(()), |resume| self.code.jump(resume))?)
    }

    pub(super) fn slow_call(&mut self, inst: usize, node: Value, stub: Stub) -> Emitted {
        let operands = self.function.operands_of(inst);
        let arguments = if let Stub::Slow(_) = stub { self.graph.args(node).len() } else { 0 };
        for (&operand, register) in operands[..arguments].iter().zip(SLOW_ARGUMENTS) {
            self.fetch(register, operand)?;
        }
        let Frame { size, .. } = self.layout.frame;
        if !self.layout.always_built {
            self.push_record(size)?;
        }
        self.call_stub(stub)?;
        let kind = match self.graph.op(node) {
            Op::Guard(_, kind) | Op::Deoptimize(kind) => SiteKind::Guard(kind),
            _ => SiteKind::Slow,
        };
        self.site(inst, node, kind)?;
        if matches!(stub, Stub::Throw(_) | Stub::Deoptimize) {
            return Ok(());
        } else if !self.layout.always_built {
            self.pop_record(size)?;
        }
        match operands.get(arguments) {
            Some(&result) if result.role == Role::AnyDef => self.deliver(SLOW_RESULT, result),
            Some(&result) if result.role == Role::Def => {
                self.put(inst::mov(cilica_a64::Width::W64, self.result_register(result, 0), SLOW_RESULT))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn stack_check_path(&mut self, inst: Option<u32>, resume: Label) -> Emitted {
        let (kind, origin) = match inst {
            Some(inst) => (SiteKind::Slow, self.origin(self.node_of(inst as usize))),
            None => (SiteKind::Prologue, METHOD_START),
        };
        if inst.is_none() {
            self.push_record(Frame::RECORD_BYTES)?;
        }
        self.call_stub(Stub::CheckStack)?;
        self.sites.push(Site::new(self.code.offset(), kind, origin, None))?;
        if inst.is_none() {
            self.pop_record(Frame::RECORD_BYTES)?;
        }
        Ok(self.code.jump(resume)?)
    }

    /// The stub is entered at its second word, which is also what its call leaves in x30.
    pub(super) fn deopt_stub(&mut self) -> Emitted<Option<u32>> {
        if self.layout.frame.original_pc.is_none_or(|offset| offset / 8 < self.settings.shared_deopt_entries) {
            return Ok(None);
        }
        self.call_stub(Stub::DeoptimizeOnReturn)?;
        let entry = self.code.offset();
        self.code.put_relative(inst::B, -1)?;
        Ok(Some(entry))
    }

    /// Records the call that was just emitted.
    pub(super) fn site(&mut self, inst: usize, node: Value, kind: SiteKind) -> Emitted {
        let from = self.function.insts[inst].block;
        let lands = self.function.blocks[from].lands && self.function.blocks[from].insts().end == inst + 1;
        if lands {
            self.defer(Deferred::Landing { site: self.sites.len() as u32, from })?;
        }
        let start = self.states.bytes.len() as u32;
        let state = kept_state(self.graph, node, lands);
        if let Some(state) = state {
            self.write_state(state, self.function.operands_of(inst))?;
        }
        let mut site = Site::new(self.code.offset(), kind, self.origin(node), state.map(|_| start));
        site.map = StackMap { position: inst as u32, registers: self.function.live_registers[inst] };
        Ok(self.sites.push(site)?)
    }

    pub(super) fn live_ranges<'a>(&self, arena: &'a Arena<'a>) -> Emitted<&'a [LiveRange]> {
        let (spills, slots) = (&self.function.live_spills, &self.live_slots.ranges);
        let range = |insts: Span, offset, size| LiveRange { from: insts.from, to: insts.to, offset, size };
        let mut ranges = Vec::with_capacity(arena, spills.len() + slots.len())?;
        ranges.extend(spills.iter().map(|&(insts, word)| range(insts, self.layout.spill(word).1 as u32, 8)))?;
        ranges.extend(slots.iter().map(|&(insts, area)| range(insts, self.layout.offset_of_area(area), area.size)))?;
        Ok(ranges.into_slice())
    }

    fn write_state(&mut self, state: Value, operands: &[Operand]) -> Emitted {
        let graph = self.graph;
        self.objects.clear();
        for entry in graph.state_entries(state) {
            let mentioned = match entry {
                Entry::Store { base, value, .. } => [base, value],
                Entry::Register { value, .. } => [value; 2],
                Entry::Frame { .. } => continue,
            };
            for value in mentioned {
                if matches!(graph.op(value), Op::Virtual { .. }) && !self.objects.contains(&value) {
                    self.objects.push(value)?;
                    self.states.push(StateEntry::Object { class: self.floating_source(graph.arg(value, 0))? })?;
                }
            }
        }
        let mut located = operands.iter().filter(|operand| operand.role == Role::State);
        for entry in graph.state_entries(state) {
            let mut source = |value| match graph.op(value).floats() {
                true => self.floating_source(value),
                false => self.source(*located.next().expect("selection listed each value")),
            };
            let entry = match entry {
                Entry::Store { base, offset, width, value } => {
                    StateEntry::Store { base: self.floating_source(base)?, offset, width, value: source(value)? }
                }
                Entry::Frame { scope, label, reentry } => StateEntry::Frame { scope, label, reentry },
                Entry::Register { register, value } => StateEntry::Register { register, value: source(value)? },
            };
            self.states.push(entry)?;
        }
        Ok(self.states.end()?)
    }

    fn source(&self, operand: Operand) -> Emitted<Source> {
        match self.function.place(operand) {
            Place::Register(register) => Ok(Source::Register(register)),
            Place::Spill(word) => Ok(Source::Spill(self.layout.spill(word).1 as u32)),
            Place::Constant(id) => self.known_source(self.function.constants[id].value),
        }
    }

    fn floating_source(&self, value: Value) -> Emitted<Source> {
        match (self.graph.op(value), self.objects.iter().position(|&object| object == value)) {
            (_, Some(index)) => Ok(Source::Object(index as u32)),
            (Op::Thread, _) => Ok(Source::Register(crate::registers::THREAD)),
            _ => self.known_source(known(self.graph, self.settings, value)?),
        }
    }

    fn known_source(&self, value: Known) -> Emitted<Source> {
        match (value, self.layout.offset_of(value)) {
            (Known::Bits(bits), _) => Ok(Source::Constant(bits)),
            (_, Some(offset)) => Ok(Source::FrameAddress(offset)),
            (_, None) => Err(Error::Unsupported("an address from the table in a frame state")),
        }
    }
}
