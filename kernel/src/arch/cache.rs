//! The instructions behind the steps of [`super::publish`].

use super::publish::Core;
use aarch64_cpu::asm::barrier;
use core::arch::asm;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

pub struct ThisCore(());

impl ThisCore {
    /// # Safety
    /// Every address that the value is given is mapped, and those that it stores to may be overwritten.
    pub unsafe fn new() -> Self {
        Self(())
    }
}

impl Core for ThisCore {
    fn cache_type(&self) -> usize {
        let value;
        // SAFETY: reading this register has no effect.
        unsafe { asm!("mrs {}, ctr_el0", out(reg) value, options(nomem, nostack, preserves_flags)) };
        value
    }

    fn store(&mut self, address: usize, word: u32) {
        // SAFETY: the promise of `new`.
        unsafe { AtomicU32::from_ptr(address as *mut u32) }.store(word, Relaxed);
    }

    fn clean_data_line(&mut self, address: usize) {
        // SAFETY: the promise of `new`; memory keeps its contents.
        unsafe { asm!("dc cvau, {}", in(reg) address, options(nostack, preserves_flags)) };
    }

    fn invalidate_instruction_line(&mut self, address: usize) {
        // SAFETY: the promise of `new`; memory keeps its contents.
        unsafe { asm!("ic ivau, {}", in(reg) address, options(nostack, preserves_flags)) };
    }

    fn data_barrier(&mut self) {
        barrier::dsb(barrier::ISH);
    }

    fn instruction_barrier(&mut self) {
        barrier::isb(barrier::SY);
    }
}

/// Writes what the caches hold of these addresses to RAM itself.
///
/// # Safety
/// They are mapped.
pub unsafe fn clean_to_memory(addresses: core::ops::Range<usize>) {
    // SAFETY: no address is given to it.
    let line = 4 << (unsafe { ThisCore::new() }.cache_type() >> 16 & 0xF);
    for address in (addresses.start / line * line..addresses.end).step_by(line) {
        // SAFETY: the address is mapped, and memory keeps its contents.
        unsafe { asm!("dc cvac, {}", in(reg) address, options(nostack, preserves_flags)) };
    }
    barrier::dsb(barrier::SY);
}
