//! The operators on vectors of 8 or 16 bytes, and what they compute.

use crate::evaluate::{binary, compare, convert, fused_multiply_add, normalize, unary};
use crate::{BinaryOp, Condition, Conversion, UnaryOp};
use cilica_types::Scalar;

/// Operands and results are vectors unless an operator says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VectorOperator {
    Add,
    Subtract,
    /// Not on 64-bit integers, nor are `Min` and `Max`.
    Multiply,
    Min,
    Max,
    /// On floats only.
    Divide,
    /// On integers only.
    AddSaturating,
    SubtractSaturating,
    And,
    Or,
    Xor,
    AndNot,
    /// A comparison gives all ones or all zeros in each lane.
    Equal,
    Greater,
    GreaterOrEqual,
    /// Halves the lanes of two whole vectors, the first's below the second's.
    Narrow,
    /// The bytes of the first at the indices in the second, or zero past its end. On whole vectors only.
    ShuffleBytes,

    /// (mask, where it is one, where it is zero)
    Select,
    /// (addend, left, right), on floats.
    FusedMultiplyAdd,

    Not,
    Negate,
    /// Not on unsigned integers.
    Abs,
    /// From here to `RoundToEven`, on floats only.
    Sqrt,
    Floor,
    Ceiling,
    Truncate,
    RoundToEven,
    /// To and from the floats that are as wide as the lane, which is an integer.
    ToFloat,
    FromFloat,
    /// Doubles the lanes of one half of a whole vector.
    WidenLower,
    WidenUpper,

    /// (vector, `I32` amount, taken modulo the lane's width), on integers. A signed lane keeps its sign.
    ShiftLeft,
    ShiftRight,
    /// (scalar): a vector of it.
    Splat,
    /// (whole vector, scalar): replaces this lane.
    Insert(u8),

    /// The rest give scalars. This lane of a whole vector.
    Extract(u8),
    /// Floats are added in neighbouring pairs.
    Sum,
    /// An `I32` with the top bit of each lane.
    SignBits,
    /// An `I64` that is zero if, and only if, the vector is.
    AnyBits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VectorOp {
    pub operator: VectorOperator,
    pub lane: Scalar,
    /// The vectors have 8 bytes, not 16.
    pub is_half: bool,
}

use VectorOperator::*;

impl VectorOp {
    pub fn bytes(self) -> u32 {
        if self.is_half { 8 } else { 16 }
    }

    pub fn lanes(self) -> u32 {
        self.bytes() / self.lane.size()
    }

    pub fn arity(self) -> usize {
        match self.operator {
            Select | FusedMultiplyAdd => 3,
            Not | Negate | Abs | Sqrt | Floor | Ceiling | Truncate | RoundToEven | ToFloat | FromFloat => 1,
            WidenLower | WidenUpper | Splat | Extract(_) | Sum | SignBits | AnyBits => 1,
            _ => 2,
        }
    }

    pub fn takes_vector(self, operand: usize) -> bool {
        !matches!((self.operator, operand), (Splat, _) | (ShiftLeft | ShiftRight | Insert(_), 1))
    }

    /// The type of the result, unless that is a vector.
    pub fn scalar_result(self) -> Option<Scalar> {
        match self.operator {
            Extract(_) | Sum => Some(self.lane),
            SignBits => Some(Scalar::U32),
            AnyBits => Some(Scalar::U64),
            _ => None,
        }
    }

    /// A scalar, operand or result, is in the low bits as a register holds it. So is a half vector.
    #[inline]
    pub fn evaluate(self, operands: [u128; 3]) -> u128 {
        self.on_text(operands[0], operands[1]).unwrap_or_else(|| self.lane_by_lane(operands))
    }

