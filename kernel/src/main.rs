//! The kernel with the .NET runtime as its program.

#![no_std]
#![no_main]

use cilica_kernel::{Launch, Writer};
use core::fmt::Write;
use runtime_core::Stream;

#[unsafe(no_mangle)]
unsafe extern "C" fn kernel_main(firmware_data: usize) -> ! {
    // SAFETY: the boot code calls this once, with what the firmware passed.
    unsafe { cilica_kernel::boot(firmware_data, run) }
}

fn run(launch: Launch) -> i32 {
    _ = writeln!(Writer(Stream::Error), "error: this kernel has no runtime for its {} bytes", launch.image.len());
    cilica_wire::FATAL
}
