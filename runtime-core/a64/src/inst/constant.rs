//! Building integers in registers.

use super::{Bitmask, Form, Logical, logical_immediate};
use crate::{Reg, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MoveWide {
    Movn = 0,
    Movz = 2,
    Movk = 3,
}

/// `halfword` counts from the low end.
pub const fn move_wide(op: MoveWide, width: Width, d: Reg, value: u16, halfword: u32) -> u32 {
    debug_assert!(halfword * 16 < width.bits());
    0x1280_0000 | width.sf() | (op as u32) << 29 | halfword << 21 | (value as u32) << 5 | d.at(0)
}

/// The one to four instructions that leave `value` in `d`. They keep the flags.
pub fn constant(d: Reg, value: u64) -> impl ExactSizeIterator<Item = u32> {
    let width = if value >> 32 == 0 { Width::W32 } else { Width::W64 };
    let halfword = |index: u32| (value >> (16 * index)) as u16;
    let unlike = |filler: u16| (0..width.bits() / 16).filter(move |&index| halfword(index) != filler);
    let (zeros, ones) = (unlike(0).count(), unlike(!0).count());
    let (first, filler) = if ones < zeros { (MoveWide::Movn, !0) } else { (MoveWide::Movz, 0) };

    let mut words = [move_wide(first, width, d, 0, 0); 4];
    let mut count = 0;
    if zeros.min(ones) > 1
        && let Some(mask) = Bitmask::new(width, value)
    {
        words[0] = logical_immediate(Logical::Orr, width, d, Reg::ZERO, mask);
    } else {
        for index in unlike(filler) {
            words[count] = match count {
                0 => move_wide(first, width, d, halfword(index) ^ filler, index),
                _ => move_wide(MoveWide::Movk, width, d, halfword(index), index),
            };
            count += 1;
        }
    }
    words.into_iter().take(count.max(1))
}

pub(super) const FORMS: &[Form] = &[
    Form(0x7F80_0000, 0x7280_0000, "movk {R0}, {x5:16}{21:|, lsl #16|, lsl #32|, lsl #48}"),
    Form(0x3F80_0000, 0x1280_0000, "mov {R0}, {wide}"),
];
