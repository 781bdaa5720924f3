//! Where managed calls put their arguments and results.
//!
//! The registers are AAPCS64's. Unlike there, a struct of more than 16 bytes goes by value on the stack, and the callee
//! pops its stack arguments, so that any call can be a tail call. The callee's descriptor travels in x9.

use cilica_types::{Scalar, Signature, Storage};

const ARGUMENT_REGISTERS: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    /// `count` X registers from `first`, each with 8 bytes of the value.
    General { first: u8, count: u8 },
    /// `count` V registers from `first`, each with one float.
    Float { first: u8, count: u8, scalar: Scalar },
    /// At this multiple of 8 above the stack pointer of the call.
    Stack { offset: u32 },
}

/// Where a result comes back, or `None` if the callee writes it to the address in x8.
#[inline]
pub fn result_location(storage: Storage) -> Option<Location> {
    Some(Assigner::default().next(storage)).filter(|location| !matches!(location, Location::Stack { .. }))
}

/// The bytes that the callee pops: a multiple of 16.
#[inline]
pub fn stack_bytes(signature: &Signature) -> u32 {
    let mut assigner = Assigner::default();
    for parameter in signature.parameters {
        assigner.next(parameter.storage);
    }
    assigner.stack_bytes()
}

/// Gives a signature's parameters their locations, in order.
#[derive(Default)]
pub struct Assigner {
    general: u8,
    float: u8,
    stack: u32,
}

impl Assigner {
    #[inline]
    pub fn next(&mut self, storage: Storage) -> Location {
        let (floats, words) = match storage {
            Storage::Scalar(scalar) => (scalar.is_float().then_some((scalar, 1)), 1),
            Storage::Struct(layout) => (layout.floats, layout.size.div_ceil(8)),
        };
        if let Some((scalar, count)) = floats {
            if let Some(first) = take(&mut self.float, count) {
                return Location::Float { first, count, scalar };
            }
        } else if words <= 2
            && let Some(first) = take(&mut self.general, words as u8)
        {
            return Location::General { first, count: words as u8 };
        }
        let offset = self.stack;
        self.stack = offset.saturating_add(words * 8);
        Location::Stack { offset }
    }

    #[inline]
    pub fn stack_bytes(&self) -> u32 {
        self.stack.saturating_add(15) & !15
    }
}

/// A value that does not fit in the remaining registers closes them to later ones.
#[inline]
fn take(used: &mut u8, count: u8) -> Option<u8> {
    let first = *used;
    *used = (first + count).min(ARGUMENT_REGISTERS);
    (first + count <= ARGUMENT_REGISTERS).then_some(first)
}
