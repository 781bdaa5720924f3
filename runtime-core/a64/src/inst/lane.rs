//! Advanced SIMD: moves of one lane. A scalar is in a general register, or in the lowest lane of a vector register.

use super::{Form, Lanes};
use crate::Reg;

const fn lane_field(bytes: u32, index: u8) -> u32 {
    debug_assert!(bytes * (index as u32) < 16);
    (bytes * (2 * index as u32 + 1)) << 16
}

pub const fn duplicate(lanes: Lanes, d: Reg, scalar: Reg) -> u32 {
    let bits = if scalar.is_vector() { 0x0E00_0400 } else { 0x0E00_0C00 };
    bits | lanes.q() | lane_field(lanes.bytes(), 0) | scalar.at(5) | d.at(0)
}

pub const fn insert_lane(bytes: u32, d: Reg, index: u8, scalar: Reg) -> u32 {
    (if scalar.is_vector() { 0x6E00_0400 } else { 0x4E00_1C00 }) | lane_field(bytes, index) | scalar.at(5) | d.at(0)
}

/// A signed lane of one or two bytes is extended to 32 bits.
pub const fn extract_lane(bytes: u32, is_signed: bool, scalar: Reg, n: Reg, index: u8) -> u32 {
    let bits = match bytes {
        _ if scalar.is_vector() => 0x5E00_0400,
        1 | 2 if is_signed => 0x0E00_2C00,
        8 => 0x4E00_3C00,
        _ => 0x0E00_3C00,
    };
    bits | lane_field(bytes, index) | n.at(5) | scalar.at(0)
}

pub(super) const FORMS: &[Form] = &[
    Form(0xBFE0_FC00, 0x0E00_0400, "dup v{u0:5}.{filled}, v{u5:5}.{lane}"),
    Form(0xBFE0_FC00, 0x0E00_0C00, "dup v{u0:5}.{filled}, {general}{N5}"),
    Form(0xFFE0_FC00, 0x6E00_0400, "mov v{u0:5}.{lane}, v{u5:5}.{size}[0]"),
    Form(0xFFE0_FC00, 0x4E00_1C00, "mov v{u0:5}.{lane}, {general}{N5}"),
    Form(0xFFE0_FC00, 0x5E00_0400, "mov {size}{u0:5}, v{u5:5}.{lane}"),
    Form(0xBFE3_FC00, 0x0E00_3C00, "mov {general}{N0}, v{u5:5}.{lane}"),
    Form(0xFFE0_EC00, 0x0E00_2C00, "{12:s|u}mov {W0}, v{u5:5}.{lane}"),
];
