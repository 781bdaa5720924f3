//! Arithmetic and logic.

use super::patterns::shift_of;
use super::{Selected, Selector, V, X, width_of};
use crate::Error;
use crate::machine::VReg;
use cilica_a64::inst::{self, AddSub, Bitmask, Extend, FloatBinary, FloatUnary, Imm12, Logical, Multiply, Shift};
use cilica_a64::inst::{Surround, Test, Unary};
use cilica_a64::{Condition, Reg, Width};
use cilica_jit::ir::{Op, Type, Value};
use cilica_lower::{BinaryOp, UnaryOp};
use cilica_types::Scalar;

impl Selector<'_, '_> {
    pub(super) fn unary(&mut self, value: Value, op: UnaryOp) -> Selected {
        let source = self.graph.arg(value, 0);
        let (ty, width) = (self.graph.ty(source), width_of(self.graph.ty(source)));
        let float = |op| inst::float_unary(op, width, V, V);
        let word = match op {
            UnaryOp::Negate if ty.is_float() => float(FloatUnary::Neg),
            UnaryOp::Negate => return self.onto_zero(value, source, inst::add_sub(AddSub::Sub, width, X, X, X)),
            UnaryOp::Not => return self.onto_zero(value, source, inst::logical(Logical::Orn, width, X, X, X)),
            UnaryOp::LeadingZeros => inst::unary(Unary::Clz, width, X, X),
            UnaryOp::SwapBytes => inst::unary(Unary::Rev, width, X, X),
            UnaryOp::TrailingZeros => {
                let (source, result) = (self.register(source)?, self.register(value)?);
                let reversed = self.step(inst::unary(Unary::Rbit, width, X, X), ty, &[source])?;
                return self.word(inst::unary(Unary::Clz, width, X, X), result, &[reversed]);
            }
            UnaryOp::PopCount => {
                let (mut held, result) = (self.register(source)?, self.register(value)?);
                let bytes = inst::Lanes::half(1);
                let moved = inst::convert(inst::Convert::MoveFromInteger, width, width, V, X);
                for word in
                    [moved, inst::vector_unary(inst::VectorUnary::Cnt, bytes, V, V), inst::sum_across(bytes, V, V)]
                {
                    held = self.step(word, Type::F64, &[held])?;
                }
                return self.word(
                    inst::convert(inst::Convert::MoveToInteger, Width::W32, Width::W32, X, V),
                    result,
                    &[held],
                );
            }
            UnaryOp::Abs => float(FloatUnary::Abs),
            UnaryOp::Sqrt => float(FloatUnary::Sqrt),
            UnaryOp::Floor => float(FloatUnary::Floor),
            UnaryOp::Ceiling => float(FloatUnary::Ceiling),
            UnaryOp::Truncate => float(FloatUnary::Truncate),
            UnaryOp::RoundToEven => float(FloatUnary::RoundToEven),
            UnaryOp::Reinterpret if ty.is_float() => inst::convert(inst::Convert::MoveToInteger, width, width, X, V),
            UnaryOp::Reinterpret => inst::convert(inst::Convert::MoveFromInteger, width, width, V, X),
        };
        self.define(value, word, &[source])
    }

    fn onto_zero(&mut self, value: Value, source: Value, word: u32) -> Selected {
        let (source, result) = (self.register(source)?, self.register(value)?);
        self.word(word, result, &[VReg::ZERO, source])
    }

    pub(super) fn fused_multiply_add(&mut self, value: Value) -> Selected {
        self.define(value, inst::fmadd(width_of(self.graph.ty(value)), V, V, V, V), self.graph.args(value))
    }

    pub(super) fn binary(&mut self, value: Value, op: BinaryOp) -> Selected {
        let (left, right) = (self.graph.arg(value, 0), self.graph.arg(value, 1));
        let (ty, width) = (self.graph.ty(value), width_of(self.graph.ty(value)));
        if ty.is_float() {
            let op = match op {
                BinaryOp::Add => FloatBinary::Add,
                BinaryOp::Subtract => FloatBinary::Sub,
                BinaryOp::Multiply => FloatBinary::Mul,
                BinaryOp::Divide => FloatBinary::Div,
                BinaryOp::Min => FloatBinary::Min,
                BinaryOp::Max => FloatBinary::Max,
                _ => return Err(Error::Unsupported("this operator on floats")),
            };
            return self.define(value, inst::float_binary(op, width, V, V, V), &[left, right]);
        }
        let result = self.register(value)?;
        let high = |op| inst::multiply(op, Width::W64, X, X, X, Reg::ZERO);
        match op {
            BinaryOp::Add | BinaryOp::Subtract => {
                let subtract = op == BinaryOp::Subtract;
                let product =
                    |value| self.folded(value, BinaryOp::Multiply).filter(|&(_, by)| self.near_power(by).is_none());
                match (product(left), product(right)) {
                    (_, Some(factors)) => self.multiply(width, result, factors, Some((left, subtract))),
                    (Some(factors), None) if !subtract => self.multiply(width, result, factors, Some((right, false))),
                    _ => self.add_sub(if subtract { AddSub::Sub } else { AddSub::Add }, width, result, left, right),
                }
            }
            BinaryOp::Multiply => self.multiply(width, result, (left, right), None),
            BinaryOp::MultiplyHigh => self.define(value, high(Multiply::Smulh), &[left, right]),
            BinaryOp::MultiplyHighUnsigned => self.define(value, high(Multiply::Umulh), &[left, right]),
            BinaryOp::And | BinaryOp::Or if self.is_chain(value) => {
                let holds = self.chain(value)?;
                self.word(inst::cset(X, holds), result, &[])
            }
            BinaryOp::And => self.and(value, width, left, right),
            BinaryOp::Or => self.logical(Logical::Orr, width, result, left, right),
            BinaryOp::Xor => self.logical(Logical::Eor, width, result, left, right),
            BinaryOp::Divide | BinaryOp::DivideUnsigned | BinaryOp::Remainder | BinaryOp::RemainderUnsigned => {
                self.divide(op, width, result, left, right)
            }
            _ => self.shift(value, shift_of(op).ok_or(Error::Unsupported("this operator on integers"))?, left, right),
        }
    }

