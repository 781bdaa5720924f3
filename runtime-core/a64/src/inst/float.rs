//! Scalar floating point.

use super::Form;
use crate::{Condition, Reg, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatUnary {
    Mov,
    Abs,
    Neg,
    Sqrt,
    /// From the other width.
    ToSingle,
    ToDouble,
    RoundToEven = 8,
    Ceiling,
    Floor,
    Truncate,
    RoundAway,
}

/// `width` is that of `n`.
pub const fn float_unary(op: FloatUnary, width: Width, d: Reg, n: Reg) -> u32 {
    0x1E20_4000 | width.ftype() | (op as u32) << 15 | n.at(5) | d.at(0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatBinary {
    Mul,
    Div,
    Add,
    Sub,
    Max,
    Min,
}

pub const fn float_binary(op: FloatBinary, width: Width, d: Reg, n: Reg, m: Reg) -> u32 {
    0x1E20_0800 | width.ftype() | m.at(16) | (op as u32) << 12 | n.at(5) | d.at(0)
}

pub const fn fmadd(width: Width, d: Reg, n: Reg, m: Reg, addend: Reg) -> u32 {
    0x1F00_0000 | width.ftype() | m.at(16) | addend.at(10) | n.at(5) | d.at(0)
}

pub const fn fcmp(width: Width, n: Reg, m: Reg) -> u32 {
    0x1E20_2000 | width.ftype() | m.at(16) | n.at(5)
}

pub const fn fcmp_zero(width: Width, n: Reg) -> u32 {
    0x1E20_2008 | width.ftype() | n.at(5)
}

pub const fn fcsel(width: Width, d: Reg, n: Reg, m: Reg, condition: Condition) -> u32 {
    0x1E20_0C00 | width.ftype() | m.at(16) | (condition as u32) << 12 | n.at(5) | d.at(0)
}

/// Loads the value with these bits, if it has a short enough exponent and fraction.
pub const fn fmov_immediate(width: Width, d: Reg, bits: u64) -> Option<u32> {
    let (unused, repeats) = match width {
        Width::W32 => (19, 5),
        Width::W64 => (48, 8),
    };
    let exponent_top = bits >> (unused + 6) & ((2 << repeats) - 1);
    if bits.trailing_zeros() < unused || (exponent_top != 1 << repeats && exponent_top != (1 << repeats) - 1) {
        return None;
    }
    let immediate = (bits >> (width.bits() - 1) & 1) << 7 | bits >> unused & 0x7F;
    Some(0x1E20_1000 | width.ftype() | (immediate as u32) << 13 | d.at(0))
}

/// Conversions to integers truncate and saturate, and give zero for a NaN. Moves need equal widths.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convert {
    FromSigned = 2,
    FromUnsigned = 3,
    MoveToInteger = 6,
    MoveFromInteger = 7,
    ToSigned = 0x18,
    ToUnsigned = 0x19,
}

pub const fn convert(op: Convert, integer: Width, float: Width, d: Reg, n: Reg) -> u32 {
    0x1E20_0000 | integer.sf() | float.ftype() | (op as u32) << 16 | n.at(5) | d.at(0)
}

pub(super) const FORMS: &[Form] = &[
    Form(0xFFBE_7C00, 0x1E20_4000, "{15:fmov|fabs|fneg|fsqrt} {F0}, {F5}"),
    Form(0xFFBF_7C00, 0x1E22_4000, "fcvt {15:s|d}{u0:5}, {F5}"),
    Form(0xFFBE_7C00, 0x1E24_4000, "frint{15:n|p|m|z} {F0}, {F5}"),
    Form(0xFFBF_FC00, 0x1E26_4000, "frinta {F0}, {F5}"),
    Form(0xFFA0_8C00, 0x1E20_0800, "{12:fmul|fdiv|fadd|fsub|fmax|fmin|fmaxnm|fminnm} {F0}, {F5}, {F16}"),
    Form(0xFFA0_8000, 0x1F00_0000, "fmadd {F0}, {F5}, {F16}, {F10}"),
    Form(0xFFA0_FC1F, 0x1E20_2000, "fcmp {F5}, {F16}"),
    Form(0xFFBF_FC1F, 0x1E20_2008, "fcmp {F5}, #0.0"),
    Form(0xFFA0_0C00, 0x1E20_0C00, "fcsel {F0}, {F5}, {F16}, {C12}"),
    Form(0xFFA0_1FE0, 0x1E20_1000, "fmov {F0}, {float}"),
    Form(0x7FBE_FC00, 0x1E22_0000, "{16:s|u}cvtf {F0}, {R5}"),
    Form(0x7FBE_FC00, 0x1E38_0000, "fcvtz{16:s|u} {R0}, {F5}"),
    Form(0x7FBF_FC00, 0x1E26_0000, "fmov {R0}, {F5}"),
    Form(0x7FBF_FC00, 0x1E27_0000, "fmov {F0}, {R5}"),
];
