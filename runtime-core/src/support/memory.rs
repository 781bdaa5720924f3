//! Copying bytes, and publishing a word to other threads.

use cilica_types::Loaded;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{AcqRel, Acquire};

/// Copies a struct that holds no references, or to a place outside the heap.
#[inline]
pub(crate) unsafe fn copy_plain(destination: u64, source: u64, size: u32) {
    // SAFETY: the addresses are valid. Volatile keeps the words whole, and a few moves from becoming a call.
    unsafe {
        if !(destination | source | u64::from(size)).is_multiple_of(8) {
            return (destination as *mut u8).copy_from(source as *const u8, size as usize);
        }
        for word in 0..size as usize / 8 {
            (destination as *mut u64).add(word).write_volatile((source as *const u64).add(word).read_volatile());
        }
    }
}

/// The word's value, made first if it is still zero. Of threads that race, all get the first one's.
#[inline]
pub(crate) fn publish(word: &AtomicUsize, make: impl FnOnce() -> Loaded<usize>) -> Loaded<usize> {
    match word.load(Acquire) {
        0 => {
            let made = make()?;
            Ok(word.compare_exchange(0, made, AcqRel, Acquire).err().unwrap_or(made))
        }
        value => Ok(value),
    }
}
