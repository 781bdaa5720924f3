//! Bit fields, which also give constant shifts and extensions, and bit counting and reversal.

use super::{Form, Shift};
use crate::{Reg, Width};

/// What becomes of the bits around the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surround {
    Sign,
    Keep,
    Zero,
}

const fn bitfield(surround: Surround, width: Width, d: Reg, n: Reg, immr: u32, imms: u32) -> u32 {
    0x1300_0000 | width.sf() | (surround as u32) << 29 | width.ftype() | immr << 16 | imms << 10 | n.at(5) | d.at(0)
}

/// Moves the `length` bits at `lsb` down to bit 0.
pub const fn extract_field(surround: Surround, width: Width, d: Reg, n: Reg, lsb: u8, length: u8) -> u32 {
    debug_assert!(length > 0 && (lsb + length) as u32 <= width.bits());
    bitfield(surround, width, d, n, lsb as u32, (lsb + length - 1) as u32)
}

/// Moves the lowest `length` bits up to `lsb`.
pub const fn insert_field(surround: Surround, width: Width, d: Reg, n: Reg, lsb: u8, length: u8) -> u32 {
    debug_assert!(length > 0 && (lsb + length) as u32 <= width.bits());
    bitfield(surround, width, d, n, (lsb as u32).wrapping_neg() % width.bits(), length as u32 - 1)
}

pub const fn shift_immediate(shift: Shift, width: Width, d: Reg, n: Reg, amount: u8) -> u32 {
    let rest = width.bits() as u8 - amount;
    match shift {
        Shift::Lsl => insert_field(Surround::Zero, width, d, n, amount, rest),
        Shift::Lsr => extract_field(Surround::Zero, width, d, n, amount, rest),
        Shift::Asr => extract_field(Surround::Sign, width, d, n, amount, rest),
        Shift::Ror => 0x1380_0000 | width.sf() | width.ftype() | n.at(16) | (amount as u32) << 10 | n.at(5) | d.at(0),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Rbit,
    Rev16,
    Rev,
    Clz = 4,
}

pub const fn unary(op: Unary, width: Width, d: Reg, n: Reg) -> u32 {
    let whole_register = matches!((op, width), (Unary::Rev, Width::W64));
    0x5AC0_0000 | width.sf() | (op as u32 + whole_register as u32) << 10 | n.at(5) | d.at(0)
}

pub(super) const FORMS: &[Form] = &[
    Form(0x1F80_0000, 0x1300_0000, "{bitfield}"),
    Form(0x7FA0_0000, 0x1380_0000, "{rotation}, #{u10:6}"),
    Form(0x7FFF_F000, 0x5AC0_0000, "{10:rbit|rev16|rev|rev} {R0}, {R5}"),
    Form(0x7FFF_FC00, 0x5AC0_1000, "clz {R0}, {R5}"),
];
