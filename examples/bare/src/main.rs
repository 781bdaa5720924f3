//! A kernel with one thread and no allocator of its own, whose timer stops a runaway guest.

#![no_std]
#![no_main]
#![allow(clippy::result_large_err)]

mod machine;

use aarch64_rt::{ExceptionHandlers, RegisterStateRef, entry, exception_handlers};
use core::{fmt::Write, sync::atomic::AtomicU32, sync::atomic::Ordering::Relaxed};
use machine::{Console, MACHINE};
use qemu_exit::{AArch64, QEMUExit};
use runtime_core::{Error, Options, Runtime, Verdict};

static GUEST: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/guest.img"));
static RUNTIME: spin::Once<Runtime<'static>> = spin::Once::new();

// 1 MiB of stack.
entry!(main, 256);
fn main(_: u64, _: u64, _: u64, _: u64) -> ! {
    run().unwrap();
    AArch64::new().exit(0)
}

fn run() -> Result<(), Error> {
    // The timer's handler needs it in a static. All that it borrows is static too, so it may stay there for good.
    let mut runtime = Runtime::new(&*MACHINE, Options::default(), GUEST)?;
    runtime.define("kernel", "is_wanted", |candidate: i32| candidate % 10 == 7)?;
    let ticks = AtomicU32::new(0);
    runtime
        .on_interrupt(move || if ticks.fetch_add(1, Relaxed) < 20 { Verdict::Resume } else { Verdict::Terminate })?;
    let runtime = RUNTIME.call_once(|| runtime);

    let context = runtime.attach()?;
    let count = context.function::<i32, i32>("Guest::CountPrimes")?.call(&context, 100_000)?;
    let compiled = runtime.counters().get("jit.methods").unwrap_or(0);
    _ = writeln!(Console, "There are {count}. The JIT compiled {compiled} methods.");

    let run_away = context.function::<(), ()>("Guest::RunAway")?;
    machine::start_timer();
    _ = writeln!(Console, "The timer stopped the loop: {}", run_away.call(&context, ()).unwrap_err());
    Ok(())
}

struct Exceptions;
exception_handlers!(Exceptions);

impl ExceptionHandlers for Exceptions {
    /// These vectors save no floating-point register, so a handler must not use one.
    extern "C" fn irq_current(_: RegisterStateRef) {
        machine::acknowledge_timer();
        RUNTIME.get().inspect(|runtime| runtime.interrupt());
    }
}

#[panic_handler]
fn panic(panic: &core::panic::PanicInfo) -> ! {
    _ = writeln!(Console, "{panic}");
    AArch64::new().exit(1)
}
