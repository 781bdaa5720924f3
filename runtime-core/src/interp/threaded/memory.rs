//! The instructions that load, store and copy.

use super::cursor::{Cursor, Exit, Handler, Instruction};
use crate::interp::memory;
use crate::state::Thread;
use crate::support::ToBits;
use cilica_lower::{Access, Count, Op, Place, Reg};
use cilica_types::{Kind, Layout, Scalar, Ty, TypeState};
use core::sync::atomic::Ordering::Acquire;

/// What an access has to do besides checking for null.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Care {
    /// The address is known to be aligned.
    Nothing,
    Alignment,
    /// And alignment.
    Ordering,
}

impl Care {
    pub fn of(access: Access, offset: u32, is_in_home: bool) -> Self {
        let starts_aligned = is_in_home || access.place == Place::Field;
        match () {
            () if access.volatile => Self::Ordering,
            () if starts_aligned && offset.is_multiple_of(access.scalar.size()) => Self::Nothing,
            () => Self::Alignment,
        }
    }

    /// The address, unless the base is null or the sum is misaligned.
    #[inline(always)]
    fn address(self, scalar: Scalar, base: u64, offset: u64) -> Option<u64> {
        let address = base.wrapping_add(offset);
        (base != 0 && (self == Self::Nothing || address.is_multiple_of(scalar.size().into()))).then_some(address)
    }
}

/// The scalar that stands for all those which load as this one does.
fn loaded(scalar: Scalar) -> Scalar {
    match scalar.size() {
        4 => Scalar::I32,
        8 => Scalar::I64,
        _ => scalar,
    }
}

fn stored(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::I8 => Scalar::U8,
        Scalar::I16 => Scalar::U16,
        Scalar::Object => scalar,
        _ => loaded(scalar),
    }
}

pub(super) fn load(to: Reg, address: Reg, offset: u32, scalar: Scalar, care: Care) -> Option<Instruction> {
    let handler = specialize!(loaded(scalar) => SCALAR: Scalar [I8 U8 I16 U16 I32 I64], {
        specialize!(care => CARE: Care [Nothing Alignment Ordering], {
            Some(handler!(|cursor| {
                let address = or_decline!(CARE.address(SCALAR, cursor.value(1), cursor.immediate()));
                cursor.give(memory::load_aligned(address, SCALAR, CARE == Care::Ordering))
            }))
        })
    });
    Some(Instruction::with_immediate(handler?, [to.0, address.0], offset.try_into().ok()?))
}

/// Fused with the symbol that gives its address.
pub(super) fn load_from(to: Reg, address: u64, access: Access) -> Option<Instruction> {
    let handler = specialize!(loaded(access.scalar) => SCALAR: Scalar [U8 I32 I64], {
        Some(handler!(|cursor| cursor.give(memory::load_aligned(cursor.wide(), SCALAR, false)).skip(1)))
    });
    let is_plain = !access.volatile && address.is_multiple_of(access.scalar.size().into());
    Instruction::with_wide(handler.filter(|_| is_plain)?, to, address)
}

/// Fused with the symbol of the type's statics and, if `checks`, with the check before it. It reads the load's own instruction.
pub(super) fn load_static(ty: Ty, checks: bool, offset: u32, access: Access) -> Option<Instruction> {
    macro_rules! loading {
        ($checks:literal) => {
            specialize!(loaded(access.scalar) => SCALAR: Scalar [U8 I32 I64], Some(handler!(|cursor| {
                let (state, load) = (&*(cursor.wide() as *const TypeState), cursor.skip(1 + isize::from($checks)));
                let is_ready = !$checks || state.initialization.load(Acquire) == TypeState::INITIALIZED;
                let statics = or_decline!(is_ready.then(|| state.statics.load(Acquire)).filter(|&it| it != 0));
                load.give(memory::load_aligned(statics as u64 + load.immediate(), SCALAR, false))
            })))
        };
    }
    let handler = if checks { loading!(true) } else { loading!(false) };
    let is_plain = !access.volatile && offset.is_multiple_of(access.scalar.size());
    Instruction::with_wide(handler.filter(|_| is_plain)?, Reg(0), (&raw const ty.state) as u64)
}

pub(super) fn store(address: Reg, offset: u32, value: Reg, scalar: Scalar, care: Care) -> Option<Instruction> {
    let handler = specialize!(stored(scalar) => SCALAR: Scalar [U8 U16 I32 I64 Object], {
        specialize!(care => CARE: Care [Nothing Alignment Ordering], {
            Some(handler!(|cursor| {
                let address = or_decline!(CARE.address(SCALAR, cursor.value(1), cursor.immediate()));
                memory::store_aligned(cursor.thread, address, cursor.value(0), SCALAR, CARE == Care::Ordering);
                cursor.skip(1)
            }))
        })
    });
    Some(Instruction::with_immediate(handler?, [value.0, address.0], offset.try_into().ok()?))
}

pub(super) fn length(to: Reg, object: Reg) -> Instruction {
    let handler = handler!(|cursor| cursor.give(or_decline!(cursor.sequence(1)).1.into()));
    Instruction::new(handler, [to.0, object.0, 0, 0])
}

