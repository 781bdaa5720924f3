//! What the runtime keeps for each thread that runs managed code.

use crate::arguments::Arguments;
use crate::compiled::ThreadTier;
use crate::exceptions::{Abrupt, Outcome, Unwind};
use crate::interp::TailCall;
use crate::stack::{Activation, Link, SavedRegisters};
use crate::vm::Vm;
use cilica_base::layout::{Region, ThreadHeader};
use cilica_heap::{Mutators, Object, Roots};
use cilica_types::Method;
use core::cell::Cell;
use core::ops::Range;
use core::sync::atomic::Ordering::Relaxed;

/// The stack that managed frames leave to the runtime, which loads types and compiles on top of the deepest of them.
const STACK_RESERVE: usize = 192 << 10;

#[repr(C)]
pub(crate) struct Thread {
    pub header: ThreadHeader,
    pub vm: &'static Vm,
    /// The addresses that managed frames may take.
    pub stack: Range<usize>,
    /// The innermost record of the stack.
    pub top: Cell<*const Link>,
    /// An `object[]` of this thread's statics, by [`cilica_types::TypeState::thread_statics`].
    pub statics: Cell<Option<Object>>,
    /// How many exceptions the runtime is in the middle of creating.
    pub faults_in_progress: Cell<u32>,
    pub tail_call: TailCall,
    pub tier: ThreadTier,
}

impl Thread {
    /// Makes the calling thread a managed one while `work` runs.
    pub fn attach<T>(vm: &'static Vm, work: impl FnOnce(&Thread) -> T) -> T {
        let bounds = vm.platform.stack_bounds();
        let mut thread = Thread {
            header: ThreadHeader::default(),
            vm,
            stack: bounds.start + STACK_RESERVE.min(bounds.len() / 2)..bounds.end,
            top: Cell::new(core::ptr::null()),
            statics: Cell::new(None),
            faults_in_progress: Cell::new(0),
            tail_call: TailCall::new(vm.platform),
            tier: ThreadTier::new(vm),
        };
        // Nothing above this record holds a reference.
        thread.stack.end = &raw const thread as usize;
        thread.header.stack_limit.store(thread.stack.start, Relaxed);
        thread.header.cards.set(vm.heap.cards());
        let result = out_of_line(&thread, work);
        // SAFETY: the region is this thread's.
        unsafe { vm.heap.retire(&thread.header.region) };
        result
    }

    /// Calls a method from Rust. No exception looks for a handler beyond this call.
    ///
    /// # Safety
    /// `arguments` fit the method's signature and, if it returns a struct, `result` has room for that.
    #[inline(never)]
    pub unsafe fn invoke(&self, method: Method, arguments: &[u64], result: *mut u8) -> Outcome<u64> {
        let registers = SavedRegisters::capture();
        let outcome = self.with_activation(Activation::Boundary(&registers), || {
            // SAFETY: the caller's promise.
            unsafe { self.call(method, Arguments::in_order(arguments), result) }
        });
        outcome.map_err(|unwind| match (unwind, self.take_exception()) {
            (Unwind::Exception, Some(exception)) => Abrupt::Rethrow(exception),
            _ => Abrupt::Exit,
        })
    }

    /// What a thread does at a method's entry when its stack pointer, less `needed`, is not above the limit.
    #[cold]
    #[cfg(compiled_code)]
    pub fn at_stack_limit(&self, stack_pointer: usize, needed: usize) -> Result<(), Unwind> {
        if stack_pointer.saturating_sub(needed) <= self.stack.start { Err(self.stack_overflow()) } else { self.poll() }
    }

    /// Does what the thread has been asked to do at its next poll.
    #[cold]
    pub fn poll(&self) -> Result<(), Unwind> {
        self.header.poll.store(0, Relaxed);
        self.header.stack_limit.store(self.stack.start, Relaxed);
        Ok(())
    }
}

#[inline(never)]
fn out_of_line<T>(thread: &Thread, work: impl FnOnce(&Thread) -> T) -> T {
    work(thread)
}

// SAFETY: only one thread is attached at a time, and `scan_stack` covers its frames and registers.
unsafe impl Mutators for Thread {
    #[inline(never)]
    fn while_stopped(&self, work: &mut dyn FnMut()) {
        let (vm, registers) = (self.vm, SavedRegisters::capture());
        let start = vm.platform.monotonic_ns();
        self.with_activation(Activation::Stopped(&registers), work);
        vm.counters.gc_max_pause_ns.raise_to(vm.platform.monotonic_ns() - start);
        vm.counters.gc_collections.raise_to(vm.heap.statistics().collections);
    }

    fn each_region(&self, visit: &mut dyn FnMut(&Region)) {
        visit(&self.header.region);
    }

    fn scan_roots(&self, roots: &mut Roots<'_, '_>) {
        roots.word(self.header.exception.get());
        roots.word(Object::address_or_null(self.statics.get()));
        self.tail_call.scan(roots);
        self.scan_stack(roots);
    }
}
