//! An interpreted activation.

use super::activation::Activation;
use super::walk::ManagedFrame;
use crate::seam::Instruction;
use crate::state::Thread;
use cilica_lower::{Code, Label, Op, Reg};
use core::cell::Cell;
use core::mem::MaybeUninit;
use core::ops::{Deref, Range};

/// A word for each register follows it, and then the homes. A 32-bit value is the low half of its word.
#[repr(C, align(16))]
pub(crate) struct Frame {
    pub code: &'static Code,
    /// The method's threaded code, or null.
    pub instructions: Cell<*const Instruction>,
    /// The interpreted frame that called it, if the two share a record.
    pub caller: Cell<*const Frame>,
    /// Where the caller's threaded code goes on, or null if a return needs more than that.
    pub resume: Cell<*const Instruction>,
    /// Where a struct result goes, and any result if there is an instruction to resume at.
    pub result: *mut u8,
    /// Where a callee's frame can start.
    pub end: Cell<usize>,
    /// The latest memory from `localloc`, in which reflection keeps the arguments of a call.
    pub blocks: Cell<*const Block>,
    /// Compiled code has taken over at a loop, and is the activation now. Only the homes that it shares still count.
    pub is_taken_over: Cell<bool>,
    /// The operation being run. Threaded code sets it only when it calls or declines.
    pub op: Cell<*const Op>,
    /// Takes a result that a call through a function pointer did not expect.
    unwanted: MaybeUninit<u64>,
}

pub(crate) struct Block {
    pub addresses: Range<usize>,
    pub earlier: *const Block,
}

impl Frame {
    /// From the first register to the homes.
    #[inline]
    pub fn homes_offset(code: &Code) -> usize {
        (code.registers.len() * 8).next_multiple_of(16)
    }

    #[inline]
    pub fn size(code: &Code) -> usize {
        size_of::<Self>() + Self::homes_offset(code) + code.homes_size as usize
    }

    /// A frame with no caller and no register set.
    ///
    /// # Safety
    /// The space is 16-aligned, has [`Frame::size`] bytes, and is the frame's during `'f`.
    #[inline(always)]
    pub unsafe fn place<'f>(
        space: Range<usize>,
        code: &'static Code,
        instructions: *const Instruction,
        result: *mut u8,
    ) -> &'f Self {
        let frame = space.start as *mut Self;
        // SAFETY: the space has room for the frame, and each field but the spare word is written.
        unsafe {
            frame.write(Self {
                code,
                instructions: Cell::new(instructions),
                caller: Cell::new(core::ptr::null()),
                resume: Cell::new(core::ptr::null()),
                result,
                end: Cell::new(space.end),
                blocks: Cell::new(core::ptr::null()),
                is_taken_over: Cell::new(false),
                op: Cell::new(core::ptr::null()),
                unwanted: MaybeUninit::uninit(),
            });
            &*frame
        }
    }

    #[inline(always)]
    pub fn return_to(&self, caller: &Self, resume: *const Instruction) {
        self.caller.set(caller);
        self.resume.set(resume);
    }

    #[inline(always)]
    pub fn registers(&self) -> *mut u64 {
        (core::ptr::from_ref(self) as usize + size_of::<Self>()) as *mut u64
    }

    /// # Safety
    /// These are the registers of a frame that lasts during `'f`.
    #[inline(always)]
    pub unsafe fn of_registers<'f>(registers: *mut u64) -> &'f Self {
        // SAFETY: a frame lies just before its registers.
        unsafe { &*((registers as usize - size_of::<Self>()) as *const Self) }
    }

    /// Where a callee stores a scalar that is meant for this register, or for none.
    #[inline(always)]
    pub fn place_of_result(&self, register: Option<Reg>) -> *mut u8 {
        self.registers().wrapping_offset(register.map_or(-1, |register| register.0 as isize)).cast()
    }

    /// Tells the rest of the runtime that this frame is the innermost.
    ///
    /// # Safety
    /// It belongs to the thread's innermost record.
    #[inline(always)]
    pub unsafe fn publish(&self, thread: &Thread) {
        // SAFETY: that record is the interpreter's, and its cell outlives it.
        unsafe {
            let Activation::Interpreted(innermost) = (*thread.top.get()).activation else {
                core::hint::unreachable_unchecked()
            };
            (*innermost).set(self);
        }
        thread.frame_space.free.set(self.end.get());
    }

    /// This frame, and those outside it in its record.
    pub fn and_callers(&self) -> impl Iterator<Item = &Self> {
        // SAFETY: a caller outlives its callee.
        core::iter::successors(Some(self), |frame| unsafe { frame.caller.get().as_ref() })
    }

    /// # Safety
    /// The register is one of the code's, and has been assigned.
    #[inline]
    pub unsafe fn get(&self, register: Reg) -> u64 {
        // SAFETY: the frame has a word for each of the code's, and this one has been assigned.
        unsafe { self.registers().add(register.0.into()).read() }
    }

    /// # Safety
    /// The register is one of the code's.
    #[inline]
    pub unsafe fn set(&self, register: Reg, value: u64) {
        // SAFETY: the frame has a word for each of the code's.
        unsafe { self.registers().add(register.0.into()).write(value) }
    }

    #[inline]
    pub fn at(&self) -> Label {
        Label(((self.op.get() as usize - self.code.ops.as_ptr() as usize) / size_of::<Op>()) as u32)
    }

    /// Where the second pass of an exception from the present operation goes on in this frame.
    pub fn handler_entry(&self) -> Option<Label> {
        let handler = self.code.position(self.at()).handler.filter(|_| !self.is_taken_over.get())?;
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

    /// # Safety
    /// As for [`InnermostFrame::new`], with the operation at that label.
    #[inline(always)]
    pub unsafe fn at_operation(frame: &'f Frame, op: &'static Op) -> Self {
        frame.op.set(op);
        Self(frame)
    }

    /// The frame, for as long as it exists.
    #[inline]
    pub fn into_frame(self) -> &'f Frame {
        self.0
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

/// The part of a chunk of the thread's stack that no interpreted frame has yet. It is up to date outside threaded code.
#[derive(Default)]
pub(crate) struct FrameSpace {
    pub free: Cell<usize>,
    pub end: Cell<usize>,
}
