//! Appending instructions: folded if they are pure, and with their origin and landing if they can throw.

use super::Builder;
use super::pointer_facts::TypeInfo;
use crate::fold::{self, Test};
use crate::ir::{Address, CallData, Callee, GuardKind, Helper, Location, Op, PointData, Reentry, Type, Value};
use cilica_base::Fallible;
use cilica_lower::{BinaryOp, Condition, Label, Symbol};
use cilica_metadata::flags::method_impl::AGGRESSIVE_OPTIMIZATION;
use cilica_types::Fault;

impl Builder<'_, '_> {
    pub(super) fn int(&mut self, number: i64) -> Fallible<Value> {
        self.graph.number(Type::I32, number)
    }

    pub(super) fn word(&mut self, number: i64) -> Fallible<Value> {
        self.graph.number(Type::I64, number)
    }

    pub(super) fn symbol(&mut self, symbol: Symbol) -> Fallible<Value> {
        self.graph.intern_address(Address::Symbol(symbol))
    }

    pub(super) fn pure(&mut self, op: Op, ty: Type, args: &[Value]) -> Fallible<Value> {
        let block = self.block;
        fold::make(&mut self.graph, (op, ty, args), |graph, value| graph.blocks[block].insts.push(value))
    }

    pub(super) fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Fallible<Value> {
        self.pure(Op::Binary(op), self.graph.ty(left), &[left, right])
    }

    pub(super) fn with_constant(&mut self, op: BinaryOp, left: Value, constant: i64) -> Fallible<Value> {
        let is_shift = matches!(op, BinaryOp::ShiftLeft | BinaryOp::ShiftRight | BinaryOp::ShiftRightUnsigned);
        let right = self.graph.number(if is_shift { Type::I32 } else { self.graph.ty(left) }, constant)?;
        self.binary(op, left, right)
    }

    pub(super) fn against(&mut self, left: Value, condition: Condition, constant: i64) -> Fallible<Test> {
        Ok(Test::new(condition, left, self.graph.number(self.graph.ty(left), constant)?))
    }

    pub(super) fn effect(&mut self, op: Op, ty: Type, args: &[Value]) -> Fallible<Value> {
        let value = self.graph.append(self.block, op, ty, args)?;
        self.available.note(&self.graph, value);
        Ok(value)
    }

    /// Gives an instruction the current operation as its origin, with a frame state if it has a way back in.
    pub(super) fn mark(&mut self, inst: Value, reentry: Option<Reentry>) -> Fallible<()> {
        let state = reentry.filter(|_| self.speculates).map(|reentry| self.frame_state(reentry)).transpose()?;
        let point = self.graph.points.push(PointData { scope: self.current.scope, label: self.current.at, state })?;
        self.graph.set_point(inst, Some(point));
        Ok(())
    }

    /// Appends an instruction at which the thread may stop, and which does not throw.
    pub(super) fn stop(&mut self, op: Op) -> Fallible<()> {
        let inst = self.effect(op, Type::Void, &[])?;
        self.mark(inst, Some(Reentry::At))
    }

    /// The depth of the activation whose handler an exception here reaches first, and that handler's entry.
    pub(super) fn handler(&self) -> Option<(usize, Label)> {
        let outwards = [&self.current].into_iter().chain(self.callers.iter().rev());
        (0..=self.callers.len()).rev().zip(outwards).find_map(|(depth, activation)| {
            let handler = activation.code.position(activation.at).handler?;
            Some((depth, activation.code.handlers[handler.0 as usize].entry))
        })
    }

    /// Marks the latest instruction as one that throws, and ends the block there if a handler is in this function.
    /// Without `reentry` it never comes back unless it lands.
    pub(super) fn may_throw(&mut self, inst: Value, reentry: Option<Reentry>) -> Fallible<()> {
        let Some((depth, entry)) = self.handler().filter(|_| self.reachable) else { return self.mark(inst, reentry) };
        self.mark(inst, reentry.or(Some(Reentry::At)))?;
        self.end_block(Op::Invoke, &[inst], 2)?;
        self.send(self.path(Some(1), 0.0), depth, entry)?;
        self.resume(self.path(Some(0), self.frequency()))
    }