    /// The operators that searching and converting text spend their time in, on whole vectors of bytes or characters.
    fn on_text(self, first: u128, second: u128) -> Option<u128> {
        macro_rules! among {
            ($lane:ty, $signed:ty, $count:literal) => {{
                let lanes = |vector: u128| -> [$lane; $count] {
                    let bytes = vector.to_le_bytes();
                    core::array::from_fn(|index| <$lane>::from_le_bytes(bytes.as_chunks().0[index]))
                };
                let (left, right, is_signed) = (lanes(first), lanes(second), self.lane.is_signed());
                let mask = |holds: bool| <$lane>::from(holds).wrapping_neg();
                macro_rules! each {
                    (|$a:pat_param, $b:pat_param| $result:expr) => {
                        core::array::from_fn(|index| {
                            let ($a, $b) = (left[index], right[index]);
                            $result
                        })
                    };
                }
                let results: [$lane; $count] = match self.operator {
                    Splat => [first as $lane; $count],
                    Equal => each!(|a, b| mask(a == b)),
                    Add => each!(|a, b| a.wrapping_add(b)),
                    Subtract => each!(|a, b| a.wrapping_sub(b)),
                    Greater if is_signed => each!(|a, b| mask(a as $signed > b as $signed)),
                    Greater => each!(|a, b| mask(a > b)),
                    SignBits => {
                        let signs = left.iter().rfold(0, |bits, &lane| bits << 1 | u32::from((lane as $signed) < 0));
                        return Some(signs.into());
                    }
                    _ => return None,
                };
                let mut bytes = [0; 16];
                bytes.as_chunks_mut().0.iter_mut().zip(results).for_each(|(place, lane)| *place = lane.to_le_bytes());
                Some(u128::from_le_bytes(bytes))
            }};
        }
        match self.lane {
            _ if self.is_half => None,
            Scalar::U8 | Scalar::I8 => among!(u8, i8, 16),
            Scalar::U16 | Scalar::I16 => among!(u16, i16, 8),
            _ => None,
        }
    }

    fn lane_by_lane(self, [first, second, third]: [u128; 3]) -> u128 {
        let (lane, lanes) = (self.lane, self.lanes());
        let get = |vector, index| lane_of(vector, lane, index);
        let integer = |size: u32| [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64][size.ilog2() as usize];
        match self.operator {
            And => first & second,
            Or => first | second,
            Xor => first ^ second,
            AndNot => first & !second,
            Not => !first,
            Select => first & second | !first & third,
            AnyBits => (first != 0).into(),
            Splat => gather(lane, lanes, |_| first as u64),
            Insert(at) => {
                gather(lane, lanes, |index| if index == at.into() { second as u64 } else { get(first, index) })
            }
            Extract(at) => normalize(lane, get(first, at.into())).into(),
            SignBits => {
                (0..lanes).fold(0, |bits, index| bits | (first >> ((index + 1) * lane.size() * 8 - 1) & 1) << index)
            }
            ShuffleBytes => gather(Scalar::U8, 16, |index| {
                first.checked_shr(8 * lane_of(second, Scalar::U8, index) as u32).unwrap_or(0) as u64
            }),
            Sum => {
                let mut sums: [u64; 16] = core::array::from_fn(|index| get(first, index as u32 % lanes));
                for count in (0..lanes.ilog2()).rev().map(|level| 1 << level) {
                    (0..count)
                        .for_each(|index| sums[index] = on_lane(Add, lane, [sums[2 * index], sums[2 * index + 1], 0]));
                }
                normalize(lane, sums[0]).into()
            }
            Narrow => gather(integer(lane.size() / 2), lanes * 2, |index| {
                let wide = get(if index < lanes { first } else { second }, index % lanes);
                if lane.is_float() { converted(lane, Scalar::F32, wide) } else { wide }
            }),
            WidenLower | WidenUpper => gather(integer(lane.size() * 2), lanes / 2, |index| {
                let narrow = get(first, if self.operator == WidenUpper { index + lanes / 2 } else { index });
                if lane.is_float() { converted(lane, Scalar::F64, narrow) } else { narrow }
            }),
            ShiftLeft | ShiftRight => {
                let amount = second as u64 % u64::from(lane.size() * 8);
                gather(lane, lanes, |index| on_lane(self.operator, lane, [get(first, index), amount, 0]))
            }
            _ => gather(lane, lanes, |index| {
                on_lane(self.operator, lane, [get(first, index), get(second, index), get(third, index)])
            }),
        }
    }
}

/// Extended to 64 bits.
#[inline]
fn lane_of(vector: u128, lane: Scalar, index: u32) -> u64 {
    let unused = 64 - lane.size() * 8;
    let top = ((vector >> (index * lane.size() * 8)) as u64) << unused;
    if lane.is_signed() { (top as i64 >> unused) as u64 } else { top >> unused }
}

