//! A directory's slots: reading them all, and finding room among them.

use super::cache::Content;
use super::device::{BlockDevice, SECTOR};
use super::extents::Extents;
use super::names;
use super::table::Table;
use alloc::{string::String, vec::Vec};
use cilica_system::{Errno, Result};
use core::ops::Range;
use hadris_fat_raw::{
    ENTRY_END, ENTRY_FREE, ENTRY_SIZE, LFN_LAST_ENTRY, MAX_DIR_ENTRIES, RootLocation, ShortEntry, Slot, lfn,
};

pub const SLOTS_PER_SECTOR: u32 = (SECTOR / ENTRY_SIZE) as u32;
/// Where `..` is.
pub const PARENT_SLOT: u32 = 1;
/// A bit of the entry's case byte, which marks the old entry of a node that is being moved.
pub const MOVING: u8 = 0x80;
/// On a volume with no label, a deleted entry of this name holds the disk's clock.
pub const CLOCK_NAME: [u8; 11] = *b"\xE5CILICA CLK";

/// A directory's chain, which is empty for the root of FAT12 and FAT16.
pub struct Storage(pub Extents);

impl Storage {
    pub fn slot_count<D: BlockDevice>(&self, table: &Table<D>) -> u32 {
        let bytes = match table.geometry.root() {
            RootLocation::Fixed { size, .. } if self.0.count() == 0 => size,
            _ => u64::from(self.0.count()) << table.geometry.cluster_shift(),
        };
        (bytes / ENTRY_SIZE as u64).min(MAX_DIR_ENTRIES.into()) as u32
    }

    /// Where a slot lies, and how many of the directory's bytes follow there.
    pub fn locate<D: BlockDevice>(&self, table: &Table<D>, slot: u32) -> Result<(u64, u64)> {
        let position = u64::from(slot) * ENTRY_SIZE as u64;
        match table.geometry.root() {
            RootLocation::Fixed { start, size } if self.0.count() == 0 => Ok((start + position, size - position)),
            _ => table.locate(&self.0, position),
        }
    }

    pub fn read<D: BlockDevice>(&self, table: &mut Table<D>, slot: u32) -> Result<[u8; ENTRY_SIZE]> {
        let ((offset, ahead), mut bytes) = (self.locate(table, slot)?, [0; ENTRY_SIZE]);
        table.cache.read(offset, &mut bytes, ahead).map(|()| bytes)
    }

    /// Writes the first bytes of a slot.
    pub fn write<D: BlockDevice>(&self, table: &mut Table<D>, slot: u32, bytes: &[u8]) -> Result<()> {
        let (offset, _) = self.locate(table, slot)?;
        table.cache.write(offset, Some(bytes), bytes.len(), Content::Directory, false)
    }
}

/// A file or a directory, as its directory has it.
pub struct Found {
    /// It is `None` if no path can hold the name.
    pub name: Option<String>,
    pub entry: ShortEntry,
    /// Those of its long name, and last its entry's.
    pub slots: Range<u32>,
}

/// Which slots of a directory are in use.
#[derive(Default)]
pub struct Slots {
    /// A bit for each slot, a word for each sector.
    used: Vec<u16>,
    /// For each number of slots, the first sector that may have room for so many.
    search_from: [u32; lfn::MAX_ENTRIES + 2],
    /// The slot that marks the end.
    pub end: u32,
    /// Parts of names that have no entry, and whatever follows the end, each with the first byte that it should have.
    pub litter: Vec<(u32, u8)>,
    /// The volume's label, or else the deleted entry that stands in for it.
    pub clock: Option<(u32, ShortEntry)>,
}

