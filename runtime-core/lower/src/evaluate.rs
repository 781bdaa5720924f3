//! What the operators compute, for the interpreter and for every folder.
//!
//! A value is the bits of a register. An `I32` or `F32` is the low half: operands may have anything above it, and
//! results have zeros there.

use crate::{BinaryOp, Condition, Conversion, UnaryOp};
use cilica_types::{Fault, Kind, Scalar};

/// Writes one body for both widths of integer.
macro_rules! integer_operators {
    ($module:ident, $signed:ty, $unsigned:ty) => {
        mod $module {
            use super::*;

            #[inline(always)]
            pub fn unary(op: UnaryOp, value: $unsigned) -> u64 {
                match op {
                    UnaryOp::Negate => value.wrapping_neg().into(),
                    UnaryOp::Not => (!value).into(),
                    UnaryOp::LeadingZeros => value.leading_zeros().into(),
                    UnaryOp::TrailingZeros => value.trailing_zeros().into(),
                    UnaryOp::PopCount => value.count_ones().into(),
                    UnaryOp::SwapBytes => value.swap_bytes().into(),
                    UnaryOp::Reinterpret => value.into(),
                    _ => unreachable!("{op:?} on an integer"),
                }
            }

            #[inline(always)]
            pub fn binary(op: BinaryOp, left: $unsigned, right: $unsigned) -> Result<u64, Fault> {
                let (signed_left, signed_right) = (left as $signed, right as $signed);
                let fits = |result: Option<$unsigned>| result.ok_or(Fault::Overflow);
                let fits_signed = |result: Option<$signed>| fits(result.map(|value| value as $unsigned));
                let result = match op {
                    BinaryOp::Add => left.wrapping_add(right),
                    BinaryOp::Subtract => left.wrapping_sub(right),
                    BinaryOp::Multiply => left.wrapping_mul(right),
                    BinaryOp::Divide | BinaryOp::Remainder if right == 0 => return Err(Fault::DivideByZero),
                    BinaryOp::Divide => fits_signed(signed_left.checked_div(signed_right))?,
                    BinaryOp::Remainder => fits_signed(signed_left.checked_rem(signed_right))?,
                    BinaryOp::DivideUnsigned => left.checked_div(right).ok_or(Fault::DivideByZero)?,
                    BinaryOp::RemainderUnsigned => left.checked_rem(right).ok_or(Fault::DivideByZero)?,
                    BinaryOp::And => left & right,
                    BinaryOp::Or => left | right,
                    BinaryOp::Xor => left ^ right,
                    BinaryOp::ShiftLeft => left.wrapping_shl(right as u32),
                    BinaryOp::ShiftRight => signed_left.wrapping_shr(right as u32) as $unsigned,
                    BinaryOp::ShiftRightUnsigned => left.wrapping_shr(right as u32),
                    BinaryOp::RotateRight => left.rotate_right(right as u32),
                    BinaryOp::MultiplyHigh => {
                        ((i128::from(signed_left) * i128::from(signed_right)) >> <$signed>::BITS) as $unsigned
                    }
                    BinaryOp::MultiplyHighUnsigned => {
                        ((u128::from(left) * u128::from(right)) >> <$signed>::BITS) as $unsigned
                    }
                    BinaryOp::AddChecked => fits_signed(signed_left.checked_add(signed_right))?,
                    BinaryOp::SubtractChecked => fits_signed(signed_left.checked_sub(signed_right))?,
                    BinaryOp::MultiplyChecked => fits_signed(signed_left.checked_mul(signed_right))?,
                    BinaryOp::AddCheckedUnsigned => fits(left.checked_add(right))?,
                    BinaryOp::SubtractCheckedUnsigned => fits(left.checked_sub(right))?,
                    BinaryOp::MultiplyCheckedUnsigned => fits(left.checked_mul(right))?,
                    BinaryOp::Min | BinaryOp::Max => unreachable!("{op:?} on integers"),
                };
                Ok(result.into())
            }

            #[inline(always)]
            pub fn compare(condition: Condition, left: $unsigned, right: $unsigned) -> bool {
                match condition {
                    Condition::Equal => left == right,
                    Condition::NotEqual => left != right,
                    Condition::Less => (left as $signed) < right as $signed,
                    Condition::LessOrEqual => left as $signed <= right as $signed,
                    Condition::Greater => left as $signed > right as $signed,
                    Condition::GreaterOrEqual => left as $signed >= right as $signed,
                    Condition::LessUnsigned => left < right,
                    Condition::LessOrEqualUnsigned => left <= right,
                    Condition::GreaterUnsigned => left > right,
                    Condition::GreaterOrEqualUnsigned => left >= right,
                }
            }
        }
    };
}

