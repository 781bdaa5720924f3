//! The one address space: four levels of tables with 4 KiB pages, and 2 MiB or 1 GiB blocks where a range allows.
//!
//! An entry only ever goes from invalid to valid or back, so nothing needs break-before-make. Tables are never freed.
//!
//! The `aarch64-paging` crate cannot report that there is no memory for a table: its `allocate_table` must return one.
//! Here a stack that cannot grow, or code that cannot be mapped, is an error that the program survives. The crate also
//! allocates its own root, whereas this file extends the tables that `boot.s` made before any Rust could run.

use crate::arch::symbol;
use aarch64_cpu::asm::barrier;
use core::arch::asm;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed, Ordering::Release};
use runtime_core::PAGE_SIZE;

/// Attribute 0 is Device-nGnRE, and attribute 1 is normal write-back memory.
pub const MAIR: usize = 0xFF04;
/// 48-bit addresses in TTBR0 alone, tables in shareable write-back memory, and 40-bit physical addresses.
pub const TCR: usize = 16 | 0b01 << 8 | 0b01 << 10 | 0b11 << 12 | 25 << 16 | 1 << 23 | 0b10 << 30 | 0b010 << 32;

pub const TABLE_OR_PAGE: usize = 0b11;
const BLOCK: usize = 0b01;
const ADDRESS: usize = 0xFFFF_FFFF_F000;
const ENTRIES: usize = 512;
const ROOT_SPAN: usize = 1 << 39;

type Table = [AtomicUsize; ENTRIES];

/// What a mapping allows. None is both writable and executable.
#[derive(Clone, Copy)]
pub enum Access {
    Code,
    ReadOnly,
    Data,
    Device,
}

impl Access {
    const fn bits(self) -> usize {
        const ACCESSED: usize = 1 << 10;
        const NORMAL: usize = 1 << 2 | 0b11 << 8;
        const READ_ONLY: usize = 1 << 7;
        const NEVER_EXECUTE: usize = 1 << 53;
        const NEVER_EXECUTE_IN_EL0: usize = 1 << 54;
        let kind = match self {
            Self::Code => NORMAL | READ_ONLY,
            Self::ReadOnly => NORMAL | READ_ONLY | NEVER_EXECUTE,
            Self::Data => NORMAL | NEVER_EXECUTE,
            Self::Device => NEVER_EXECUTE,
        };
        kind | ACCESSED | NEVER_EXECUTE_IN_EL0
    }

    pub const fn page_bits(self) -> usize {
        self.bits() | TABLE_OR_PAGE
    }
}

pub struct Mapping {
    pub addresses: Range<usize>,
    pub physical: usize,
    pub access: Access,
    /// Blocks take fewer entries, but cannot be unmapped.
    pub is_permanent: bool,
}

/// Maps whole pages, or gives `None` when `new_table` does, with some of them mapped.
///
/// # Safety
/// The memory's lock is held, and none of the addresses is mapped. `new_table` gives unused, identity-mapped pages.
pub unsafe fn map(mapping: &Mapping, new_table: &mut dyn FnMut() -> Option<usize>) -> Option<()> {
    let result = fill(symbol!(__root_table), ROOT_SPAN, mapping.addresses.clone(), mapping, new_table);
    barrier::dsb(barrier::ISHST);
    barrier::isb(barrier::SY);
    result
}

fn fill(
    table: usize,
    span: usize,
    mut addresses: Range<usize>,
    mapping: &Mapping,
    new_table: &mut dyn FnMut() -> Option<usize>,
) -> Option<()> {
    let mut physical = mapping.physical + (addresses.start - mapping.addresses.start);
    let slots = &entries(table)[addresses.start / span % ENTRIES..];
    if span == PAGE_SIZE {
        let first = physical | mapping.access.page_bits();
        let slots = slots[..addresses.len() / PAGE_SIZE].iter().enumerate();
        slots.for_each(|(index, slot)| slot.store(first + index * PAGE_SIZE, Relaxed));
        return Some(());
    }
    for slot in slots {
        if addresses.is_empty() {
            break;
        }
        let part = addresses.start..addresses.end.min((addresses.start | (span - 1)) + 1);
        if mapping.is_permanent && part.len() == span && physical.is_multiple_of(span) {
            slot.store(physical | mapping.access.bits() | BLOCK, Relaxed);
        } else {
            if slot.load(Relaxed) == 0 {
                let child = new_table()?;
                // SAFETY: the page is unused.
                unsafe { (child as *mut Table).write_bytes(0, 1) };
                barrier::dsb(barrier::ISHST);
                slot.store(child | TABLE_OR_PAGE, Release);
            }
            fill(slot.load(Relaxed) & ADDRESS, span / ENTRIES, part.clone(), mapping, new_table)?;
        }
        physical += part.len();
        addresses.start = part.end;
    }
    Some(())
}

/// Unmaps whichever of these pages are mapped, on every core.
///
/// # Safety
/// The caller holds the memory's lock, the addresses are not used again, and no permanent mapping covers them.
pub unsafe fn unmap(addresses: Range<usize>) {
    // SAFETY: the two functions have one contract.
    unsafe { unmap_each(addresses, |_| {}) }
}

/// As [`unmap`], and tells `visit` which physical page each one was. Those are in use until this returns.
///
/// # Safety
/// As for [`unmap`].
pub unsafe fn unmap_each(addresses: Range<usize>, mut visit: impl FnMut(usize)) {
    let child = |table: usize, index: usize| {
        Some(entries(table)[index % ENTRIES].load(Relaxed) & ADDRESS).filter(|&it| it != 0)
    };
    let mut page = addresses.start / PAGE_SIZE;
    while page < addresses.end / PAGE_SIZE {
        let count = (ENTRIES - page % ENTRIES).min(addresses.end / PAGE_SIZE - page);
        let leaves = [3, 2, 1]
            .into_iter()
            .try_fold(symbol!(__root_table), |table, level| child(table, page / ENTRIES.pow(level)));
        for slot in leaves.map_or(&[][..], |leaves| &entries(leaves)[page % ENTRIES..][..count]) {
            let entry = slot.load(Relaxed);
            slot.store(0, Relaxed);
            if entry != 0 {
                visit(entry & ADDRESS);
            }
        }
        page += count;
    }
    // SAFETY: dropping cached translations changes nothing else.
    unsafe { asm!("dsb ishst", "tlbi vmalle1is", "dsb ish", "isb", options(nostack, preserves_flags)) };
}

fn entries(table: usize) -> &'static Table {
    // SAFETY: this file passes only the root and tables that entries name, all identity-mapped and never freed.
    unsafe { &*(table as *const Table) }
}
