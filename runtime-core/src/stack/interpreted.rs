//! An interpreted activation.

use super::walk::ManagedFrame;
use cilica_lower::{Code, Label, Op, Reg};
use core::cell::Cell;
use core::ops::{Deref, Range};

pub(crate) struct Frame {
    pub code: &'static Code,
    /// A 32-bit value is the low half of its word.
    pub registers: *mut u64,
    /// The latest memory from `localloc`, in which reflection keeps the arguments of a call.
    pub blocks: Cell<*const Block>,
    /// Where a struct result goes.
    pub result: *mut u8,
    /// The operation being run.
    pub op: Cell<*const Op>,
    /// Compiled code has taken over at a loop, and is the activation now. Only the homes that it shares still count.
    pub is_taken_over: Cell<bool>,
}

pub(crate) struct Block {
    pub addresses: Range<usize>,
    pub earlier: *const Block,
}

impl Frame {
    /// # Safety
    /// `registers` has a word for each of the code's, and outlives the frame.
    #[inline]
    pub unsafe fn new(code: &'static Code, registers: *mut u64, result: *mut u8) -> Self {
        let (op, blocks) = (Cell::new(code.ops.as_ptr()), Cell::new(core::ptr::null()));
        Self { code, registers, blocks, result, op, is_taken_over: Cell::new(false) }
    }

    /// # Safety
    /// The register is one of the code's, and has been assigned.
    #[inline]
    pub unsafe fn get(&self, register: Reg) -> u64 {
        // SAFETY: `registers` has a word for each of the code's, and this one has been assigned.
        unsafe { self.registers.add(register.0.into()).read() }
    }

    /// # Safety
    /// The register is one of the code's.
    #[inline]
    pub unsafe fn set(&self, register: Reg, value: u64) {
        // SAFETY: `registers` has a word for each of the code's.
        unsafe { self.registers.add(register.0.into()).write(value) }
    }

    #[inline]
    pub fn at(&self) -> Label {
        Label(((self.op.get() as usize - self.code.ops.as_ptr() as usize) / size_of::<Op>()) as u32)
    }

    /// Where the second pass of an exception from the present operation goes on in this frame.
    pub fn handler_entry(&self) -> Option<Label> {
        let handler = self.code.positions[self.at().0 as usize].handler.filter(|_| !self.is_taken_over.get())?;
        Some(self.code.handlers[handler.0 as usize].entry)
    }

    pub fn describe(&self) -> ManagedFrame {
        // SAFETY: a home's register is set on entry.
        let environment = self.code.environment.map_or(0, |register| unsafe { self.get(register) } as usize);
        ManagedFrame { code: self.code, at: self.at(), environment }
    }
}

/// The frame that the thread is running.
///
/// Holding one proves that no other frame is linked inside it, and that each register which is live at its operation holds
/// a value of its kind. Lowering has checked that an operation reads no other, so running it is safe.
#[derive(Clone, Copy)]
pub(crate) struct InnermostFrame<'f>(&'f Frame);

impl<'f> InnermostFrame<'f> {
    /// Moves the frame to an operation.
    ///
    /// # Safety
    /// The frame is the calling thread's innermost, `label` is one of its code's, and the registers that are live there
    /// hold their values.
    #[inline]
    pub unsafe fn new(frame: &'f Frame, label: Label) -> Self {
        frame.op.set(frame.code.ops.as_ptr().wrapping_add(label.0 as usize));
        Self(frame)
    }

    #[inline]
    pub fn operation(self) -> &'static Op {
        // SAFETY: the frame is at one of its code's operations.
        unsafe { &*self.0.op.get() }
    }
}

impl Deref for InnermostFrame<'_> {
    type Target = Frame;

    #[inline]
    fn deref(&self) -> &Frame {
        self.0
    }
}