    pub(super) fn throwing(&mut self, op: Op, ty: Type, args: &[Value]) -> Fallible<Value> {
        let inst = self.effect(op, ty, args)?;
        self.may_throw(inst, Some(Reentry::At).filter(|_| !matches!(op, Op::Check(..) | Op::Checked(_))))?;
        Ok(inst)
    }

    pub(super) fn check(&mut self, test: Test, fault: Fault) -> Fallible<()> {
        let test = test.simplified(&mut self.graph)?;
        if self.decide(test) != Some(true) {
            self.throwing(Op::Check(test.condition, fault), Type::Void, &test.args())?;
            self.path_facts = self.refined_by(test)?;
        }
        Ok(())
    }

    pub(super) fn null_check(&mut self, pointer: Value) -> Fallible<()> {
        let pointer = self.pointer_facts.origin(pointer).base.unwrap_or(pointer);
        let test = self.against(pointer, Condition::NotEqual, 0)?;
        self.check(test, Fault::NullReference)
    }

    pub(super) fn may_speculate(&self, kind: GuardKind) -> bool {
        // As on .NET, that flag asks for code that does not rest on a profile.
        let keeps_branches = self.current.code.method.impl_flags & AGGRESSIVE_OPTIMIZATION != 0;
        self.speculates
            && !(keeps_branches && kind == GuardKind::BranchNotTaken)
            && !self.runtime.has_guard_failed(self.current.code, self.current.at, kind)
    }

    pub(super) fn guard(&mut self, test: Test, kind: GuardKind) -> Fallible<()> {
        let test = test.simplified(&mut self.graph)?;
        if self.decide(test) != Some(true) {
            let inst = self.effect(Op::Guard(test.condition, kind), Type::Void, &test.args())?;
            self.mark(inst, Some(Reentry::At))?;
            self.path_facts = self.refined_by(test)?;
        }
        Ok(())
    }

    /// Calls a helper that takes integers or floats, but not both.
    pub(super) fn call_helper(&mut self, helper: Helper, result: Type, args: &[Value]) -> Fallible<Value> {
        const GENERAL: [Location; 3] = [Location::General(0), Location::General(1), Location::General(2)];
        const FLOAT: [Location; 2] = [Location::Float(0), Location::Float(1)];
        let all: &[Location] = if result.is_float() { &FLOAT } else { &GENERAL };
        let data = CallData { callee: Callee::Helper(helper), locations: &all[..args.len()], stack_bytes: 0 };
        let id = self.graph.calls.push(data)?;
        let call = self.effect(Op::Call(id), Type::Void, args)?;
        let value = if result == Type::Void { call } else { self.effect(Op::Result(all[0]), result, &[call])? };
        match helper {
            _ if helper.is_leaf() => self.mark(call, None)?,
            Helper::Throw | Helper::Rethrow | Helper::Resume | Helper::Fail => {
                self.may_throw(call, None)?;
                self.end_unreachable()?;
            }
            _ => self.may_throw(call, Some(Reentry::At))?,
        }
        Ok(value)
    }

    pub(super) fn end_unreachable(&mut self) -> Fallible<()> {
        self.graph.blocks[self.block].frequency *= f32::from(u8::from(self.block == crate::ir::Block::ENTRY));
        self.end_block(Op::Unreachable, &[], 0)?;
        self.reachable = false;
        Ok(())
    }

    /// Notes that a value just made is never null.
    pub(super) fn never_null(&mut self, value: Value, type_info: TypeInfo) -> Fallible<Value> {
        let origin =
            super::pointer_facts::Origin { type_info: TypeInfo { not_null: true, ..type_info }, ..Default::default() };
        self.pointer_facts.set_origin(value, origin).map(|()| value)
    }
}
