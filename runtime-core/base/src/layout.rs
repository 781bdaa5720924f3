//! The layouts that the collector, the interpreter and generated code agree on.
//!
//! An object starts with one word that points at its class, whose first field is a [`Shape`]. The class library's
//! own IL fixes the other offsets.

use core::cell::Cell;
use core::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

/// Objects start at multiples of this, and their sizes round up to it.
pub const OBJECT_ALIGNMENT: usize = 8;
/// Where the fields of a class, or the value in a box, begin.
pub const FIELDS_OFFSET: u32 = 8;
/// The 32-bit element count of an array or a string.
pub const LENGTH_OFFSET: u32 = 8;
pub const STRING_CHARS_OFFSET: u32 = 12;
/// The elements of a vector. Other arrays keep their lengths here, then their lower bounds, then their elements.
pub const ELEMENTS_OFFSET: u32 = 16;

/// What the collector knows about the objects of one class.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The size with no elements, header included.
    ///
    /// A pointer just past an object that holds references does not keep it, as that is also the next object's address. So
    /// where a span could end, such an object has [`Shape::END_PADDING`].
    pub base_size: u32,
    /// Zero unless the object has a length.
    pub element_size: u32,
    /// The offsets, from the object's start, of its reference fields, and of the words that may point at a descriptor
    /// which can be unloaded. The header is one of those if the class can be.
    pub references: &'static [u32],
    /// The offsets of the references inside each element.
    pub element_references: &'static [u32],
}

impl Shape {
    /// It is less than a word, so that the elements' offset can be told from the base size.
    pub const END_PADDING: u32 = 1;

    /// Where the elements of an array begin.
    #[inline]
    pub fn elements_offset(&self) -> u32 {
        self.base_size & !(OBJECT_ALIGNMENT as u32 - 1)
    }

    #[inline]
    pub fn size(&self, length: u32) -> usize {
        let bytes = self.base_size as usize + self.element_size as usize * length as usize;
        (bytes + OBJECT_ALIGNMENT - 1) & !(OBJECT_ALIGNMENT - 1)
    }
}

/// The zeroed memory in which one thread allocates: an object fits if `cursor + size <= limit`.
#[repr(C)]
#[derive(Default)]
pub struct Region {
    pub cursor: Cell<usize>,
    pub limit: Cell<usize>,
    /// The bytes that the heap has given this thread, up to `limit`. Only the heap writes it.
    pub granted: Cell<u64>,
}

impl Region {
    /// The bytes that the thread has allocated since it started.
    pub fn allocated_bytes(&self) -> u64 {
        self.granted.get() - self.unused_bytes() as u64
    }

    #[inline]
    pub fn unused_bytes(&self) -> usize {
        self.limit.get() - self.cursor.get()
    }
}

/// A card is `1 << CARD_SHIFT` bytes of the address space.
pub const CARD_SHIFT: u32 = 9;
/// One byte of the summary stands for `1 << SUMMARY_SHIFT` cards.
pub const SUMMARY_SHIFT: u32 = 6;

/// Where the write barrier records stores of references. With `card = slot >> CARD_SHIFT & mask`, it zeroes the byte at
/// `base + card`, and the summary's at `base + !(card >> SUMMARY_SHIFT)`, unless the first is zero already.
///
/// Every address has a card, so a store through a `ref` need not know whether it reaches the heap.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct CardTable {
    pub base: usize,
    pub mask: usize,
}

impl CardTable {
    /// The barrier for a reference stored at `slot`. No poll may come between the store and this.
    ///
    /// # Safety
    /// The table is that of a heap which still exists.
    #[inline]
    pub unsafe fn mark(self, slot: usize) {
        let card = slot >> CARD_SHIFT & self.mask;
        // SAFETY: the mask keeps the card inside the heap's table, before which the summary lies.
        let byte = |offset| unsafe { AtomicU8::from_ptr(self.base.wrapping_add(offset) as *mut u8) };
        if byte(card).load(Relaxed) != 0 {
            byte(card).store(0, Relaxed);
            byte(!(card >> SUMMARY_SHIFT)).store(0, Relaxed);
        }
    }

    /// The barrier for a copy of `bytes` bytes to `start` that may hold references.
    ///
    /// # Safety
    /// As for [`CardTable::mark`].
    #[inline]
    pub unsafe fn mark_range(self, start: usize, bytes: usize) {
        let mut slot = start;
        while slot < start + bytes {
            // SAFETY: the heap still exists, and its table has a card for any address.
            unsafe { self.mark(slot) };
            slot = (slot | ((1 << CARD_SHIFT) - 1)) + 1;
        }
    }
}

/// The start of a thread's record, to which generated code keeps a register pointing.
#[repr(C)]
#[derive(Default)]
pub struct ThreadHeader {
    /// Not zero while the thread is asked to stop at its next poll. It is first, as an acquiring load has no offset.
    pub poll: AtomicUsize,
    /// A method may start only with the stack pointer above this. A poll request raises it to `usize::MAX`.
    pub stack_limit: AtomicUsize,
    pub region: Region,
    /// The exception that a handler is being entered for.
    pub exception: Cell<usize>,
    /// How many more catch clauses that exception passes before the one that takes it.
    pub declined: Cell<usize>,
    /// A copy of the heap's, for the write barrier.
    pub cards: Cell<CardTable>,
    /// The table through which code compiled ahead of time reaches this runtime's data.
    pub addresses: Cell<usize>,
    /// Null, or an `object[]` of the objects that hold this thread's statics, each at its type's index.
    pub statics: Cell<usize>,
}
