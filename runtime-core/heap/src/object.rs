//! References to managed objects.

use cilica_base::layout::{LENGTH_OFFSET, Shape};
use core::fmt;
use core::num::NonZeroUsize;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The address of a managed object. `Option<Object>` has the layout of a reference field.
///
/// One that is held in a local keeps its object alive and in place, as stacks are scanned. One that is stored anywhere
/// else outside the heap needs a [`Handle`](crate::Handle), unless its object is immortal.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(NonZeroUsize);

impl Object {
    /// # Safety
    /// `address` is zero, or that of an object which stays alive while the result is used.
    #[inline]
    pub unsafe fn from_address(address: usize) -> Option<Self> {
        NonZeroUsize::new(address).map(Self)
    }

    /// # Safety
    /// An object starts at `address`.
    #[inline]
    pub(crate) unsafe fn at(address: usize) -> Self {
        // SAFETY: no object starts at zero.
        Self(unsafe { NonZeroUsize::new_unchecked(address) })
    }

    /// # Safety
    /// `address` starts `shape.size(length)` zeroed bytes that the caller owns.
    #[inline]
    pub(crate) unsafe fn initialize(address: usize, shape: &'static Shape, length: u32) -> Self {
        // SAFETY: the size covers the header, and the length if there are elements.
        unsafe {
            let object = Self::at(address);
            object.field::<&Shape>(0).write(shape);
            if shape.element_size != 0 {
                object.field::<u32>(LENGTH_OFFSET as usize).write(length);
            }
            object
        }
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.get()
    }

    /// What a reference field holds for `object`.
    #[inline]
    pub fn address_or_null(object: Option<Self>) -> usize {
        object.map_or(0, Self::address)
    }

    /// The place `offset` bytes from the object's start.
    #[inline]
    pub fn field<T>(self, offset: usize) -> *mut T {
        (self.address() + offset) as *mut T
    }

    /// The start of the object's class.
    #[inline]
    pub fn shape(self) -> &'static Shape {
        // SAFETY: every object starts with this pointer.
        unsafe { self.field::<&Shape>(0).read() }
    }

    /// The number of elements; zero for an object that is neither an array nor a string.
    #[inline]
    pub fn length(self) -> u32 {
        // SAFETY: an object with elements has a length.
        if self.shape().element_size == 0 { 0 } else { unsafe { self.field::<u32>(LENGTH_OFFSET as usize).read() } }
    }

    #[inline]
    pub fn size(self) -> usize {
        self.shape().size(self.length())
    }

    #[inline]
    pub(crate) fn end(self) -> usize {
        self.address() + self.size()
    }

    #[inline]
    pub(crate) fn may_hold_references(self) -> bool {
        let shape = self.shape();
        !(shape.references.is_empty() && shape.element_references.is_empty())
    }

    /// Visits the address and the value of every reference in the object.
    #[inline(always)]
    pub(crate) fn each_reference(self, mut visit: impl FnMut(usize, usize)) {
        self.each_field_reference(&mut visit);
        if !self.shape().element_references.is_empty() {
            self.each_element_reference(0..self.length() as usize, visit);
        }
    }

    /// Visits at least the references that lie in `addresses`, and no element that lies wholly outside.
    #[inline(always)]
    pub(crate) fn each_reference_near(self, addresses: Range<usize>, mut visit: impl FnMut(usize, usize)) {
        let shape = self.shape();
        let elements = self.address() + shape.elements_offset() as usize;
        if addresses.start < elements {
            self.each_field_reference(&mut visit);
        }
        if !shape.element_references.is_empty() {
            let first = addresses.start.saturating_sub(elements) / shape.element_size as usize;
            let end = addresses.end.saturating_sub(elements).div_ceil(shape.element_size as usize);
            self.each_element_reference(first..end.min(self.length() as usize), visit);
        }
    }

    #[inline(always)]
    fn each_field_reference(self, mut visit: impl FnMut(usize, usize)) {
        for &offset in self.shape().references {
            let slot = self.field::<usize>(offset as usize);
            // SAFETY: the shape lists slots inside the object.
            visit(slot as usize, unsafe { AtomicUsize::from_ptr(slot) }.load(Relaxed));
        }
    }

    #[inline(always)]
    pub(crate) fn each_element_reference(self, indices: Range<usize>, mut visit: impl FnMut(usize, usize)) {
        let shape = self.shape();
        let stride = shape.element_size as usize;
        let elements = self.address() + shape.elements_offset() as usize;
        // One strided pass for each reference of an element keeps the usual case, a single one, a plain loop.
        for &offset in shape.element_references {
            let mut slot = elements + indices.start * stride + offset as usize;
            let end = elements + indices.end * stride;
            while slot < end {
                // SAFETY: the element is below the length, and the shape lists slots inside it.
                visit(slot, unsafe { AtomicUsize::from_ptr(slot as *mut usize) }.load(Relaxed));
                slot += stride;
            }
        }
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Object({:#x})", self.address())
    }
}
