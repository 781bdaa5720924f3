//! Start-up: from a kernel that has mapped only itself to one that owns all of RAM. No page is zeroed on the way.

use super::bitmap::Bitmap;
use super::page_table::{self, Access, Mapping};
use super::{Block, FIRMWARE_WINDOW, Memory, WINDOW_SIZE, heap, moved, stack};
use crate::arch::symbol;
use cilica_boards::Description;
use core::ops::Range;
use runtime_core::PAGE_SIZE;

const HEAP_RESERVE: usize = 512 * 1024;
/// The bitmaps start at a multiple of this, so that aligned page numbers are aligned addresses.
const LARGEST_ALIGNMENT: usize = 1 << 30;

type Ranges = heapless::Vec<Range<usize>, 64>;

fn whole_pages(range: &Range<usize>) -> Range<usize> {
    range.start / PAGE_SIZE * PAGE_SIZE..range.end.next_multiple_of(PAGE_SIZE)
}

fn identity(addresses: Range<usize>, access: Access) -> Mapping {
    Mapping { physical: addresses.start, addresses, access, is_permanent: true }
}

pub fn map_devices(devices: Range<usize>) {
    Memory::with(|memory| {
        memory.spare_tables = symbol!(__spare_tables)..symbol!(__boot_stack);
        memory.map(identity(devices, Access::Device)).expect("the spare tables are unused");
    });
}

/// Memory that the firmware prepared, visible until this is dropped.
pub struct FirmwareView(Range<usize>);

impl FirmwareView {
    /// # Safety
    /// The range is RAM, and shares no page with another view.
    pub unsafe fn new(physical: Range<usize>, access: Access) -> Self {
        let pages = whole_pages(&physical);
        let addresses = moved(&pages, FIRMWARE_WINDOW);
        let mapping = Mapping { addresses, physical: pages.start, access, is_permanent: false };
        Memory::with(|memory| memory.map(mapping)).expect("no page tables are left for the firmware's data");
        Self(physical)
    }

    pub fn address(&self) -> usize {
        FIRMWARE_WINDOW + self.0.start
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the range is mapped for as long as the view lives.
        unsafe { core::slice::from_raw_parts(self.address() as *const u8, self.0.len()) }
    }
}

impl Drop for FirmwareView {
    fn drop(&mut self) {
        // SAFETY: the lock is held, and no other view shares these pages.
        Memory::with(|_| unsafe { page_table::unmap(moved(&whole_pages(&self.0), FIRMWARE_WINDOW)) });
    }
}

fn without(ranges: &[Range<usize>], hole: &Range<usize>) -> Ranges {
    let hole = whole_pages(hole);
    let sides = |range: &Range<usize>| [range.start..range.end.min(hole.start), range.start.max(hole.end)..range.end];
    ranges.iter().flat_map(sides).filter(|side| !side.is_empty()).collect()
}

/// Maps RAM and starts the allocators. Returns the initrd, and the pages of `source`, which `description` was read from.
///
/// # Safety
/// This is called once, with a true description.
pub unsafe fn init(description: &Description, source: &FirmwareView) -> Option<(Block, Block)> {
    let inner = |range: &Range<usize>| range.start.next_multiple_of(PAGE_SIZE)..range.end / PAGE_SIZE * PAGE_SIZE;
    let mut ram: Ranges = description.memory.iter().map(inner).collect();
    // Firmware may reserve the initrd and its own tree against a kernel that would not know to keep them.
    let is_ours = |range: &&Range<usize>| range.start == description.initrd.start && !description.initrd.is_empty();
    for hole in description.reserved.iter().filter(|range| !is_ours(range)) {
        ram = without(&ram, hole);
    }
    ram = without(&without(&ram, &(0..symbol!(__image_end))), &(WINDOW_SIZE..usize::MAX / 2));

    let owned = |bytes: &Range<usize>| {
        let pages = whole_pages(bytes);
        let is_in_ram = ram.iter().any(|range| range.start <= pages.start && pages.end <= range.end);
        if is_in_ram { Block { pages, bytes: bytes.clone() } } else { Block::default() }
    };
    let mut free = without(&without(&ram, &description.initrd), &source.0);

    let base = ram.iter().map(|range| range.start).min()? / LARGEST_ALIGNMENT * LARGEST_ALIGNMENT;
    let words = (ram.iter().map(|range| range.end).max()? - base).div_ceil(64 * PAGE_SIZE);
    // A stack starts with about a word's worth of pages, so memory runs out before these do.
    let slot_words = (2 * words).min(stack::SLOTS).div_ceil(64);
    let storage_words = 2 * words + slot_words;
    let storage_start = free.iter().find(|range| range.len() >= 8 * storage_words)?.start;
    free = without(&free, &(storage_start..storage_start + 8 * storage_words));

    let heap = Memory::with(|memory| {
        ram.iter().try_for_each(|range| memory.map(identity(range.clone(), Access::Data)))?;
        // SAFETY: these pages were just mapped, and are left out of the free ones for good.
        let storage = unsafe { core::slice::from_raw_parts_mut(storage_start as *mut u64, storage_words) };
        let (slot_storage, page_storage) = storage.split_at_mut(slot_words);
        let (free_words, program_words) = page_storage.split_at_mut(words);
        memory.stack_slots = Bitmap::new(slot_storage);
        memory.stack_slots.insert(0..64 * slot_words);
        (memory.base, memory.free, memory.program_pages) = (base, Bitmap::new(free_words), Bitmap::new(program_words));
        free.iter().for_each(|range| memory.give(range));
        memory.take(HEAP_RESERVE, PAGE_SIZE)
    })?;
    // SAFETY: the pages are never given back.
    unsafe { heap::start(heap) };

    let (initrd, mut source) = (owned(&description.initrd), owned(&source.0));
    if source.pages.start < initrd.pages.end && initrd.pages.start < source.pages.end {
        // They share a page, which must not be freed twice.
        source.pages = 0..0;
    }
    Some((initrd, source))
}
