//! The kernel with checks of itself in place of the runtime. The first argument names the check.

#![no_std]
#![no_main]

extern crate alloc;

mod faults;
mod memory;
mod threads;

use cilica_kernel::{Kernel, Launch, Writer};
use core::fmt::Write;
use runtime_core::{Platform, Stream};

#[unsafe(no_mangle)]
unsafe extern "C" fn kernel_main(firmware_data: usize) -> ! {
    // SAFETY: the boot code calls this once, with what the firmware passed.
    unsafe { cilica_kernel::boot(firmware_data, run) }
}

fn run(launch: Launch) -> i32 {
    let kernel = Kernel::default();
    let (name, rest) = launch.arguments.split_first().expect("the first argument names a check");
    match *name {
        "echo" => return echo(&kernel, rest),
        "describe" => describe(&kernel, launch.image),
        "pages" => memory::pages(&kernel),
        "code" => memory::code(&kernel),
        "bytes" => memory::bytes(),
        "cores" => threads::cores(&kernel),
        "preemption" => threads::preemption(&kernel),
        "sleep" => threads::sleep(&kernel),
        "many-threads" => threads::many(&kernel),
        "spin" => threads::spin(&kernel),
        fault => faults::cause(&kernel, fault),
    }
    0
}

/// Copies its input to standard output and its arguments to standard error, and ends with their number.
fn echo(kernel: &Kernel, arguments: &[&str]) -> i32 {
    _ = writeln!(Writer(Stream::Error), "{arguments:?}");
    let mut buffer = [0; 1500];
    while let Some(count @ 1..) = core::iter::repeat_with(|| kernel.read(&mut buffer)).flatten().next() {
        kernel.write(Stream::Output, &buffer[..count]);
    }
    arguments.len() as i32
}

fn describe(kernel: &Kernel, image: &[u8]) {
    let boot_ns = kernel.monotonic_ns();
    let mut random = [0; 8];
    kernel.fill_random(&mut random);
    let facts = [
        ("boot_ns", boot_ns),
        ("memory", kernel.memory_size() as u64),
        ("stack", kernel.stack_bounds().len() as u64),
        ("image", cilica_wire::checksum(image).into()),
        ("random", u64::from_le_bytes(random)),
        ("utc_ns", kernel.utc_ns().unwrap_or(0)),
    ];
    facts.iter().for_each(|(name, value)| _ = writeln!(Writer(Stream::Output), "{name} {value}"));
}
