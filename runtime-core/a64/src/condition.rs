//! Condition codes.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Hs,
    Lo,
    Mi,
    Pl,
    Vs,
    Vc,
    Hi,
    Ls,
    Ge,
    Lt,
    Gt,
    Le,
}

use Condition::*;

impl Condition {
    pub const ALL: [Self; 14] = [Eq, Ne, Hs, Lo, Mi, Pl, Vs, Vc, Hi, Ls, Ge, Lt, Gt, Le];

    pub(crate) const NAMES: [&str; 16] =
        ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le", "al", "nv"];

    pub const fn inverted(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// The condition to test after exchanging the operands of an integer comparison.
    pub const fn swapped(self) -> Self {
        match self {
            Hs => Ls,
            Lo => Hi,
            Hi => Lo,
            Ls => Hs,
            Ge => Le,
            Lt => Gt,
            Gt => Lt,
            Le => Ge,
            Eq | Ne | Mi | Pl | Vs | Vc => self,
        }
    }

    /// Flags, as NZCV, under which the condition holds.
    pub const fn satisfying_flags(self) -> u8 {
        match self {
            Eq | Le => 0b0100,
            Hs | Hi => 0b0010,
            Mi | Lt => 0b1000,
            Vs => 0b0001,
            Ne | Lo | Pl | Vc | Ls | Ge | Gt => 0,
        }
    }
}
