//! A disk, and its partition table.

use alloc::boxed::Box;
use cilica_system::Result;
use core::ops::Range;

/// In bytes.
pub const SECTOR: usize = 512;
/// The most that one call reads or writes.
pub const MAX_TRANSFER: usize = 64 << 10;

/// A disk. Each buffer is a whole number of sectors, and at most [`MAX_TRANSFER`]. A call returns when the device has answered.
pub trait BlockDevice: Send {
    fn sector_count(&self) -> u64;

    fn read(&mut self, first: u64, buffer: &mut [u8]) -> Result<()>;

    fn write(&mut self, first: u64, bytes: &[u8]) -> Result<()>;

    /// Returns once all that was written would survive a power cut.
    fn flush(&mut self) -> Result<()>;
}

impl BlockDevice for Box<dyn BlockDevice + '_> {
    fn sector_count(&self) -> u64 {
        (**self).sector_count()
    }

    fn read(&mut self, first: u64, buffer: &mut [u8]) -> Result<()> {
        (**self).read(first, buffer)
    }

    fn write(&mut self, first: u64, bytes: &[u8]) -> Result<()> {
        (**self).write(first, bytes)
    }

    fn flush(&mut self) -> Result<()> {
        (**self).flush()
    }
}

/// The sectors of each partition of a master boot record whose type says that it holds FAT.
pub fn fat_partitions(record: &[u8; SECTOR]) -> impl Iterator<Item = Range<u64>> {
    const TABLE: Range<usize> = 446..510;
    const FAT_TYPES: [u8; 7] = [0x01, 0x04, 0x06, 0x0B, 0x0C, 0x0E, 0xEF];
    let entries = record[TABLE].as_chunks::<16>().0.iter();
    entries.filter(|entry| record[TABLE.end..] == [0x55, 0xAA] && FAT_TYPES.contains(&entry[4])).map(|entry| {
        let [start, length] = [2, 3].map(|index| u64::from(u32::from_le_bytes(entry.as_chunks().0[index])));
        start..start + length
    })
}
