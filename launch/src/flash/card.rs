//! A whole SD card's image: a partition table, and one FAT32 partition.

use super::BootFile;
use anyhow::Result;
use fatfs::{Date, DateTime, FatType, FileSystem, FormatVolumeOptions, FsOptions, Time, TimeProvider};
use std::io::{Cursor, Write};

const SECTOR: usize = 512;
const PARTITION_START: usize = 1 << 20;
/// Enough for FAT32's fewest clusters, and for a larger program to be copied on later.
const SPARE: usize = 40 << 20;
const FIRST_ENTRY: usize = 446;
const FAT32_BY_SECTOR_NUMBER: u8 = 0x0C;

/// Dates every file on the first day that FAT knows, so that the same files give the same image.
#[derive(Debug)]
struct FirstDay;

impl TimeProvider for FirstDay {
    fn get_current_date(&self) -> Date {
        Date { year: 1980, month: 1, day: 1 }
    }

    fn get_current_date_time(&self) -> DateTime {
        DateTime { date: self.get_current_date(), time: Time { hour: 0, min: 0, sec: 0, millis: 0 } }
    }
}

pub fn image(files: &[BootFile]) -> Result<Vec<u8>> {
    // QEMU accepts only cards whose size is a power of two.
    let size = (files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() + SPARE).next_power_of_two();
    let mut card = vec![0; size];
    let (table, partition) = card.split_at_mut(PARTITION_START);

    let [start, length] = [PARTITION_START, partition.len()].map(|bytes| ((bytes / SECTOR) as u32).to_le_bytes());
    let no_geometry = [0xFE, 0xFF, 0xFF];
    let entry = [&[0x80][..], &no_geometry, &[FAT32_BY_SECTOR_NUMBER], &no_geometry, &start, &length].concat();
    table[FIRST_ENTRY..][..entry.len()].copy_from_slice(&entry);
    table[SECTOR - 2..SECTOR].copy_from_slice(&[0x55, 0xAA]);

    let format = FormatVolumeOptions::new().fat_type(FatType::Fat32).bytes_per_cluster(SECTOR as u32);
    fatfs::format_volume(Cursor::new(&mut *partition), format.volume_label(*b"CILICA     "))?;
    let volume = FileSystem::new(Cursor::new(partition), FsOptions::new().time_provider(&FirstDay))?;
    for (name, bytes) in files {
        volume.root_dir().create_file(name)?.write_all(bytes)?;
    }
    volume.unmount()?;
    Ok(card)
}
