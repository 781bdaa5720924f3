//! The kernel with the checks of the runtime's public API as its program.
//!
//! The arguments are a check's name, where the plug-in starts in the initrd, and perhaps `thorough`.

#![no_std]
#![no_main]

extern crate alloc;

#[path = "../../runtime-core/tests/embedding/checks/mod.rs"]
mod checks;

use cilica_kernel::{Kernel, Launch, Writer};
use core::fmt::Write;
use runtime_core::Stream;

#[unsafe(no_mangle)]
unsafe extern "C" fn kernel_main(firmware_data: usize) -> ! {
    // SAFETY: the boot code calls this once, with what the firmware passed.
    unsafe { cilica_kernel::boot(firmware_data, run) }
}

fn run(Launch { image, options, arguments, .. }: Launch) -> i32 {
    let (kernel, is_thorough) = (Kernel::default(), arguments.get(2) == Some(&"thorough"));
    let (guest, plug_in) = image.split_at(arguments[1].parse().expect("it is an offset"));
    let rig = checks::Rig { platform: &kernel, options, guest, plug_in, is_thorough };
    macro_rules! choose {
        ($($name:ident,)*) => {
            match arguments[0] {
                $(stringify!($name) => checks::$name(&rig),)*
                "jumps" => checks::jumps(&rig),
                "costs" => checks::costs(&rig).iter().for_each(|(call, cost)| _ = writeln!(Writer(Stream::Output), "{call}: {cost:.1}")),
                other => panic!("no check is named {other}"),
            }
        };
    }
    with_checks!(choose);
    0
}
