//! Conditional selection and comparison.

use super::Form;
use crate::{Condition, Reg, Width};

/// What is done to the second operand when it is the one chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Select {
    Csel = 0,
    Csinc = 0x400,
    Csinv = 0x4000_0000,
    Csneg = 0x4000_0400,
}

pub const fn select(op: Select, width: Width, d: Reg, n: Reg, m: Reg, condition: Condition) -> u32 {
    0x1A80_0000 | width.sf() | op as u32 | m.at(16) | (condition as u32) << 12 | n.at(5) | d.at(0)
}

pub const fn cset(d: Reg, condition: Condition) -> u32 {
    select(Select::Csinc, Width::W32, d, Reg::ZERO, Reg::ZERO, condition.inverted())
}

/// Compares if the condition holds, and otherwise sets NZCV to `flags`.
pub const fn ccmp(width: Width, n: Reg, m: Reg, flags: u8, condition: Condition) -> u32 {
    debug_assert!(flags < 16);
    0x7A40_0000 | width.sf() | m.at(16) | (condition as u32) << 12 | n.at(5) | flags as u32
}

/// Like [`ccmp`], with a value from -31 to 31.
pub const fn ccmp_immediate(width: Width, n: Reg, value: i8, flags: u8, condition: Condition) -> u32 {
    debug_assert!(value.unsigned_abs() < 32 && flags < 16);
    let operand = ((value >= 0) as u32) << 30 | (value.unsigned_abs() as u32) << 16;
    0x3A40_0800 | width.sf() | operand | (condition as u32) << 12 | n.at(5) | flags as u32
}

/// Whether an instruction that the encoder makes writes the flags.
pub const fn sets_flags(word: u32) -> bool {
    matches!(word >> 24 & 0x7F, 0x31 | 0x71 | 0x2B | 0x6B | 0x6A | 0x3A | 0x7A)
        || word & 0x7F80_0000 == 0x7200_0000
        || word & 0xFF20_FC00 == 0x1E20_2000
}

pub(super) const FORMS: &[Form] = &[
    Form(0x7FFF_0FE0, 0x1A9F_07E0, "cset {R0}, {inverse}"),
    Form(0x7FFF_0FE0, 0x5A9F_03E0, "csetm {R0}, {inverse}"),
    Form(0x7FE0_0800, 0x1A80_0000, "{10:csel|csinc} {R0}, {R5}, {R16}, {C12}"),
    Form(0x7FE0_0800, 0x5A80_0000, "{10:csinv|csneg} {R0}, {R5}, {R16}, {C12}"),
    Form(0x3FE0_0C10, 0x3A40_0000, "{30:ccmn|ccmp} {R5}, {R16}, #{u0:4}, {C12}"),
    Form(0x3FE0_0C10, 0x3A40_0800, "{30:ccmn|ccmp} {R5}, #{u16:5}, #{u0:4}, {C12}"),
];
