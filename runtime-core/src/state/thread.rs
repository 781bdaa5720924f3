//! What the runtime keeps for each thread that runs managed code.

use super::vm::Vm;
use crate::seam::{FrameSpace, Link, StackExtent, TailCall, ThreadSlot, ThreadTier};
use cilica_base::layout::ThreadHeader;
use cilica_heap::Object;
use cilica_types::LoadError;
use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;

#[repr(C)]
pub(crate) struct Thread {
    pub header: ThreadHeader,
    pub vm: &'static Vm,
    pub stack: StackExtent,
    /// The innermost record of the stack.
    pub top: Cell<*const Link>,
    pub frame_space: FrameSpace,
    pub slot: &'static ThreadSlot,
    /// Set during `stack::holding_only`.
    pub only_root: Cell<Option<usize>>,
    /// Finalizers were due or running at the last collection that this thread made.
    pub saw_finalizers: Cell<bool>,
    /// Set during `gc::collect_and_unload`.
    pub is_unloading: Cell<bool>,
    /// Tells it from the earlier threads that had its slot. It is zero until that is needed.
    pub serial: Cell<u64>,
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
    /// A record for the calling thread, which is not registered yet.
    #[inline]
    pub fn new(vm: &'static Vm, slot: &'static ThreadSlot, stack_size: Option<usize>) -> Self {
        let thread = Thread {
            header: ThreadHeader::default(),
            vm,
            stack: StackExtent::new(vm, stack_size),
            top: Cell::new(core::ptr::null()),
            frame_space: FrameSpace::default(),
            slot,
            only_root: Cell::new(None),
            saw_finalizers: Cell::new(false),
            is_unloading: Cell::new(false),
            serial: Cell::new(0),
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

    pub fn take_exception(&self) -> Option<Object> {
        // SAFETY: the header holds null or an exception, and is a root.
        unsafe { Object::from_address(self.header.exception.take()) }
    }
}
