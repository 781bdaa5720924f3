//! The instructions that compute on registers.

use super::cursor::{Cursor, Exit, Handler, Instruction};
use crate::state::Thread;
use cilica_lower::{BinaryOp, Condition, Conversion, Count, Op, Reg, UnaryOp, evaluate};
use cilica_types::{Kind, Scalar};

/// A pointer computes as an `I64` does.
pub(super) fn numeric(kind: Kind) -> Kind {
    if kind == Kind::Ref { Kind::I64 } else { kind }
}

/// The constant as a signed number, if it is an integer.
pub(super) fn signed(kind: Kind, bits: u64) -> Option<i64> {
    match numeric(kind) {
        Kind::I32 => Some((bits as i32).into()),
        Kind::I64 => Some(bits as i64),
        _ => None,
    }
}

pub(super) fn constant(to: Reg, bits: u64) -> Option<Instruction> {
    Instruction::with_wide(handler!(|cursor| cursor.give(cursor.wide())), to, bits)
}

pub(super) fn wide_constant(op: &'static Op) -> Instruction {
    let handler = handler!(|cursor| {
        let Op::Const { to, bits } = *cursor.op() else { core::hint::unreachable_unchecked() };
        cursor.assign(to, bits)
    });
    Instruction::with_op(handler, op)
}

pub(super) fn copy(to: Reg, from: Reg) -> Instruction {
    Instruction::new(handler!(|cursor| cursor.give(cursor.value(1))), [to.0, from.0, 0, 0])
}

pub(super) fn unary(op: UnaryOp, kind: Kind, to: Reg, value: Reg) -> Option<Instruction> {
    macro_rules! among {
        ($kinds:tt, $operators:tt) => {
            specialize!(numeric(kind) => KIND: Kind $kinds, specialize!(op => OP: UnaryOp $operators, {
                Some(handler!(|cursor| cursor.give(evaluate::unary(OP, KIND, cursor.value(1)))))
            }))
        };
    }
    let handler = match (op, kind) {
        (UnaryOp::Reinterpret, _) => return Some(copy(to, value)),
        (_, Kind::F32 | Kind::F64) => among!([F64], [Negate Abs]),
        _ => among!([I32 I64], [Negate Not LeadingZeros TrailingZeros SwapBytes]),
    };
    Some(Instruction::new(handler?, [to.0, value.0, 0, 0]))
}

pub(super) fn binary(op: BinaryOp, kind: Kind, to: Reg, left: Reg, right: Reg) -> Option<Instruction> {
    macro_rules! among {
        ($kinds:tt, $operators:tt) => {
            specialize!(numeric(kind) => KIND: Kind $kinds, specialize!(op => OP: BinaryOp $operators, {
                Some(handler!(|cursor| {
                    cursor.give(or_decline!(evaluate::binary(OP, KIND, cursor.value(1), cursor.value(2)).ok()))
                }))
            }))
        };
    }
    let handler = match kind {
        Kind::F32 | Kind::F64 => among!([F32 F64], [Add Subtract Multiply Divide]),
        _ => among!([I32 I64], [
            Add Subtract Multiply Divide DivideUnsigned Remainder RemainderUnsigned And Or Xor
            ShiftLeft ShiftRight ShiftRightUnsigned RotateRight AddChecked MultiplyHighUnsigned
        ]),
    };
    Some(Instruction::new(handler?, [to.0, left.0, right.0, 0]))
}

/// Fused with the constant that is its right operand.
pub(super) fn binary_with(op: BinaryOp, kind: Kind, to: Reg, left: Reg, right: u64) -> Option<Instruction> {
    let right = i32::try_from(signed(kind, right)?).ok()?;
    let handler = specialize!(numeric(kind) => KIND: Kind [I32 I64], specialize!(op => OP: BinaryOp [
        Add Subtract Multiply Divide Remainder And Or Xor ShiftLeft ShiftRight ShiftRightUnsigned RotateRight
    ], {
        Some(handler!(|cursor| {
            cursor.give(or_decline!(evaluate::binary(OP, KIND, cursor.value(1), cursor.immediate()).ok())).skip(1)
        }))
    }));
    Some(Instruction::with_immediate(handler?, [to.0, left.0], right))
}

