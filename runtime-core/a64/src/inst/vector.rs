//! Advanced SIMD.

use super::Form;
use crate::Reg;

pub const fn vector_zero(d: Reg) -> u32 {
    0x6F00_E400 | d.at(0)
}

pub const fn vector_mov(d: Reg, n: Reg) -> u32 {
    0x4EA0_1C00 | n.at(16) | n.at(5) | d.at(0)
}

pub const fn vector_of_doublewords(d: Reg, n: Reg) -> u32 {
    0x4E08_0C00 | n.at(5) | d.at(0)
}

/// Counts the ones in each of the low eight bytes.
pub const fn count_bits_of_bytes(d: Reg, n: Reg) -> u32 {
    0x0E20_5800 | n.at(5) | d.at(0)
}

/// Adds up the low eight bytes.
pub const fn sum_bytes(d: Reg, n: Reg) -> u32 {
    0x0E31_B800 | n.at(5) | d.at(0)
}

pub(super) const FORMS: &[Form] = &[
    Form(0xFFFF_FFE0, 0x6F00_E400, "movi v{u0:5}.2d, #0"),
    Form(0xFFE0_FC00, 0x4EA0_1C00, "mov v{u0:5}.16b, v{u5:5}.16b"),
    Form(0xFFFF_FC00, 0x4E08_0C00, "dup v{u0:5}.2d, {X5}"),
    Form(0xFFFF_FC00, 0x0E20_5800, "cnt v{u0:5}.8b, v{u5:5}.8b"),
    Form(0xFFFF_FC00, 0x0E31_B800, "addv b{u0:5}, v{u5:5}.8b"),
];
