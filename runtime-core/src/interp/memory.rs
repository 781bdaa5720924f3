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
pub(super) unsafe fn load(address: u64, access: Access) -> u64 {
    let bits = by_size!(access.scalar, |Int, Atomic| {
        let pointer = address as *mut Int;
        // SAFETY: the address is valid, and aligned where that is needed.
        unsafe { if pointer.is_aligned() { Atomic::from_ptr(pointer).load(Relaxed) } else { pointer.read_unaligned() } }
            .into()
    });
    if access.volatile {
        fence(Acquire);
    }
    if matches!(access.scalar, Scalar::I8 | Scalar::I16) { normalize(access.scalar, bits) } else { bits }
}

#[inline(always)]
#[allow(clippy::unnecessary_cast)]
pub(super) unsafe fn store(thread: &Thread, address: u64, value: u64, access: Access) {
    if access.scalar == Scalar::Object {
        // SAFETY: a reference's slot is valid and aligned, and the table is the heap's.
        return unsafe {
            AtomicU64::from_ptr(address as *mut u64).store(value, Release);
            thread.header.cards.get().mark(address as usize);
        };
    }
    if access.volatile {
        fence(Release);
    }
    by_size!(access.scalar, |Int, Atomic| {
        let (pointer, value) = (address as *mut Int, value as Int);
        // SAFETY: the address is valid, and aligned where that is needed.
        unsafe {
            if pointer.is_aligned() {
                Atomic::from_ptr(pointer).store(value, Relaxed)
            } else {
                pointer.write_unaligned(value)
            }
        }
    });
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

#[inline]
pub(super) unsafe fn zero(destination: u64, size: u32) {
    // SAFETY: the address is valid. Volatile keeps the words whole, and a few stores from becoming a call.
    unsafe {
        if !(destination | u64::from(size)).is_multiple_of(8) {
            return (destination as *mut u8).write_bytes(0, size as usize);
        }
        (0..size as usize / 8).for_each(|word| (destination as *mut u64).add(word).write_volatile(0));
    }
}
