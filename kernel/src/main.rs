//! The kernel with the .NET runtime as its program.

#![no_std]
#![no_main]

mod devices;
mod serial_ports;

use cilica_kernel::{Inspector, Kernel, Launch, Writer};
use core::fmt::{self, Write};
use runtime_core::{DebugLink, Runtime, Stream};

#[unsafe(no_mangle)]
unsafe extern "C" fn kernel_main(firmware_data: usize) -> ! {
    // SAFETY: the boot code calls this once, with what the firmware passed.
    unsafe { cilica_kernel::boot(firmware_data, run) }
}

fn run(launch: Launch) -> i32 {
    let refuse = |error: &dyn fmt::Display| {
        _ = writeln!(Writer(Stream::Error), "error: the initrd cannot be run: {error}");
        cilica_wire::REFUSED
    };
    let verify_rest = match cilica_verify::verify_in_steps(launch.image) {
        Ok(second_step) => second_step,
        Err(error) => return refuse(&error),
    };
    let check = || verify_rest().unwrap_or_else(|error| cilica_kernel::exit(refuse(&error)));
    // SAFETY: the check is declared first, and so is dropped last.
    let kernel = unsafe { Kernel::checking_code(&check) };
    let outcome = Runtime::scope(&kernel, launch.options.clone(), launch.image, |runtime| {
        devices::define(runtime)?;
        serial_ports::define(runtime)?;
        launch.services.add_to(runtime)?;
        cilica_kernel::run_inspected(&Running(runtime), || runtime.run_main(launch.arguments))
    });
    outcome.unwrap_or_else(|error| refuse(&error))
}

struct Running<'r>(&'r Runtime<'r>);

impl Inspector for Running<'_> {
    fn describe_code(&self, pc: usize, out: &mut dyn Write) -> Option<fmt::Result> {
        self.0.describe_code(pc).map(|method| write!(out, "{method}"))
    }

    fn write_stacks(&self, out: &mut dyn Write) -> fmt::Result {
        self.0.write_thread_stacks(out)
    }

    fn write_dump(&self, out: &mut dyn Write, has_all_frames: bool) -> Result<bool, fmt::Error> {
        self.0.write_dump(out, has_all_frames)
    }

    fn serve_debugger(&self, link: &dyn DebugLink) {
        _ = self.0.serve_debugger(link);
    }

    fn write_record(&self, out: &mut dyn Write) -> fmt::Result {
        self.0.write_record(out)
    }

    fn counters(&self, each: &mut dyn FnMut(&str, u64)) {
        self.0.counters().iter().for_each(|(name, value)| each(name, value));
    }
}
