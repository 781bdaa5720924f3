//! Registers and operand widths.

use core::fmt;

/// A general or a vector register. Each instruction says which of the two it takes, and whether it reads number 31 as
/// [`Reg::ZERO`] or [`Reg::SP`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reg(u8);

impl Reg {
    pub const FP: Self = Self(29);
    pub const LR: Self = Self(30);
    pub const ZERO: Self = Self(31);
    pub const SP: Self = Self(64 + 31);

    pub const fn x(number: u8) -> Self {
        debug_assert!(number < 31);
        Self(number)
    }

    pub const fn v(number: u8) -> Self {
        debug_assert!(number < 32);
        Self(32 + number)
    }

    /// The inverse of [`Reg::index`].
    pub const fn from_index(index: u8) -> Self {
        Self(index & 63)
    }

    /// 0 to 31 for general registers, 32 to 63 for vector registers.
    pub const fn index(self) -> u8 {
        self.0 & 63
    }

    pub const fn number(self) -> u8 {
        self.0 & 31
    }

    pub const fn is_vector(self) -> bool {
        self.0 & 32 != 0
    }

    /// The register's field, placed at bit `at`.
    pub(crate) const fn at(self, at: u32) -> u32 {
        (self.number() as u32) << at
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::ZERO => f.write_str("xzr"),
            Self::SP => f.write_str("sp"),
            _ => write!(f, "{}{}", if self.is_vector() { 'v' } else { 'x' }, self.number()),
        }
    }
}

/// The size of a scalar operand, integer or floating.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    W32,
    W64,
}

impl Width {
    pub const fn bits(self) -> u32 {
        32 << self as u32
    }

    /// All ones.
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    pub(crate) const fn sf(self) -> u32 {
        (self as u32) << 31
    }

    pub(crate) const fn ftype(self) -> u32 {
        (self as u32) << 22
    }
}
