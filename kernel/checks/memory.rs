//! Checks of pages, code memory and the memory routines.

use cilica_kernel::Kernel;
use core::alloc::Layout;
use core::hint::black_box;
use core::ptr::NonNull;
use runtime_core::{CodeMemory, PAGE_SIZE, Pages, Platform};

pub const RETURN: u32 = 0xD65F_03C0;

/// Calls `address` with 0 as its argument.
pub fn call(address: usize) -> u32 {
    // SAFETY: the checks pass a function of this type, or memory that must fault.
    unsafe { core::mem::transmute::<usize, extern "C" fn(usize) -> u32>(address)(0) }
}

/// Takes all of memory, twice: each block is aligned and writable, and none is lost.
pub fn pages(kernel: &Kernel) {
    let layout = Layout::from_size_align(64 * 1024, 64 * 1024).unwrap();
    let exhaust = || {
        let (mut last, mut count) = (None::<NonNull<u8>>, 0);
        while let Some(block) = kernel.allocate(layout) {
            assert!(block.addr().get().is_multiple_of(layout.align()));
            // SAFETY: the block is ours.
            unsafe { block.cast().write(last.replace(block)) };
            count += 1;
        }
        assert!(kernel.reserve(layout.size() * 2).is_none());
        while let Some(block) = last {
            // SAFETY: the block is ours, and holds the address of the one before.
            unsafe {
                last = block.cast().read();
                Pages::release(kernel, block, layout);
            }
        }
        count
    };
    let count = exhaust();
    assert!(count * layout.size() > kernel.memory_size() / 10 * 9);
    assert_eq!(exhaust(), count);
}

/// Publishes a function across a page boundary, runs it, and patches it.
pub fn code(kernel: &Kernel) {
    let move_to_w0 = |value: u32| 0x5280_0000 | value << 5;
    let function = kernel.reserve(2 * PAGE_SIZE).unwrap() + PAGE_SIZE - 4;
    for (value, length) in [(41, 2), (42, 1)] {
        // SAFETY: the words lie in the reservation, and make a function.
        unsafe { kernel.publish(function, &[move_to_w0(value), RETURN][..length]) };
        assert_eq!(call(function), value);
    }
}

/// Holds `memmove`, `memset` and `memcmp` against their definitions, at every short length and many overlaps.
pub fn bytes() {
    let pattern = |index: usize| black_box(index * 7 + index / 256) as u8;
    for length in 0..270 {
        for to in [0, 1, 31, 60, 63, 64, 65, 72, 97, 128, 340] {
            let inside = |index| (to..to + length).contains(&index);
            let mut buffer: [u8; 640] = core::array::from_fn(pattern);
            buffer.copy_within(64..64 + black_box(length), to);
            assert!(
                (0..640).all(|index| buffer[index] == pattern(if inside(index) { index + 64 - to } else { index }))
            );

            for value in [0, 0xA5] {
                let mut buffer: [u8; 640] = core::array::from_fn(pattern);
                buffer[to..][..black_box(length)].fill(black_box(value));
                assert!((0..640).all(|index| buffer[index] == if inside(index) { value } else { pattern(index) }));
            }
        }
    }
    for length in 0..40 {
        for at in 0..39 {
            let (mut low, mut high) = ([0x80u8; 40], [0x80u8; 40]);
            (low[at], low[at + 1], high[at + 1]) = (0x7F, 0xFF, 0);
            let (low, high) = black_box((&low[..length], &high[..length]));
            assert_eq!((low < high, low == high, high < low), (at < length, at >= length, false));
        }
    }
}