    /// Also compares, with a result of [`VReg::ZERO`].
    pub(super) fn add_sub(&mut self, op: AddSub, width: Width, result: VReg, left: Value, right: Value) -> Selected {
        let commutes = matches!(op, AddSub::Add | AddSub::Adds);
        let (left, right) = if commutes && self.folds_better(left, right) { (right, left) } else { (left, right) };
        if let Some(number) = self.integer(right)
            && let Some(immediate) = Imm12::new(number.unsigned_abs())
        {
            let left = self.register(left)?;
            let word = inst::add_sub_immediate(if number < 0 { op.opposite() } else { op }, width, X, X, immediate);
            return self.word(word, result, &[left]);
        }
        let (word, left, right) = if let Some((source, extend, amount)) = self.extended_and_scaled(right) {
            (inst::add_sub_extended(op, width, X, X, X, extend, amount), self.register(left)?, source)
        } else {
            let shifted = self.shifted(right).filter(|&(_, shift, _)| shift != Shift::Ror);
            let (source, shift, amount) = shifted.unwrap_or((right, Shift::Lsl, 0));
            (inst::add_sub_shifted(op, width, X, X, X, shift, amount), self.register_or_zero(left)?, source)
        };
        let right = self.register(right)?;
        self.word(word, result, &[left, right])
    }

    /// Whether `left` would make the better second operand.
    pub(super) fn folds_better(&self, left: Value, right: Value) -> bool {
        let rank = |value| match self.graph.op(value) {
            Op::Const(_) => 2,
            Op::Binary(_) => u8::from(self.shifted(value).is_some()),
            Op::Extend(_) => u8::from(self.extended(value).is_some()),
            Op::Unary(UnaryOp::Not) => 1,
            _ => 0,
        };
        rank(left) > rank(right)
    }

    pub(super) fn logical(&mut self, op: Logical, width: Width, result: VReg, left: Value, right: Value) -> Selected {
        let (left, right) = if self.folds_better(left, right) { (right, left) } else { (left, right) };
        let left = self.register(left)?;
        if let Some(mask) = self.integer(right).and_then(|bits| Bitmask::new(width, bits as u64)) {
            return self.word(inst::logical_immediate(op, width, X, X, mask), result, &[left]);
        }
        let (op, right) = match self.folded_unary(right, UnaryOp::Not) {
            Some(inner) => ([Logical::Bic, Logical::Orn, Logical::Eon, Logical::Bics][op as usize], inner),
            None => (op, right),
        };
        let (source, shift, amount) = self.shifted(right).unwrap_or((right, Shift::Lsl, 0));
        let right = self.register(source)?;
        self.word(inst::logical_shifted(op, width, X, X, X, shift, amount), result, &[left, right])
    }

    fn and(&mut self, value: Value, width: Width, left: Value, right: Value) -> Selected {
        if let Some(mask) = self.integer(right).filter(|&mask| mask > 0 && mask & mask.wrapping_add(1) == 0)
            && let Some((source, Shift::Lsr | Shift::Asr, lsb)) = self.shifted(left)
            && u32::from(lsb) + mask.count_ones() <= width.bits()
        {
            return self.define(
                value,
                inst::extract_field(Surround::Zero, width, X, X, lsb, mask.count_ones() as u8),
                &[source],
            );
        }
        let result = self.register(value)?;
        self.logical(Logical::And, width, result, left, right)
    }

