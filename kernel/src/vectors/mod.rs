//! What happens on each exception, and on a panic.

use crate::arch::{self, Context, Machine, clock, ipi};
use crate::console;
use crate::diagnostics::{fatal::die, fault::Cause, profiler};
use crate::program::{self, ExitReason};
use crate::sched::threads::{self, call};
use crate::sched::{Reason, interrupts};
use aarch64_cpu::registers::{ESR_EL1, FAR_EL1, Readable};
use cilica_boards::Board;
use core::arch::{asm, global_asm};
use core::fmt::Write;
use core::mem::offset_of;
use core::panic::PanicInfo;
use runtime_core::Stream;

const SUPERVISOR_CALL: u64 = 0x15;

global_asm!(
    include_str!("vectors.s"),
    PC = const offset_of!(Context, pc),
    LOCAL = const offset_of!(Context, local),
    VECTORS = const offset_of!(Context, vectors),
    on_synchronous = sym on_synchronous,
    on_interrupt = sym on_interrupt,
    on_kernel_fault = sym on_kernel_fault,
);

/// Leaves start-up behind: runs threads, and handles exceptions on the stack that ends at `exception_stack`.
///
/// # Safety
/// That stack stays in place, and no other core uses it.
pub unsafe fn enter_scheduler(exception_stack: usize) -> ! {
    let context = switch(Reason::Interrupt);
    // SAFETY: the scheduler gives this core a context of its own, and nothing on the present stack is used again.
    unsafe { asm!("mov sp, {}", "b resume_context", in(reg) exception_stack, in("x0") context, options(noreturn)) }
}

fn switch(reason: Reason) -> *const Context {
    threads::switch(reason, profiler::alarm)
}

fn cause() -> Cause {
    Cause { syndrome: ESR_EL1.get(), address: FAR_EL1.get() as usize }
}

/// # Safety
/// `context` holds the registers that this core was running with.
unsafe extern "C" fn on_interrupt(context: *const Context) -> *const Context {
    // SAFETY: `vectors.s` has just saved the context, and only this core writes it.
    profiler::on_interrupt(unsafe { &*context });
    dispatch_interrupt();
    switch(Reason::Interrupt)
}

/// Handles one pending interrupt. The timer and an IPI need only the visit to the scheduler that follows.
fn dispatch_interrupt() {
    let interrupt = Machine::GIC.acknowledge();
    ipi::count_interrupt();
    let Some(interrupt) = interrupt else { return };
    match interrupt.id() {
        ipi::INTERRUPT => {}
        clock::INTERRUPT => clock::set_alarm(None),
        Machine::UART_INTERRUPT => {
            console::receive::on_interrupt();
            console::ports::on_interrupt(Machine::UART_INTERRUPT);
            program::wake_supervisor();
        }
        id if console::ports::on_interrupt(id) => {}
        id => interrupts::on_device_interrupt(id),
    }
    Machine::GIC.end_interrupt(interrupt);
}

/// # Safety
/// `context` holds the registers of the thread that this core was running.
unsafe extern "C" fn on_synchronous(context: *const Context) -> *const Context {
    // SAFETY: `vectors.s` has just saved the context, and only this core writes it.
    let (cause, context) = (cause(), unsafe { &*context });
    let call = (cause.class() == SUPERVISOR_CALL).then_some(cause.syndrome as u16);
    // With interrupts masked, the thread may hold the lock that growing takes.
    if !context.had_interrupts_masked() && cause.accessed().is_some_and(threads::grow_stack_to) {
        return context;
    }
    switch(match call {
        Some(call::YIELD) => Reason::Yield,
        Some(call::PARK) => Reason::Park { until: Some(context.general[0] as u64).filter(|&until| until != u64::MAX) },
        Some(call::EXIT) => Reason::Exit,
        _ if context.had_interrupts_masked() || cause.is_asynchronous() || program::is_supervisor() => {
            die(format_args!("Fatal error in the kernel: {cause}, at {:#x}.", context.pc))
        }
        _ => {
            program::end(ExitReason::Crash { thread: threads::current(), cause: call.is_none().then_some(cause) });
            Reason::Stop
        }
    })
}

extern "C" fn on_kernel_fault(pc: usize) -> ! {
    die(format_args!("Fatal error in the kernel: {}, at {pc:#x}.", cause()))
}

#[panic_handler]
fn on_panic(info: &PanicInfo) -> ! {
    if arch::are_interrupts_masked() || program::is_supervisor() {
        die(format_args!("Fatal error: the kernel {info}"));
    }
    _ = writeln!(console::Writer(Stream::Error), "Fatal error: the runtime {info}");
    // SAFETY: the handler stops this thread for good.
    unsafe { asm!("svc {}", const call::PANIC, options(noreturn)) }
}
