//! Physical memory, and where it appears.
//!
//! RAM and devices are mapped at their physical addresses, and nothing below the kernel is: that is the null page.
//! Two windows above them show a page at an address computed from its physical one, so they need no allocator.
//! Stacks lie above those: see [`Stack`].
//!
//! | Window | Address | Holds |
//! |---|---|---|
//! | code | `CODE_WINDOW + p` | the read-only, executable view of generated code |
//! | firmware | `FIRMWARE_WINDOW + p` | the device tree and the spin table, during start-up |

mod bitmap;
mod heap;
pub mod page_table;
mod setup;
mod slabs;
mod stack;

use crate::arch::{Lock, cache::ThisCore, publish};
use bitmap::Bitmap;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use page_table::{Access, Mapping};
use runtime_core::PAGE_SIZE;

pub use heap::shrink as shrink_heap;
pub use setup::{FirmwareView, init, map_devices};
pub use stack::Stack;

const WINDOW_SIZE: usize = 1 << 36;
const CODE_WINDOW: usize = WINDOW_SIZE;
const FIRMWARE_WINDOW: usize = 2 * WINDOW_SIZE;

static MEMORY: Lock<Option<Memory>> = Lock::new(None);
/// It changes only under the lock, and is read without.
static FREE_BYTES: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct Memory {
    /// The address of the page that the bitmaps number 0.
    base: usize,
    free: Bitmap<'static>,
    /// What the running program holds, all of which returns when it ends.
    program_pages: Bitmap<'static>,
    /// The unused addresses for stacks.
    stack_slots: Bitmap<'static>,
    /// Pages inside the kernel's image, for the tables that map RAM.
    spare_tables: Range<usize>,
    /// Where the running image's precompiled code is executable.
    image_code: Range<usize>,
}

impl Memory {
    fn with<R>(action: impl FnOnce(&mut Self) -> R) -> R {
        MEMORY.with(|memory| action(memory.get_or_insert_with(Self::default)))
    }

    fn pages(&self, block: &Range<usize>) -> Range<usize> {
        (block.start - self.base) / PAGE_SIZE..(block.end - self.base) / PAGE_SIZE
    }

    fn take(&mut self, size: usize, alignment: usize) -> Option<Range<usize>> {
        let pages = size.div_ceil(PAGE_SIZE).max(1);
        let start = self.base + PAGE_SIZE * self.free.take(pages, alignment.div_ceil(PAGE_SIZE))?;
        FREE_BYTES.store(free_bytes() - pages * PAGE_SIZE, Relaxed);
        Some(start..start + pages * PAGE_SIZE)
    }

    fn give(&mut self, block: &Range<usize>) {
        self.free.insert(self.pages(block));
        FREE_BYTES.store(free_bytes() + block.len(), Relaxed);
    }

    fn allocate(&mut self, size: usize, alignment: usize) -> Option<Range<usize>> {
        self.take(size, alignment).inspect(|block| self.program_pages.insert(self.pages(block)))
    }

    fn release(&mut self, block: &Range<usize>) {
        self.program_pages.remove(self.pages(block));
        self.give(block);
    }

    /// Maps addresses that are not mapped. On failure they stay so, unless the mapping is permanent.
    fn map(&mut self, mapping: Mapping) -> Option<()> {
        let mut new_table = || {
            let spare = self.spare_tables.clone().next().inspect(|_| self.spare_tables.start += PAGE_SIZE);
            spare.or_else(|| Some(self.take(PAGE_SIZE, PAGE_SIZE)?.start))
        };
        // SAFETY: `self` proves the lock, and each address follows from physical memory that the caller holds.
        let result = unsafe { page_table::map(&mapping, &mut new_table) };
        if result.is_none() && !mapping.is_permanent {
            // SAFETY: as above, and nothing has seen the addresses.
            unsafe { page_table::unmap(mapping.addresses) };
        }
        result
    }
}

fn moved(block: &Range<usize>, window: usize) -> Range<usize> {
    window + block.start..window + block.end
}

pub fn free_bytes() -> usize {
    FREE_BYTES.load(Relaxed)
}

/// Gives the program memory with unspecified contents.
pub fn allocate(size: usize, alignment: usize) -> Option<usize> {
    Some(Memory::with(|memory| memory.allocate(size, alignment))?.start)
}

/// # Safety
/// The block came from [`allocate`], and is not used again.
pub unsafe fn release(address: usize, size: usize) {
    Memory::with(|memory| memory.release(&(address..address + size.next_multiple_of(PAGE_SIZE))));
}

