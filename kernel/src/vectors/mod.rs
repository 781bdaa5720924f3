//! What happens on each exception, and on a panic.

use crate::arch::{self, Context, power};
use crate::console;
use crate::diagnostics::{fault::Cause, profiler};
use crate::program::{self, Ending};
use crate::sched::threads::{self, call};
use crate::sched::{Reason, interrupts};
use aarch64_cpu::registers::{ESR_EL1, FAR_EL1, Readable};
use cilica_wire::FATAL;
use core::fmt::{self, Write};
use core::panic::PanicInfo;
use runtime_core::Stream;

const SUPERVISOR_CALL: u64 = 0x15;

fn cause() -> Cause {
    Cause { syndrome: ESR_EL1.get(), address: FAR_EL1.get() as usize }
}

/// # Safety
/// `context` holds the registers that this core was running with.
pub unsafe extern "C" fn on_interrupt(context: *const Context) -> *const Context {
    // SAFETY: the caller's promise.
    profiler::on_interrupt(unsafe { &*context });
    interrupts::handle();
    threads::switch(Reason::Interrupt)
}

/// # Safety
/// `context` holds the registers of the thread that this core was running.
pub unsafe extern "C" fn on_synchronous(context: *const Context) -> *const Context {
    // SAFETY: the caller's promise.
    let (cause, context) = (cause(), unsafe { &*context });
    let call = (cause.class() == SUPERVISOR_CALL).then_some(cause.syndrome as u16);
    // With interrupts masked, the thread may hold the lock that growing takes.
    if !context.had_interrupts_masked() && cause.accessed().is_some_and(threads::grow_stack_to) {
        return context;
    }
    threads::switch(match call {
        Some(call::YIELD) => Reason::Yield,
        Some(call::PARK) => Reason::Park { until: Some(context.general[0] as u64).filter(|&until| until != u64::MAX) },
        Some(call::EXIT) => Reason::Exit,
        _ if context.had_interrupts_masked() || cause.is_asynchronous() || program::is_supervisor() => {
            die(format_args!("Fatal error in the kernel: {cause}, at {:#x}.", context.pc))
        }
        _ => {
            program::end(Ending::Crash { thread: threads::current(), cause: call.is_none().then_some(cause) });
            Reason::Stop
        }
    })
}

pub extern "C" fn on_kernel_fault(pc: usize) -> ! {
    die(format_args!("Fatal error in the kernel: {}, at {pc:#x}.", cause()))
}

#[panic_handler]
fn on_panic(info: &PanicInfo) -> ! {
    if arch::are_interrupts_masked() || program::is_supervisor() {
        die(format_args!("Fatal error: the kernel {info}"));
    }
    _ = writeln!(console::Writer(Stream::Error), "Fatal error: the runtime {info}");
    // SAFETY: the handler stops this thread for good.
    unsafe { core::arch::asm!("svc {}", const call::PANIC, options(noreturn)) }
}

/// Ends everything without taking a lock, since this core may hold any.
pub fn die(message: fmt::Arguments) -> ! {
    arch::mask_interrupts();
    console::last_words(message, FATAL);
    power::act_on_exit(FATAL);
    arch::stop_core()
}
