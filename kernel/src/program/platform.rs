//! The kernel, as the runtime sees it.

use super::calendar;
use crate::arch::{self, clock, random};
use crate::diagnostics::debugger;
use crate::sched::{self, threads};
use crate::{console, memory};
use aarch64_cpu::registers::{Readable, TPIDR_EL0, Writeable};
use core::alloc::Layout;
use core::ops::Range;
use core::ptr::NonNull;
use runtime_core::{CodeMemory, Pages, Platform, Priority, Stream, ThreadId, Threads};
use spin::Once;

pub struct Kernel {
    memory_size: usize,
    /// What earlier programs and the kernel's own start took.
    cpu_time_before: u64,
    before_mapping: Option<&'static (dyn Fn() + Sync)>,
}

impl Kernel {
    /// One that runs `check` before it makes an image's code executable.
    ///
    /// # Safety
    /// `check` outlives every use of the result.
    pub unsafe fn checking_code(check: &(dyn Fn() + Sync)) -> Self {
        // SAFETY: the caller keeps it alive.
        let check = unsafe { core::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(check) };
        Self { before_mapping: Some(check), ..Self::default() }
    }
}

/// The platform of the services, which outlast a program.
pub(super) fn platform() -> &'static Kernel {
    static PLATFORM: Once<Kernel> = Once::new();
    PLATFORM.call_once(Kernel::default)
}

impl Default for Kernel {
    fn default() -> Self {
        Self { memory_size: memory::free_bytes(), cpu_time_before: threads::cpu_time(), before_mapping: None }
    }
}

// SAFETY: allocated pages are writable, and belong to the program until it returns them or ends.
unsafe impl Pages for Kernel {
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        NonNull::new(memory::allocate(layout.size(), layout.align())? as *mut u8)
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller returns a whole block.
        unsafe { memory::release(block.as_ptr() as usize, layout.size()) }
    }

    fn free_bytes(&self) -> Option<usize> {
        Some(memory::free_bytes())
    }
}

// SAFETY: every thread has one stack, which its record describes.
unsafe impl Platform for Kernel {
    fn memory_size(&self) -> usize {
        self.memory_size
    }

    fn stack_bounds(&self) -> Range<usize> {
        threads::stack_bounds()
    }

    fn commit_stack(&self, lowest: usize) -> bool {
        threads::commit_stack(lowest)
    }

    fn monotonic_ns(&self) -> u64 {
        clock::now()
    }

    fn utc_ns(&self) -> Option<u64> {
        calendar::now()
    }

    fn cpu_time_ns(&self) -> Option<u64> {
        Some(threads::cpu_time() - self.cpu_time_before)
    }

    fn write(&self, stream: Stream, bytes: &[u8]) {
        console::write(stream, bytes);
    }

    fn read(&self, buffer: &mut [u8]) -> Option<usize> {
        console::input::read(buffer)
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        random::fill(buffer);
    }

    fn map_code(&self, code: &[u8]) -> Option<usize> {
        self.before_mapping.inspect(|check| check());
        memory::map_image_code(code)
    }

    unsafe fn unmap_code(&self, _: usize, _: usize) {
        // SAFETY: there is one such mapping, and the caller gives it up.
        unsafe { memory::unmap_image_code() }
    }

    fn name_code(&self, code: Range<usize>, method: &dyn core::fmt::Display) {
        debugger::name(code, method);
    }

    fn code_memory(&self) -> Option<&dyn CodeMemory> {
        Some(self)
    }

    fn threads(&self) -> Option<&dyn Threads> {
        Some(self)
    }
}

// SAFETY: reserved code is executable, and belongs to the program until it returns it or ends.
unsafe impl CodeMemory for Kernel {
    fn reserve(&self, size: usize) -> Option<usize> {
        memory::allocate_code(size)
    }

    unsafe fn release(&self, address: usize, size: usize) {
        // SAFETY: the caller returns a whole reservation.
        unsafe { memory::release_code(address, size) }
    }

    unsafe fn publish(&self, address: usize, words: &[u32]) {
        // SAFETY: a reservation is a block of code memory, and the trait's contract covers the words.
        unsafe { memory::publish(address, words) }
    }
}

// SAFETY: the scheduler preempts, starves no thread, and frees a stack only when its thread is gone.
unsafe impl Threads for Kernel {
    unsafe fn spawn(&self, stack: usize, priority: Priority, entry: unsafe fn(usize), word: usize) -> Option<ThreadId> {
        // SAFETY: the trait's contract makes the call sound on another thread.
        unsafe { threads::spawn(stack, priority, entry, word) }
    }

    fn stacks_grow(&self) -> bool {
        true
    }

    fn current(&self) -> ThreadId {
        threads::current()
    }

    fn local(&self) -> usize {
        TPIDR_EL0.get() as usize
    }

    fn set_local(&self, word: usize) {
        TPIDR_EL0.set(word as u64);
    }

    fn park(&self, timeout_ns: Option<u64>) {
        threads::park(timeout_ns);
    }

    fn unpark(&self, thread: ThreadId) {
        threads::unpark(thread);
    }

    fn yield_now(&self) {
        threads::yield_now();
    }

    fn set_priority(&self, thread: ThreadId, priority: Priority) {
        threads::set_priority(thread, priority);
    }

    fn core_count(&self) -> usize {
        sched::core_count()
    }

    fn current_core(&self) -> usize {
        arch::core_index()
    }

    fn synchronize_cores(&self) {
        threads::synchronize_cores();
    }
}
