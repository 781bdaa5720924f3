//! Lays sections out between a header with a directory, and a table of checksums.

use cilica_metadata::image::format::{
    HEADER_SIZE, INTERFACE, MAGIC, SECTION_ALIGNMENT, SECTION_ENTRY_SIZE, VERSION, header, section,
};
use cilica_metadata::image::{Image, SectionKind};

use cilica_verify::checksums;

use crate::files::MAX_INPUT_SIZE;

pub struct Section<'a> {
    pub kind: SectionKind,
    pub owner: usize,
    pub bytes: &'a [u8],
}

pub fn put(bytes: &mut [u8], offset: usize, value: &[u8]) {
    bytes[offset..][..value.len()].copy_from_slice(value);
}

pub fn put_word(bytes: &mut [u8], offset: usize, value: usize) {
    put(bytes, offset, &(value as u32).to_le_bytes());
}

/// The hash that the header holds.
pub fn directory_hash(image: &[u8], section_count: usize) -> blake3::Hash {
    let directory = &image[HEADER_SIZE..][..section_count * SECTION_ENTRY_SIZE];
    blake3::Hasher::new().update(&image[..header::HASH]).update(directory).finalize()
}

/// Gives nothing if the image would be too large.
pub fn write(sections: &[Section<'_>], main: usize) -> Option<Vec<u8>> {
    let mut image = vec![0; HEADER_SIZE + sections.len() * SECTION_ENTRY_SIZE];
    for (index, Section { kind, owner, bytes }) in sections.iter().enumerate() {
        let (entry, offset) =
            (HEADER_SIZE + index * SECTION_ENTRY_SIZE, image.len().next_multiple_of(SECTION_ALIGNMENT));
        if (offset + bytes.len()) as u64 > MAX_INPUT_SIZE {
            return None;
        }
        image.resize(offset, 0);
        image.extend_from_slice(bytes);
        put_word(&mut image, entry + section::KIND, kind.0 as usize);
        put_word(&mut image, entry + section::OWNER, *owner);
        put_word(&mut image, entry + section::OFFSET, offset);
        put_word(&mut image, entry + section::LENGTH, bytes.len());
        put(&mut image, entry + section::HASH, blake3::hash(bytes).as_bytes());
    }
    let assembly_count = sections.iter().filter(|section| section.kind == SectionKind::ASSEMBLY).count();
    let table = image.len().next_multiple_of(4);
    let length = table + checksums::table_size(sections.len());
    image.resize(length, 0);
    put(&mut image, 0, &MAGIC);
    put_word(&mut image, header::VERSION, VERSION as usize);
    put_word(&mut image, header::LENGTH, length);
    put(&mut image, header::INTERFACE, &INTERFACE.to_le_bytes());
    put_word(&mut image, header::SECTION_COUNT, sections.len());
    put_word(&mut image, header::ASSEMBLY_COUNT, assembly_count);
    put_word(&mut image, header::MAIN, main);
    put_word(&mut image, checksums::TABLE_FIELD, table);
    let hash = directory_hash(&image, sections.len());
    put(&mut image, header::HASH, hash.as_bytes());
    let sums: Option<Vec<_>> =
        checksums::compute(&Image::parse(&image).ok()?).map(|sum| sum.map(u32::to_le_bytes)).collect();
    put(&mut image, table, sums?.as_flattened());
    Some(image)
}
