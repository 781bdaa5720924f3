//! The registers in which Rust code may be keeping references across a call.

use core::arch::asm;

#[derive(Default)]
#[repr(C)]
pub(crate) struct SavedRegisters(pub [usize; 11]);

impl SavedRegisters {
    #[cfg(compiled_code)]
    pub const NONE: Self = Self([0; _]);

    /// The callee-saved integer registers. Those that the calling function has already saved are in its frame.
    #[inline(always)]
    pub fn capture() -> Self {
        let mut saved = Self::default();
        #[cfg(target_arch = "aarch64")]
        // SAFETY: it only fills the array.
        unsafe {
            asm!(
                "stp x19, x20, [{0}]",
                "stp x21, x22, [{0}, 16]",
                "stp x23, x24, [{0}, 32]",
                "stp x25, x26, [{0}, 48]",
                "stp x27, x28, [{0}, 64]",
                "str x29, [{0}, 80]",
                in(reg) &raw mut saved,
                options(nostack, preserves_flags),
            );
        }
        #[cfg(target_arch = "x86_64")]
        // SAFETY: it only fills the array.
        unsafe {
            asm!(
                "mov [rax], rbx",
                "mov [rax + 8], rbp",
                "mov [rax + 16], r12",
                "mov [rax + 24], r13",
                "mov [rax + 32], r14",
                "mov [rax + 40], r15",
                "mov [rax + 48], rsi",
                "mov [rax + 56], rdi",
                in("rax") &raw mut saved,
                options(nostack, preserves_flags),
            );
        }
        #[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
        compile_error!("the runtime can scan the registers of AArch64 and x86-64 only");
        saved
    }
}

/// An address in the caller's frame.
#[inline(always)]
pub(crate) fn stack_pointer() -> usize {
    let marker = core::mem::MaybeUninit::<u8>::uninit();
    core::hint::black_box(marker.as_ptr() as usize)
}
