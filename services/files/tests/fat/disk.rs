//! A disk that records what is written to it, and the other programs that judge it.

use cilica_files::fat::{BlockDevice, FatVolume, SECTOR};
use cilica_system::{Errno, Result};
use fatfs::{FatType, FormatVolumeOptions, FsOptions};
use runtime_core::HostPlatform;
use std::collections::BTreeMap;
use std::io::{Cursor, Read};
use std::sync::{Arc, LazyLock, Mutex};

pub static PLATFORM: LazyLock<HostPlatform> = LazyLock::new(HostPlatform::default);

pub type Volume<'d> = FatVolume<'static, Disk<'d>>;

#[derive(Clone)]
pub enum Event {
    Write(u64, Box<[u8; SECTOR]>),
    Flush,
}

pub struct Disk<'d> {
    pub bytes: &'d mut Vec<u8>,
    pub log: Arc<Mutex<Vec<Event>>>,
    /// How many more requests succeed.
    pub lifetime: usize,
    /// Put back when the disk is dropped, as a copy of the image would cost more than the test.
    originals: BTreeMap<usize, [u8; SECTOR]>,
}

impl<'d> Disk<'d> {
    pub fn new(bytes: &'d mut Vec<u8>) -> Self {
        Self { bytes, log: Arc::default(), lifetime: usize::MAX, originals: BTreeMap::new() }
    }

    /// With a cache so small that pages and names are evicted all the time.
    pub fn mount(self) -> Volume<'d> {
        FatVolume::mount(self, &*PLATFORM).unwrap().with_cache_size(4096)
    }

    pub fn put(&mut self, sector: u64, bytes: &[u8; SECTOR]) {
        let place = &mut self.bytes.as_chunks_mut().0[sector as usize];
        self.originals.entry(sector as usize).or_insert(*place);
        *place = *bytes;
    }

    fn age(&mut self) -> Result<()> {
        self.lifetime = self.lifetime.checked_sub(1).ok_or(Errno::IO)?;
        Ok(())
    }

    /// What another program's checker finds wrong.
    pub fn findings(&mut self) -> Vec<String> {
        let mut device =
            hadris_storage::MemDevice::new(&mut self.bytes[..], hadris_storage::BlockSize::new(512).unwrap());
        let mut findings = Vec::new();
        hadris_fat::sync::check(&mut device, &mut [0; 16 << 10], |finding| findings.push(finding.to_string())).unwrap();
        findings
    }

    /// A file, as a system that repairs nothing reads it.
    pub fn read_elsewhere(&mut self, path: &str) -> Vec<u8> {
        let volume = fatfs::FileSystem::new(Cursor::new(&mut self.bytes[..]), FsOptions::new()).unwrap();
        let mut bytes = Vec::new();
        volume.root_dir().open_file(path).unwrap().read_to_end(&mut bytes).unwrap();
        // Unmounting would write.
        std::mem::forget(volume);
        bytes
    }
}

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        self.originals.iter().for_each(|(&sector, bytes)| self.bytes.as_chunks_mut().0[sector] = *bytes);
    }
}

impl BlockDevice for Disk<'_> {
    fn sector_count(&self) -> u64 {
        (self.bytes.len() / SECTOR) as u64
    }

    fn read(&mut self, first: u64, buffer: &mut [u8]) -> Result<()> {
        self.age()?;
        buffer.copy_from_slice(&self.bytes[first as usize * SECTOR..][..buffer.len()]);
        Ok(())
    }

    fn write(&mut self, first: u64, bytes: &[u8]) -> Result<()> {
        self.age()?;
        for (sector, bytes) in (first..).zip(bytes.as_chunks().0) {
            self.put(sector, bytes);
            self.log.lock().unwrap().push(Event::Write(sector, Box::new(*bytes)));
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.age()?;
        self.log.lock().unwrap().push(Event::Flush);
        Ok(())
    }
}

pub const KINDS: [FatType; 3] = [FatType::Fat12, FatType::Fat16, FatType::Fat32];

/// The smallest of its kind. Its free clusters hold garbage, as a used card's do.
pub fn formatted(kind: FatType) -> Vec<u8> {
    let (size, cluster) = match kind {
        FatType::Fat12 => (400 << 10, 1024),
        FatType::Fat16 => (2200 << 10, 512),
        FatType::Fat32 => (34 << 20, 512),
    };
    let mut bytes = vec![0x5A; size];
    fatfs::format_volume(
        Cursor::new(&mut bytes[..]),
        FormatVolumeOptions::new().fat_type(kind).bytes_per_cluster(cluster),
    )
    .unwrap();
    bytes
}
