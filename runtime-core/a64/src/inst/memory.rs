//! Plain loads and stores.

use super::{Extend, Form};
use crate::Reg;

/// The size of what is transferred, and how a load widens it. The register says whether it is a vector transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    U8,
    U16,
    U32,
    U64,
    /// For vector registers only.
    U128,
    /// Sign-extended to 32 bits.
    S8,
    S16,
    /// Sign-extended to 64 bits.
    S8To64,
    S16To64,
    S32To64,
}

impl Access {
    pub const fn log2_bytes(self) -> u32 {
        [0, 1, 2, 3, 4, 0, 1, 0, 1, 2][self as usize]
    }

    pub const fn bytes(self) -> u32 {
        1 << self.log2_bytes()
    }

    /// Whether [`Address::Offset`] can hold `offset`.
    pub const fn reaches(self, offset: i64) -> bool {
        self.scaled(offset).is_some() || (offset >= -256 && offset < 256)
    }

    /// Whether a pair can be transferred at `offset`.
    pub const fn pair_reaches(self, offset: i64) -> bool {
        let steps = offset >> self.log2_bytes();
        self.bytes() >= 4 && steps << self.log2_bytes() == offset && steps >= -64 && steps < 64
    }

    const fn scaled(self, offset: i64) -> Option<u32> {
        let steps = offset >> self.log2_bytes();
        if steps << self.log2_bytes() == offset && steps >= 0 && steps < 4096 { Some(steps as u32) } else { None }
    }
}

/// A base may be SP.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Address {
    Offset(Reg, i32),
    /// The base moves before the transfer.
    PreIndex(Reg, i32),
    /// The base moves after the transfer.
    PostIndex(Reg, i32),
    /// `extend` is `Uxtw`, `Uxtx` or `Sxtw`; `scaled` multiplies the index by the size. Not for pairs.
    Indexed {
        base: Reg,
        index: Reg,
        extend: Extend,
        scaled: bool,
    },
}

const fn transfer(opc: u32, access: Access, t: Reg, address: Address) -> u32 {
    const fn unscaled(base: Reg, offset: i32, mode: u32) -> u32 {
        debug_assert!(offset >= -256 && offset < 256);
        (offset as u32 & 0x1FF) << 12 | mode << 10 | base.at(5)
    }
    let address = match address {
        Address::Offset(base, offset) => match access.scaled(offset as i64) {
            Some(steps) => 1 << 24 | steps << 10 | base.at(5),
            None => unscaled(base, offset, 0),
        },
        Address::PostIndex(base, offset) => unscaled(base, offset, 1),
        Address::PreIndex(base, offset) => unscaled(base, offset, 3),
        Address::Indexed { base, index, extend, scaled } => {
            0x20_0800 | index.at(16) | (extend as u32) << 13 | (scaled as u32) << 12 | base.at(5)
        }
    };
    let size = (access.log2_bytes() & 3) << 30 | (access.log2_bytes() >> 2) << 23;
    0x3800_0000 | size | (t.is_vector() as u32) << 26 | opc << 22 | address | t.at(0)
}

pub const fn load(access: Access, t: Reg, address: Address) -> u32 {
    transfer([1, 1, 1, 1, 1, 3, 3, 2, 2, 2][access as usize], access, t, address)
}

pub const fn store(access: Access, t: Reg, address: Address) -> u32 {
    transfer(0, access, t, address)
}

/// Loads from a place in the code, which is set like a branch's. `access` is `U64`, or for a vector register `U128`.
pub const fn load_literal(access: Access, t: Reg) -> u32 {
    0x1800_0000 | (access.log2_bytes() - 2) << 30 | (t.is_vector() as u32) << 26 | t.at(0)
}

/// `access` is `U32`, `U64` or `U128`.
pub const fn store_pair(access: Access, t: Reg, t2: Reg, address: Address) -> u32 {
    let (mode, base, offset) = match address {
        Address::PostIndex(base, offset) => (1, base, offset),
        Address::Offset(base, offset) => (2, base, offset),
        Address::PreIndex(base, offset) => (3, base, offset),
        Address::Indexed { .. } => panic!("a pair takes no index"),
    };
    debug_assert!(access.pair_reaches(offset as i64) && t.is_vector() == t2.is_vector());
    let size = access.log2_bytes() - 2;
    let kind = if t.is_vector() { size << 30 | 1 << 26 } else { size << 31 };
    let steps = (offset >> access.log2_bytes()) as u32 & 0x7F;
    0x2800_0000 | kind | mode << 23 | steps << 15 | t2.at(10) | base.at(5) | t.at(0)
}

/// The two registers must differ.
pub const fn load_pair(access: Access, t: Reg, t2: Reg, address: Address) -> u32 {
    store_pair(access, t, t2, address) | 1 << 22
}

pub(super) const FORMS: &[Form] = &[
    Form(0x3B00_0000, 0x3900_0000, "{transfer}, [{P5}{offset12}]"),
    Form(0x3B20_0C00, 0x3800_0000, "{transfer}, [{P5}, #{i12:9}]"),
    Form(0x3B20_0400, 0x3800_0400, "{transfer}, [{P5}{11:]|}, #{i12:9}{11:|]!}"),
    Form(0x3B20_4C00, 0x3820_4800, "{transfer}, [{P5}, {index}]"),
    Form(0xFF00_0000, 0x5800_0000, "ldr {X0}, {target}"),
    Form(0x3F00_0000, 0x1C00_0000, "ldr {30:s|d|q|?}{u0:5}, {target}"),
    Form(0x3A00_0000, 0x2800_0000, "{22:stp|ldp} {pair}"),
];
