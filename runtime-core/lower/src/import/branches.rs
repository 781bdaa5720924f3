//! Comparisons, conditional branches and switches.

use super::Importer;
use super::stack::scalar_of;
use super::value::{Fact, Pending, Source, Value, is_float, is_same_class};
use crate::draft::Step;
use crate::stop::{Lowered, require};
use crate::{Condition, Conversion, Label, Op, evaluate};
use cilica_metadata::cil::Instruction;
use cilica_types::{Kind, Scalar, Storage};

/// Whether the block goes on after an instruction.
#[derive(PartialEq, Eq)]
pub enum Flow {
    Continues,
    Ends,
}

/// A comparison whose operands have one kind.
#[derive(Clone, Copy)]
pub enum Test {
    Known(bool),
    Open(Condition, Value, Value),
}

impl Importer<'_> {
    /// Pops two operands. If one is an `int32` and the other native, it is extended as `is_signed` says.
    pub fn pop_test(&mut self, condition: Condition, is_signed: bool) -> Lowered<Test> {
        let (right, left) = (self.pop_pending()?, self.pop_pending()?);
        match (condition, left.bits(), right.bits()) {
            (Condition::Equal, _, Some(0)) if !is_float(right.kind) => return self.zero_test(left, true),
            (Condition::NotEqual | Condition::GreaterUnsigned, _, Some(0)) if !is_float(right.kind) => {
                return self.zero_test(left, false);
            }
            _ => {}
        }
        let (left, right) = (self.settle(left)?, self.settle(right)?);
        let (left, right) = self.unify(left, right, is_signed)?;
        Ok(match (left.bits(), right.bits(), left.reflected_type().zip(right.reflected_type()), condition) {
            (Some(a), Some(b), ..) => Test::Known(evaluate::compare(condition, left.kind, a, b)),
            (.., Some((a, b)), Condition::Equal) => Test::Known(a == b),
            (.., Some((a, b)), Condition::NotEqual) => Test::Known(a != b),
            _ => Test::Open(condition, left, right),
        })
    }

    /// Tests a value that has been popped.
    pub fn zero_test(&mut self, mut value: Value, when_zero: bool) -> Lowered<Test> {
        if let Some(is_zero) = value.bits().map(|bits| bits == 0).or(value.is_never_null().then_some(false)) {
            return Ok(Test::Known(is_zero == when_zero));
        }
        if let Pending::Box(_) = value.pending {
            value = self.has_value(value)?;
        }
        let value = self.settle(value)?;
        require!(value.layout().is_none(), "a struct is tested for zero");
        if let Some((condition, left, right)) = self.take_comparison(value) {
            return Ok(Test::Open(if when_zero { condition.negated(left.kind) } else { condition }, left, right));
        }
        let condition = if when_zero { Condition::Equal } else { Condition::NotEqual };
        Ok(Test::Open(condition, value, Value::constant(value.kind, 0)))
    }

    /// Removes the comparison that has just produced `value`, if nothing else needs its result.
    fn take_comparison(&mut self, value: Value) -> Option<(Condition, Value, Value)> {
        let &Op::Compare { condition, kind, to, left, right } = self.draft.last_op()? else { return None };
        let is_only_use = self.draft.registers.is_temporary(to) && self.stack.iter().all(|it| it.base() != Some(to));
        if value.source != Source::Register(to) || !is_only_use {
            return None;
        }
        self.draft.remove_last();
        self.draft.registers.hold(left);
        self.draft.registers.hold(right);
        let mut right = Value::register(kind, right);
        if let Some(&Op::Const { to, bits }) = self.draft.last_op()
            && right.base() == Some(to)
            && to != left
            && self.draft.registers.is_temporary(to)
            && self.stack.iter().all(|it| it.base() != Some(to))
        {
            self.draft.remove_last();
            right = Value::constant(kind, bits);
        }
        Some((condition, Value::register(kind, left), right))
    }

    /// Widens the narrower of two numbers.
    pub fn unify(&mut self, left: Value, right: Value, is_signed: bool) -> Lowered<(Value, Value)> {
        require!(left.layout().is_none() && right.layout().is_none(), "a struct stands where a scalar must");
        if is_same_class(left.kind, right.kind) {
            return Ok((left, right));
        }
        require!(is_float(left.kind) == is_float(right.kind), "an integer and a float are operands together");
        let to = if is_float(left.kind) { Scalar::F64 } else { Scalar::I64 };
        let mut widen = |value: Value| match value.kind {
            Kind::I32 | Kind::F32 => {
                self.convert(value, Conversion { from: scalar_of(value.kind, is_signed), to, checked: false })
            }
            _ => Ok(value),
        };
        Ok((widen(left)?, widen(right)?))
    }

    /// The test's outcome as 0 or 1.
    pub fn outcome(&mut self, test: Test) -> Lowered<Value> {
        match test {
            Test::Known(outcome) => Ok(Value::bit(outcome)),
            Test::Open(condition, a, b) => {
                let (left, right) = (self.register(a)?, self.register(b)?);
                let value = self.compute(Kind::I32, |to| Op::Compare { condition, kind: a.kind, to, left, right })?;
                Ok(value.with(Fact::Bit))
            }
        }
    }

    pub fn compare(&mut self, condition: Condition) -> Lowered {
        let test = self.pop_test(condition, true)?;
        let outcome = self.outcome(test)?;
        self.push(outcome)
    }

    pub fn branch(&mut self, test: Test, offset: i64) -> Lowered<Flow> {
        match test {
            Test::Known(false) => Ok(Flow::Continues),
            Test::Known(true) => self.jump(offset).map(|()| Flow::Ends),
            Test::Open(condition, mut left, mut right) => {
                let target = self.block_at(offset)?;
                if !self.stack.is_empty() {
                    self.stack.extend([left, right])?;
                    self.carry_stack(target, 2)?;
                    (right, left) = (self.pop_pending()?, self.pop_pending()?);
                }
                self.add_edge(target)?;
                self.branch_to(condition, left, right, target.label()).map(|()| Flow::Continues)
            }
        }
    }

    pub fn branch_to(&mut self, condition: Condition, left: Value, right: Value, target: Label) -> Lowered {
        let (kind, count, value) = (left.kind, self.draft.new_counts(2), self.register(left)?);
        if right.bits() == Some(0) && !is_float(kind) && matches!(condition, Condition::Equal | Condition::NotEqual) {
            return self.emit(Op::BranchZero { when_zero: condition == Condition::Equal, kind, value, target, count });
        }
        let right = self.register(right)?;
        self.emit(Op::Branch { condition, kind, left: value, right, target, count })
    }

    /// Emits `body` so that it runs only if the condition fails. It must leave the stack alone.
    pub fn unless(
        &mut self,
        condition: Condition,
        left: Value,
        right: Value,
        body: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        self.before_memory_write()?;
        let after = self.draft.new_label();
        self.branch_to(condition, left, right, after)?;
        body(self)?;
        self.draft.bind(after)
    }

    pub fn switch(&mut self, instruction: Instruction) -> Lowered<Flow> {
        let mut offsets = instruction.switch_targets(self.code);
        let selector = self.pop_integer()?;
        if let Some(case) = selector.bits() {
            return offsets.nth(case as usize).map_or(Ok(Flow::Continues), |to| self.branch(Test::Known(true), to));
        }
        self.push(selector)?;
        let table = self.arena.filled(offsets.len(), Label(0))?;
        for (label, offset) in table.iter_mut().zip(offsets.clone()) {
            let target = self.block_at(offset)?;
            self.carry_stack(target, 1)?;
            *label = target.label();
        }
        let selector = self.pop_pending()?;
        offsets.try_for_each(|offset| self.add_edge(self.block_at(offset)?))?;

        let past = self.draft.new_label();
        if selector.kind == Kind::I64 {
            let cases = Value::constant(Kind::I64, table.len() as u64);
            self.branch_to(Condition::GreaterOrEqualUnsigned, selector, cases, past)?;
        }
        let narrow = self.coerce(selector, Storage::Scalar(Scalar::I32))?;
        let value = self.register(narrow)?;
        self.draft.push(Step::Switch(value, table))?;
        self.draft.bind(past).map(|()| Flow::Continues)
    }
}
