//! Threads: the scheduler's decisions, carried out on the cores.

use super::scheduler::{Payload, Reason, Role, Scheduler};
use crate::arch::{self, Context, Lock, clock, ipi};
use crate::memory::Stack;
use aarch64_cpu::asm::barrier;
use aarch64_cpu::registers::{Readable, TPIDR_EL1};
use alloc::{boxed::Box, vec::Vec};
use cilica_boards::MAX_CORES;
use core::arch::asm;
use core::cell::UnsafeCell;
use core::ops::Range;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU32, compiler_fence};
use runtime_core::{Priority, ThreadId};

const SMALLEST_STACK: usize = 64 * 1024;

#[repr(C)]
struct Record {
    /// First, because `TPIDR_EL1` serves as a pointer to both.
    context: UnsafeCell<Context>,
    id: ThreadId,
    stack: Stack,
    is_kernels: bool,
    service_depth: AtomicU32,
}

impl Payload for Box<[Record]> {
    fn role(&self) -> Role {
        match &self[0] {
            Record { is_kernels: true, .. } => Role::Kernel,
            Record { service_depth, .. } if service_depth.load(Relaxed) != 0 => Role::InService,
            _ => Role::Program,
        }
    }
}

static IS_STOPPING: AtomicBool = AtomicBool::new(false);

static SCHEDULER: Lock<Scheduler<Box<[Record]>>> = Lock::new(Scheduler::new());

/// Where each core saves the registers of its idle loop, which are never read again.
static IDLE: Lock<[Context; MAX_CORES]> = Lock::new([const { Context::new(0, 0) }; MAX_CORES]);

/// The numbers of the `svc` instructions with which a thread enters the scheduler.
pub mod call {
    pub const YIELD: u16 = 0;
    /// `x0` is the deadline, or all ones for none.
    pub const PARK: u16 = 1;
    pub const EXIT: u16 = 2;
    pub const PANIC: u16 = 3;
}

fn schedule<R>(action: impl FnOnce(&mut Scheduler<Box<[Record]>>) -> R) -> R {
    SCHEDULER.with(|scheduler| {
        let result = action(scheduler);
        ipi::send(scheduler.take_ipis());
        result
    })
}

/// Chooses the registers that this core resumes. Only exception handlers and start-up call it.
///
/// If the core gets a thread, `next_sample` is asked when the profiler wants that thread interrupted.
pub fn switch(reason: Reason, next_sample: impl FnOnce() -> Option<u64>) -> *const Context {
    // Only this core can wait for the cache maintenance that its thread has begun, and the thread may resume on another.
    barrier::dsb(barrier::ISH);
    let core = arch::core_index();
    let (context, exited) = schedule(|scheduler| {
        let decision = scheduler.switch(core, reason, clock::now());
        let sample = decision.run.and_then(|_| next_sample());
        clock::set_alarm(decision.alarm.into_iter().chain(sample).min());
        (decision.run.map(|record| record[0].context.get().cast_const()), decision.exited)
    });
    drop(exited);
    context.unwrap_or_else(|| {
        IDLE.with(|contexts| {
            contexts[core].pc = arch::idle_loop as *const () as usize;
            &raw const contexts[core]
        })
    })
}

/// Starts a thread of the program's.
///
/// # Safety
/// It is sound to call `entry(argument)` on another thread.
pub unsafe fn spawn(stack: usize, priority: Priority, entry: unsafe fn(usize), argument: usize) -> Option<ThreadId> {
    // SAFETY: the caller vouches for the call.
    unsafe { spawn_as(false, stack, priority, entry, argument) }
}

/// Starts a thread that is not stopped with the program.
pub fn spawn_for_kernel<F: FnOnce() + Send + 'static>(priority: Priority, work: F) -> Option<ThreadId> {
    unsafe fn entry<F: FnOnce()>(work: usize) {
        // SAFETY: the box was leaked for this thread alone.
        unsafe { Box::from_raw(work as *mut F)() }
    }
    let work = Box::into_raw(Box::new(work));
    // SAFETY: `entry` gets what it expects. If there is no thread, the box is still this one's.
    unsafe { spawn_as(true, 0, priority, entry::<F>, work as usize).ok_or_else(|| Box::from_raw(work)).ok() }
}

/// # Safety
/// As for [`spawn`].
unsafe fn spawn_as(
    is_kernels: bool,
    stack: usize,
    priority: Priority,
    entry: unsafe fn(usize),
    argument: usize,
) -> Option<ThreadId> {
    extern "C" fn start(entry: *const (), argument: usize) -> ! {
        // SAFETY: `spawn` stored this function, and its caller vouches for the call.
        unsafe { core::mem::transmute::<*const (), unsafe fn(usize)>(entry)(argument) };
        // SAFETY: the handler frees the stack, from another one.
        unsafe { asm!("svc {}", const call::EXIT, options(noreturn)) }
    }

    // A caller that was stopped halfway would leak the stack.
    arch::without_interrupts(|| {
        let stack = Stack::new(stack.max(SMALLEST_STACK))?;
        let mut context = Context::new(start as *const () as usize, stack.bounds().end);
        context.general[..2].copy_from_slice(&[entry as usize, argument]);
        // A vector is the one box that stable Rust can allocate fallibly.
        let mut record = Vec::new();
        record.try_reserve_exact(1).ok()?;
        schedule(|scheduler| {
            scheduler.add(priority, clock::now(), |id| {
                record.push(Record {
                    context: UnsafeCell::new(context),
                    id,
                    stack,
                    is_kernels,
                    service_depth: AtomicU32::new(0),
                });
                Some(record.into_boxed_slice())
            })
        })
    })
}