/// Writes one body for both widths of float.
macro_rules! float_operators {
    ($module:ident, $float:ty) => {
        mod $module {
            use super::*;

            type Math = libm::Libm<$float>;

            #[inline(always)]
            fn float(bits: u64) -> $float {
                <$float>::from_bits(bits as _)
            }

            #[inline(always)]
            pub fn unary(op: UnaryOp, bits: u64) -> u64 {
                let value = float(bits);
                let result = match op {
                    UnaryOp::Negate => -value,
                    UnaryOp::Abs => value.abs(),
                    UnaryOp::Sqrt => Math::sqrt(value),
                    UnaryOp::Floor => Math::floor(value),
                    UnaryOp::Ceiling => Math::ceil(value),
                    UnaryOp::Truncate => Math::trunc(value),
                    UnaryOp::RoundToEven => Math::roundeven(value),
                    UnaryOp::Reinterpret => value,
                    _ => unreachable!("{op:?} on a float"),
                };
                result.to_bits().into()
            }

            #[inline(always)]
            pub fn binary(op: BinaryOp, left: u64, right: u64) -> u64 {
                let (left, right) = (float(left), float(right));
                let result = match op {
                    BinaryOp::Add => left + right,
                    BinaryOp::Subtract => left - right,
                    BinaryOp::Multiply => left * right,
                    BinaryOp::Divide => left / right,
                    BinaryOp::Remainder => Math::fmod(left, right),
                    BinaryOp::Min | BinaryOp::Max if left.is_nan() => left,
                    BinaryOp::Min | BinaryOp::Max if right.is_nan() => right,
                    BinaryOp::Min => core::cmp::min_by(left, right, <$float>::total_cmp),
                    BinaryOp::Max => core::cmp::max_by(left, right, <$float>::total_cmp),
                    _ => unreachable!("{op:?} on floats"),
                };
                result.to_bits().into()
            }

            #[inline(always)]
            pub fn fused_multiply_add(left: u64, right: u64, addend: u64) -> u64 {
                Math::fma(float(left), float(right), float(addend)).to_bits().into()
            }

            #[inline(always)]
            pub fn compare(condition: Condition, left: u64, right: u64) -> bool {
                let (left, right) = (float(left), float(right));
                let unordered = left.is_nan() || right.is_nan();
                match condition {
                    Condition::Equal => left == right,
                    Condition::NotEqual => left != right,
                    Condition::Less => left < right,
                    Condition::LessOrEqual => left <= right,
                    Condition::Greater => left > right,
                    Condition::GreaterOrEqual => left >= right,
                    Condition::LessUnsigned => unordered || left < right,
                    Condition::LessOrEqualUnsigned => unordered || left <= right,
                    Condition::GreaterUnsigned => unordered || left > right,
                    Condition::GreaterOrEqualUnsigned => unordered || left >= right,
                }
            }
        }
    };
}

integer_operators!(word, i32, u32);
integer_operators!(long, i64, u64);
float_operators!(single, f32);
float_operators!(double, f64);

#[inline(always)]
pub fn unary(op: UnaryOp, kind: Kind, value: u64) -> u64 {
    match kind {
        Kind::I32 => word::unary(op, value as u32),
        Kind::I64 | Kind::Ref => long::unary(op, value),
        Kind::F32 => single::unary(op, value),
        Kind::F64 => double::unary(op, value),
    }
}

#[inline(always)]
pub fn binary(op: BinaryOp, kind: Kind, left: u64, right: u64) -> Result<u64, Fault> {
    match kind {
        Kind::I32 => word::binary(op, left as u32, right as u32),
        Kind::I64 | Kind::Ref => long::binary(op, left, right),
        Kind::F32 => Ok(single::binary(op, left, right)),
        Kind::F64 => Ok(double::binary(op, left, right)),
    }
}

#[inline]
pub fn fused_multiply_add(kind: Kind, left: u64, right: u64, addend: u64) -> u64 {
    match kind {
        Kind::F32 => single::fused_multiply_add(left, right, addend),
        _ => double::fused_multiply_add(left, right, addend),
    }
}

#[inline(always)]
pub fn compare(condition: Condition, kind: Kind, left: u64, right: u64) -> bool {
    match kind {
        Kind::I32 => word::compare(condition, left as u32, right as u32),
        Kind::I64 | Kind::Ref => long::compare(condition, left, right),
        Kind::F32 => single::compare(condition, left, right),
        Kind::F64 => double::compare(condition, left, right),
    }
}

