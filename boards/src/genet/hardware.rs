//! All that the driver does to the machine, so that a test can stand in for it.

/// The size of a Cortex-A72's cache lines.
pub const CACHE_LINE: usize = 64;

pub trait Hardware: Send {
    fn read(&mut self, offset: usize) -> u32;

    fn write(&mut self, offset: usize, value: u32);

    /// Writes back the changed cache lines of these bytes, and drops them all. It follows every earlier access to a
    /// register, and is complete when it returns. The bytes start a line, and share their last with nothing else.
    fn flush(&mut self, bytes: &mut [u8]);

    /// Replaces the bits of `mask`.
    fn modify(&mut self, offset: usize, mask: u32, value: u32) {
        let others = self.read(offset) & !mask;
        self.write(offset, others | value);
    }
}

#[cfg(target_os = "none")]
impl Hardware for crate::registers::Registers {
    fn read(&mut self, offset: usize) -> u32 {
        Self::read(*self, offset)
    }

    fn write(&mut self, offset: usize, value: u32) {
        Self::write(*self, offset, value);
    }

    fn flush(&mut self, bytes: &mut [u8]) {
        use aarch64_cpu::asm::barrier;
        barrier::dsb(barrier::SY);
        for line in bytes.chunks_mut(CACHE_LINE) {
            // SAFETY: the line is mapped, and is ours to change. What the device has written may now show in it.
            unsafe { core::arch::asm!("dc civac, {}", in(reg) line.as_mut_ptr(), options(nostack, preserves_flags)) };
        }
        barrier::dsb(barrier::SY);
    }
}
