//! Exception handlers, and the instructions that leave regions.
//!
//! A clause becomes a handler when the first block that it protects is reached. A finally block is a subroutine with
//! two registers. If `exception` is not null it was entered by a throw, and resumes that. Otherwise `declined` holds
//! the number of the place to go on at.

use super::blocks::{BlockId, Rank};
use super::regions::{Region, RegionId, Role};
use super::{Importer, Value};
use crate::draft::Step;
use crate::stop::{Lowered, invalid, require};
use crate::{BinaryOp, Clause, Condition, Handler, HandlerId, Label, Op, Reg, Symbol};
use cilica_base::{Arena, Vec};
use cilica_interface::hooks::LoweredHook;
use cilica_metadata::flags::method_impl;
use cilica_metadata::{Body, ClauseKind};
use cilica_types::{Kind, Known, Scalar, Storage};

/// A clause whose protected block has been reached.
#[derive(Clone, Copy)]
struct Active {
    id: HandlerId,
    exception: Reg,
    declined: Reg,
    /// The locals that were assigned when the protected block was entered.
    assigned: u64,
    /// Where `endfinally` goes.
    exit: Label,
}

struct ClauseState<'a> {
    source: cilica_metadata::Clause,
    active: Option<Active>,
    /// For each target of a `leave` through a finally block, where to go on after it.
    continuations: Vec<'a, (BlockId, Label)>,
}

pub struct Handlers<'a> {
    clauses: &'a mut [ClauseState<'a>],
    /// The active clauses whose entry is not yet written.
    unwritten: Vec<'a, usize>,
    /// The object that a synchronized method has locked, and the handler that unlocks it.
    monitor: Option<(Reg, HandlerId)>,
}

impl<'a> Handlers<'a> {
    pub fn new(arena: &'a Arena<'a>, body: &Body<'_>) -> Lowered<Self> {
        require!(body.clauses().len() <= u16::MAX.into(), "the method has more than 65,535 exception clauses");
        let state = |source| ClauseState { source, active: None, continuations: Vec::new(arena) };
        let clauses = Vec::collect(arena, body.clauses().flatten().map(state))?.into_slice();
        Ok(Self { clauses, unwritten: Vec::new(arena), monitor: None })
    }

    pub fn has_filters(&self) -> bool {
        self.clauses.iter().any(|clause| matches!(clause.source.kind, ClauseKind::Filter(_)))
    }

    pub fn is_synchronized(&self) -> bool {
        self.monitor.is_some()
    }

    fn active(&self, region: Region) -> Lowered<Active> {
        self.clauses[region.clause].active.ok_or(invalid!("a handler is entered without an exception"))
    }
}

