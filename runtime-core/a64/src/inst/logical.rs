//! Bitwise operations.

use super::{Form, Shift};
use crate::{Reg, Width};

/// The last four invert their second operand, and take no immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Logical {
    And,
    Orr,
    Eor,
    Ands,
    Bic,
    Orn,
    Eon,
    Bics,
}

/// A rotated run of ones, repeated to fill the register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bitmask(u16);

impl Bitmask {
    pub const fn new(width: Width, value: u64) -> Option<Self> {
        let value = match width {
            Width::W32 => (value & 0xFFFF_FFFF) * 0x1_0000_0001,
            Width::W64 => value,
        };
        if value == 0 || value == u64::MAX {
            return None;
        }
        // Rotate a run of ones down to bit 0; the zeros on top then end the last period.
        let rotation = (value & value.wrapping_add(1)).trailing_zeros() % 64;
        let aligned = value.rotate_right(rotation);
        let ones = aligned.trailing_ones();
        let period = ones + aligned.leading_zeros();
        if value.rotate_right(period) != value {
            return None;
        }
        let immr = rotation.wrapping_neg() & (period - 1);
        let imms = ((period * 2).wrapping_neg() | (ones - 1)) & 63;
        Some(Self(((period >> 6) << 12 | immr << 6 | imms) as u16))
    }

    /// The value that the 13 bits N, immr and imms stand for.
    pub(crate) fn expand(fields: u32) -> u64 {
        let period = 1 << ((fields >> 12 & 1) << 6 | !fields & 63 | 1).ilog2();
        let run = u64::MAX >> (63 - (fields & (period - 1)));
        (0..64 / period).fold(0u64, |all, index| all | run << (index * period)).rotate_right(fields >> 6 & 63)
    }
}

pub const fn logical_immediate(op: Logical, width: Width, d: Reg, n: Reg, mask: Bitmask) -> u32 {
    debug_assert!((op as u32) < 4);
    0x1200_0000 | width.sf() | (op as u32) << 29 | (mask.0 as u32) << 10 | n.at(5) | d.at(0)
}

pub const fn logical_shifted(op: Logical, width: Width, d: Reg, n: Reg, m: Reg, shift: Shift, amount: u8) -> u32 {
    debug_assert!((amount as u32) < width.bits());
    let operand = (shift as u32) << 22 | (op as u32 >> 2) << 21 | m.at(16) | (amount as u32) << 10;
    0x0A00_0000 | width.sf() | (op as u32 & 3) << 29 | operand | n.at(5) | d.at(0)
}

pub const fn logical(op: Logical, width: Width, d: Reg, n: Reg, m: Reg) -> u32 {
    logical_shifted(op, width, d, n, m, Shift::Lsl, 0)
}

/// Neither register may be SP.
pub const fn mov(width: Width, d: Reg, m: Reg) -> u32 {
    logical(Logical::Orr, width, d, Reg::ZERO, m)
}

pub(super) const FORMS: &[Form] = &[
    Form(0x7F80_03E0, 0x3200_03E0, "mov {S0}, {bitmask}"),
    Form(0x7F80_001F, 0x7200_001F, "tst {R5}, {bitmask}"),
    Form(0x1F80_0000, 0x1200_0000, "{29:and|orr|eor|ands} {S0}, {R5}, {bitmask}"),
    Form(0x7FE0_FFE0, 0x2A00_03E0, "mov {R0}, {R16}"),
    Form(0x7F20_03E0, 0x2A20_03E0, "mvn {R0}, {shifted}"),
    Form(0x7F20_001F, 0x6A00_001F, "tst {R5}, {shifted}"),
    Form(0x1F20_0000, 0x0A00_0000, "{29:and|orr|eor|ands} {R0}, {R5}, {shifted}"),
    Form(0x1F20_0000, 0x0A20_0000, "{29:bic|orn|eon|bics} {R0}, {R5}, {shifted}"),
];
