//! Advanced SIMD: operations on all lanes.

use super::{Form, Shift};
use crate::Reg;

/// The size of a vector's lanes, and whether it fills its register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    log2_bytes: u32,
    is_whole: bool,
}

impl Lanes {
    pub const fn whole(bytes: u32) -> Self {
        Self { log2_bytes: bytes.ilog2(), is_whole: true }
    }

    /// Few instructions take a single lane of 8 bytes, so that stands for two.
    pub const fn half(bytes: u32) -> Self {
        Self { log2_bytes: bytes.ilog2(), is_whole: bytes == 8 }
    }

    pub const fn bytes(self) -> u32 {
        1 << self.log2_bytes
    }

    pub(super) const fn q(self) -> u32 {
        (self.is_whole as u32) << 30
    }
}

/// Declares a class of operators in groups. A group gives the bits of the size field that its lanes set, and how its
/// operands print.
macro_rules! operators {
    ($(#[$doc:meta])* $class:ident $mask:literal $($sized:literal $operands:literal { $($name:ident $text:literal $bits:literal)* })*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $class {
            $($($name,)*)*
        }

        impl $class {
            pub const ALL: &[Self] = &[$($(Self::$name,)*)*];
            pub(super) const FORMS: &[Form] = &[$($(Form($mask & !($sized << 22), $bits, concat!($text, " ", $operands)),)*)*];

            const fn bits(self, lanes: Lanes) -> u32 {
                let Form(mask, bits, _) = Self::FORMS[self as usize];
                bits | lanes.q() | lanes.log2_bytes << 22 & !mask
            }
        }
    };
}

operators! {
    /// `Bsl` and `Fmla` also read their destination.
    VectorBinary 0xBFE0_FC00
    3 "{V0}, {V5}, {V16}" {
        Add "add" 0x0E20_8400  Sub "sub" 0x2E20_8400  Mul "mul" 0x0E20_9C00
        Sqadd "sqadd" 0x0E20_0C00  Uqadd "uqadd" 0x2E20_0C00  Sqsub "sqsub" 0x0E20_2C00  Uqsub "uqsub" 0x2E20_2C00
        Smax "smax" 0x0E20_6400  Umax "umax" 0x2E20_6400  Smin "smin" 0x0E20_6C00  Umin "umin" 0x2E20_6C00
        Cmeq "cmeq" 0x2E20_8C00  Cmgt "cmgt" 0x0E20_3400  Cmhi "cmhi" 0x2E20_3400  Cmge "cmge" 0x0E20_3C00
        Cmhs "cmhs" 0x2E20_3C00  Sshl "sshl" 0x0E20_4400  Ushl "ushl" 0x2E20_4400  Addp "addp" 0x0E20_BC00
        Umaxp "umaxp" 0x2E20_A400  Uzp1 "uzp1" 0x0E00_1800  Zip1 "zip1" 0x0E00_3800
    }
    0 "v{u0:5}.{bytes}, v{u5:5}.{bytes}, v{u16:5}.{bytes}" {
        And "and" 0x0E20_1C00  Bic "bic" 0x0E60_1C00  Orr "orr" 0x0EA0_1C00  Eor "eor" 0x2E20_1C00  Bsl "bsl" 0x2E60_1C00
    }
    1 "v{u0:5}.{floats}, v{u5:5}.{floats}, v{u16:5}.{floats}" {
        Fadd "fadd" 0x0E20_D400  Fsub "fsub" 0x0EA0_D400  Fmul "fmul" 0x2E20_DC00  Fdiv "fdiv" 0x2E20_FC00
        Fmax "fmax" 0x0E20_F400  Fmin "fmin" 0x0EA0_F400  Fmla "fmla" 0x0E20_CC00  Faddp "faddp" 0x2E20_D400
        Fcmeq "fcmeq" 0x0E20_E400  Fcmge "fcmge" 0x2E20_E400  Fcmgt "fcmgt" 0x2EA0_E400
    }
}

operators! {
    VectorUnary 0xBFFF_FC00
    3 "{V0}, {V5}" { Abs "abs" 0x0E20_B800  Neg "neg" 0x2E20_B800 }
    0 "v{u0:5}.{bytes}, v{u5:5}.{bytes}" { Mvn "mvn" 0x2E20_5800  Cnt "cnt" 0x0E20_5800 }
    1 "v{u0:5}.{floats}, v{u5:5}.{floats}" {
        Fabs "fabs" 0x0EA0_F800  Fneg "fneg" 0x2EA0_F800  Fsqrt "fsqrt" 0x2EA1_F800
        Frintn "frintn" 0x0E21_8800  Frintm "frintm" 0x0E21_9800  Frintp "frintp" 0x0EA1_8800  Frintz "frintz" 0x0EA1_9800
        Scvtf "scvtf" 0x0E21_D800  Ucvtf "ucvtf" 0x2E21_D800  Fcvtzs "fcvtzs" 0x0EA1_B800  Fcvtzu "fcvtzu" 0x2EA1_B800
    }
}

