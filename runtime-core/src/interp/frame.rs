//! An interpreted activation.

use crate::stack::ManagedFrame;
use crate::vm::Vm;
use cilica_base::Fallible;
use cilica_heap::Roots;
use cilica_lower::{Code, Label, Liveness, Op, Reg};
use core::cell::Cell;
use core::ops::Range;

pub(crate) struct Frame {
    pub code: &'static Code,
    /// A 32-bit value is the low half of its word.
    pub registers: *mut u64,
    homes: Range<*mut u8>,
    /// The latest memory from `localloc`, in which reflection keeps the arguments of a call.
    pub blocks: Cell<*const Block>,
    /// Where a struct result goes.
    pub result: *mut u8,
    /// The operation being run.
    pub op: Cell<*const Op>,
    /// Compiled code has taken over at a loop, and is the activation now. Only the homes still count.
    pub is_taken_over: Cell<bool>,
}

pub(crate) struct Block {
    pub addresses: Range<usize>,
    pub earlier: *const Block,
}

impl Frame {
    /// # Safety
    /// `registers` has a word for each of the code's, and it and `homes` outlive the frame.
    #[inline]
    pub unsafe fn new(code: &'static Code, registers: *mut u64, homes: Range<*mut u8>, result: *mut u8) -> Self {
        let (op, blocks) = (Cell::new(code.ops.as_ptr()), Cell::new(core::ptr::null()));
        Self { code, registers, homes, blocks, result, op, is_taken_over: Cell::new(false) }
    }

    /// # Safety
    /// The register is one of the code's, and has been assigned.
    #[inline]
    pub unsafe fn get(&self, register: Reg) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { self.registers.add(register.0.into()).read() }
    }

    /// # Safety
    /// The register is one of the code's.
    #[inline]
    pub unsafe fn set(&self, register: Reg, value: u64) {
        // SAFETY: the caller's promise.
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

    /// Gives the homes, the blocks and the live registers. Without the memory to tell which those are, it gives all.
    pub fn scan(&self, vm: &Vm, roots: &mut Roots<'_, '_>) {
        // SAFETY: the homes outlive the frame.
        unsafe { roots.range(self.homes.start as usize..self.homes.end as usize) };
        let mut next = self.blocks.get();
        // SAFETY: a block and its record are in the list only while they exist.
        while let Some(block) = unsafe { next.as_ref() } {
            // SAFETY: as above.
            unsafe { roots.range(block.addresses.clone()) };
            next = block.earlier;
        }
        if !self.is_taken_over.get() && self.scan_live_registers(vm, roots).is_err() {
            let start = self.registers as usize;
            // SAFETY: the registers outlive the frame.
            unsafe { roots.range(start..start + 8 * self.code.registers.len()) };
        }
    }

    fn scan_live_registers(&self, vm: &Vm, roots: &mut Roots<'_, '_>) -> Fallible<()> {
        let (code, memory, scratch) = (self.code, vm.memory, vm.memory.scratch());
        let state = vm.method_state(code.method).map_err(|_| cilica_base::OutOfMemory)?;
        let liveness = state.liveness.get_or_try(|| -> Fallible<_> {
            let Liveness { block_starts, sets } = Liveness::compute(code, &scratch)?;
            Ok(&*memory.alloc(Liveness { block_starts: memory.copy(block_starts)?, sets: memory.copy(sets)? })?)
        })?;
        let mut inline = [0; 4];
        let buffer = match inline.get_mut(..Liveness::words(code)) {
            Some(buffer) => buffer,
            None => scratch.filled(Liveness::words(code), 0)?,
        };
        // A callee keeps its own arguments alive, but only once it has a frame, so they count as live here.
        for register in liveness.before(code, self.at(), buffer).iter() {
            // SAFETY: a live register has been assigned.
            roots.word(unsafe { self.get(register) } as usize);
        }
        Ok(())
    }
}
