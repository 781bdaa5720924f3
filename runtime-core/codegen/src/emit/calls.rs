//! Calls, tail calls and returns.

use super::{Deferred, Emitted, Emitter};
use crate::machine::{Move, Operand, Place, Role};
use crate::registers::{DESCRIPTOR, IP0, RELOADS};
use crate::select::{direct_callee, known};
use crate::{Relocation, SiteKind, Stub, Target};
use cilica_a64::inst::{self, Access, Address};
use cilica_a64::{Label, Reg};
use cilica_jit::ir::{CallData, CallId, Callee, Location, Op, Type, Value};

impl Emitter<'_, '_> {
    /// Moves the operands with this role to, or from, the registers that they are hinted at.
    fn exchange(&mut self, operands: &[Operand], outwards: bool) -> Emitted {
        let function = self.function;
        self.parallel(operands.iter().filter(|it| it.role != Role::State && it.role.writes() != outwards).filter_map(
            |&it| {
                let (own, fixed) = (function.place(it), Place::Register(it.hint()?));
                let (from, to) = if outwards { (own, fixed) } else { (fixed, own) };
                Some(Move { from, to, ty: function.vregs[it.vreg].ty })
            },
        ))
    }

    pub(super) fn take_results(&mut self, operands: &[Operand]) -> Emitted {
        self.exchange(operands, false)
    }

    fn pass_arguments(&mut self, inst: usize, call: CallData<'_>) -> Emitted {
        let operands = self.function.operands_of(inst);
        self.check_room(Some(inst), call.stack_bytes)?;
        self.add(Reg::SP, (Reg::SP, -i64::from(call.stack_bytes)))?;
        for (&operand, &location) in operands.iter().zip(call.locations) {
            match location {
                Location::Stack(offset) => {
                    let ty = self.function.vregs[operand.vreg].ty;
                    self.store(self.function.place(operand), ty, (Reg::SP, offset.into()))?;
                }
                Location::Block { offset, size } => {
                    let from = self.base(operand, RELOADS[1])?;
                    self.copy((Reg::SP, offset.into()), from, size)?;
                }
                Location::General(_) | Location::Float(_) => {}
            }
        }
        self.exchange(operands, true)
    }

    pub(super) fn call(&mut self, inst: usize, node: Value) -> Emitted {
        let Op::Call(call) = self.graph.op(node) else { unreachable!("only calls are selected as calls") };
        let call = self.graph.calls[call];
        self.pass_arguments(inst, call)?;
        match call.callee {
            Callee::Managed => self.enter(node, true)?,
            Callee::Helper(helper) => self.call_stub(Stub::Call(helper))?,
        }
        if !matches!(call.callee, Callee::Helper(helper) if helper.is_leaf()) {
            self.site(inst, node, SiteKind::Call)?;
        }
        self.take_results(self.function.operands_of(inst))
    }

    pub(super) fn call_stub(&mut self, stub: Stub) -> Emitted {
        self.relocations.push(Relocation { offset: self.code.offset(), target: Target::Stub(stub) })?;
        self.put(inst::BL)
    }

    /// Branches to a managed callee, with or without a link.
    fn enter(&mut self, node: Value, link: bool) -> Emitted {
        let Some(method) = direct_callee(self.graph, self.settings, node) else { return self.through_descriptor(link) };
        let branch = if link { inst::BL } else { inst::B };
        if self.settings.method == Some(method) {
            return Ok(self.code.branch_to_start(branch)?);
        }
        let veneer = match self.veneers.get(&method) {
            Some(&label) => label,
            None => {
                self.defer(Deferred::Veneer { descriptor: self.graph.arg(node, self.graph.args(node).len() - 1) })?
            }
        };
        self.veneers.insert(method, veneer)?;
        self.relocations
            .push(Relocation { offset: self.code.offset(), target: Target::Method { method, veneer: veneer.0 } })?;
        Ok(self.code.branch(branch, veneer)?)
    }

    fn through_descriptor(&mut self, link: bool) -> Emitted {
        self.put(inst::load(Access::U64, IP0, Address::Offset(DESCRIPTOR, 0)))?;
        self.put(if link { inst::blr(IP0) } else { inst::br(IP0) })
    }

    pub(super) fn veneer(&mut self, descriptor: Value) -> Emitted {
        self.materialize(DESCRIPTOR, known(self.graph, self.settings, descriptor)?, Type::I64)?;
        self.through_descriptor(false)
    }

    /// Until the code is linked, a relocation holds the number of its veneer's label.
    pub(super) fn locate_veneers(&mut self) {
        for relocation in self.relocations.iter_mut() {
            if let Target::Method { veneer, .. } = &mut relocation.target {
                *veneer = self.code.offset_of(Label(*veneer));
            }
        }
    }

    pub(super) fn leave(&mut self, operands: &[Operand]) -> Emitted {
        self.exchange(operands, true)?;
        self.epilogue()?;
        self.put(inst::RET)
    }

    /// Stack arguments are first stored as for any call, since they may be computed from the incoming ones. Once nothing
    /// in the frame is needed, they move up to end where the incoming ones did.
    pub(super) fn tail_call(&mut self, inst: usize, node: Value, call: CallId) -> Emitted {
        let call = self.graph.calls[call];
        if call.callee != Callee::Managed {
            return Err(crate::Error::Unsupported("a tail call to a helper"));
        }
        self.pass_arguments(inst, call)?;
        if call.stack_bytes == 0 {
            self.epilogue()?;
        } else {
            let (frame, end) = (self.layout.frame, RELOADS[0]);
            self.transfer_saved(true)?;
            self.add(end, (Reg::FP, (frame.size + frame.stack_bytes).into()))?;
            self.put(inst::load_pair(Access::U64, Reg::FP, Reg::LR, Address::Offset(Reg::FP, 0)))?;
            self.lift_stack_top(end, call.stack_bytes)?;
        }
        self.enter(node, false)
    }
}
