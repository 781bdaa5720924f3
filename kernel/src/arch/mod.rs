//! The processor and the board: a thread's registers, locks, caches, the timer, power and entropy.

pub mod cache;
pub mod clock;
mod context;
pub mod ipi;
mod lock;
pub mod power;
pub mod publish;
pub mod random;

use aarch64_cpu::registers::{MPIDR_EL1, Readable};
use core::arch::{global_asm, naked_asm};

pub use context::{Context, callers};
pub use lock::{
    InterruptState, Lock, are_interrupts_masked, mask_interrupts, relax, restore_interrupts, without_interrupts,
};

/// The board that this build runs on.
#[cfg(feature = "pi4")]
pub type Machine = cilica_boards::Pi4;
/// The board that this build runs on.
#[cfg(all(feature = "virt", not(feature = "pi4")))]
pub type Machine = cilica_boards::Virt;

global_asm!(include_str!("bytes.s"));

/// The address of a symbol that the linker script or the assembly files define.
macro_rules! symbol {
    ($name:ident) => {{
        unsafe extern "C" {
            static $name: u8;
        }
        &raw const $name as usize
    }};
}
pub(crate) use symbol;

/// The addresses of the kernel's own machine code.
pub fn kernel_code() -> core::ops::Range<usize> {
    symbol!(__text_start)..symbol!(__rodata_start)
}

/// The part of the kernel's image that never changes.
pub fn kernel_constants() -> &'static [u8] {
    let start = symbol!(__text_start);
    // SAFETY: these pages are mapped read-only for good.
    unsafe { core::slice::from_raw_parts(start as *const u8, symbol!(__data_start) - start) }
}

pub fn core_index() -> usize {
    MPIDR_EL1.get() as usize & 0xFF
}

/// What a core runs when no thread is ready. It needs no stack.
#[unsafe(naked)]
pub extern "C" fn idle_loop() -> ! {
    naked_asm!("2: wfi", "b 2b")
}

/// Stops the calling core for good.
pub fn stop_core() -> ! {
    mask_interrupts();
    loop {
        aarch64_cpu::asm::wfi();
    }
}
