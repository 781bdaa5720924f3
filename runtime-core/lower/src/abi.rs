//! Where managed calls put their arguments and results.
//!
//! The registers are AAPCS64's. Unlike there, a struct of more than 16 bytes goes by value on the stack, and the callee
//! pops its stack arguments, so that any call can be a tail call. The callee's descriptor travels in x9.

use cilica_types::{Scalar, Signature, Storage};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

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

/// How one value travels, if that is simple.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passed {
    /// There is none, or it is a result that the callee writes to memory.
    Nothing,
    General,
    Float,
    /// A struct of 4, 8 or 16 bytes in X registers.
    HalfWord,
    Word,
    Pair,
}

impl Passed {
    const BITS: u32 = 3;

    fn of(storage: Storage, location: Location) -> Option<Self> {
        match (storage, location) {
            (Storage::Scalar(_), Location::General { .. }) => Some(Self::General),
            (Storage::Scalar(_), Location::Float { .. }) => Some(Self::Float),
            (Storage::Struct(layout), Location::General { .. }) => match layout.size {
                4 => Some(Self::HalfWord),
                8 => Some(Self::Word),
                16 => Some(Self::Pair),
                _ => None,
            },
            _ => None,
        }
    }
}

/// How the result and each of at most eight arguments travel, in that order.
#[derive(Clone, Copy)]
pub struct Plan(u32);

impl Plan {
    const KNOWN: u32 = 1 << 31;
    const NONE: u32 = 1 << 30;

    fn of(signature: &Signature) -> Option<Self> {
        let result = signature.result.and_then(|result| Some((result.storage, result_location(result.storage)?)));
        let mut bits =
            result.map_or(Some(Passed::Nothing), |(storage, location)| Passed::of(storage, location))? as u32;
        let mut assigner = Assigner::default();
        for (index, parameter) in (1..).zip(signature.parameters) {
            let passed = Passed::of(parameter.storage, assigner.next(parameter.storage)).filter(|_| index <= 8)?;
            bits |= (passed as u32) << (index * Passed::BITS);
        }
        Some(Self(bits))
    }

    /// Call this before [`Plan::take`].
    #[inline(always)]
    pub fn has_only_general_arguments(self) -> bool {
        const OTHER_THAN_GENERAL: u32 = 0o666_666_660;
        self.0 & OTHER_THAN_GENERAL == 0
    }

    #[inline(always)]
    pub fn take(&mut self) -> Passed {
        let first = self.0 & ((1 << Passed::BITS) - 1);
        self.0 >>= Passed::BITS;
        match first {
            1 => Passed::General,
            2 => Passed::Float,
            3 => Passed::HalfWord,
            4 => Passed::Word,
            5 => Passed::Pair,
            _ => Passed::Nothing,
        }
    }
}

/// A call's [`Plan`], worked out when it is first asked for.
#[derive(Debug, Default)]
pub struct LazyPlan(AtomicU32);

impl LazyPlan {
    /// Nothing, if some value of the call's signature travels in a way that is not simple.
    #[inline(always)]
    pub fn get(&self, signature: &Signature) -> Option<Plan> {
        let bits = match self.0.load(Relaxed) {
            0 => self.fill(signature),
            bits => bits,
        };
        (bits & Plan::NONE == 0).then_some(Plan(bits))
    }

    #[cold]
    fn fill(&self, signature: &Signature) -> u32 {
        let bits = Plan::of(signature).map_or(Plan::NONE, |plan| plan.0) | Plan::KNOWN;
        self.0.store(bits, Relaxed);
        bits
    }
}
