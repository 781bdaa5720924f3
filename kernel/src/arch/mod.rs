//! The processor: its entry points, a thread's registers, and interrupt masking.

pub mod cache;
pub mod clock;
mod context;
mod lock;
pub mod power;
pub mod publish;
pub mod random;

use crate::memory::page_table::{self, Access};
use crate::{boot, vectors};
use aarch64_cpu::registers::{MPIDR_EL1, Readable};
use core::arch::{asm, global_asm};
use core::mem::offset_of;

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

/// The MMU, both caches, and execute-never for whatever is writable. The stack alignment check stays off: QEMU ignores it,
/// so it could only fault on hardware where no test had.
const SCTLR: u64 = 0x30D0_0800 | 1 | 1 << 2 | 1 << 12 | 1 << 19;

global_asm!(
    include_str!("../boot/boot.s"),
    include_str!("../vectors/vectors.s"),
    include_str!("bytes.s"),
    SCTLR = const SCTLR,
    MAIR = const page_table::MAIR,
    TCR = const page_table::TCR,
    TABLE = const page_table::TABLE_OR_PAGE,
    CODE_PAGE = const Access::Code.page_bits(),
    READ_ONLY_PAGE = const Access::ReadOnly.page_bits(),
    DATA_PAGE = const Access::Data.page_bits(),
    PC = const offset_of!(Context, pc),
    LOCAL = const offset_of!(Context, local),
    VECTORS = const offset_of!(Context, vectors),
    EXCEPTION_STACKS = sym boot::EXCEPTION_STACKS,
    other_core_main = sym boot::other_core_main,
    on_synchronous = sym vectors::on_synchronous,
    on_interrupt = sym vectors::on_interrupt,
    on_kernel_fault = sym vectors::on_kernel_fault,
);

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

/// Leaves start-up behind: runs `context`, and handles exceptions on the stack that ends at `exception_stack`.
///
/// # Safety
/// Both stay in place, and no other core uses them.
pub unsafe fn enter(context: *const Context, exception_stack: usize) -> ! {
    // SAFETY: nothing on the present stack is used again.
    unsafe { asm!("mov sp, {}", "b resume_context", in(reg) exception_stack, in("x0") context, options(noreturn)) }
}

/// Stops the calling core for good.
pub fn stop_core() -> ! {
    mask_interrupts();
    loop {
        aarch64_cpu::asm::wfi();
    }
}
