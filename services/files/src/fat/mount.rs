//! Finds the volume on a disk, and makes it ready.

use super::cache::Cache;
use super::device::{BlockDevice, SECTOR, fat_partitions};
use super::repair::repair;
use super::table::Table;
use super::volume::{FatVolume, ROOT};
use crate::FileSystem;
use cilica_system::Errno;
use core::fmt;
use hadris_fat_raw::{BootError, parse_boot};
use runtime_core::Platform;

const LARGEST_CACHE: usize = 64 << 20;
/// A volume that holds one of these is a Raspberry Pi's boot partition.
const BOOT_FILES: [&str; 2] = ["start4.elf", "kernel8.img"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MountError {
    NoVolume,
    OnlyBootFiles,
    Damaged,
    Failed(Errno),
}

impl fmt::Display for MountError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoVolume => f.write_str("it holds no FAT volume"),
            Self::OnlyBootFiles => f.write_str("it has no data partition beside its boot files"),
            Self::Damaged => f.write_str("its FAT volume is damaged"),
            Self::Failed(Errno(number)) => write!(f, "it could not be read (error {number})"),
        }
    }
}

impl core::error::Error for MountError {}

impl From<Errno> for MountError {
    fn from(error: Errno) -> Self {
        if error == Errno::DAMAGED { Self::Damaged } else { Self::Failed(error) }
    }
}

impl<'a, D: BlockDevice> FatVolume<'a, D> {
    /// Mounts the whole disk, or else the first FAT partition of its master boot record. A partition of boot files is
    /// passed over. Nothing is ever formatted.
    ///
    /// What a power cut has left is repaired. A volume with other damage can be read as far as it goes, and not changed.
    pub fn mount(device: D, platform: &'a dyn Platform) -> Result<Self, MountError> {
        let mut cache = Cache::new(device, platform, (platform.memory_size() / 16).min(LARGEST_CACHE));
        let mut first = [0; SECTOR];
        cache
            .read(0, &mut first, 0)
            .map_err(|error| if cache.length() == 0 { MountError::NoVolume } else { error.into() })?;
        let whole = parse_boot(&first).is_ok().then_some(0..u64::MAX);
        let has_partitions = whole.is_none();
        let mut error = MountError::NoVolume;
        for sectors in whole.into_iter().chain(fat_partitions(&first).filter(|_| has_partitions)) {
            cache.select(sectors);
            let mut sector = [0; SECTOR];
            cache.read(0, &mut sector, 0)?;
            let geometry = match parse_boot(&sector) {
                Err(BootError::NotFat(_)) => continue,
                result => {
                    result.ok().filter(|geometry| geometry.data_end() <= cache.length()).ok_or(MountError::Damaged)?
                }
            };
            let mut volume = Self::new(Table::new(cache, geometry));
            if !BOOT_FILES
                .iter()
                .any(|name| has_partitions && volume.lookup(ROOT, name).is_ok_and(|found| found.is_some()))
            {
                return Self::recover(volume.table);
            }
            (cache, error) = (volume.table.cache, MountError::OnlyBootFiles);
        }
        Err(error)
    }

    fn recover(mut table: Table<'a, D>) -> Result<Self, MountError> {
        table.read_hints()?;
        let is_dirty = table.is_dirty()?;
        let repaired = if is_dirty { repair(&mut table) } else { Ok(()) };
        let mut volume = Self::new(table);
        (volume.is_flagged_dirty, volume.refusal) = (is_dirty, repaired.err());
        volume.directory(ROOT)?;
        // A disk that cannot be written says so at the first change.
        _ = volume.rest();
        Ok(volume)
    }

    /// Why the volume can only be read, if that is so.
    pub fn refusal(&self) -> Option<Errno> {
        self.refusal
    }
}
