//! A file of a boot partition, as a disk of its own. No table or directory is ever written, so a power cut cannot harm
//! the other files.

use super::cache::Cache;
use super::device::{BlockDevice, SECTOR, fat_partitions};
use super::table::Table;
use super::volume::{FatVolume, ROOT};
use crate::FileSystem;
use alloc::vec::Vec;
use cilica_system::{Errno, Result};
use core::ops::Range;
use hadris_fat_raw::parse_boot;
use runtime_core::Platform;

const CACHE_SIZE: usize = 1 << 20;

/// The sectors of one file in the root of a disk's first FAT partition.
pub struct BootFile<D> {
    device: D,
    /// The file's sectors on the disk, in order.
    runs: Vec<Range<u64>>,
}

impl<D: BlockDevice> BootFile<D> {
    /// Fails with `NOT_FOUND` if there is no such partition or file.
    pub fn open(device: D, platform: &dyn Platform, name: &str) -> Result<Self> {
        let (mut cache, mut sector) = (Cache::new(device, platform, CACHE_SIZE), [0; SECTOR]);
        cache.read(0, &mut sector, 0)?;
        let partition = fat_partitions(&sector).next().ok_or(Errno::NOT_FOUND)?;
        cache.select(partition.clone());
        cache.read(0, &mut sector, 0)?;
        let geometry = parse_boot(&sector).ok().filter(|geometry| geometry.data_end() <= cache.length());
        let mut volume = FatVolume::new(Table::new(cache, geometry.ok_or(Errno::DAMAGED)?));

        let node = volume.lookup(ROOT, name)?.ok_or(Errno::NOT_FOUND)?;
        let (first, sectors) = (volume.first_cluster(node)?, volume.status(node)?.length / SECTOR as u64);
        let (chain, mut runs, mut done) = (volume.table.chain(first)?, Vec::new(), 0);
        while done < sectors {
            let (offset, length) = volume.table.locate(&chain, done * SECTOR as u64)?;
            let (start, count) = (partition.start + offset / SECTOR as u64, length / SECTOR as u64);
            runs.try_reserve(1)?;
            runs.push(start..start + count.min(sectors - done));
            done += count;
        }
        Ok(Self { device: volume.into_device(), runs })
    }

    /// Calls `transfer` with each first sector on the disk, and the part of the `length` bytes that lies there.
    fn split(
        &mut self,
        mut first: u64,
        length: usize,
        mut transfer: impl FnMut(&mut D, u64, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let mut done = 0;
        for run in &self.runs {
            let start = run.start + first.min(run.end - run.start);
            let part = done..length.min(done + (run.end - start) as usize * SECTOR);
            (first, done) = (first - (start - run.start), part.end);
            if !part.is_empty() {
                transfer(&mut self.device, start, part)?;
            }
        }
        if done == length { Ok(()) } else { Err(Errno::INVALID) }
    }
}

impl<D: BlockDevice> BlockDevice for BootFile<D> {
    fn sector_count(&self) -> u64 {
        self.runs.iter().map(|run| run.end - run.start).sum()
    }

    fn read(&mut self, first: u64, buffer: &mut [u8]) -> Result<()> {
        self.split(first, buffer.len(), |device, start, part| device.read(start, &mut buffer[part]))
    }

    fn write(&mut self, first: u64, bytes: &[u8]) -> Result<()> {
        self.split(first, bytes.len(), |device, start, part| device.write(start, &bytes[part]))
    }

    fn flush(&mut self) -> Result<()> {
        self.device.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each sector reads as its number.
    struct Numbered;

    impl BlockDevice for Numbered {
        fn sector_count(&self) -> u64 {
            256
        }

        fn read(&mut self, first: u64, buffer: &mut [u8]) -> Result<()> {
            buffer.chunks_mut(SECTOR).zip(first..).for_each(|(sector, number)| sector.fill(number as u8));
            Ok(())
        }

        fn write(&mut self, _: u64, _: &[u8]) -> Result<()> {
            Err(Errno::READ_ONLY)
        }

        fn flush(&mut self) -> Result<()> {
            Ok(())
        }
    }

    #[test]
    fn a_fragmented_file_is_followed_and_never_left() {
        let mut file = BootFile { device: Numbered, runs: [50..52, 10..13, 90..91, 70..72].into() };
        let mut buffer = [[0; SECTOR]; 4];
        file.read(3, buffer.as_flattened_mut()).unwrap();
        assert_eq!((file.sector_count(), buffer.map(|sector| sector[0])), (8, [11, 12, 90, 70]));
        assert_eq!(file.read(5, buffer.as_flattened_mut()), Err(Errno::INVALID));
    }
}