pub(super) fn compare(condition: Condition, kind: Kind, to: Reg, left: Reg, right: Reg) -> Option<Instruction> {
    let (condition, left, right) = canonical(condition, left, right);
    let handler = specialize!(numeric(kind) => KIND: Kind [I32 I64 F64], {
        specialize!(condition => CONDITION: Condition [
            Equal NotEqual Less LessOrEqual LessUnsigned LessOrEqualUnsigned
        ], {
            Some(handler!(|cursor| {
                cursor.give(evaluate::compare(CONDITION, KIND, cursor.value(1), cursor.value(2)).into())
            }))
        })
    });
    Some(Instruction::new(handler?, [to.0, left.0, right.0, 0]))
}

/// Fused with the constant that is its right operand.
pub(super) fn compare_with(condition: Condition, kind: Kind, to: Reg, left: Reg, right: u64) -> Option<Instruction> {
    let right = i32::try_from(signed(kind, right)?).ok()?;
    let handler = specialize!(numeric(kind) => KIND: Kind [I32 I64], {
        specialize!(condition => CONDITION: Condition [Equal NotEqual GreaterUnsigned], {
            Some(handler!(|cursor| {
                cursor.give(evaluate::compare(CONDITION, KIND, cursor.value(1), cursor.immediate()).into()).skip(1)
            }))
        })
    });
    Some(Instruction::with_immediate(handler?, [to.0, left.0], right))
}

/// The same test, without a condition of the "greater" kind.
pub(super) fn canonical(condition: Condition, left: Reg, right: Reg) -> (Condition, Reg, Reg) {
    use Condition::*;
    match condition {
        Greater | GreaterOrEqual | GreaterUnsigned | GreaterOrEqualUnsigned => (condition.swapped(), right, left),
        _ => (condition, left, right),
    }
}

pub(super) fn convert(conversion: Conversion, to: Reg, value: Reg) -> Option<Instruction> {
    macro_rules! among {
        ($sources:tt, $source:expr, $targets:tt, $target:expr) => {
            specialize!($source => FROM: Scalar $sources, specialize!($target => TO: Scalar $targets, {
                Some(handler!(|cursor| {
                    let conversion = Conversion { from: FROM, to: TO, checked: false };
                    cursor.give(or_decline!(evaluate::convert(conversion, cursor.value(1)).ok()))
                }))
            }))
        };
    }
    let Conversion { from, to: target, checked: false } = conversion else { return None };
    let handler = match target.size() {
        _ if from.is_float() => among!([F32 F64], from, [I32 I64 F32 F64], target),
        _ if target.is_float() => among!([I32 I64], from, [F32 F64], target),
        1 | 2 => among!([I32], Scalar::I32, [I8 U8 I16 U16], target),
        8 if from.size() < 8 => among!([I32 U32], from, [I64], Scalar::I64),
        4 => among!([I32], Scalar::I32, [I32], Scalar::I32),
        _ => return Some(copy(to, value)),
    };
    Some(Instruction::new(handler?, [to.0, value.0, 0, 0]))
}

pub(super) fn add_offset(to: Reg, base: Reg, offset: u32) -> Option<Instruction> {
    let handler = handler!(|cursor| cursor.give(cursor.value(1).wrapping_add(cursor.immediate())));
    Some(Instruction::with_immediate(handler, [to.0, base.0], offset.try_into().ok()?))
}

pub(super) fn add_scaled(to: Reg, base: Reg, index: Reg, index_type: Scalar, scale: u32) -> Option<Instruction> {
    let index_type = match index_type.kind() {
        Kind::I32 if index_type.is_signed() => Scalar::I32,
        Kind::I32 => Scalar::U32,
        _ => Scalar::I64,
    };
    let handler = specialize!(index_type => INDEX: Scalar [I32 U32 I64], {
        Some(handler!(|cursor| {
            let index = evaluate::extend(INDEX, cursor.value(2));
            cursor.give(cursor.value(1).wrapping_add(index.wrapping_mul(cursor.field(3).into())))
        }))
    });
    Some(Instruction::new(handler?, [to.0, base.0, index.0, scale.try_into().ok()?]))
}
