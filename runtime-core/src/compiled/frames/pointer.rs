//! Places in the frames of a segment. Both types come only from a [`Segment`], and last no longer than it.

use super::context::{FP, LR};
use crate::stack::Segment;
use core::marker::PhantomData;

/// A frame's x29. It points at the frame record: the caller's x29, and the address to return to.
#[derive(Clone, Copy)]
pub(crate) struct FramePointer<'s>(*mut u64, PhantomData<Segment<'s>>);

/// A word of a frame, or a register that the segment's context has saved.
#[derive(Clone, Copy)]
pub(crate) struct StackSlot<'s>(*mut u64, PhantomData<Segment<'s>>);

impl<'s> FramePointer<'s> {
    /// The segment's first frame, and where the address is kept at which that goes on.
    #[inline]
    pub(super) fn innermost(segment: Segment<'s>) -> (Self, StackSlot<'s>) {
        let context = segment.context();
        // SAFETY: a segment's context has x29 and x30.
        unsafe { (Self((*context).x[FP] as *mut u64, PhantomData), StackSlot(&raw mut (*context).x[LR], PhantomData)) }
    }

    /// The same for this frame's caller. After the last compiled frame that is `stubs::call`, which has a record too.
    #[inline]
    pub(super) fn caller(self) -> (Self, StackSlot<'s>) {
        // SAFETY: every frame has its record.
        unsafe { (Self(self.slot(0).get() as *mut u64, PhantomData), self.slot(8)) }
    }

    /// # Safety
    /// The frame has a word at this offset.
    #[inline]
    pub unsafe fn slot(self, offset: u32) -> StackSlot<'s> {
        StackSlot(self.0.wrapping_byte_add(offset as usize), PhantomData)
    }

    #[inline]
    pub fn address(self, offset: u32) -> usize {
        self.0 as usize + offset as usize
    }
}

impl StackSlot<'_> {
    #[inline]
    pub fn get(self) -> u64 {
        // SAFETY: the slot stays while its segment is held, and its thread runs no frame of that meanwhile.
        unsafe { self.0.read() }
    }

    /// Only patching writes to a frame.
    #[inline]
    pub(super) fn replace(self, value: u64) -> u64 {
        // SAFETY: as for `get`.
        unsafe { self.0.replace(value) }
    }
}
