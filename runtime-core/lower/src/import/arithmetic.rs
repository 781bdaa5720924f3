//! Arithmetic and conversions, folded where the operands are constant.

use super::Importer;
use super::stack::scalar_of;
use super::value::{Fact, Value, is_float, is_pointer};
use crate::stop::{Lowered, require};
use crate::{BinaryOp, Condition, Conversion, Op, UnaryOp, evaluate};
use cilica_metadata::Primitive;
use cilica_metadata::cil::Opcode;
use cilica_types::{Fault, Kind, Scalar, Storage};

impl Importer<'_> {
    pub fn binary_instruction(&mut self, op: BinaryOp) -> Lowered {
        use BinaryOp::*;
        let (right, left) = (self.pop_scalar()?, self.pop_scalar()?);
        let takes_floats = matches!(op, Add | Subtract | Multiply | Divide | Remainder);
        require!(takes_floats || !is_float(left.kind), "a float stands where an integer must");
        let (left, right) = match op {
            ShiftLeft | ShiftRight | ShiftRightUnsigned => (left, self.coerce(right, Storage::Scalar(Scalar::I32))?),
            AddCheckedUnsigned | SubtractCheckedUnsigned | MultiplyCheckedUnsigned => self.unify(left, right, false)?,
            _ => self.unify(left, right, true)?,
        };
        let result = self.binary(op, left, right)?;
        self.push(result)
    }

    pub fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Lowered<Value> {
        let kind = if is_pointer(a.kind) { Kind::I64 } else { a.kind };
        if let (Some(left), Some(right)) = (a.bits(), b.bits())
            && let Ok(bits) = evaluate::binary(op, kind, left, right)
            && is_portable(kind, bits)
        {
            return Ok(Value::constant(kind, bits));
        }
        let is_managed_pointer = (a.kind == Kind::Ref) != (b.kind == Kind::Ref);
        let (left, right) = (self.register(a)?, self.register(b)?);
        let result_kind = if is_managed_pointer { Kind::Ref } else { kind };
        let result = self.compute(result_kind, |to| Op::Binary { op, kind, to, left, right })?;
        Ok(match (op, a.fact, b.fact) {
            (BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, Fact::Bit, Fact::Bit) => result.with(Fact::Bit),
            _ => result,
        })
    }

    pub fn unary_instruction(&mut self, op: UnaryOp) -> Lowered {
        let value = self.pop_scalar()?;
        require!(op == UnaryOp::Negate || !is_float(value.kind), "a float stands where an integer must");
        let result = self.unary(op, value)?;
        self.push(result)
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Value) -> Lowered<Value> {
        let kind = if is_pointer(operand.kind) { Kind::I64 } else { operand.kind };
        let result_kind = match (op, kind) {
            (UnaryOp::LeadingZeros | UnaryOp::TrailingZeros | UnaryOp::PopCount, _) => Kind::I32,
            (UnaryOp::Reinterpret, Kind::I32) => Kind::F32,
            (UnaryOp::Reinterpret, Kind::F32) => Kind::I32,
            (UnaryOp::Reinterpret, Kind::I64) => Kind::F64,
            (UnaryOp::Reinterpret, _) => Kind::I64,
            _ => kind,
        };
        match operand.bits().map(|bits| evaluate::unary(op, kind, bits)) {
            Some(bits) if is_portable(result_kind, bits) => Ok(Value::constant(result_kind, bits)),
            _ => {
                let value = self.register(operand)?;
                self.compute(result_kind, |to| Op::Unary { op, kind, to, value })
            }
        }
    }

    /// `conv`, and `conv.ovf` if `checked`. The source of an unchecked one is taken to be signed like the result.
    pub fn convert_instruction(&mut self, to: Primitive, checked: bool, is_from_unsigned: bool) -> Lowered {
        let (value, to) = (self.pop_scalar()?, scalar_of_primitive(to));
        let is_signed = if checked { !is_from_unsigned } else { to.is_signed() || to.is_float() };
        let result = self.convert(value, Conversion { from: scalar_of(value.kind, is_signed), to, checked })?;
        self.push(result)
    }

    /// `conv.r.un`. With the `conv.r4` that follows it, it rounds once.
    pub fn convert_unsigned_to_float(&mut self) -> Lowered {
        let is_single =
            self.following().is_some_and(|it| it.opcode == Opcode::Conv && it.primitive() == Primitive::F32);
        let (value, to) = (self.pop_scalar()?, if is_single { Scalar::F32 } else { Scalar::F64 });
        let result = self.convert(value, Conversion { from: scalar_of(value.kind, false), to, checked: false })?;
        self.push(result)
    }

    pub fn convert(&mut self, operand: Value, conversion: Conversion) -> Lowered<Value> {
        let Conversion { from, to, checked } = conversion;
        if let Some(Ok(bits)) = operand.bits().map(|bits| evaluate::convert(conversion, bits))
            && is_portable(to.kind(), bits)
        {
            return Ok(Value::constant(to.kind(), bits).with(Fact::of_scalar(to)));
        }
        let keeps_bits = from.kind() == to.kind() && (to.size() >= 4 || operand.fits(to));
        if from == to || keeps_bits && !checked {
            return Ok(Value { kind: to.kind(), ..operand });
        }
        let value = self.register(operand)?;
        Ok(self.compute(to.kind(), |to| Op::Convert { conversion, to, value })?.with(Fact::of_scalar(to)))
    }

    pub fn widen_to_native(&mut self, value: Value, is_signed: bool) -> Lowered<Value> {
        self.convert(value, Conversion { from: scalar_of(value.kind, is_signed), to: Scalar::I64, checked: false })
    }

    /// Throws `fault` unless the condition holds.
    pub fn check(&mut self, condition: Condition, left: Value, right: Value, fault: Fault) -> Lowered {
        let (kind, left, right) = (left.kind, self.register(left)?, self.register(right)?);
        self.emit(Op::Check { condition, kind, left, right, fault })
    }

    pub fn check_finite(&mut self) -> Lowered {
        let value = self.pop_scalar()?;
        require!(is_float(value.kind), "ckfinite needs a float");
        let infinity = if value.kind == Kind::F32 { f32::INFINITY.to_bits().into() } else { f64::INFINITY.to_bits() };
        let magnitude = self.unary(UnaryOp::Abs, value)?;
        self.check(Condition::Less, magnitude, Value::constant(value.kind, infinity), Fault::Overflow)?;
        self.push(value)
    }
}

/// The bits of a NaN depend on the machine that computes it, and the host may be lowering for the board.
fn is_portable(kind: Kind, bits: u64) -> bool {
    evaluate::compare(Condition::Equal, kind, bits, bits)
}

/// The scalar that an instruction such as `ldind.i4` or `conv.u` names.
pub fn scalar_of_primitive(primitive: Primitive) -> Scalar {
    match primitive {
        Primitive::I8 => Scalar::I8,
        Primitive::U8 | Primitive::Bool => Scalar::U8,
        Primitive::I16 => Scalar::I16,
        Primitive::U16 | Primitive::Char => Scalar::U16,
        Primitive::I32 => Scalar::I32,
        Primitive::U32 => Scalar::U32,
        Primitive::I64 | Primitive::ISize => Scalar::I64,
        Primitive::U64 | Primitive::USize => Scalar::U64,
        Primitive::F32 => Scalar::F32,
        Primitive::F64 => Scalar::F64,
        Primitive::Object | Primitive::String | Primitive::Void | Primitive::TypedReference => Scalar::Object,
    }
}
