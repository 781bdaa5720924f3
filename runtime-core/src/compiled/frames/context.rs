//! The machine's registers, as the stubs store and load them.

use crate::support::copy_plain;
use cilica_a64::Reg;
use cilica_lower::abi::{self, Location};
use cilica_types::{Scalar, Storage};

/// x16 to x18, v30 and v31 are not kept.
#[repr(C, align(16))]
#[derive(Clone, Copy)]
pub(crate) struct Context {
    /// x29 and x30 are adjacent, so they also serve as the stub's frame record.
    pub(in crate::compiled) x: [u64; 31],
    pub(in crate::compiled) sp: usize,
    pub(in crate::compiled) v: [[u64; 2]; 30],
}

pub(crate) const RESULT_BUFFER: usize = 8;
pub(crate) const DESCRIPTOR: usize = 9;
pub(crate) const FP: usize = 29;
pub(crate) const LR: usize = 30;

/// Room for a struct that travels in registers.
pub(crate) type SmallStruct = [u64; 4];

impl Context {
    /// Where the vector registers start. A direct call to the host stores nothing from there on.
    pub const PARTIAL_SIZE: usize = core::mem::offset_of!(Self, v);

    /// A direct call to the host stores only x19 to x30, just above its record, so that the context starts below the
    /// record. Gives the end of that call's frame, if this is one.
    pub(in crate::compiled) fn partial_frame_end(context: *const Self, link: usize) -> Option<usize> {
        (context.addr() < link).then(|| context.addr() + Self::PARTIAL_SIZE)
    }

    /// An X register, or the low half of a V register.
    pub(in crate::compiled) fn word(&mut self, register: Reg) -> &mut u64 {
        let number = usize::from(register.number());
        if register.is_vector() { &mut self.v[number][0] } else { &mut self.x[number] }
    }
}

/// The registers that carry arguments and results.
pub(crate) trait ValueRegisters {
    fn general(&mut self, number: usize) -> &mut u64;
    fn float(&mut self, number: usize) -> &mut u64;

    /// Puts a scalar, or the struct at that address, in its registers.
    ///
    /// # Safety
    /// `value` has this storage.
    #[inline]
    unsafe fn put(&mut self, location: Location, storage: Storage, value: u64) {
        let mut bytes = SmallStruct::default();
        match storage {
            Storage::Scalar(_) => bytes[0] = value,
            // SAFETY: `value` is the struct's address, and a struct that has registers fits `bytes`.
            Storage::Struct(layout) => unsafe { copy_plain(bytes.as_mut_ptr() as u64, value, layout.size) },
        }
        match location {
            Location::General { first, count } => {
                (0..count.into()).for_each(|nth| *self.general(usize::from(first) + nth) = bytes[nth]);
            }
            Location::Float { first, count, scalar } => (0..count.into()).for_each(|nth: usize| {
                let bits = if scalar == Scalar::F32 { bytes[nth / 2] >> (nth % 2 * 32) } else { bytes[nth] };
                *self.float(usize::from(first) + nth) = bits;
            }),
            Location::Stack { .. } => unreachable!("the value is not in registers"),
        }
    }

    /// The bytes of the value in these registers.
    #[inline]
    fn take(&mut self, location: Location) -> SmallStruct {
        let mut bytes = SmallStruct::default();
        match location {
            Location::General { first, count } => {
                (0..count.into()).for_each(|nth| bytes[nth] = *self.general(usize::from(first) + nth));
            }
            Location::Float { first, count, scalar } => (0..count.into()).for_each(|nth: usize| {
                let bits = *self.float(usize::from(first) + nth);
                if scalar == Scalar::F32 {
                    bytes[nth / 2] |= (bits & 0xFFFF_FFFF) << (nth % 2 * 32)
                } else {
                    bytes[nth] = bits
                }
            }),
            Location::Stack { .. } => unreachable!("the value is not in registers"),
        }
        bytes
    }

    /// A call's result. A struct that came in registers is stored at `place`.
    ///
    /// # Safety
    /// If the result is a struct, `place` has room for it.
    #[inline]
    unsafe fn take_result(&mut self, storage: Option<Storage>, place: *mut u8) -> u64 {
        let Some((storage, location)) = storage.and_then(|storage| Some((storage, abi::result_location(storage)?)))
        else {
            return 0;
        };
        let bytes = self.take(location);
        if let Storage::Struct(layout) = storage {
            // SAFETY: `place` has room for the struct, which fits `bytes`.
            unsafe { copy_plain(place as u64, bytes.as_ptr() as u64, layout.size) };
        }
        bytes[0]
    }
}

impl ValueRegisters for Context {
    fn general(&mut self, number: usize) -> &mut u64 {
        &mut self.x[number]
    }

    fn float(&mut self, number: usize) -> &mut u64 {
        &mut self.v[number][0]
    }
}

/// What [`crate::compiled::calls::stubs::call`] loads before its call, and stores after it.
#[repr(C)]
#[derive(Default)]
pub(crate) struct CallRegisters {
    pub x: [u64; 10],
    pub d: [u64; 8],
}

impl ValueRegisters for CallRegisters {
    fn general(&mut self, number: usize) -> &mut u64 {
        &mut self.x[number]
    }

    fn float(&mut self, number: usize) -> &mut u64 {
        &mut self.d[number]
    }
}