#[inline]
fn gather(lane: Scalar, lanes: u32, value: impl Fn(u32) -> u64) -> u128 {
    let bits = lane.size() * 8;
    (0..lanes).rfold(0, |vector, index| vector << bits | u128::from(value(index) & u64::MAX >> (64 - bits)))
}

fn converted(from: Scalar, to: Scalar, bits: u64) -> u64 {
    convert(Conversion { from, to, checked: false }, bits).expect("an unchecked conversion does not throw")
}

fn on_lane(operator: VectorOperator, lane: Scalar, [left, right, third]: [u64; 3]) -> u64 {
    let mask = |holds: bool| u64::from(holds).wrapping_neg();
    if lane.is_float() {
        let kind = lane.kind();
        let arithmetic = |op| binary(op, kind, left, right).expect("floats do not throw");
        return match operator {
            Add => arithmetic(BinaryOp::Add),
            Subtract => arithmetic(BinaryOp::Subtract),
            Multiply => arithmetic(BinaryOp::Multiply),
            Divide => arithmetic(BinaryOp::Divide),
            Min => arithmetic(BinaryOp::Min),
            Max => arithmetic(BinaryOp::Max),
            Equal => mask(compare(Condition::Equal, kind, left, right)),
            Greater => mask(compare(Condition::Greater, kind, left, right)),
            GreaterOrEqual => mask(compare(Condition::GreaterOrEqual, kind, left, right)),
            FusedMultiplyAdd => fused_multiply_add(kind, right, third, left),
            Negate => unary(UnaryOp::Negate, kind, left),
            Abs => unary(UnaryOp::Abs, kind, left),
            Sqrt => unary(UnaryOp::Sqrt, kind, left),
            Floor => unary(UnaryOp::Floor, kind, left),
            Ceiling => unary(UnaryOp::Ceiling, kind, left),
            Truncate => unary(UnaryOp::Truncate, kind, left),
            RoundToEven => unary(UnaryOp::RoundToEven, kind, left),
            _ => unreachable!("lowering applies no such operator to floats"),
        };
    }
    let exact = |bits: u64| if lane.is_signed() { i128::from(bits as i64) } else { bits.into() };
    let (a, b) = (exact(left), exact(right));
    let most = (1 << (lane.size() * 8 - u32::from(lane.is_signed()))) - 1;
    let saturated = |value: i128| value.clamp(if lane.is_signed() { !most } else { 0 }, most) as u64;
    let float = if lane.size() == 4 { Scalar::F32 } else { Scalar::F64 };
    match operator {
        Add => left.wrapping_add(right),
        Subtract => left.wrapping_sub(right),
        Multiply => left.wrapping_mul(right),
        Min => a.min(b) as u64,
        Max => a.max(b) as u64,
        AddSaturating => saturated(a + b),
        SubtractSaturating => saturated(a - b),
        Equal => mask(a == b),
        Greater => mask(a > b),
        GreaterOrEqual => mask(a >= b),
        Negate => left.wrapping_neg(),
        Abs => a.unsigned_abs() as u64,
        ShiftLeft => left << right,
        ShiftRight => (a >> right) as u64,
        ToFloat => converted(lane, float, left),
        FromFloat => converted(float, lane, left),
        _ => unreachable!("lowering applies no such operator to integers"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_for_text_gives_what_the_general_one_does() {
        let vectors = core::iter::successors(Some(1_u128), |seed| {
            Some(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15_F39C_C060) ^ seed >> 61)
        });
        for (first, other) in vectors.clone().zip(vectors.skip(500)).take(500) {
            // Some lanes are then equal.
            let second = first ^ other & other >> 7 & 0xFFFF_0000_FF00_00FF_0000_FFFF_0000_0000;
            for lane in [Scalar::U8, Scalar::I8, Scalar::U16, Scalar::I16] {
                for operator in [Splat, Equal, Add, Subtract, Greater, SignBits] {
                    let op = VectorOp { operator, lane, is_half: false };
                    assert_eq!(op.on_text(first, second), Some(op.lane_by_lane([first, second, 0])), "{op:?}");
                }
            }
        }
    }
}
