//! The lock around the runtime's short critical sections.

/// One turn of a loop that waits for another core.
#[inline]
pub fn relax() {
    // `spin_loop` is ISB there. An emulator that runs its cores in turns takes only YIELD as the cue to change.
    #[cfg(target_arch = "aarch64")]
    // SAFETY: a hint changes no state.
    unsafe {
        core::arch::asm!("yield", options(nomem, nostack, preserves_flags));
    }
    core::hint::spin_loop();
}
