//! Parameters and locals: where each lives, and which must start as zero.
//!
//! A local gets its type and its place when reachable code first uses it. Those that filters use are the exception:
//! they share one home, the environment, which a method and its filters lay out alike. The
//! [untracked](super::untracked) ones share another.

use super::blocks::Rank;
use super::scan::Usage;
use super::untracked::MOST_TRACKED;
use super::{Fact, Importer, Location, Source, Value};
use crate::homes::holds_pointers;
use crate::stop::{Lowered, invalid, require};
use crate::{Op, Place, Reg};
use cilica_base::{Arena, Vec};
use cilica_metadata::cil::Opcode;
use cilica_metadata::{Body, Element, Signature as Blob};
use cilica_types::{Local, Role, Scope, Storage, Typed};

const MAX_LOCALS: u32 = 0xFFFF;

#[derive(Clone, Copy)]
enum Residence {
    /// A scalar's register, or the home of a struct whose address is never taken.
    Private(Reg),
    /// At an offset in a home that other code may see.
    Exposed(Reg, u32),
}

#[derive(Clone, Copy)]
struct Variable {
    typed: Typed,
    residence: Residence,
    is_pinned: bool,
}

pub struct Variables<'a> {
    parameters: &'static [Typed],
    local_types: LocalTypes<'a>,
    pub(super) usage: &'a [Usage],
    /// The parameters, then the locals.
    all: &'a mut [Option<Variable>],
    pub init_locals: bool,
    has_pinned: bool,
    pub environment: Option<Reg>,
    environment_size: u32,
    /// The home of the untracked locals, and its size.
    untracked: Option<(Reg, u32)>,
    /// Which of the first 64 locals are assigned on every path to here.
    pub assigned: u64,
    /// Which of them some path may read before it assigns them.
    pub read_unassigned: u64,
}

#[derive(Clone, Copy)]
pub enum LocalTypes<'a> {
    /// Where each one starts in the signature. It is loaded only if reachable code uses the local.
    Encoded(&'a [Blob<'static>]),
    Resolved(&'static [Local]),
}

impl LocalTypes<'_> {
    pub fn len(self) -> usize {
        match self {
            Self::Encoded(starts) => starts.len(),
            Self::Resolved(locals) => locals.len(),
        }
    }
}

pub fn local_types<'a>(arena: &'a Arena<'a>, scope: Scope, body: &Body<'_>) -> Lowered<LocalTypes<'a>> {
    if let Some(dynamic) = scope.dynamic {
        require!(dynamic.locals.len() <= MAX_LOCALS as usize, "the method has more than 65,535 locals");
        return Ok(LocalTypes::Resolved(dynamic.locals));
    }
    let Some(locals) = body.locals else { return Ok(LocalTypes::Encoded(&[])) };
    let mut blob = scope.module.assembly.row(locals)?.signature()?;
    let count = blob.locals_header()?;
    require!(count <= MAX_LOCALS, "the method has more than 65,535 locals");
    let types = arena.filled(count as usize, blob)?;
    for start in types.iter_mut().skip(1) {
        blob.skip_type()?;
        *start = blob;
    }
    Ok(LocalTypes::Encoded(types))
}

impl<'a> Variables<'a> {
    pub fn new(
        arena: &'a Arena<'a>,
        parameters: &'static [Typed],
        local_types: LocalTypes<'a>,
        usage: &'a [Usage],
        init_locals: bool,
    ) -> Lowered<Self> {
        Ok(Self {
            parameters,
            local_types,
            usage,
            all: arena.filled(usage.len(), None)?,
            init_locals,
            has_pinned: false,
            environment: None,
            environment_size: 0,
            untracked: None,
            assigned: 0,
            read_unassigned: 0,
        })
    }

    /// The variable's bit in the masks, or 0.
    #[inline]
    fn bit(&self, index: usize) -> u64 {
        match index.wrapping_sub(self.parameters.len()) {
            local @ ..64 => 1 << local,
            _ => 0,
        }
    }
}