/// The idle loop has no stack, and no record.
pub fn is_idle(context: &Context) -> bool {
    context.sp == 0
}

fn with_current<R>(read: impl FnOnce(&Record) -> R) -> R {
    // SAFETY: the register points at the caller's own record, which lives until the caller ends.
    read(unsafe { &*(TPIDR_EL1.get() as *const Record) })
}

pub fn current() -> ThreadId {
    with_current(|record| record.id)
}

pub fn stack_bounds() -> Range<usize> {
    with_current(|record| record.stack.bounds())
}

/// The part of the calling thread's stack that has memory.
pub fn committed_stack() -> Range<usize> {
    with_current(|record| record.stack.committed())
}

pub fn commit_stack(lowest: usize) -> bool {
    with_current(|record| record.stack.commit(lowest))
}

/// Gives memory to an address that the thread has touched in its own stack, without having asked. Managed code always
/// asks, so this is Rust that has gone deeper than the runtime's reserve.
pub fn grow_stack_to(address: usize) -> bool {
    with_current(|Record { stack, .. }| {
        (stack.bounds().start..stack.committed().start).contains(&address) && stack.commit(address - SMALLEST_STACK)
    })
}

pub fn park(timeout_ns: Option<u64>) {
    let deadline = timeout_ns.map_or(u64::MAX, |timeout| clock::now().saturating_add(timeout));
    // SAFETY: the handler restores every register.
    unsafe { asm!("svc {}", const call::PARK, in("x0") deadline, options(nostack)) }
}

pub fn yield_now() {
    // SAFETY: the handler restores every register.
    unsafe { asm!("svc {}", const call::YIELD, options(nostack)) }
}

pub fn unpark(thread: ThreadId) {
    schedule(|scheduler| scheduler.unpark(thread, clock::now()));
}

pub fn set_priority(thread: ThreadId, priority: Priority) {
    schedule(|scheduler| scheduler.set_priority(thread, priority));
}

pub fn cpu_time() -> u64 {
    schedule(|scheduler| scheduler.cpu_time(clock::now()))
}

/// Has every core that runs a thread take an exception. An idle core takes one before it runs anything.
pub fn synchronize_cores() {
    ipi::send_and_wait(schedule(|scheduler| scheduler.busy_cores()));
}

/// Stops the program's threads where they are. None is then inside a service, or inside the kernel's locks, as those
/// mask interrupts.
pub fn stop_program() {
    IS_STOPPING.store(true, SeqCst);
    while !schedule(|scheduler| scheduler.stop_program(clock::now())) {
        park(Some(clock::MILLISECOND / 10));
    }
    IS_STOPPING.store(false, SeqCst);
}

pub fn enter_service() {
    with_current(|record| record.service_depth.store(record.service_depth.load(Relaxed) + 1, Relaxed));
    // Only this core decides to stop a running thread, in an interrupt.
    compiler_fence(SeqCst);
}

pub fn leave_service() {
    compiler_fence(SeqCst);
    with_current(|record| record.service_depth.store(record.service_depth.load(Relaxed) - 1, Relaxed));
    if IS_STOPPING.load(Relaxed) {
        yield_now();
    }
}

/// Whether a thread has crashed inside a service, and so left it in no known state.
pub fn has_died_in_service() -> bool {
    schedule(|scheduler| scheduler.stopped().any(|(record, _)| record.role() == Role::InService))
}

pub fn exists(thread: ThreadId) -> bool {
    schedule(|scheduler| scheduler.exists(thread))
}

/// A copy of where a stopped thread was. Its stack stays readable until [`drop_stopped`].
pub struct Stopped {
    pub id: ThreadId,
    pub context: Context,
    pub stack: Range<usize>,
    /// An access here is a stack overflow.
    pub stack_guard: Range<usize>,
    pub was_parked: bool,
}

pub fn stopped(index: usize) -> Option<Stopped> {
    schedule(|scheduler| {
        let (record, was_parked) = scheduler.stopped().nth(index)?;
        let record = &record[0];
        // SAFETY: only the core that runs a thread writes its context.
        let context = unsafe { (*record.context.get()).clone() };
        Some(Stopped {
            id: record.id,
            context,
            stack: record.stack.committed(),
            stack_guard: record.stack.guard(),
            was_parked,
        })
    })
}

/// # Safety
/// Nothing on the stacks of stopped threads is used again.
pub unsafe fn drop_stopped() {
    schedule(Scheduler::drop_stopped);
}