/// Gives the program memory that it can execute but not write.
pub fn allocate_code(size: usize) -> Option<usize> {
    Memory::with(|memory| {
        let block = memory.allocate(size, PAGE_SIZE)?;
        let addresses = moved(&block, CODE_WINDOW);
        let mapped =
            memory.map(Mapping { addresses, physical: block.start, access: Access::Code, is_permanent: false });
        if mapped.is_none() {
            memory.release(&block);
        }
        mapped.map(|()| CODE_WINDOW + block.start)
    })
}

/// # Safety
/// The block came from [`allocate_code`], and is not used again.
pub unsafe fn release_code(address: usize, size: usize) {
    Memory::with(|memory| {
        // SAFETY: the lock is held, and the caller gives up the addresses.
        unsafe { page_table::unmap(address..address + size) };
        memory.release(&(address - CODE_WINDOW..address - CODE_WINDOW + size));
    });
}

/// # Safety
/// The words lie in a block from [`allocate_code`], and it is sound for any core to run them.
pub unsafe fn publish(address: usize, words: &[u32]) {
    // One word may patch code that is running. QEMU drops its translation just before a store, so another core can translate
    // the old word again and keep it for good. A second store drops that too.
    for _ in 0..if words.len() == 1 { 2 } else { 1 } {
        // SAFETY: the block is mapped at both addresses.
        publish::publish(&mut unsafe { ThisCore::new() }, address - CODE_WINDOW, address, words);
    }
}

/// Makes whole pages of the running program's image executable, one range at a time.
pub fn map_image_code(code: &[u8]) -> Option<usize> {
    let block = code.as_ptr() as usize..code.as_ptr_range().end as usize;
    let addresses = moved(&block, CODE_WINDOW);
    Memory::with(|memory| {
        let fits = (block.start | block.end).is_multiple_of(PAGE_SIZE)
            && block.end <= WINDOW_SIZE
            && memory.image_code.is_empty();
        let mapping =
            Mapping { addresses: addresses.clone(), physical: block.start, access: Access::Code, is_permanent: false };
        if !fits {
            return None;
        }
        memory.map(mapping)?;
        memory.image_code = addresses.clone();
        Some(())
    })?;
    // SAFETY: the block is mapped at both addresses.
    publish::make_visible(&mut unsafe { ThisCore::new() }, block.start, addresses.start, block.len());
    Some(addresses.start)
}

/// # Safety
/// No core runs that code again.
pub unsafe fn unmap_image_code() {
    Memory::with(|memory| match core::mem::take(&mut memory.image_code) {
        addresses if addresses.is_empty() => {}
        // SAFETY: the lock is held, and the caller gives up the addresses.
        addresses => unsafe { page_table::unmap(addresses) },
    });
}

pub fn is_generated_code(address: usize) -> bool {
    (CODE_WINDOW..CODE_WINDOW + WINDOW_SIZE).contains(&address)
}

/// # Safety
/// Nothing that the program allocated is used again.
pub unsafe fn release_all() {
    // SAFETY: the program has ended.
    unsafe { unmap_image_code() };
    Memory::with(|memory| {
        while let Some(pages) = memory.program_pages.take_first_run() {
            let block = memory.base + pages.start * PAGE_SIZE..memory.base + pages.end * PAGE_SIZE;
            // SAFETY: the lock is held, and the caller gives up the addresses.
            unsafe { page_table::unmap(moved(&block, CODE_WINDOW)) };
            memory.give(&block);
        }
    });
}

/// Bytes in pages of the kernel's own, with unspecified contents at first.
#[derive(Default)]
pub struct Block {
    pages: Range<usize>,
    bytes: Range<usize>,
}

impl Block {
    pub fn new(length: usize) -> Option<Self> {
        let pages = Memory::with(|memory| memory.take(length, PAGE_SIZE))?;
        Some(Self { bytes: pages.start..pages.start + length, pages })
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the block owns its pages, and RAM always holds some value.
        unsafe { core::slice::from_raw_parts(self.bytes.start.max(1) as *const u8, self.bytes.len()) }
    }

    pub fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `bytes`.
        unsafe { core::slice::from_raw_parts_mut(self.bytes.start.max(1) as *mut u8, self.bytes.len()) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if !self.pages.is_empty() {
            Memory::with(|memory| memory.give(&self.pages));
        }
    }
}