/// An [`Op::ElementAddress`] with a 32-bit index.
#[derive(Clone, Copy)]
pub(super) struct Element {
    array: Reg,
    index: Reg,
    first: u8,
    size: u32,
}

impl Element {
    pub fn of(op: &Op) -> Option<Self> {
        match *op {
            Op::ElementAddress { array, index, index_kind: Kind::I32, first, size, .. } => {
                Some(Self { array, index, first, size })
            }
            _ => None,
        }
    }

    /// # Safety
    /// The instruction's second field names the array, and its third the index.
    #[inline(always)]
    unsafe fn find(cursor: Cursor<'_>, first: u64, size: u64) -> Option<u64> {
        // SAFETY: the instruction has those fields.
        let ((array, length), index) = unsafe { (cursor.sequence(1)?, cursor.value(2) as u32) };
        (index < length).then_some(array.to_bits() + first + u64::from(index) * size)
    }

    pub fn address(self, to: Reg) -> Option<Instruction> {
        let handler = handler!(|cursor| {
            let [first, size] = cursor.field(3).to_le_bytes();
            cursor.give(or_decline!(Element::find(cursor, first.into(), size.into())))
        });
        let shape = u16::from_le_bytes([self.first, self.size.try_into().ok()?]);
        Some(Instruction::new(handler, [to.0, self.array.0, self.index.0, shape]))
    }

    /// Fused with the load of the whole element.
    pub fn load(self, to: Reg, access: Access) -> Option<Instruction> {
        let handler = specialize!(loaded(access.scalar) => SCALAR: Scalar [U8 U16 I32 I64], {
            Some(handler!(|cursor| {
                let address = or_decline!(Element::find(cursor, cursor.field(3).into(), SCALAR.size().into()));
                cursor.give(memory::load_aligned(address, SCALAR, false)).skip(1)
            }))
        });
        self.fused(handler?, to, access)
    }

    /// Fused with the store of the whole element.
    pub fn store(self, value: Reg, access: Access) -> Option<Instruction> {
        let handler = specialize!(stored(access.scalar) => SCALAR: Scalar [U8 U16 I32 I64], {
            Some(handler!(|cursor| {
                let address = or_decline!(Element::find(cursor, cursor.field(3).into(), SCALAR.size().into()));
                memory::store_aligned(cursor.thread, address, cursor.value(0), SCALAR, false);
                cursor.skip(2)
            }))
        });
        self.fused(handler?, value, access)
    }

    fn fused(self, handler: Handler, value: Reg, access: Access) -> Option<Instruction> {
        (!access.volatile && self.size == access.scalar.size() && u32::from(self.first).is_multiple_of(self.size))
            .then_some(Instruction::new(handler, [value.0, self.array.0, self.index.0, self.first.into()]))
    }
}

/// A struct of whole words. Longer ones, and misaligned places, are left to `run.rs`.
pub(super) fn copy(destination: Reg, source: Reg, layout: &Layout, is_to_home: bool) -> Option<Instruction> {
    macro_rules! moving {
        (|$cursor:ident, $to:ident, $from:ident| $body:expr) => {
            handler!(|$cursor| {
                let ($to, $from) = ($cursor.value(0), $cursor.value(1));
                or_decline!(($to | $from).is_multiple_of(8).then_some(()));
                $body;
                $cursor.skip(1)
            })
        };
    }
    let handler = match layout.size {
        4 => handler!(|cursor| {
            let (to, from) = (cursor.value(0), cursor.value(1));
            or_decline!((to | from).is_multiple_of(4).then_some(()));
            memory::store_aligned(
                cursor.thread,
                to,
                memory::load_aligned(from, Scalar::I32, false),
                Scalar::I32,
                false,
            );
            cursor.skip(1)
        }),
        size if !size.is_multiple_of(8) => return None,
        _ if !is_to_home && !layout.references.is_empty() => moving!(|cursor, to, from| {
            memory::copy_references(cursor.thread, to, from, cursor.immediate() as usize)
        }),
        8 => moving!(|cursor, to, from| memory::copy_words(to, from, 1)),
        16 => moving!(|cursor, to, from| memory::copy_words(to, from, 2)),
        _ => moving!(|cursor, to, from| memory::copy_words(to, from, cursor.immediate() as usize)),
    };
    Some(Instruction::with_immediate(handler, [destination.0, source.0], (layout.size / 8) as i32))
}

pub(super) fn zero(destination: Reg, size: u32) -> Option<Instruction> {
    macro_rules! zeroing {
        (|$cursor:ident| $words:expr) => {
            handler!(|$cursor| {
                or_decline!($cursor.value(0).is_multiple_of(8).then_some(()));
                memory::zero_words($cursor.value(0), $words);
                $cursor.skip(1)
            })
        };
    }
    let handler = match size {
        16 => zeroing!(|cursor| 2),
        _ if size.is_multiple_of(8) => zeroing!(|cursor| cursor.immediate() as usize),
        _ => return None,
    };
    Some(Instruction::with_immediate(handler, [destination.0, 0], (size / 8) as i32))
}
