//! What the runtime keeps for each thread that runs managed code.

use crate::compiled::ThreadTier;
use crate::exec::exceptions::{Abrupt, Outcome, Unwind};
use crate::stack::TailCall;
use crate::stack::{Activation, Link, SavedRegisters, StackExtent};
use crate::state::vm::Vm;
use crate::support::arguments::Arguments;
use crate::threads::ThreadSlot;
use cilica_base::Fallible;
use cilica_base::layout::{Region, ThreadHeader};
use cilica_heap::{Mutators, Object, Roots};
use cilica_types::{LoadError, Method};
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;

#[repr(C)]
pub(crate) struct Thread {
    pub header: ThreadHeader,
    pub vm: &'static Vm,
    pub stack: StackExtent,
    /// The innermost record of the stack.
    pub top: Cell<*const Link>,
    pub slot: &'static ThreadSlot,
    /// Set during [`Thread::holding_only`].
    pub only_root: Cell<Option<usize>>,
    /// Finalizers were due or running at the last collection that this thread made.
    pub saw_finalizers: Cell<bool>,
    /// How many exceptions the runtime is in the middle of creating.
    pub faults_in_progress: Cell<u32>,
    /// Why a walk passed over a precompiled frame, whose method it could not load.
    pub walk_failure: Cell<Option<LoadError>>,
    /// The latest exception that came out to the host, and how many have.
    pub escaped: Cell<(Option<Object>, u32)>,
    pub tail_call: TailCall,
    pub tier: ThreadTier,
    pub jit_work: JitWork,
}

/// One thread's share of the compiler's counters.
#[derive(Default)]
pub(crate) struct JitWork {
    pub methods: Cell<u64>,
    pub il_bytes: Cell<u64>,
    pub nanoseconds: Cell<u64>,
}

impl Thread {
    /// Makes the calling thread a managed one while `work` runs.
    pub fn attach<T>(vm: &'static Vm, work: impl FnOnce(&Thread) -> T) -> Fallible<T> {
        Ok(Self::attach_at(vm, vm.take_slot()?, None, work))
    }

    /// As [`Thread::attach`], in a slot that was taken for it.
    pub fn attach_at<T>(
        vm: &'static Vm,
        slot: &'static ThreadSlot,
        stack_size: Option<usize>,
        work: impl FnOnce(&Thread) -> T,
    ) -> T {
        let mut thread = Thread::new(vm, slot, stack_size);
        thread.stack.top = &raw const thread as usize;
        // SAFETY: the record stays here until it is unregistered.
        unsafe { thread.register() };
        let result = out_of_line(&thread, work);
        thread.detach();
        result
    }

    /// A record for the calling thread, which is not registered yet.
    #[inline]
    pub fn new(vm: &'static Vm, slot: &'static ThreadSlot, stack_size: Option<usize>) -> Self {
        let thread = Thread {
            header: ThreadHeader::default(),
            vm,
            stack: StackExtent::new(vm, stack_size),
            top: Cell::new(core::ptr::null()),
            slot,
            only_root: Cell::new(None),
            saw_finalizers: Cell::new(false),
            faults_in_progress: Cell::new(0),
            walk_failure: Cell::new(None),
            escaped: Cell::new((None, 0)),
            tail_call: TailCall::new(vm.platform),
            tier: ThreadTier::new(vm),
            jit_work: JitWork::default(),
        };
        thread.header.stack_limit.store(thread.stack.limit(), Relaxed);
        thread.header.cards.set(vm.heap.cards());
        thread.header.addresses.set(vm.jit.table_address());
        thread
    }

    pub fn detach(&self) {
        // SAFETY: the region is this thread's.
        unsafe { self.vm.heap.retire(&self.header.region) };
        self.trim_stack();
        self.unregister();
    }

    /// Calls a method from Rust. No exception looks for a handler beyond this call.
    ///
    /// # Safety
    /// `arguments` fit the method's signature and, if it returns a struct, `result` has room for that.
    #[inline(never)]
    pub unsafe fn invoke(&self, method: Method, arguments: &[u64], result: *mut u8) -> Outcome<u64> {
        let registers = SavedRegisters::capture();
        // SAFETY: the caller's promise.
        unsafe { self.invoke_across(Activation::Boundary(&registers), method, arguments, result) }
    }

    /// # Safety
    /// As for [`Thread::invoke`], and `boundary` covers the references of the calling Rust code.
    #[inline(always)]
    pub unsafe fn invoke_across(
        &self,
        boundary: Activation,
        method: Method,
        arguments: &[u64],
        result: *mut u8,
    ) -> Outcome<u64> {
        // SAFETY: the caller's promise.
        let outcome =
            self.with_activation(boundary, || unsafe { self.call(method, Arguments::in_order(arguments), result) });
        outcome.map_err(|unwind| self.escaping(unwind))
    }

    /// Ends a second pass that has reached a call from Rust.
    pub fn escaping(&self, unwind: Unwind) -> Abrupt {
        match (unwind, self.take_exception()) {
            (Unwind::Exception, Some(exception)) => Abrupt::Rethrow(exception),
            _ => Abrupt::Exit,
        }
    }
}

/// Keeps the locals of `work` below the caller's frame.
#[inline(never)]
pub(crate) fn out_of_line<T>(thread: &Thread, work: impl FnOnce(&Thread) -> T) -> T {
    work(thread)
}

/// Runs the host's code. A panic in it aborts, as unwinding would leave the thread's records linked.
pub(crate) extern "C" fn without_unwinding<T>(work: impl FnOnce() -> T) -> T {
    work()
}

// SAFETY: every thread with a region or a reference is attached, and `scan_stack` covers its frames and registers.
unsafe impl Mutators for Thread {
    fn while_stopped(&self, work: &mut dyn FnMut()) {
        let vm = self.vm;
        let start = vm.platform.monotonic_ns();
        self.trim_stack();
        self.with_others_stopped(|_| {
            self.saw_finalizers.set(vm.threads.finalizer.is_busy());
            work();
        });
        let pause = vm.platform.monotonic_ns() - start;
        vm.counters.gc_max_pause_ns.raise_to(pause);
        vm.gc_pause_ns.fetch_add(pause, Relaxed);
        let statistics = vm.heap.statistics();
        vm.counters.gc_collections.raise_to(statistics.collections);
        if statistics.pending_finalizers != 0 {
            self.saw_finalizers.set(true);
            vm.wake_finalizer();
        }
    }

    fn each_region(&self, visit: &mut dyn FnMut(&Region)) {
        // SAFETY: the heap calls this only inside `while_stopped`.
        unsafe { self.assume_others_stopped() }.threads().for_each(|thread| visit(&thread.header.region));
    }

    fn scan_roots(&self, roots: &mut Roots<'_, '_>) {
        // SAFETY: the heap calls this only inside `while_stopped`.
        for thread in unsafe { self.assume_others_stopped() }.threads() {
            roots.word(thread.header.exception.get());
            roots.word(thread.header.statics.get());
            roots.word(Object::address_or_null(thread.escaped.get().0));
            thread.scan_stack(roots);
        }
    }
}
