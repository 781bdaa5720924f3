//! How deep a thread may go, and the memory that its stack takes.
//!
//! A stack has a *size*, as on .NET: what compiled frames may fill. An interpreted frame is many times larger than a
//! compiled one, so where the platform's stacks grow, the runtime reserves [`EXPANSION`] times the size, and a stack
//! overflows only once it exceeds its size in bytes *and* has more frames than compiled code would have fitted there.
//! The depth that a program reaches is then the same whichever tier happens to run it.
//!
//! Managed frames stay above the *limit*, and [`STACK_RESERVE`] bytes below that always have memory. The limit moves
//! down when a frame would pass it, and up again when the thread waits or a collection stops it. Only the thread itself
//! moves it.

use super::registers::stack_pointer;
use super::walk::{Reach, walk};
use crate::state::{Thread, Vm};
use cilica_base::{INITIAL_STACK, PAGE_SIZE};
use core::cell::Cell;
use core::ops::ControlFlow;
use core::sync::atomic::Ordering::SeqCst;

/// The stack that managed frames leave to the runtime, which loads types and compiles on top of the deepest of them.
const STACK_RESERVE: usize = 192 << 10;
/// The size of a thread that asks for none, as on Linux.
const DEFAULT_SIZE: usize = 8 << 20;
/// What a small compiled frame takes.
const FRAME_BYTES: usize = 32;
const EXPANSION: usize = 32;
const LEAST_GROWTH: usize = 64 << 10;

/// Where a platform commits each stack whole, only this many threads at a time get a large one by default.
const LARGE_STACKS: usize = 64;
const LARGE_STACK: usize = 4 << 20;
/// Each large stack takes at most this part of the machine's memory.
const LARGE_STACK_SHARE: usize = 256;
const SMALL_STACK: usize = 256 << 10;

pub(crate) struct StackExtent {
    /// Nothing above this address holds a reference.
    pub top: usize,
    limit: Cell<usize>,
    /// The limit stays between these two.
    floor: usize,
    first_limit: usize,
    reserve: usize,
    size: usize,
}

/// What a new thread is given.
#[derive(Clone, Copy)]
pub(crate) struct StackRequest {
    pub size: usize,
    /// The addresses to ask the platform for.
    pub reservation: usize,
}

impl StackRequest {
    /// `others` is how many threads the runtime has started and not yet seen end.
    pub fn new(vm: &Vm, asked: Option<usize>, others: usize) -> Self {
        let (grows, memory) = (stacks_grow(vm), vm.platform.memory_size());
        let default = match () {
            () if grows => DEFAULT_SIZE,
            () if others < LARGE_STACKS => (memory / LARGE_STACK_SHARE).clamp(SMALL_STACK, LARGE_STACK),
            () => SMALL_STACK,
        };
        let size = asked.or(vm.options.threads_stack_size).unwrap_or(default).max(STACK_RESERVE);
        let managed = if grows { size.saturating_mul(EXPANSION).min(memory) } else { size };
        let managed = managed.min(vm.options.threads_stack_limit.unwrap_or(usize::MAX)).max(STACK_RESERVE);
        Self { size, reservation: managed.saturating_add(STACK_RESERVE + PAGE_SIZE - 1) & !(PAGE_SIZE - 1) }
    }
}

fn stacks_grow(vm: &Vm) -> bool {
    vm.platform.threads().is_some_and(|threads| threads.stacks_grow())
}

impl StackExtent {
    /// The calling thread's. A thread that the runtime did not start has no `size` of its own.
    #[inline]
    pub fn new(vm: &Vm, size: Option<usize>) -> Self {
        let (bounds, grows) = (vm.platform.stack_bounds(), stacks_grow(vm));
        let reserve = STACK_RESERVE.min(bounds.len() / 2);
        let by_option = vm.options.threads_stack_limit.map_or(0, |limit| stack_pointer().saturating_sub(limit));
        // A runaway recursion must leave the memory to report it.
        let by_memory = if grows { bounds.end.saturating_sub(vm.platform.memory_size() / 2) } else { 0 };
        let floor = (bounds.start + reserve).max(by_option).max(by_memory);
        let first_limit = floor.max(bounds.end.saturating_sub(INITIAL_STACK - reserve));
        let size = size.unwrap_or(if grows { DEFAULT_SIZE.max(bounds.len() / EXPANSION) } else { bounds.len() });
        Self { top: bounds.end, limit: Cell::new(first_limit), floor, first_limit, reserve, size }
    }

    #[inline]
    pub fn limit(&self) -> usize {
        self.limit.get()
    }

    /// Whether the bytes are in the part that managed frames may have now.
    pub fn holds(&self, start: usize, size: usize) -> bool {
        (self.limit() - self.reserve..self.top).contains(&start) && size <= self.top - start
    }
}

/// Whether managed frames may reach down to `lowest`, once the stack has grown if it must. It never collects.
#[inline]
pub(crate) fn has_stack_down_to(thread: &Thread, lowest: usize) -> bool {
    lowest > thread.stack.limit() || may_reach(thread, lowest) && grow_stack(thread, lowest)
}

#[cold]
#[inline(never)]
pub(crate) fn may_reach(thread: &Thread, lowest: usize) -> bool {
    let StackExtent { top, floor, size, .. } = thread.stack;
    if lowest <= floor || stack_pointer().saturating_sub(lowest) > size {
        return false;
    }
    let mut frames = 0..size / FRAME_BYTES;
    let count = |_| frames.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
    top - lowest <= size || walk(thread, Reach::WholeStack, count).is_continue()
}

/// Growing by a quarter keeps the cost of counting frames in proportion to their number.
#[cold]
pub(crate) fn grow_stack(thread: &Thread, lowest: usize) -> bool {
    let margin = thread.vm.heap.margin() / 2;
    let try_step = |step: usize| {
        let limit = lowest.saturating_sub(step).max(thread.stack.floor);
        let is_spared = |free| free >= thread.stack.limit() - limit + margin;
        thread.vm.platform.free_bytes().is_none_or(is_spared) && move_stack_limit(thread, limit)
    };
    try_step(LEAST_GROWTH + (thread.stack.top - lowest) / 4) || try_step(LEAST_GROWTH)
}

/// Gives back most of what the stack no longer uses.
#[inline]
pub(crate) fn trim_stack(thread: &Thread) {
    if thread.stack.limit() < thread.stack.first_limit {
        trim_grown_stack(thread);
    }
}

#[cold]
fn trim_grown_stack(thread: &Thread) {
    let slack = LEAST_GROWTH + thread.stack.top.saturating_sub(stack_pointer()) / 4;
    let limit = thread.stack.first_limit.min(stack_pointer().saturating_sub(slack));
    if limit > thread.stack.limit() + 2 * slack {
        move_stack_limit(thread, limit);
    }
}

fn move_stack_limit(thread: &Thread, limit: usize) -> bool {
    let is_committed = thread.vm.platform.commit_stack(limit - thread.stack.reserve);
    if is_committed {
        // If a poll has been asked for, that poll sets the header's copy.
        let _ = thread.header.stack_limit.compare_exchange(thread.stack.limit.replace(limit), limit, SeqCst, SeqCst);
    }
    is_committed
}
