//! Operations on vectors. What lies above a half vector in its register is unspecified.

use super::{Selected, Selector, V, X};
use crate::machine::{Kind, Known, Operand, Role, VReg};
use cilica_a64::inst::VectorBinary::{self, *};
use cilica_a64::inst::VectorUnary::{self, *};
use cilica_a64::inst::{self, AddSub, Bitmask, Lanes, Logical, Resize, Shift};
use cilica_a64::{Reg, Width};
use cilica_jit::ir::{Type, Value};
use cilica_lower::{VectorOp, VectorOperator as Operator};
use cilica_types::Scalar;

fn lanes_of(op: VectorOp) -> Lanes {
    if op.is_half { Lanes::half(op.lane.size()) } else { Lanes::whole(op.lane.size()) }
}

/// Stands for a register that holds one lane.
fn scalar_register(lane: Scalar) -> Reg {
    if lane.is_float() { V } else { X }
}

fn by_lane<T>(lane: Scalar, float: T, signed: T, unsigned: T) -> T {
    match lane {
        _ if lane.is_float() => float,
        _ if lane.is_signed() => signed,
        _ => unsigned,
    }
}

fn binary(op: VectorBinary, lanes: Lanes) -> u32 {
    inst::vector_binary(op, lanes, V, V, V)
}

/// The one instruction that does an operation, if there is one.
fn single_word(op: VectorOp) -> Option<u32> {
    let (lane, lanes) = (op.lane, lanes_of(op));
    let two = |float, signed, unsigned| binary(by_lane(lane, float, signed, unsigned), lanes);
    let one =
        |float: VectorUnary, signed, unsigned| inst::vector_unary(by_lane(lane, float, signed, unsigned), lanes, V, V);
    let widen = |half| {
        if lane.is_float() {
            inst::resize(Resize::Fcvtl, half, V, V)
        } else {
            inst::widen(lane.is_signed(), half, V, V)
        }
    };
    Some(match op.operator {
        Operator::Add => two(Fadd, Add, Add),
        Operator::Subtract => two(Fsub, Sub, Sub),
        Operator::Multiply => two(Fmul, Mul, Mul),
        Operator::Min => two(Fmin, Smin, Umin),
        Operator::Max => two(Fmax, Smax, Umax),
        Operator::AddSaturating => two(Fadd, Sqadd, Uqadd),
        Operator::SubtractSaturating => two(Fsub, Sqsub, Uqsub),
        Operator::Equal => two(Fcmeq, Cmeq, Cmeq),
        Operator::Greater => two(Fcmgt, Cmgt, Cmhi),
        Operator::GreaterOrEqual => two(Fcmge, Cmge, Cmhs),
        Operator::Divide => binary(Fdiv, lanes),
        Operator::And => binary(And, lanes),
        Operator::Or => binary(Orr, lanes),
        Operator::Xor => binary(Eor, lanes),
        Operator::AndNot => binary(Bic, lanes),
        Operator::Narrow if !lane.is_float() => binary(Uzp1, Lanes::whole(lane.size() / 2)),
        Operator::ShuffleBytes => inst::look_up(V, V, V),
        Operator::Not => one(Mvn, Mvn, Mvn),
        Operator::Negate => one(Fneg, Neg, Neg),
        Operator::Abs => one(Fabs, Abs, Abs),
        Operator::Sqrt => inst::vector_unary(Fsqrt, lanes, V, V),
        Operator::Floor => inst::vector_unary(Frintm, lanes, V, V),
        Operator::Ceiling => inst::vector_unary(Frintp, lanes, V, V),
        Operator::Truncate => inst::vector_unary(Frintz, lanes, V, V),
        Operator::RoundToEven => inst::vector_unary(Frintn, lanes, V, V),
        Operator::ToFloat => one(Scvtf, Scvtf, Ucvtf),
        Operator::FromFloat => one(Fcvtzs, Fcvtzs, Fcvtzu),
        Operator::WidenLower => widen(Lanes::half(lane.size())),
        Operator::WidenUpper => widen(lanes),
        Operator::Splat => inst::duplicate(lanes, V, scalar_register(lane)),
        Operator::Extract(index) => inst::extract_lane(lane.size(), lane.is_signed(), scalar_register(lane), V, index),
        Operator::AnyBits if op.is_half => inst::extract_lane(8, false, X, V, 0),
        _ => return None,
    })
}