impl Slots {
    pub fn scan<D: BlockDevice>(
        table: &mut Table<D>,
        storage: &Storage,
        mut each: impl FnMut(Found) -> Result<()>,
    ) -> Result<Self> {
        let (mut this, mut long, mut name_start) = (Self::default(), lfn::Assembler::new(), 0);
        this.grow_to(storage.slot_count(table));
        this.end = storage.slot_count(table);
        // From here to the present slot, all are parts of long names.
        let mut loose = 0;
        for slot in 0..this.end {
            let mut bytes = storage.read(table, slot)?;
            let mut first_owned = slot;
            match Slot::parse(&bytes) {
                Slot::End => this.end = this.end.min(slot),
                _ if slot > this.end => this.note_litter(slot, ENTRY_END)?,
                Slot::Long(part) => {
                    name_start = if part.sequence() & LFN_LAST_ENTRY != 0 { slot } else { name_start };
                    long.push(&part);
                    continue;
                }
                Slot::Free if bytes.starts_with(&CLOCK_NAME) && this.clock.is_none() => {
                    bytes[0] = b'_';
                    if let Slot::Short(mut entry) = Slot::parse(&bytes) {
                        entry.set_name(CLOCK_NAME);
                        this.clock = Some((slot, entry));
                        this.set_used(slot..slot + 1, true);
                    }
                }
                Slot::Free => {}
                Slot::Short(entry) => {
                    let units = long.finish(entry.lfn_checksum());
                    first_owned = if units.is_some() { name_start } else { slot };
                    this.set_used(first_owned..slot + 1, true);
                    if entry.is_label() {
                        this.clock.get_or_insert((slot, entry));
                    } else if entry.is_visible() {
                        table.cache.require_memory(0)?;
                        each(Found { name: names::decode(units, &entry), entry, slots: first_owned..slot + 1 })?;
                    }
                }
            }
            long.reset();
            (loose..first_owned).try_for_each(|orphan| this.note_litter(orphan, ENTRY_FREE))?;
            loose = slot + 1;
        }
        (loose..this.end).try_for_each(|orphan| this.note_litter(orphan, ENTRY_FREE))?;
        Ok(this)
    }

    fn note_litter(&mut self, slot: u32, first_byte: u8) -> Result<()> {
        self.litter.try_reserve(1).or(Err(Errno::NO_MEMORY)).map(|()| self.litter.push((slot, first_byte)))
    }

    /// Slots in part of a sector are not used.
    pub fn grow_to(&mut self, slot_count: u32) {
        self.used.resize((slot_count / SLOTS_PER_SECTOR) as usize, 0);
    }

    pub fn set_used(&mut self, slots: Range<u32>, is_used: bool) {
        if !is_used {
            let sector = (slots.start / SLOTS_PER_SECTOR).saturating_sub(1);
            self.search_from = self.search_from.map(|from| from.min(sector));
        }
        for slot in slots {
            if let Some(word) = self.used.get_mut((slot / SLOTS_PER_SECTOR) as usize) {
                *word = *word & !(1 << (slot % SLOTS_PER_SECTOR)) | u16::from(is_used) << (slot % SLOTS_PER_SECTOR);
            }
        }
    }

    /// Free slots that lie in one sector or, if there are too many for that, in two.
    pub fn find_room(&mut self, count: u32) -> Option<Range<u32>> {
        let (from, wanted) = (&mut self.search_from[count as usize], (1_u32 << count) - 1);
        let last_shift = SLOTS_PER_SECTOR.saturating_sub(count);
        while let Some(&word) = self.used.get(*from as usize) {
            let next = self.used.get(*from as usize + 1).copied();
            let both = u32::from(word) | u32::from(next.unwrap_or(u16::MAX)) << SLOTS_PER_SECTOR;
            if word.count_zeros() >= count.min(SLOTS_PER_SECTOR)
                && let Some(shift) = (0..=last_shift).find(|shift| both >> shift & wanted == 0)
            {
                let start = *from * SLOTS_PER_SECTOR + shift;
                return Some(start..start + count);
            }
            // The last sector may come to have a neighbour.
            next?;
            *from += 1;
        }
        None
    }
}
