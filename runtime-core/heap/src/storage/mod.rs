//! The collector's own tables, on whole pages that they give back when they grow.

mod address_map;
mod page_vec;
mod pool;
mod queue;

pub(crate) use address_map::AddressMap;
pub(crate) use page_vec::PageVec;
pub(crate) use pool::Pool;
pub(crate) use queue::{Linked, Queue};

use cilica_base::{Fallible, OutOfMemory, PAGE_SIZE, Pages};
use core::alloc::Layout;
use core::ptr::NonNull;

/// The host's pages, by address.
#[derive(Clone, Copy)]
pub(crate) struct Source<'p>(pub &'p (dyn Pages + Sync));

impl Source<'_> {
    pub fn take(self, bytes: usize) -> Fallible<usize> {
        self.take_aligned(bytes, PAGE_SIZE)
    }

    pub fn take_aligned(self, bytes: usize, alignment: usize) -> Fallible<usize> {
        let layout = Layout::from_size_align(bytes, alignment).map_err(|_| OutOfMemory)?;
        Ok(self.0.allocate(layout).ok_or(OutOfMemory)?.as_ptr() as usize)
    }

    /// # Safety
    /// `take` gave `address` for these `bytes`, and the memory is not used again.
    pub unsafe fn give_back(self, address: usize, bytes: usize) {
        // SAFETY: `take` got these bytes from the same pages, and they are not used again.
        unsafe { self.give_back_aligned(address, bytes, PAGE_SIZE) }
    }

    /// # Safety
    /// `take_aligned` gave `address` for these arguments, and the memory is not used again.
    pub unsafe fn give_back_aligned(self, address: usize, bytes: usize, alignment: usize) {
        // SAFETY: the layout was valid when the block was taken, and the block is not null.
        unsafe {
            let layout = Layout::from_size_align_unchecked(bytes, alignment);
            self.0.release(NonNull::new_unchecked(address as *mut u8), layout);
        }
    }
}

/// Stores `word` over a range whose ends are multiples of 8.
///
/// A bare-metal `memset` stores a word at a time; this compiles to paired 16-byte stores.
///
/// # Safety
/// The caller owns the range.
#[inline(never)]
pub(crate) unsafe fn fill(start: usize, end: usize, word: u64) {
    #[cfg(all(target_arch = "aarch64", target_feature = "neon"))]
    type Pair = core::arch::aarch64::uint64x2_t;
    #[cfg(not(all(target_arch = "aarch64", target_feature = "neon")))]
    type Pair = u128;

    #[inline(always)]
    unsafe fn store<const PAIRS: usize>(at: &mut usize, word: u64) {
        // SAFETY: the caller owns these bytes, and has aligned them. Any two words are a pair.
        unsafe { (*at as *mut [Pair; PAIRS]).write([core::mem::transmute::<[u64; 2], Pair>([word; 2]); PAIRS]) };
        *at += PAIRS * 16;
    }

    if start == end {
        return;
    }
    // Were the value known, the loops would be turned back into `memset`.
    let word = core::hint::black_box(word);
    let (mut at, bytes) = (start.next_multiple_of(16), (end & !15) - start.next_multiple_of(16));
    // SAFETY: the first and last words are stored alone, and the bursts add up to the aligned bytes between.
    unsafe {
        (start as *mut u64).write(word);
        ((end - 8) as *mut u64).write(word);
        (0..bytes / 256).for_each(|_| store::<16>(&mut at, word));
        (0..bytes % 256 / 64).for_each(|_| store::<4>(&mut at, word));
        (0..bytes % 64 / 16).for_each(|_| store::<1>(&mut at, word));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn fill_stores_exactly_its_range() {
        for (first, count) in (1..3).flat_map(|first| (0..100).map(move |count| (first, count))) {
            let mut words = [1_u64; 104];
            let start = words.as_mut_ptr() as usize + first * 8;
            // SAFETY: the range is inside the array.
            unsafe { super::fill(start, start + count * 8, 7) };
            let expected = core::array::from_fn(|index| if (first..first + count).contains(&index) { 7 } else { 1 });
            assert_eq!(words, expected);
        }
    }
}
