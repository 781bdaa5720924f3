//! The host's check of an image, by its hashes as well as by the checksums that a board checks.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use cilica_metadata::image::format::{HEADER_SIZE, MAGIC, header};
use cilica_metadata::image::{Image, ImageError};

use super::writer::directory_hash;

/// Whether the file starts as a program image does, whatever its name.
pub fn is_image(path: impl AsRef<Path>) -> bool {
    let (path, mut start) = (path.as_ref(), [0; MAGIC.len()]);
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == MAGIC
}

/// Opens an image of any release, and checks every hash.
pub fn verify(bytes: &[u8]) -> Result<Image<'_>, ImageError> {
    let image = Image::parse_any_interface(bytes)?;
    if directory_hash(bytes, image.section_count() as usize) != bytes[header::HASH..HEADER_SIZE] {
        return Err(ImageError::Damaged("its header does not match its hash"));
    }
    let mut end = 0;
    for index in 0..image.section_count() {
        let section = image.section(index)?;
        if section.offset < end {
            return Err(ImageError::Damaged("its sections overlap"));
        }
        end = section.offset + section.bytes.len();
        if blake3::hash(section.bytes) != *section.hash {
            return Err(ImageError::Damaged("a section does not match its hash"));
        }
    }
    cilica_verify::checksums::check(&image).or(Err(ImageError::Damaged("it does not match its checksums")))?;
    (0..image.assembly_count()).try_for_each(|index| image.assembly(index).map(drop))?;
    Ok(image)
}
