//! The layouts that the collector, the interpreter and generated code agree on.
//!
//! An object starts with one word that points at its class, whose first field is a [`Shape`]. The class library's
//! own IL fixes the other offsets.

use core::cell::Cell;
use core::sync::atomic::AtomicUsize;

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
    /// The size with no elements, header included. Elements that hold references start here.
    pub base_size: u32,
    /// Zero unless the object has a length.
    pub element_size: u32,
    /// The offsets, from the object's start, of its reference fields.
    pub references: &'static [u32],
    /// The offsets of the references inside each element.
    pub element_references: &'static [u32],
}

impl Shape {
    #[inline]
    pub fn size(&self, length: u32) -> usize {
        (self.base_size as usize + self.element_size as usize * length as usize).next_multiple_of(OBJECT_ALIGNMENT)
    }
}

/// The zeroed memory in which one thread allocates: an object fits if `cursor + size <= limit`.
#[repr(C)]
#[derive(Default)]
pub struct Region {
    pub cursor: Cell<usize>,
    pub limit: Cell<usize>,
}

/// The start of a thread's record, to which generated code keeps a register pointing.
#[repr(C)]
#[derive(Default)]
pub struct ThreadHeader {
    pub region: Region,
    /// A method may start only with the stack pointer above this. A poll request raises it to `usize::MAX`.
    pub stack_limit: AtomicUsize,
    /// Not zero while the thread is asked to stop at its next poll.
    pub poll: AtomicUsize,
    /// The exception that a handler is being entered for.
    pub exception: Cell<usize>,
    /// How many more catch clauses that exception passes before the one that takes it.
    pub declined: Cell<usize>,
}
