//! What each machine register is for. A set of registers has a bit for each [`Reg::index`].

use cilica_a64::Reg;
use cilica_jit::ir::{Location, Type};

pub const DESCRIPTOR: Reg = Reg::x(9);
pub const THREAD: Reg = Reg::x(28);

/// These stand in for operands that have no register, for the length of one instruction.
pub const RELOADS: [Reg; 3] = [Reg::x(13), Reg::x(14), Reg::x(15)];
pub const VECTOR_RELOADS: [Reg; 3] = [Reg::v(29), Reg::v(30), Reg::v(31)];

/// The emitter's own. Any access at a far offset may overwrite the first.
pub const IP0: Reg = Reg::x(16);
pub const IP1: Reg = Reg::x(17);

const fn span(first: Reg, last: Reg) -> u64 {
    (2 << last.index()) - (1 << first.index())
}

const GENERAL: u64 = span(Reg::x(0), Reg::x(12)) | span(Reg::x(19), Reg::x(27));
const VECTOR: u64 = span(Reg::v(0), Reg::v(28));
pub const CALLEE_SAVED: u64 = span(Reg::x(19), Reg::x(27)) | span(Reg::v(8), Reg::v(15));

pub const fn bit(register: Reg) -> u64 {
    1 << register.index()
}

pub fn is_vector(ty: Type) -> bool {
    !ty.is_integer()
}

pub fn allocatable(ty: Type) -> u64 {
    if is_vector(ty) { VECTOR } else { GENERAL }
}

/// A callee saves only the low half of a vector register.
pub fn surviving_calls(ty: Type) -> u64 {
    if ty == Type::V128 { 0 } else { CALLEE_SAVED }
}

pub fn of_location(location: Location) -> Option<Reg> {
    match location {
        Location::General(number) => Some(Reg::x(number)),
        Location::Float(number) => Some(Reg::v(number)),
        Location::Stack(_) | Location::Block { .. } => None,
    }
}

/// The members of a set, in ascending order.
pub fn each_in(mut set: u64) -> impl Iterator<Item = Reg> {
    core::iter::from_fn(move || {
        let index = set.trailing_zeros();
        set &= set.checked_sub(1)?;
        Some(Reg::from_index(index as u8))
    })
}