impl Importer<'_> {
    /// Gives the parameters the first registers, and lays out the homes that variables share.
    pub(super) fn declare_variables(&mut self, body: &Body<'_>) -> Lowered {
        for parameter in self.signature.parameters {
            self.new_residence(parameter.storage)?;
        }
        if self.handlers.has_filters() {
            self.lay_out_environment()?;
        }
        if self.variables.local_types.len() > MOST_TRACKED && self.method.role == Role::Declared {
            self.lay_out_untracked(body.clauses().next().is_some())?;
        }
        Ok(())
    }

    fn new_residence(&mut self, storage: Storage) -> Lowered<Reg> {
        match storage {
            Storage::Scalar(scalar) => self.draft.registers.fresh(scalar.kind()),
            Storage::Struct(_) => self.draft.registers.fresh_home(storage),
        }
    }

    fn lay_out_environment(&mut self) -> Lowered {
        let usage = self.variables.usage;
        let shared = Vec::collect(self.arena, (0..usage.len()).filter(|&index| usage[index].is_in_filter))?;
        let parameter = matches!(self.method.role, Role::Filter(_)).then_some(Reg(0));
        let (base, size) = self.share_home(&shared, parameter)?;
        (self.variables.environment, self.variables.environment_size) = (Some(base), size);
        Ok(())
    }

    #[cold]
    fn lay_out_untracked(&mut self, has_handlers: bool) -> Lowered {
        let untracked = self.choose_untracked(self.variables.local_types.len(), has_handlers)?;
        if !untracked.is_empty() {
            self.variables.untracked = Some(self.share_home(&untracked, None)?);
        }
        Ok(())
    }

    /// Places the variables one after another, at `base` or else in a new home. Returns that, and their size.
    fn share_home(&mut self, indices: &[usize], base: Option<Reg>) -> Lowered<(Reg, u32)> {
        let (mut size, mut places) = (0_u32, Vec::with_capacity(self.arena, indices.len())?);
        for &index in indices {
            let typed = self.declaration(index)?.0;
            let offset = size.next_multiple_of(typed.storage.alignment().max(8));
            size = offset.saturating_add(typed.storage.size()).min(u32::MAX / 2);
            places.push((typed, offset))?;
        }
        let holds_references = places.iter().any(|(typed, _)| holds_pointers(typed.storage));
        let base =
            base.map_or_else(|| self.draft.registers.fresh_untyped_home(size.max(8), 16, holds_references), Ok)?;
        for (&index, &(typed, offset)) in indices.iter().zip(places.iter()) {
            let residence = Residence::Exposed(base, offset);
            self.variables.all[index] = Some(Variable { typed, residence, is_pinned: false });
        }
        Ok((base, size))
    }

    /// The variable's type, and whether it is pinned.
    pub(super) fn declaration(&self, index: usize) -> Lowered<(Typed, bool)> {
        let parameters = self.variables.parameters;
        if let Some(&typed) = parameters.get(index) {
            return Ok((typed, false));
        }
        let local = index - parameters.len();
        let mut blob = match self.variables.local_types {
            LocalTypes::Encoded(starts) => starts[local],
            LocalTypes::Resolved(locals) => return Ok((locals[local].ty.typed()?, locals[local].is_pinned)),
        };
        let mut head = blob;
        let mut prefixes = core::iter::from_fn(|| head.element().ok());
        let is_pinned = prefixes.find(|element| !matches!(element, Element::Modifier { .. })) == Some(Element::Pinned);
        Ok((self.scope.module.read_type(&mut blob, self.context)?.typed()?, is_pinned))
    }

    #[inline]
    fn variable(&mut self, index: usize) -> Lowered<Variable> {
        self.variables.all[index].map_or_else(|| self.place_variable(index), Ok)
    }

    fn place_variable(&mut self, index: usize) -> Lowered<Variable> {
        let (typed, is_pinned) = self.declaration(index)?;
        let (storage, is_address_taken) = (typed.storage, self.variables.usage[index].is_address_taken);
        let register = match storage {
            Storage::Scalar(_) if is_address_taken => self.draft.registers.fresh_home(storage)?,
            _ if index < self.variables.parameters.len() => Reg(index as u16),
            _ => self.new_residence(storage)?,
        };
        let residence = if is_address_taken { Residence::Exposed(register, 0) } else { Residence::Private(register) };
        self.variables.has_pinned |= is_pinned;
        Ok(*self.variables.all[index].insert(Variable { typed, residence, is_pinned }))
    }

    pub(super) fn describe_variable(&self, index: usize) -> Option<crate::Variable> {
        let unused_parameter = || {
            let typed = *self.variables.parameters.get(index).filter(|_| self.method.role == Role::Declared)?;
            Some(Variable { typed, residence: Residence::Private(Reg(index as u16)), is_pinned: false })
        };
        let Variable { typed, residence, .. } = self.variables.all[index].or_else(unused_parameter)?;
        let (register, offset) = match residence {
            Residence::Private(register) => (register, matches!(typed.storage, Storage::Struct(_)).then_some(0)),
            Residence::Exposed(base, offset) => (base, Some(offset)),
        };
        Some(crate::Variable { ty: typed.ty, register, offset })
    }

    #[inline]
    pub(super) fn parameter(&self, number: i64) -> Lowered<usize> {
        let index = Some(number as usize).filter(|&index| index < self.variables.parameters.len());
        index.ok_or(invalid!("there is no such parameter"))
    }

    #[inline]
    pub(super) fn local(&self, number: i64) -> Lowered<usize> {
        let index = Some(self.variables.parameters.len() + number as usize);
        index.filter(|&index| index < self.variables.all.len()).ok_or(invalid!("there is no such local"))
    }

    #[inline]
    fn note_read(&mut self, index: usize) {
        self.variables.read_unassigned |= self.variables.bit(index) & !self.variables.assigned;
    }

    pub fn load_variable(&mut self, index: usize) -> Lowered {
        let Variable { typed, residence, .. } = self.variable(index)?;
        self.note_read(index);
        let value = match residence {
            Residence::Private(register) => Value::typed(typed, register),
            Residence::Exposed(base, offset) => self.load_typed(Location::in_frame(base, offset), typed)?,
        };
        self.push(value)
    }

    /// Pushes the parameters from the `first` on.
    pub fn load_parameters(&mut self, first: usize) -> Lowered {
        (first..self.variables.parameters.len()).try_for_each(|index| self.load_variable(index))
    }

    pub(super) fn load_variable_address(&mut self, index: usize) -> Lowered {
        let Variable { typed, residence: Residence::Exposed(base, offset), .. } = self.variable(index)? else {
            unreachable!("the scan saw the address taken");
        };
        let zeroed = self.following().filter(|next| next.opcode == Opcode::Initobj);
        if zeroed.is_some_and(|next| self.resolve_type(next.token()).is_ok_and(|ty| ty == typed.ty)) {
            self.variables.assigned |= self.variables.bit(index);
        }
        self.note_read(index);
        self.push(Value::address(base, offset, Place::Unknown))
    }

    pub(super) fn store_variable(&mut self, index: usize) -> Lowered {
        let Variable { typed, residence, is_pinned } = self.variable(index)?;
        match residence {
            Residence::Private(register) => {
                let value = self.pop_as(typed.storage)?;
                if is_pinned {
                    self.keep_pinned(index, register)?;
                }
                // A callee may fill part of its result and then throw.
                let is_unseen = value.layout().is_none() || self.draft.position.handler.is_none();
                self.assign(register, value, is_unseen)?;
            }
            Residence::Exposed(base, offset) => {
                let value = self.pop_for_store(typed.storage)?;
                self.store(Location::in_frame(base, offset), typed.storage, value)?;
            }
        }
        self.variables.assigned |= self.variables.bit(index);
        Ok(())
    }

    /// A pinned local must keep its object alive, and so in place, while code uses only raw pointers to it.
    fn keep_pinned(&mut self, index: usize, value: Reg) -> Lowered {
        self.note_read(index);
        self.emit(Op::KeepAlive { value })
    }

    pub(super) fn keep_all_pinned(&mut self) -> Lowered {
        for index in 0..if self.variables.has_pinned { self.variables.all.len() } else { 0 } {
            if let Some(Variable { residence: Residence::Private(register), is_pinned: true, .. }) =
                self.variables.all[index]
            {
                self.keep_pinned(index, register)?;
            }
        }
        Ok(())
    }

    /// Written last, when it is known which variables the method uses.
    pub(super) fn emit_prologue(&mut self) -> Lowered {
        self.start_chunk(0, Rank::Prologue)?;
        self.draft.position.handler = None;
        self.prefixes.is_volatile = false;
        self.stack.clear();
        self.emit_witness()?;
        if self.method.role != Role::Declared {
            return Ok(());
        }
        if let (Some(destination), size @ 1..) = (self.variables.environment, self.variables.environment_size) {
            self.emit(Op::Zero { destination, size })?;
        }
        let untracked = self.variables.untracked;
        if let Some((destination, size)) = untracked {
            self.emit(Op::Zero { destination, size })?;
        }
        for index in 0..self.variables.all.len() {
            self.release_temporaries();
            match self.variables.all[index] {
                Some(variable) if index < self.variables.parameters.len() => {
                    self.receive(Reg(index as u16), variable)?
                }
                Some(Variable { residence: Residence::Exposed(base, _), .. })
                    if untracked.is_some_and(|(home, _)| home == base) => {}
                Some(variable) if !self.variables.usage[index].is_in_filter => self.clear_local(index, variable)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn receive(&mut self, argument: Reg, Variable { typed, residence, .. }: Variable) -> Lowered {
        match residence {
            Residence::Exposed(base, offset) if base != argument => {
                self.store(Location::in_frame(base, offset), typed.storage, Value::typed(typed, argument))
            }
            _ => Ok(()),
        }
    }

    fn clear_local(&mut self, index: usize, Variable { typed, residence, .. }: Variable) -> Lowered {
        let (bit, storage) = (self.variables.bit(index), typed.storage);
        let is_kept = self.debugging.keeps_variables();
        if bit != 0 && self.variables.read_unassigned & bit == 0 && !is_kept {
            return Ok(());
        }
        match (residence, storage) {
            (Residence::Private(to), Storage::Scalar(scalar)) => {
                self.write(to, Value::new(scalar.kind(), Source::Constant(0), Fact::None))
            }
            _ if !self.variables.init_locals && !holds_pointers(storage) && !is_kept => Ok(()),
            (Residence::Private(home) | Residence::Exposed(home, _), _) => {
                self.zero(Location::in_frame(home, 0), storage)
            }
        }
    }
}
