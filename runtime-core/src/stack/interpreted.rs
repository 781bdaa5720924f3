//! An interpreted activation.

use super::walk::ManagedFrame;
use cilica_lower::{Code, Label, Op, Reg};
use core::cell::Cell;
use core::ops::Range;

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

    pub fn describe(&self) -> ManagedFrame {
        // SAFETY: a home's register is set on entry.
        let environment = self.code.environment.map_or(0, |register| unsafe { self.get(register) } as usize);
        ManagedFrame { code: self.code, at: self.at(), environment }
    }
}