impl Selector<'_, '_> {
    pub(super) fn vector(&mut self, value: Value, op: VectorOp) -> Selected {
        let arguments = self.graph.args(value);
        if let Some(word) = single_word(op) {
            return self.define(value, word, arguments);
        }
        let (first, result, lanes) = (self.register(arguments[0])?, self.register(value)?, lanes_of(op));
        match op.operator {
            // It needs no constant. QEMU 10.0 also folds a `bsl` with that one wrongly.
            Operator::Select if self.graph.constant(arguments[2]) == Some(-1) => {
                let (inverse, chosen) = (inst::vector_unary(Mvn, lanes, V, V), self.register(arguments[1])?);
                let inverse = self.vector_step(inverse, &[first])?;
                self.word(binary(Orr, lanes), result, &[chosen, inverse])
            }
            Operator::Select | Operator::FusedMultiplyAdd => {
                let sources = [self.register(arguments[1])?, self.register(arguments[2])?];
                self.update(
                    binary(if op.operator == Operator::Select { Bsl } else { Fmla }, lanes),
                    result,
                    first,
                    sources,
                )
            }
            Operator::Insert(index) => {
                let scalar = self.register_or_zero(arguments[1])?;
                self.update(
                    inst::insert_lane(op.lane.size(), V, index, scalar_register(op.lane)),
                    result,
                    first,
                    [scalar, VReg::ZERO],
                )
            }
            Operator::Narrow => {
                let (word, second) = (inst::resize(Resize::Fcvtn, Lanes::half(4), V, V), self.register(arguments[1])?);
                let halves = [self.vector_step(word, &[first])?, self.vector_step(word, &[second])?];
                self.word(binary(Zip1, Lanes::whole(8)), result, &halves)
            }
            Operator::ShiftLeft | Operator::ShiftRight => self.vector_shift(op, result, first, arguments[1]),
            Operator::Sum => self.sum(op.lane, op.lanes(), result, first),
            Operator::SignBits => self.sign_bits(op, result, first),
            _ => {
                let folded = self.vector_step(binary(Umaxp, Lanes::whole(4)), &[first; 2])?;
                self.word(inst::extract_lane(8, false, X, V, 0), result, &[folded])
            }
        }
    }

    fn vector_step(&mut self, word: u32, sources: &[VReg]) -> Selected<VReg> {
        self.step(word, Type::V128, sources)
    }

    /// The sources outlive the copy of `old` into the result.
    fn update(&mut self, word: u32, result: VReg, old: VReg, [n, m]: [VReg; 2]) -> Selected {
        let operands = [
            (Role::LateUse, n, 5),
            (Role::LateUse, m, 16),
            (Role::Use, old, Operand::TIED),
            (Role::Def, result, Operand::TIED),
        ];
        self.function.operands.extend(operands.map(|(role, vreg, at)| Operand::new(role, vreg).in_field(at)))?;
        self.finish(Kind::Update(word))
    }

    fn vector_shift(&mut self, op: VectorOp, result: VReg, vector: VReg, amount: Value) -> Selected {
        let (lanes, most) = (lanes_of(op), op.lane.size() * 8 - 1);
        let right = if op.lane.is_signed() { Shift::Asr } else { Shift::Lsr };
        if let Some(amount) = self.integer(amount).map(|amount| amount as u32 & most) {
            let shift = if op.operator == Operator::ShiftLeft || amount == 0 { Shift::Lsl } else { right };
            return self.word(inst::vector_shift(shift, lanes, V, V, amount as u8), result, &[vector]);
        }
        // Each lane shifts left by the signed number in its lowest byte.
        let (mask, amount) =
            (Bitmask::new(Width::W32, most.into()).expect("the mask is one run"), self.register(amount)?);
        let mut amount =
            self.step(inst::logical_immediate(Logical::And, Width::W32, X, X, mask), Type::I32, &[amount])?;
        if op.operator == Operator::ShiftRight {
            amount = self.step(inst::add_sub(AddSub::Sub, Width::W32, X, X, X), Type::I32, &[VReg::ZERO, amount])?;
        }
        let amounts = self.vector_step(inst::duplicate(Lanes::whole(1), V, X), &[amount])?;
        self.word(binary(if op.lane.is_signed() { Sshl } else { Ushl }, lanes), result, &[vector, amounts])
    }

    fn sum(&mut self, lane: Scalar, count: u32, result: VReg, mut vector: VReg) -> Selected {
        let lanes = if count * lane.size() == 8 { Lanes::half(lane.size()) } else { Lanes::whole(lane.size()) };
        if count >= 4 && !lane.is_float() {
            vector = self.vector_step(inst::sum_across(lanes, V, V), &[vector])?;
        } else {
            for _ in 0..count.ilog2() {
                vector = self.vector_step(binary(if lane.is_float() { Faddp } else { Addp }, lanes), &[vector; 2])?;
            }
        }
        self.word(inst::extract_lane(lane.size(), lane.is_signed(), scalar_register(lane), V, 0), result, &[vector])
    }

    /// Spreads each sign over its lane, keeps in each lane the bit with its number, and adds the lanes up.
    fn sign_bits(&mut self, op: VectorOp, result: VReg, vector: VReg) -> Selected {
        let mut size = op.lane.size();
        let mut signs =
            self.vector_step(inst::vector_shift(Shift::Asr, lanes_of(op), V, V, size as u8 * 8 - 1), &[vector])?;
        if !op.is_half && size > 1 {
            size /= 2;
            signs = self.vector_step(inst::resize(Resize::Xtn, Lanes::half(size), V, V), &[signs])?;
        }
        let weights = (0..8 / size).fold(0, |weights, index| weights | 1 << (index * size * 8 + index));
        let weights = self.constant(Known::Bits(weights), Type::V128, true)?;
        let mut bits = self.vector_step(binary(And, Lanes::whole(1)), &[signs, weights])?;
        if op.lanes() < 16 {
            return self.sum(
                [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][size.ilog2() as usize],
                8 / size,
                result,
                bits,
            );
        }
        for _ in 0..3 {
            bits = self.vector_step(binary(Addp, Lanes::whole(1)), &[bits; 2])?;
        }
        self.word(inst::extract_lane(2, false, X, V, 0), result, &[bits])
    }
}
