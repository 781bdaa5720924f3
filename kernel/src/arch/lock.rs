//! The kernel's one kind of lock. It masks interrupts, so a thread is never preempted or stopped while it holds one.

use aarch64_cpu::registers::{DAIF, Readable};
use core::arch::asm;
use spin::{RelaxStrategy, mutex::SpinMutex};

pub struct Lock<T>(SpinMutex<T, Yield>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(SpinMutex::new(value))
    }

    pub fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        without_interrupts(|| action(&mut self.0.lock()))
    }
}

struct Yield;

impl RelaxStrategy for Yield {
    fn relax() {
        relax();
    }
}

/// The hint for a spin loop. It makes an emulator that runs one core at a time move to the next.
pub fn relax() {
    // SAFETY: the instruction is only a hint.
    unsafe { asm!("yield", options(nomem, nostack, preserves_flags)) }
}

/// What [`mask_interrupts`] found.
#[derive(Clone, Copy)]
pub struct InterruptState(u64);

pub fn mask_interrupts() -> InterruptState {
    let state = InterruptState(DAIF.get());
    // SAFETY: masking is always sound. Without `nomem`, no access moves across it.
    unsafe { asm!("msr daifset, #2", options(nostack, preserves_flags)) };
    state
}

pub fn restore_interrupts(state: InterruptState) {
    // SAFETY: the handlers leave an interrupted thread's state as it was.
    unsafe { asm!("msr daif, {}", in(reg) state.0, options(nostack, preserves_flags)) };
}

pub fn without_interrupts<R>(action: impl FnOnce() -> R) -> R {
    let state = mask_interrupts();
    let result = action();
    restore_interrupts(state);
    result
}

pub fn are_interrupts_masked() -> bool {
    DAIF.is_set(DAIF::I)
}