pub const fn vector_binary(op: VectorBinary, lanes: Lanes, d: Reg, n: Reg, m: Reg) -> u32 {
    op.bits(lanes) | m.at(16) | n.at(5) | d.at(0)
}

pub const fn vector_unary(op: VectorUnary, lanes: Lanes, d: Reg, n: Reg) -> u32 {
    op.bits(lanes) | n.at(5) | d.at(0)
}

/// No rotation, and to the right by at least one.
pub const fn vector_shift(shift: Shift, lanes: Lanes, d: Reg, n: Reg, amount: u8) -> u32 {
    let (bits, amount) = (lanes.bytes() * 8, amount as u32);
    let fields = match shift {
        Shift::Lsl => 0x0F00_5400 | (bits + amount) << 16,
        Shift::Asr => 0x0F00_0400 | (2 * bits - amount) << 16,
        Shift::Lsr | Shift::Ror => 0x2F00_0400 | (2 * bits - amount) << 16,
    };
    fields | lanes.q() | n.at(5) | d.at(0)
}

/// Doubles integer lanes: those of the lower half, or with whole `lanes` those of the upper.
pub const fn widen(is_signed: bool, lanes: Lanes, d: Reg, n: Reg) -> u32 {
    0x0F00_A400 | lanes.q() | (!is_signed as u32) << 29 | (lanes.bytes() * 8) << 16 | n.at(5) | d.at(0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resize {
    Xtn,
    /// Between single and double precision.
    Fcvtn,
    Fcvtl,
}

/// `lanes` are the narrow ones, and choose the half as for [`widen`].
pub const fn resize(op: Resize, lanes: Lanes, d: Reg, n: Reg) -> u32 {
    [0x0E21_2800 | lanes.log2_bytes << 22, 0x0E61_6800, 0x0E61_7800][op as usize] | lanes.q() | n.at(5) | d.at(0)
}

/// Of four lanes or more.
pub const fn sum_across(lanes: Lanes, d: Reg, n: Reg) -> u32 {
    0x0E31_B800 | lanes.q() | lanes.log2_bytes << 22 | n.at(5) | d.at(0)
}

pub const fn look_up(d: Reg, table: Reg, indices: Reg) -> u32 {
    0x4E00_0000 | indices.at(16) | table.at(5) | d.at(0)
}

pub const fn vector_zero(d: Reg) -> u32 {
    0x6F00_E400 | d.at(0)
}

pub const fn vector_of_byte(d: Reg, byte: u8) -> u32 {
    0x4F00_E400 | (byte as u32 >> 5) << 16 | (byte as u32 & 31) << 5 | d.at(0)
}

pub const fn vector_mov(d: Reg, n: Reg) -> u32 {
    vector_binary(VectorBinary::Orr, Lanes::whole(1), d, n, n)
}

pub(super) const FORMS: &[Form] = &[
    Form(0xFFFF_FFE0, 0x6F00_E400, "movi v{u0:5}.2d, #0"),
    Form(0xFFF8_FC00, 0x4F00_E400, "movi v{u0:5}.16b, {byte}"),
    Form(0xBF80_FC00, 0x0F00_5400, "shl v{u0:5}.{shifting}, v{u5:5}.{shifting}, {left}"),
    Form(0x9F80_FC00, 0x0F00_0400, "{29:s|u}shr v{u0:5}.{shifting}, v{u5:5}.{shifting}, {right}"),
    Form(0x9FC0_FC00, 0x0F00_A400, "{29:s|u}shll{30:|2} v{u0:5}.{doubled}, v{u5:5}.{shifting}, {left}"),
    Form(0xBF3F_FC00, 0x0E21_2800, "xtn{30:|2} {V0}, v{u5:5}.{22:8h|4s|2d|?}"),
    Form(0xBFFF_FC00, 0x0E61_6800, "fcvtn{30:|2} v{u0:5}.{30:2s|4s}, v{u5:5}.2d"),
    Form(0xBFFF_FC00, 0x0E61_7800, "fcvtl{30:|2} v{u0:5}.2d, v{u5:5}.{30:2s|4s}"),
    Form(0xBF3F_FC00, 0x0E31_B800, "addv {22:b|h|s|?}{u0:5}, {V5}"),
    Form(0xFFE0_FC00, 0x4E00_0000, "tbl v{u0:5}.16b, {table}, v{u16:5}.16b"),
];
