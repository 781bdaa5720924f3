//! Operators and conversions, with the checks that they imply.

use super::Builder;
use super::paths::Join;
use crate::fold::{Draft, Folded, Test, fold};
use crate::ir::{Helper, Op, Type, Value};
use cilica_base::Fallible;
use cilica_lower::{BinaryOp, Condition, Conversion};
use cilica_types::{Fault, Scalar};

/// The least and greatest values of an integer type.
fn limits(scalar: Scalar) -> (i128, i128) {
    let values = 1i128 << (8 * scalar.size());
    if scalar.is_signed() { (-values / 2, values / 2 - 1) } else { (0, values - 1) }
}

impl Builder<'_, '_> {
    pub(super) fn arithmetic(&mut self, op: BinaryOp, left: Value, right: Value) -> Fallible<Value> {
        use BinaryOp::*;
        let ty = self.graph.ty(left);
        match (op, ty) {
            (Remainder, Type::F32) => return self.call_helper(Helper::RemainderF32, ty, &[left, right]),
            (Remainder, Type::F64) => return self.call_helper(Helper::RemainderF64, ty, &[left, right]),
            _ if !op.can_throw(ty.kind()) => {}
            (Divide | DivideUnsigned | Remainder | RemainderUnsigned, _) => self.check_division(op, left, right)?,
            _ => {
                return match fold(&mut self.graph, Draft::new(Op::Checked(op), &[left, right]), ty)? {
                    Folded::Value(value) => Ok(value),
                    Folded::Draft(draft) => self.throwing(draft.op, ty, draft.args()),
                };
            }
        }
        self.binary(op, left, right)
    }

    fn check_division(&mut self, op: BinaryOp, left: Value, right: Value) -> Fallible<()> {
        let not_zero = self.against(right, Condition::NotEqual, 0)?;
        self.check(not_zero, Fault::DivideByZero)?;
        if matches!(op, BinaryOp::Divide | BinaryOp::Remainder) && self.graph.constant(right).is_none_or(|it| it == -1)
        {
            let (mut done, ordinary) = (Join::EMPTY, self.against(right, Condition::NotEqual, -1)?);
            self.leave_if(ordinary, 1.0, &mut done, &[])?;
            let not_least = self.against(left, Condition::NotEqual, -1 << (self.graph.ty(left).bits() - 1))?;
            self.check(not_least, Fault::Overflow)?;
            self.leave(&mut done, &[])?;
            self.rejoin(done)?;
        }
        Ok(())
    }

    pub(super) fn compare(&mut self, test: Test) -> Fallible<Value> {
        let test = test.simplified(&mut self.graph)?;
        match self.decide(test) {
            Some(holds) => self.int(holds.into()),
            None => self.pure(Op::Compare(test.condition), Type::I32, &test.args()),
        }
    }

    pub(super) fn convert(&mut self, conversion: Conversion, mut value: Value) -> Fallible<Value> {
        let Conversion { mut from, to, checked } = conversion;
        if checked && !to.is_float() {
            if from.is_float() { self.check_float_fits(value, to)? } else { self.check_integer_fits(value, from, to)? }
        }
        if from != to && (from.is_float() || to.is_float()) {
            let wide = if to.size() < 4 { Scalar::I32 } else { to };
            value =
                self.pure(Op::Convert(Conversion { from, to: wide, checked: false }), wide.kind().into(), &[value])?;
            from = wide;
        }
        if from.is_float() {
            return Ok(value);
        }
        if from.size() == 8 && to.size() < 8 {
            value = self.pure(Op::Truncate, Type::I32, &[value])?;
        }
        match (from.size(), to.size()) {
            (..8, 8) => self.pure(Op::Extend(from), Type::I64, &[value]),
            (_, ..4) => self.pure(Op::Extend(to), Type::I32, &[value]),
            _ => Ok(value),
        }
    }

    fn check_integer_fits(&mut self, value: Value, from: Scalar, to: Scalar) -> Fallible<()> {
        let ((least, most), (min, max)) = (limits(from), limits(to));
        let (min, max) = (min.max(least), max.min(most));
        if (min, max) == (least, most) {
            return Ok(());
        }
        let from_min = self.with_constant(BinaryOp::Subtract, value, min as i64)?;
        let fits = self.against(from_min, Condition::LessOrEqualUnsigned, (max - min) as i64)?;
        self.check(fits, Fault::Overflow)
    }

    fn check_float_fits(&mut self, mut value: Value, to: Scalar) -> Fallible<()> {
        if self.graph.ty(value) == Type::F32 {
            let widen = Conversion { from: Scalar::F32, to: Scalar::F64, checked: false };
            value = self.pure(Op::Convert(widen), Type::F64, &[value])?;
        }
        let (min, max) = limits(to);
        // No double lies between the least 64-bit integer and the one below it.
        let above = if to == Scalar::I64 { Condition::GreaterOrEqual } else { Condition::Greater };
        for (condition, bound) in [(above, min - 1), (Condition::Less, max + 1)] {
            let fits = self.against(value, condition, (bound as f64).to_bits() as i64)?;
            self.check(fits, Fault::Overflow)?;
        }
        Ok(())
    }
}