impl Importer<'_> {
    /// The handler for the code in a region. It activates that one and those around it.
    pub(super) fn protection(&mut self, region: Option<RegionId>) -> Lowered<Option<HandlerId>> {
        let outermost = self.handlers.monitor.map(|(_, id)| id);
        let (mut first, mut inner) = (None, None::<HandlerId>);
        let around = self.regions.outwards(region).map(|(_, region)| region).take_while(|it| it.role != Role::Filter);
        for Region { clause, .. } in around.filter(|region| region.role == Role::Protected) {
            let known = self.handlers.clauses[clause].active;
            let id = known.map_or_else(|| self.activate(clause, outermost), |active| Ok(active.id))?;
            if let Some(inner) = inner.replace(id) {
                self.draft.handlers[inner.0 as usize].next = Some(id);
            }
            first = first.or(inner);
            if known.is_some() {
                break;
            }
        }
        Ok(first.or(outermost))
    }

    fn activate(&mut self, index: usize, next: Option<HandlerId>) -> Lowered<HandlerId> {
        let clause = match self.handlers.clauses[index].source.kind {
            ClauseKind::Catch(token) => Clause::Catch(self.resolve_type(token)?),
            ClauseKind::Filter(_) => Clause::Filter(self.method.in_role(cilica_types::Role::Filter(index as u16))?),
            ClauseKind::Finally | ClauseKind::Fault => Clause::Cleanup,
        };
        let active = self.new_handler(clause, next)?;
        self.handlers.clauses[index].active = Some(active);
        self.handlers.unwritten.push(index)?;
        Ok(active.id)
    }

    fn new_handler(&mut self, clause: Clause, next: Option<HandlerId>) -> Lowered<Active> {
        let (id, entry) = (HandlerId(self.draft.handlers.len() as u16), self.draft.new_label());
        self.draft.handlers.push(Handler { clause, entry, next })?;
        let (exception, declined) = (self.draft.registers.fresh(Kind::Ref)?, self.draft.registers.fresh(Kind::I64)?);
        Ok(Active { id, exception, declined, assigned: self.variables.assigned, exit: self.draft.new_label() })
    }

    /// Starts a chunk of a handler's own machinery, which the next handler protects.
    fn start_handler_chunk(&mut self, active: Active, offset: u32, rank: Rank, label: Label) -> Lowered {
        self.draft.position.handler = self.draft.handlers[active.id.0 as usize].next;
        self.stack.clear();
        self.release_temporaries();
        self.start_chunk(offset, rank)?;
        self.draft.bind(label)
    }

    fn start_handler(&mut self, active: Active, offset: u32) -> Lowered {
        self.start_handler_chunk(active, offset, Rank::HandlerEntry, self.draft.handlers[active.id.0 as usize].entry)?;
        self.emit(Op::Caught { exception: active.exception, declined: active.declined })
    }

    pub(super) fn emit_handler_entries(&mut self) -> Lowered {
        while let Some(index) = self.handlers.unwritten.pop() {
            let ClauseState { ref source, active: Some(active), .. } = self.handlers.clauses[index] else { continue };
            let (Active { exception, declined, .. }, start, kind) = (active, source.handler.start, source.kind);
            let innermost = self.blocks[self.block_at(start.into())?].region;
            let own = self.regions.outwards(innermost).find(|(_, it)| it.clause == index && it.role != Role::Protected);
            let (id, region) = own.ok_or(invalid!("exception clauses overlap without nesting"))?;
            (self.region, self.variables.assigned) = (Some(id), active.assigned);

            self.start_handler(active, start)?;
            if region.role == Role::Catch {
                let (count, number) = (Value::register(Kind::I64, declined), |bits| Value::constant(Kind::I64, bits));
                self.unless(Condition::Equal, count, number(0), |this| {
                    let fewer = this.binary(BinaryOp::Subtract, count, number(1))?;
                    this.assign(declined, fewer, true)?;
                    this.emit(Op::Resume { exception, declined })
                })?;
                self.push_caught(self.draft.handlers[active.id.0 as usize].clause, exception)?;
            }
            self.jump(start.into())?;
            if let ClauseKind::Filter(filter) = kind {
                self.draft.start_discarded_chunk()?;
                self.jump_to_filter(filter, exception)?;
            }
        }
        Ok(())
    }

    /// A thrown object that is no exception travels in a wrapper, which only some assemblies ask to see.
    fn push_caught(&mut self, clause: Clause, exception: Reg) -> Lowered {
        self.push(Value::register(Kind::Ref, exception))?;
        let takes_exceptions_only = match clause {
            Clause::Catch(ty) => ty.ancestors()?.get(1).is_some_and(|ty| ty.is(Known::Exception)),
            Clause::Filter(_) | Clause::Cleanup => false,
        };
        if takes_exceptions_only || self.scope.module.wraps_thrown_objects() {
            return Ok(());
        }
        self.call_hook(LoweredHook::UnwrapThrown, &[], &[])
    }

    pub(super) fn leave(&mut self, offset: i64) -> Lowered {
        let target = self.block_at(offset)?;
        let common = self.regions.around(self.region, offset as u32);
        let inside = |from| self.regions.outwards(from).take_while(move |&(id, _)| Some(id) != common).map(|it| it.1);
        let (entered, left) = (inside(self.blocks[target].region), inside(self.region));
        let mut assigned = self.variables.assigned;
        let mut is_written = false;
        for region in entered {
            require!(region.role == Role::Protected, "a leave enters a handler");
        }
        self.stack.clear();
        for region in left {
            require!(matches!(region.role, Role::Protected | Role::Catch), "a leave exits a finally, fault or filter");
            if self.handlers.clauses[region.clause].source.kind == ClauseKind::Finally {
                let active = self.handlers.active(region)?;
                // Paths merge in the finally block, so only what all of them had assigned is known afterwards.
                assigned &= active.assigned;
                is_written = is_written || self.call_finally(region.clause, active, target)?;
            }
        }
        self.reach(target, 0, assigned)?;
        if is_written { Ok(()) } else { self.emit(Op::Jump { target: target.label() }) }
    }

    /// Runs a finally block on the way to `target`. Returns whether an earlier `leave` has written what comes next.
    fn call_finally(&mut self, index: usize, active: Active, target: BlockId) -> Lowered<bool> {
        let clause = &self.handlers.clauses[index];
        let body = self.block_at(clause.source.handler.start.into())?;
        let known = clause.continuations.iter().position(|&(other, _)| other == target);
        let number = known.unwrap_or(clause.continuations.len());
        self.emit(Op::Const { to: active.exception, bits: 0 })?;
        self.emit(Op::Const { to: active.declined, bits: number as u64 })?;
        self.emit(Op::Jump { target: body.label() })?;
        if known.is_none() {
            let (label, end) = (self.draft.new_label(), self.handlers.clauses[index].source.handler.end);
            self.handlers.clauses[index].continuations.push((target, label))?;
            self.start_handler_chunk(active, end, Rank::Continuation, label)?;
        }
        Ok(known.is_some())
    }

    pub(super) fn end_cleanup(&mut self) -> Lowered {
        let region = self.region.map(|id| self.regions.get(id)).filter(|region| region.role == Role::Cleanup);
        let active = self.handlers.active(region.ok_or(invalid!("endfinally is not in a finally or fault block"))?)?;
        self.emit(Op::Jump { target: active.exit })
    }

    /// Written last, when every `leave` is known.
    pub(super) fn emit_cleanup_exits(&mut self) -> Lowered {
        for index in 0..self.handlers.clauses.len() {
            let ClauseState { source, active, continuations } = &self.handlers.clauses[index];
            let (&Some(active), ClauseKind::Finally | ClauseKind::Fault) = (active, source.kind) else { continue };
            let labels: &[Label] = self.arena.slice_with(continuations.len(), |number| continuations[number].1)?;
            let Active { exception, declined, .. } = active;
            self.start_handler_chunk(active, source.handler.end, Rank::CleanupExit, active.exit)?;
            let resume = Op::Resume { exception, declined };
            let Some(&first) = labels.first() else {
                self.emit(resume)?;
                continue;
            };
            self.unless(Condition::Equal, Value::register(Kind::Ref, exception), Value::NULL, |this| {
                this.emit(resume)
            })?;
            if labels.len() > 1 {
                let number = self.coerce(Value::register(Kind::I64, declined), Storage::Scalar(Scalar::I32))?;
                let number = self.register(number)?;
                self.draft.push(Step::Switch(number, labels))?;
            }
            self.emit(Op::Jump { target: first })?;
        }
        Ok(())
    }

    pub(super) fn rethrow(&mut self) -> Lowered {
        let mut around = self.regions.outwards(self.region).map(|(_, region)| region);
        let catch = around.find(|region| matches!(region.role, Role::Catch | Role::Filter));
        let catch =
            catch.filter(|region| region.role == Role::Catch).ok_or(invalid!("rethrow is not in a catch block"))?;
        self.emit(Op::Rethrow { exception: self.handlers.active(catch)?.exception })
    }

    pub(super) fn enter_filter(&mut self, clause: usize) -> Lowered {
        match self.handlers.clauses.get(clause).map(|clause| clause.source.kind) {
            Some(ClauseKind::Filter(start)) => self.jump_to_filter(start, Reg(1)),
            _ => Err(invalid!("there is no such filter")),
        }
    }

    fn jump_to_filter(&mut self, start: u32, exception: Reg) -> Lowered {
        self.region = self.blocks[self.block_at(start.into())?].region;
        require!(self.is_in_filter(), "a filter is empty");
        self.stack.clear();
        self.push(Value::register(Kind::Ref, exception))?;
        self.jump(start.into())
    }

    /// A filter contains no other region.
    fn is_in_filter(&self) -> bool {
        self.region.is_some_and(|id| self.regions.get(id).role == Role::Filter)
    }

    /// A filter runs as a method of its own. Its owner imports it too, because an invalid filter makes the owner invalid.
    pub(super) fn only_checks_filter(&self) -> bool {
        self.is_in_filter() && !matches!(self.method.role, cilica_types::Role::Filter(_))
    }

    pub(super) fn end_filter(&mut self) -> Lowered {
        require!(self.is_in_filter(), "endfilter is not in a filter");
        let verdict = self.pop_as(Storage::Scalar(Scalar::I32))?;
        let value = Some(self.register(verdict)?);
        self.emit(Op::Return { value })
    }

    /// Takes a synchronized method's lock, and writes the handler that releases it.
    pub(super) fn enter_monitor(&mut self) -> Lowered {
        if self.method.impl_flags & method_impl::SYNCHRONIZED == 0 {
            return Ok(());
        }
        require!(self.method.is_static() || !self.method.owner.is_value_type(), "a struct's method is synchronized");
        let locked = self.draft.registers.fresh(Kind::Ref)?;
        let class = Value::symbol(Symbol::TypeObject(self.method.owner));
        self.write(locked, if self.method.is_static() { class } else { Value::register(Kind::Ref, Reg(0)) })?;
        self.call_monitor("Enter", locked)?;
        let (active, body) = (self.new_handler(Clause::Cleanup, None)?, self.draft.new_label());
        self.handlers.monitor = Some((locked, active.id));
        self.emit(Op::Jump { target: body })?;

        self.start_handler(active, self.code.len() as u32)?;
        self.exit_monitor()?;
        self.emit(Op::Resume { exception: active.exception, declined: active.declined })?;
        self.start_handler_chunk(active, 0, Rank::Continuation, body)
    }

    pub(super) fn exit_monitor(&mut self) -> Lowered {
        let Some((locked, _)) = self.handlers.monitor else { return Ok(()) };
        self.draft.position.handler = None;
        self.call_monitor("Exit", locked)
    }

    fn call_monitor(&mut self, name: &str, locked: Reg) -> Lowered {
        let monitor = self.universe.core_library()?.find_definition("System.Threading", "Monitor")?.ty()?;
        self.push(Value::register(Kind::Ref, locked))?;
        self.call(monitor.find_method(name, Some(1))?)
    }
}
