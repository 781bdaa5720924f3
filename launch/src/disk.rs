//! The image files of `--disk`.

use crate::error::{At, refusal};
use anyhow::Result;
use fatfs::{FatType, FormatVolumeOptions};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

/// The smallest power of two for FAT32 with clusters of 4 KiB. The file takes room only as it is used.
const NEW_DISK_SIZE: u64 = 512 << 20;
const CHUNK: usize = 64 << 10;

/// Makes and formats the image, if it is missing or empty, and gives its size. Any other file is left as it is.
pub fn prepare(path: &Path) -> Result<u64> {
    match path.metadata() {
        Ok(file) if !file.is_file() => return Err(refusal(format!("{}: not a plain file", path.display()))),
        Ok(file) if file.len() > 0 => return Ok(file.len()),
        _ => {}
    }
    let volume = data_volume(NEW_DISK_SIZE)?;
    crate::files::replace_with(path, |file| {
        file.set_len(NEW_DISK_SIZE).and_then(|()| volume.write_to_new_file(file, 0))
    })
    .map_err(|error| refusal(format!("{error:#}")))?;
    Ok(NEW_DISK_SIZE)
}

/// Opens the image for a program on this machine. As under QEMU, no other run may have it.
pub fn open(path: &Path) -> Result<File> {
    prepare(path)?;
    let file = File::options().read(true).write(true).open(path).refused_at(path)?;
    file.try_lock().map_err(|_| refusal(format!("{}: another program is using it", path.display())))?;
    Ok(file)
}

/// An empty volume for a program's files.
pub(crate) fn data_volume(size: u64) -> Result<Sparse> {
    // FAT32 needs 65,525 clusters, and a large cluster keeps the table of a large card quick to check.
    let cluster = (size >> 17).next_power_of_two().clamp(512, if size > 8 << 30 { 32 << 10 } else { 4 << 10 });
    let options = FormatVolumeOptions::new().fat_type(FatType::Fat32).bytes_per_cluster(cluster as u32);
    let mut volume = Sparse::new(size);
    fatfs::format_volume(&mut volume, options.volume_label(*b"CILICA DATA"))?;
    Ok(volume)
}

/// A volume in memory, of which only the parts that were written exist.
pub(crate) struct Sparse {
    chunks: BTreeMap<u64, Vec<u8>>,
    size: u64,
    position: u64,
}

impl Sparse {
    pub fn new(size: u64) -> Self {
        Self { chunks: BTreeMap::new(), size, position: 0 }
    }

    /// Each written part, after its offset.
    pub fn parts(&self) -> impl Iterator<Item = (u64, &[u8])> {
        self.chunks.iter().map(|(&offset, bytes)| (offset, &bytes[..]))
    }

    /// Leaves holes for zeros.
    pub fn write_to_new_file(&self, file: &mut File, start: u64) -> io::Result<()> {
        let mut parts = self.parts().filter(|(_, bytes)| bytes.iter().any(|&byte| byte != 0));
        parts.try_for_each(|(offset, bytes)| {
            file.seek(SeekFrom::Start(start + offset)).and_then(|_| file.write_all(bytes))
        })
    }

    /// Advances over at most `most` bytes, and gives them.
    fn advance(&mut self, most: usize) -> &mut [u8] {
        let within = self.position as usize % CHUNK;
        let offset = self.position - within as u64;
        let length = self.size.saturating_sub(offset).min(CHUNK as u64) as usize;
        let rest = self.chunks.entry(offset).or_insert_with(|| vec![0; length]).get_mut(within..).unwrap_or_default();
        let count = rest.len().min(most);
        self.position += count as u64;
        &mut rest[..count]
    }
}

impl Read for Sparse {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self.advance(buffer.len())).read(buffer)
    }
}

impl Write for Sparse {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.advance(bytes.len()).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Sparse {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