    fn shift(&mut self, value: Value, shift: Shift, source: Value, amount: Value) -> Selected {
        let width = width_of(self.graph.ty(value));
        let modulus = i64::from(width.bits() - 1);
        let Some(amount) = self.integer(amount).map(|amount| (amount & modulus) as u8) else {
            let masked = self.operands_of(amount, BinaryOp::And);
            let masked = masked.filter(|&(_, mask)| self.integer(mask).is_some_and(|mask| mask & modulus == modulus));
            let op = [inst::Binary::Lsl, inst::Binary::Lsr, inst::Binary::Asr, inst::Binary::Ror][shift as usize];
            return self.define(
                value,
                inst::binary(op, width, X, X, X),
                &[source, masked.map_or(amount, |(inner, _)| inner)],
            );
        };
        match (shift, self.extended(source)) {
            (Shift::Lsl, Some((inner, extend))) => {
                let surround = if extend as u8 >= Extend::Sxtb as u8 { Surround::Sign } else { Surround::Zero };
                let length = (8 << (extend as u8 & 3)).min(width.bits() as u8 - amount);
                self.define(value, inst::insert_field(surround, width, X, X, amount, length), &[inner])
            }
            // A rotation extracts from two copies of its source.
            (Shift::Ror, _) => self.define(value, inst::shift_immediate(shift, width, X, X, amount), &[source; 2]),
            _ => self.define(value, inst::shift_immediate(shift, width, X, X, amount), &[source]),
        }
    }

    /// For a constant one above a power of two, its exponent.
    fn near_power(&self, factor: Value) -> Option<u8> {
        let below = self.integer(factor).filter(|&factor| factor > 2)? as u64 - 1;
        below.is_power_of_two().then(|| below.ilog2() as u8)
    }

    /// `addend` is a value, and whether the product is taken from it.
    fn multiply(
        &mut self,
        width: Width,
        result: VReg,
        factors: (Value, Value),
        addend: Option<(Value, bool)>,
    ) -> Selected {
        let (mut left, mut right) = factors;
        if let (Some(amount), None) = (self.near_power(right), addend) {
            let left = self.register(left)?;
            return self.word(
                inst::add_sub_shifted(AddSub::Add, width, X, X, X, Shift::Lsl, amount),
                result,
                &[left, left],
            );
        }
        let mut ops = [Multiply::Madd, Multiply::Msub];
        for (half, long) in
            [(Scalar::I32, [Multiply::Smaddl, Multiply::Smsubl]), (Scalar::U32, [Multiply::Umaddl, Multiply::Umsubl])]
        {
            let narrow = |value| match self.graph.op(value) {
                Op::Extend(from) if from == half => Some(self.graph.arg(value, 0)),
                Op::Const(0..=0x7FFF_FFFF) => Some(value),
                _ => None,
            };
            if let (Width::W64, Some(first), Some(second)) = (width, narrow(factors.0), narrow(factors.1)) {
                (left, right, ops) = (first, second, long);
            }
        }
        let op = ops[usize::from(addend.is_some_and(|(_, subtract)| subtract))];
        let addend = addend.map_or(Ok(VReg::ZERO), |(addend, _)| self.register_or_zero(addend))?;
        let sources = [self.register(left)?, self.register(right)?, addend];
        self.word(inst::multiply(op, width, X, X, X, X), result, &sources)
    }

    pub(super) fn checked(&mut self, value: Value, op: BinaryOp) -> Selected {
        let (left, right) = (self.graph.arg(value, 0), self.graph.arg(value, 1));
        let (width, result) = (width_of(self.graph.ty(value)), self.register(value)?);
        let (op, overflow) = match op {
            BinaryOp::AddChecked => (AddSub::Adds, Condition::Vs),
            BinaryOp::AddCheckedUnsigned => (AddSub::Adds, Condition::Hs),
            BinaryOp::SubtractChecked => (AddSub::Subs, Condition::Vs),
            BinaryOp::SubtractCheckedUnsigned => (AddSub::Subs, Condition::Lo),
            _ => {
                let factors = [self.register(left)?, self.register(right)?, VReg::ZERO];
                self.multiply_and_compare(op == BinaryOp::MultiplyChecked, width, result, factors)?;
                return self.exit_if(value, (Test::Flags(Condition::Ne), None));
            }
        };
        self.add_sub(op, width, result, left, right)?;
        self.exit_if(value, (Test::Flags(overflow), None))
    }

    /// Leaves the flags equal if the whole product is the extension of the result.
    fn multiply_and_compare(&mut self, signed: bool, width: Width, result: VReg, factors: [VReg; 3]) -> Selected {
        let multiply = |op| inst::multiply(op, Width::W64, X, X, X, X);
        let compare = |shift, amount| inst::add_sub_shifted(AddSub::Subs, Width::W64, X, X, X, shift, amount);
        if width == Width::W32 {
            self.word(multiply(if signed { Multiply::Smaddl } else { Multiply::Umaddl }), result, &factors)?;
            let extend = if signed { Extend::Sxtw } else { Extend::Uxtw };
            return self.word(
                inst::add_sub_extended(AddSub::Subs, Width::W64, X, X, X, extend, 0),
                VReg::ZERO,
                &[result; 2],
            );
        }
        let high = self.step(multiply(if signed { Multiply::Smulh } else { Multiply::Umulh }), Type::I64, &factors)?;
        self.word(multiply(Multiply::Madd), result, &factors)?;
        self.word(compare(Shift::Asr, 63), VReg::ZERO, &[high, if signed { result } else { VReg::ZERO }])
    }
}