/// The low bits of `bits` as a register holds a `scalar`.
#[inline(always)]
pub fn normalize(scalar: Scalar, bits: u64) -> u64 {
    match scalar {
        Scalar::I8 => (bits as i8 as u32).into(),
        Scalar::U8 => (bits as u8).into(),
        Scalar::I16 => (bits as i16 as u32).into(),
        Scalar::U16 => (bits as u16).into(),
        Scalar::I32 | Scalar::U32 | Scalar::F32 => (bits as u32).into(),
        _ => bits,
    }
}

/// An index of this type, as an address takes it.
#[inline(always)]
pub fn extend(scalar: Scalar, index: u64) -> u64 {
    match scalar.kind() {
        Kind::I32 if scalar.is_signed() => index as i32 as u64,
        Kind::I32 => (index as u32).into(),
        _ => index,
    }
}

#[inline(always)]
pub fn convert(Conversion { from, to, checked }: Conversion, bits: u64) -> Result<u64, Fault> {
    let extended = match from {
        Scalar::F32 => return from_float(f32::from_bits(bits as u32).into(), to, checked),
        Scalar::F64 => return from_float(f64::from_bits(bits), to, checked),
        _ if from.size() == 8 => bits,
        _ if from.is_signed() => bits as i32 as u64,
        _ => (bits as u32).into(),
    };
    let is_negative = from.is_signed() && (extended as i64) < 0;
    Ok(match to {
        Scalar::F32 => (if is_negative { extended as i64 as f32 } else { extended as f32 }).to_bits().into(),
        Scalar::F64 => (if is_negative { extended as i64 as f64 } else { extended as f64 }).to_bits(),
        _ if checked => return narrow(if is_negative { (extended as i64).into() } else { extended.into() }, to),
        _ => normalize(to, extended),
    })
}

#[inline(always)]
fn from_float(value: f64, to: Scalar, checked: bool) -> Result<u64, Fault> {
    Ok(match to {
        Scalar::F32 => (value as f32).to_bits().into(),
        Scalar::F64 => value.to_bits(),
        _ if checked && value.is_nan() => return Err(Fault::Overflow),
        _ if checked => return narrow(value as i128, to),
        Scalar::U32 => (value as u32).into(),
        Scalar::U64 => value as u64,
        Scalar::I64 => value as i64 as u64,
        _ => normalize(to, value as i32 as u64),
    })
}

fn narrow(value: i128, to: Scalar) -> Result<u64, Fault> {
    let beyond = value >> (to.size() * 8 - u32::from(to.is_signed()));
    let fits = beyond == 0 || beyond == -1 && to.is_signed();
    if fits { Ok(normalize(to, value as u64)) } else { Err(Fault::Overflow) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn divisions_fault_as_the_standard_says() {
        let minimum = u64::from(i32::MIN as u32);
        assert_eq!(binary(BinaryOp::Divide, Kind::I32, minimum, u64::MAX), Err(Fault::Overflow));
        assert_eq!(binary(BinaryOp::Remainder, Kind::I32, minimum, u64::MAX), Err(Fault::Overflow));
        assert_eq!(binary(BinaryOp::DivideUnsigned, Kind::I32, 1, 1 << 32), Err(Fault::DivideByZero));
        assert_eq!(binary(BinaryOp::Divide, Kind::I64, minimum, u64::MAX), Ok(i64::from(i32::MIN) as u64));
    }

    #[test]
    fn floats_saturate_unless_checked() {
        let from = |value: f64, to, checked| convert(Conversion { from: Scalar::F64, to, checked }, value.to_bits());
        assert_eq!(from(1e30, Scalar::I32, false), Ok(0x7FFF_FFFF));
        assert_eq!(from(1e30, Scalar::I8, false), Ok(0xFFFF_FFFF));
        assert_eq!(from(f64::NAN, Scalar::U64, false), Ok(0));
        assert_eq!(from(-0.9, Scalar::U8, true), Ok(0));
        assert_eq!(from(-128.9, Scalar::I8, true), Ok(0xFFFF_FF80));
        assert_eq!(from(256.0, Scalar::U8, true), Err(Fault::Overflow));
        assert_eq!(from(9_223_372_036_854_775_808.0, Scalar::I64, true), Err(Fault::Overflow));
    }

    #[test]
    fn minimum_orders_zeros_and_prefers_nan() {
        let min = |left: f64, right: f64| binary(BinaryOp::Min, Kind::F64, left.to_bits(), right.to_bits()).unwrap();
        assert_eq!(min(0.0, -0.0), (-0.0_f64).to_bits());
        assert!(f64::from_bits(min(1.0, f64::NAN)).is_nan());
    }
}
