//! Addition, subtraction, multiplication and division.

use super::Form;
use crate::{Reg, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddSub {
    Add,
    Adds,
    Sub,
    Subs,
}

impl AddSub {
    /// The operation that gives the same result from the negated operand.
    pub const fn opposite(self) -> Self {
        [Self::Sub, Self::Subs, Self::Add, Self::Adds][self as usize]
    }
}

/// Twelve bits, perhaps shifted left by twelve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Imm12(u16);

impl Imm12 {
    pub const ZERO: Self = Self(0);
    /// For an instruction whose upper twelve bits are filled in later.
    pub const SHIFTED_ZERO: Self = Self(1 << 12);

    pub const fn new(value: u64) -> Option<Self> {
        if value < 1 << 12 {
            Some(Self(value as u16))
        } else if value & !0xFF_F000 == 0 {
            Some(Self(1 << 12 | (value >> 12) as u16))
        } else {
            None
        }
    }

    pub const fn byte(value: u8) -> Self {
        Self(value as u16)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shift {
    Lsl,
    Lsr,
    Asr,
    /// Not for addition or subtraction.
    Ror,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extend {
    Uxtb,
    Uxth,
    Uxtw,
    Uxtx,
    Sxtb,
    Sxth,
    Sxtw,
}

/// `n` may be SP, and so may `d` unless flags are set.
pub const fn add_sub_immediate(op: AddSub, width: Width, d: Reg, n: Reg, immediate: Imm12) -> u32 {
    0x1100_0000 | width.sf() | (op as u32) << 29 | (immediate.0 as u32) << 10 | n.at(5) | d.at(0)
}

pub const fn add_sub_shifted(op: AddSub, width: Width, d: Reg, n: Reg, m: Reg, shift: Shift, amount: u8) -> u32 {
    debug_assert!((amount as u32) < width.bits() && !matches!(shift, Shift::Ror));
    let operand = (shift as u32) << 22 | m.at(16) | (amount as u32) << 10;
    0x0B00_0000 | width.sf() | (op as u32) << 29 | operand | n.at(5) | d.at(0)
}

pub const fn add_sub(op: AddSub, width: Width, d: Reg, n: Reg, m: Reg) -> u32 {
    add_sub_shifted(op, width, d, n, m, Shift::Lsl, 0)
}

/// `n` may be SP, and so may `d` unless flags are set.
pub const fn add_sub_extended(op: AddSub, width: Width, d: Reg, n: Reg, m: Reg, extend: Extend, amount: u8) -> u32 {
    debug_assert!(amount <= 4);
    let operand = m.at(16) | (extend as u32) << 13 | (amount as u32) << 10;
    0x0B20_0000 | width.sf() | (op as u32) << 29 | operand | n.at(5) | d.at(0)
}

/// The long and high forms need [`Width::W64`], and the high forms a zero addend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Multiply {
    Madd = 0,
    Msub = 0x8000,
    Smaddl = 0x20_0000,
    Smsubl = 0x20_8000,
    Umaddl = 0xA0_0000,
    Umsubl = 0xA0_8000,
    Smulh = 0x40_0000,
    Umulh = 0xC0_0000,
}

pub const fn multiply(op: Multiply, width: Width, d: Reg, n: Reg, m: Reg, addend: Reg) -> u32 {
    0x1B00_0000 | width.sf() | op as u32 | m.at(16) | addend.at(10) | n.at(5) | d.at(0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Udiv = 2,
    Sdiv = 3,
    Lsl = 8,
    Lsr = 9,
    Asr = 10,
    Ror = 11,
}

pub const fn binary(op: Binary, width: Width, d: Reg, n: Reg, m: Reg) -> u32 {
    0x1AC0_0000 | width.sf() | m.at(16) | (op as u32) << 10 | n.at(5) | d.at(0)
}

pub(super) const FORMS: &[Form] = &[
    Form(0x7FFF_FFE0, 0x1100_03E0, "mov {S0}, {S5}"),
    Form(0x7FFF_FC1F, 0x1100_001F, "mov {S0}, {S5}"),
    Form(0x3F80_001F, 0x3100_001F, "{30:cmn|cmp} {S5}, {imm12}"),
    Form(0x1F80_0000, 0x1100_0000, "{29:add|adds|sub|subs} {S0}, {S5}, {imm12}"),
    Form(0x3F20_001F, 0x2B00_001F, "{30:cmn|cmp} {R5}, {shifted}"),
    Form(0x5F20_03E0, 0x4B00_03E0, "{29:neg|negs} {R0}, {shifted}"),
    Form(0x1F20_0000, 0x0B00_0000, "{29:add|adds|sub|subs} {R0}, {R5}, {shifted}"),
    Form(0x3FE0_001F, 0x2B20_001F, "{30:cmn|cmp} {S5}, {extended}"),
    Form(0x1FE0_0000, 0x0B20_0000, "{29:add|adds|sub|subs} {S0}, {S5}, {extended}"),
    Form(0x7FE0_7C00, 0x1B00_7C00, "{15:mul|mneg} {R0}, {R5}, {R16}"),
    Form(0x7FE0_0000, 0x1B00_0000, "{15:madd|msub} {R0}, {R5}, {R16}, {R10}"),
    Form(0xFF60_7C00, 0x9B20_7C00, "{23:s|u}{15:mull|mnegl} {X0}, {W5}, {W16}"),
    Form(0xFF60_0000, 0x9B20_0000, "{23:s|u}{15:maddl|msubl} {X0}, {W5}, {W16}, {X10}"),
    Form(0xFF60_FC00, 0x9B40_7C00, "{23:s|u}mulh {X0}, {X5}, {X16}"),
    Form(0x7FE0_F800, 0x1AC0_0800, "{10:udiv|sdiv} {R0}, {R5}, {R16}"),
    Form(0x7FE0_F000, 0x1AC0_2000, "{10:lsl|lsr|asr|ror} {R0}, {R5}, {R16}"),
];
