//! Runs a program on a platform that the linker knows nothing of. It is only ever measured.

#![no_std]
#![no_main]

use runtime_core::{DebugLink, Options, Platform, Runtime};

#[unsafe(no_mangle)]
fn _start(platform: &dyn Platform, option: &str, image: &[u8], link: &dyn DebugLink) -> Option<i32> {
    let mut options = Options::default();
    options.set(option).ok()?;
    let runtime = Runtime::new(platform, options, image).ok()?;
    if cfg!(feature = "debugger") {
        runtime.serve_debugger(link).ok()?;
    }
    Some(runtime.run_main(&[]))
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}

#[cfg(feature = "defmt")]
#[defmt::global_logger]
struct Logger;

#[cfg(feature = "defmt")]
// SAFETY: it has no state.
unsafe impl defmt::Logger for Logger {
    fn acquire() {}

    unsafe fn flush() {}

    unsafe fn release() {}

    unsafe fn write(bytes: &[u8]) {
        core::hint::black_box(bytes);
    }
}
