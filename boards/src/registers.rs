//! Memory-mapped registers.

/// A block of 32-bit device registers. Only this crate makes them, from its boards' data sheets.
#[derive(Clone, Copy)]
pub struct Registers(usize);

impl Registers {
    /// # Safety
    /// Whenever the value is used, `base` is mapped as device memory, as far as the offsets that are used with it.
    pub const unsafe fn at(base: usize) -> Self {
        Self(base)
    }

    pub fn read(self, offset: usize) -> u32 {
        // SAFETY: the promise of `at`.
        unsafe { ((self.0 + offset) as *const u32).read_volatile() }
    }

    pub fn write(self, offset: usize, value: u32) {
        // SAFETY: the promise of `at`.
        unsafe { ((self.0 + offset) as *mut u32).write_volatile(value) }
    }

    /// Replaces the bits of `mask`.
    pub fn modify(self, offset: usize, mask: u32, value: u32) {
        self.write(offset, self.read(offset) & !mask | value);
    }
}
