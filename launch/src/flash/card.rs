//! A whole SD card's image: a partition table, the boot partition, and a partition for the program's files.

use super::{BootFile, program_size, store};
use crate::disk::{Sparse, data_volume};
use crate::error::refusal;
use anyhow::Result;
use cilica_wire::{STORE_FILE, STORE_OVERHEAD};
use fatfs::{Date, DateTime, FatType, FileSystem, FormatVolumeOptions, FsOptions, Time, TimeProvider};
use std::io::{Read, Seek, Write};
use std::ops::Range;

const SECTOR: u64 = 512;
const MIB: u64 = 1 << 20;
const BOOT_START: u64 = MIB;
/// Where the data partition starts, unless the boot files need more. The room is for the slots of updates.
const DATA_START: u64 = 128 * MIB;
/// FAT32's fewest clusters need this much.
const SMALLEST_VOLUME: u64 = 40 * MIB;
/// A partition table counts sectors in 32 bits.
const LARGEST_CARD: u64 = 2047 << 30;
const FIRST_ENTRY: usize = 446;
const ENTRY_SIZE: usize = 16;
const SIGNATURE: [u8; 2] = [0x55, 0xAA];
/// Where a partition table has the disk's own number, and ours on a card that has a data partition.
const CARD_NUMBER: (usize, [u8; 4]) = (440, *b"CLCA");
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

/// What is to be written on a card. The rest of it stays as it is.
pub struct Card {
    pub size: u64,
    /// Each after its offset.
    pub regions: Vec<(u64, Sparse)>,
}

/// The data partition that an earlier flash made on this card, if it has one.
pub fn data_partition(mut card: impl Read + Seek) -> Option<Range<u64>> {
    let mut table = [0; SECTOR as usize];
    card.rewind().and_then(|()| card.read_exact(&mut table)).ok()?;
    let words = table[FIRST_ENTRY + ENTRY_SIZE..][..ENTRY_SIZE].as_chunks().0;
    let [start, length] = [2, 3].map(|index| u64::from(u32::from_le_bytes(words[index])) * SECTOR);
    let is_ours = table.ends_with(&SIGNATURE) && table[CARD_NUMBER.0..].starts_with(&CARD_NUMBER.1);
    (is_ours && start >= BOOT_START + SMALLEST_VOLUME && length > 0).then_some(start..start + length)
}

impl Card {
    /// With no `size`, it is the smallest that QEMU accepts, which is a power of two.
    pub fn new(files: &[BootFile], size: Option<u64>, kept: Option<Range<u64>>) -> Result<Self> {
        // The tables of FAT32 take a sixty-fourth of a volume with the smallest clusters.
        let bytes: u64 = files.iter().map(|(_, bytes)| bytes.len() as u64).sum();
        let needed = |store: u64| BOOT_START + (bytes + store) / 32 * 33 + 4 * MIB;
        let program = program_size(files);
        let start = DATA_START.max(needed(2 * store::smallest_slot(program + program / 4)).next_power_of_two());
        let size = size.unwrap_or(2 * start);
        let data = kept.clone().unwrap_or(start..size.min(LARGEST_CARD) / MIB * MIB);
        if needed(STORE_OVERHEAD as u64) > data.start {
            return Err(refusal(
                "the program does not fit before the card's data partition: copy its files off, and pass --erase-data",
            ));
        } else if data.end < data.start + SMALLEST_VOLUME {
            return Err(refusal(format!(
                "the card holds {} MiB, and needs {}",
                size / MIB,
                (data.start + SMALLEST_VOLUME) / MIB
            )));
        }
        let store = store::sizes(program).find(|&size| needed(size) <= data.start).expect("the last one fits");
        store::warn_if_slotless(store);
        let mut regions = vec![(BOOT_START, boot_volume(files, store, data.start - BOOT_START)?)];
        if kept.is_none() {
            regions.push((data.start, data_volume(data.end - data.start)?));
        }
        regions.push((0, partition_table([BOOT_START..data.start, data])?));
        Ok(Self { size, regions })
    }

    /// Each part, after its offset.
    pub fn parts(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.regions
            .iter()
            .flat_map(|(start, region)| region.parts().map(move |(offset, bytes)| (start + offset, bytes)))
    }
}

fn partition_table(partitions: [Range<u64>; 2]) -> Result<Sparse> {
    let mut table = [0; SECTOR as usize];
    for ((partition, is_active), entry) in
        partitions.into_iter().zip([0x80, 0]).zip(table[FIRST_ENTRY..].chunks_mut(ENTRY_SIZE))
    {
        let [start, length] =
            [partition.start, partition.end - partition.start].map(|bytes| ((bytes / SECTOR) as u32).to_le_bytes());
        let no_geometry = [0xFE, 0xFF, 0xFF];
        entry.copy_from_slice(
            &[&[is_active][..], &no_geometry, &[FAT32_BY_SECTOR_NUMBER], &no_geometry, &start, &length].concat(),
        );
    }
    table[CARD_NUMBER.0..][..4].copy_from_slice(&CARD_NUMBER.1);
    table[SECTOR as usize - 2..].copy_from_slice(&SIGNATURE);
    let mut region = Sparse::new(BOOT_START);
    region.write_all(&table)?;
    Ok(region)
}

fn boot_volume(files: &[BootFile], store: u64, size: u64) -> Result<Sparse> {
    let format = FormatVolumeOptions::new().fat_type(FatType::Fat32).bytes_per_cluster(SECTOR as u32);
    let mut partition = Sparse::new(size);
    fatfs::format_volume(&mut partition, format.volume_label(*b"CILICA     "))?;
    partition.rewind()?;
    let volume = FileSystem::new(&mut partition, FsOptions::new().time_provider(&FirstDay))?;
    for (name, bytes) in files {
        volume.root_dir().create_file(name)?.write_all(bytes)?;
    }
    volume.root_dir().create_file(STORE_FILE)?.write_all(&vec![0; store as usize])?;
    volume.unmount()?;
    Ok(partition)
}
