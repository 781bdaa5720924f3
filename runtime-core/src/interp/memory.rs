//! The interpreter's loads, stores and copies, with .NET's memory model.
//!
//! An aligned access of up to 8 bytes is atomic, and storing a reference releases. Every function trusts its addresses
//! to be valid for the access.

use crate::objects;
use crate::state::Thread;
use crate::support::copy_plain;
use cilica_lower::evaluate::normalize;
use cilica_lower::{Access, AtomicOp, Fence};
use cilica_types::{Layout, Scalar};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, fence};

/// Runs `$body` with the integer and the atomic type of a scalar's size.
macro_rules! by_size {
    ($scalar:expr, |$int:ident, $atomic:ident| $body:expr) => {{
        macro_rules! with {
            ($i:ty, $a:ty) => {{
                type $int = $i;
                type $atomic = $a;
                $body
            }};
        }
        match $scalar {
            Scalar::I8 | Scalar::U8 => with!(u8, AtomicU8),
            Scalar::I16 | Scalar::U16 => with!(u16, AtomicU16),
            Scalar::I32 | Scalar::U32 | Scalar::F32 => with!(u32, AtomicU32),
            Scalar::I64 | Scalar::U64 | Scalar::F64 | Scalar::Object | Scalar::Interior => with!(u64, AtomicU64),
        }
    }};
}

#[inline(always)]
#[allow(clippy::unnecessary_cast)]
pub(super) unsafe fn load_aligned(address: u64, scalar: Scalar, is_volatile: bool) -> u64 {
    let ordering = if is_volatile { Acquire } else { Relaxed };
    // SAFETY: the address is valid and aligned.
    let bits = unsafe { by_size!(scalar, |Int, Atomic| Atomic::from_ptr(address as *mut Int).load(ordering).into()) };
    normalize(scalar, bits)
}

#[inline(always)]
#[allow(clippy::unnecessary_cast)]
pub(super) unsafe fn store_aligned(thread: &Thread, address: u64, value: u64, scalar: Scalar, is_volatile: bool) {
    let ordering = if is_volatile || scalar == Scalar::Object { Release } else { Relaxed };
    // SAFETY: the address is valid and aligned, and the table is the heap's.
    unsafe {
        by_size!(scalar, |Int, Atomic| Atomic::from_ptr(address as *mut Int).store(value as Int, ordering));
        if scalar == Scalar::Object {
            thread.header.cards.get().mark(address as usize);
        }
    }
}

#[inline(always)]
pub(super) unsafe fn load(address: u64, Access { scalar, volatile, .. }: Access) -> u64 {
    #[cold]
    unsafe fn misaligned(address: u64, scalar: Scalar) -> u64 {
        let mut bits = 0_u64;
        // SAFETY: the address is valid for the scalar, which fits a word.
        unsafe { (&raw mut bits).cast::<u8>().copy_from(address as *const u8, scalar.size() as usize) };
        fence(Acquire);
        normalize(scalar, bits)
    }
    // SAFETY: the address is valid.
    unsafe {
        by_size!(scalar, |Int, _Atomic| match (address as *const Int).is_aligned() {
            true => load_aligned(address, scalar, volatile),
            false => misaligned(address, scalar),
        })
    }
}

#[inline(always)]
pub(super) unsafe fn store(thread: &Thread, address: u64, value: u64, Access { scalar, volatile, .. }: Access) {
    #[cold]
    unsafe fn misaligned(address: u64, value: u64, scalar: Scalar) {
        fence(Release);
        // SAFETY: the address is valid for the scalar, which fits a word.
        unsafe { (address as *mut u8).copy_from((&raw const value).cast(), scalar.size() as usize) };
    }
    // SAFETY: the address is valid, and a reference's slot is aligned.
    unsafe {
        by_size!(scalar, |Int, _Atomic| match (address as *const Int).is_aligned() {
            true => store_aligned(thread, address, value, scalar, volatile),
            false => misaligned(address, value, scalar),
        })
    }
}

#[allow(clippy::unnecessary_cast)]
pub(super) unsafe fn atomic(
    thread: &Thread,
    op: AtomicOp,
    scalar: Scalar,
    address: u64,
    value: u64,
    expected: u64,
) -> u64 {
    let old = by_size!(scalar, |Int, Atomic| {
        // SAFETY: the address is valid, and .NET requires it to be aligned.
        let (cell, value) = (unsafe { Atomic::from_ptr(address as *mut Int) }, value as Int);
        match op {
            AtomicOp::Exchange => cell.swap(value, SeqCst),
            AtomicOp::CompareExchange => {
                cell.compare_exchange(expected as Int, value, SeqCst, SeqCst).unwrap_or_else(|old| old)
            }
            AtomicOp::Add => cell.fetch_add(value, SeqCst),
            AtomicOp::And => cell.fetch_and(value, SeqCst),
            AtomicOp::Or => cell.fetch_or(value, SeqCst),
        }
        .into()
    });
    fence(SeqCst);
    if scalar == Scalar::Object {
        // SAFETY: the table is the heap's.
        unsafe { thread.header.cards.get().mark(address as usize) };
    }
    normalize(scalar, old)
}

pub(super) fn order(kind: Fence) {
    match kind {
        Fence::Acquire => fence(Acquire),
        Fence::Release => fence(Release),
        Fence::Full => fence(SeqCst),
    }
}

/// Copies a struct to anywhere.
#[inline]
pub(super) unsafe fn copy(thread: &Thread, destination: u64, source: u64, layout: &Layout) {
    // SAFETY: the addresses are valid, and aligned if the struct holds references.
    unsafe {
        if layout.references.is_empty() {
            copy_plain(destination, source, layout.size);
        } else {
            objects::move_references(thread, destination as *mut u8, source as *const u8, layout.size as usize);
        }
    }
}

/// Between aligned places that are the same or disjoint.
#[inline(always)]
pub(super) unsafe fn copy_words(destination: u64, source: u64, words: usize) {
    for word in 0..words {
        // SAFETY: the addresses are valid. Volatile keeps the words whole, and a few moves from becoming a call.
        unsafe { (destination as *mut u64).add(word).write_volatile((source as *const u64).add(word).read_volatile()) };
    }
}

/// As [`copy_words`], for a struct that holds references, to a place that may be in the heap.
#[inline(always)]
pub(super) unsafe fn copy_references(thread: &Thread, destination: u64, source: u64, words: usize) {
    // SAFETY: the addresses are valid and aligned.
    unsafe { objects::move_references(thread, destination as *mut u8, source as *const u8, 8 * words) }
}

#[inline(always)]
pub(super) unsafe fn zero_words(destination: u64, words: usize) {
    // SAFETY: the address is valid and aligned. Volatile keeps the words whole, and a few stores from becoming a call.
    (0..words).for_each(|word| unsafe { (destination as *mut u64).add(word).write_volatile(0) });
}

#[inline]
pub(super) unsafe fn zero(destination: u64, size: u32) {
    // SAFETY: the address is valid.
    unsafe {
        match (destination | u64::from(size)).is_multiple_of(8) {
            true => zero_words(destination, size as usize / 8),
            false => (destination as *mut u8).write_bytes(0, size as usize),
        }
    }
}
