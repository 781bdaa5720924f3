//! Branches and other instructions that name a place in the code. They start with an offset of zero, which
//! [`with_offset`] replaces.

use super::Form;
use crate::{Condition, Reg, Width};

pub const B: u32 = 0x1400_0000;
pub const BL: u32 = 0x9400_0000;
pub const RET: u32 = 0xD65F_03C0;
pub const NOP: u32 = 0xD503_201F;

pub const fn br(n: Reg) -> u32 {
    0xD61F_0000 | n.at(5)
}

pub const fn blr(n: Reg) -> u32 {
    0xD63F_0000 | n.at(5)
}

pub const fn brk(code: u16) -> u32 {
    0xD420_0000 | (code as u32) << 5
}

pub const fn adr(d: Reg) -> u32 {
    0x1000_0000 | d.at(0)
}

/// What a conditional branch tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Flags(Condition),
    Zero(Width, Reg),
    NotZero(Width, Reg),
    BitClear(Reg, u8),
    BitSet(Reg, u8),
}

impl Test {
    pub const fn inverted(self) -> Self {
        match self {
            Self::Flags(condition) => Self::Flags(condition.inverted()),
            Self::Zero(width, t) => Self::NotZero(width, t),
            Self::NotZero(width, t) => Self::Zero(width, t),
            Self::BitClear(t, bit) => Self::BitSet(t, bit),
            Self::BitSet(t, bit) => Self::BitClear(t, bit),
        }
    }
}

pub const fn branch_if(test: Test) -> u32 {
    const fn bit_fields(t: Reg, bit: u8) -> u32 {
        debug_assert!(bit < 64);
        (bit as u32 >> 5) << 31 | (bit as u32 & 31) << 19 | t.at(0)
    }
    match test {
        Test::Flags(condition) => 0x5400_0000 | condition as u32,
        Test::Zero(width, t) => 0x3400_0000 | width.sf() | t.at(0),
        Test::NotZero(width, t) => 0x3500_0000 | width.sf() | t.at(0),
        Test::BitClear(t, bit) => 0x3600_0000 | bit_fields(t, bit),
        Test::BitSet(t, bit) => 0x3700_0000 | bit_fields(t, bit),
    }
}

/// The position and the length of a word's offset field.
pub(crate) const fn offset_field(word: u32) -> (u32, u32) {
    if word & 0x7C00_0000 == B {
        (0, 26)
    } else if word & 0x7E00_0000 == 0x3600_0000 {
        (5, 14)
    } else {
        (5, 19)
    }
}

/// Retargets a branch or an `adr` to the instruction `words` after itself, if it reaches that far.
pub const fn with_offset(word: u32, words: i64) -> Option<u32> {
    let (at, length) = offset_field(word);
    if words < -(1 << (length - 1)) || words >= 1 << (length - 1) {
        return None;
    }
    let mask = ((1 << length) - 1) << at;
    Some(word & !mask | (words as u32) << at & mask)
}

pub(super) const FORMS: &[Form] = &[
    Form(0x7C00_0000, B, "{31:b|bl} {target}"),
    Form(0xFF00_0010, 0x5400_0000, "b.{C0} {target}"),
    Form(0x7E00_0000, 0x3400_0000, "{24:cbz|cbnz} {R0}, {target}"),
    Form(0x7E00_0000, 0x3600_0000, "{24:tbz|tbnz} {R0}, {bit}, {target}"),
    Form(0xFF00_0000, 0x1000_0000, "adr {X0}, {target}"),
    Form(0xFFDF_FC1F, 0xD61F_0000, "{21:br|blr} {X5}"),
    Form(!0, RET, "ret"),
    Form(!0, NOP, "nop"),
    Form(0xFFE0_001F, 0xD420_0000, "brk {x5:16}"),
];
