//! Ordered and exclusive transfers, and barriers. The transfers take general registers and an aligned address.

use super::{Access, Form};
use crate::Reg;

pub const CLREX: u32 = 0xD503_3F5F;
pub const ISB: u32 = 0xD503_3FDF;

/// Which accesses a barrier orders, in the inner shareable domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    /// Earlier loads before all later accesses.
    Loads = 9,
    /// Earlier stores before later stores.
    Stores = 10,
    Full = 11,
}

pub const fn dmb(barrier: Barrier) -> u32 {
    0xD503_30BF | (barrier as u32) << 8
}

const fn ordered(bits: u32, access: Access, t: Reg, base: Reg) -> u32 {
    debug_assert!(access.bytes() <= 8 && !t.is_vector());
    bits | access.log2_bytes() << 30 | base.at(5) | t.at(0)
}

pub const fn ldar(access: Access, t: Reg, base: Reg) -> u32 {
    ordered(0x08DF_FC00, access, t, base)
}

pub const fn stlr(access: Access, t: Reg, base: Reg) -> u32 {
    ordered(0x089F_FC00, access, t, base)
}

pub const fn ldaxr(access: Access, t: Reg, base: Reg) -> u32 {
    ordered(0x085F_FC00, access, t, base)
}

/// `status`, which must differ from the other two, becomes zero if the store took place.
pub const fn stlxr(access: Access, status: Reg, t: Reg, base: Reg) -> u32 {
    ordered(0x0800_FC00, access, t, base) | status.at(16)
}

pub(super) const FORMS: &[Form] = &[
    Form(0x3FBF_FC00, 0x089F_FC00, "{22:stlr|ldar}{30:b|h||} {30:w|w|w|x}{N0}, [{P5}]"),
    Form(0x3FFF_FC00, 0x085F_FC00, "ldaxr{30:b|h||} {30:w|w|w|x}{N0}, [{P5}]"),
    Form(0x3FE0_FC00, 0x0800_FC00, "stlxr{30:b|h||} {W16}, {30:w|w|w|x}{N0}, [{P5}]"),
    Form(0xFFFF_FCFF, 0xD503_38BF, "dmb {8:#8|ishld|ishst|ish}"),
    Form(!0, CLREX, "clrex"),
    Form(!0, ISB, "isb"),
];
