//! The table that ends an image: a CRC-32 of the header and directory, then one of each section.
//!
//! Each part runs up to the start of the next, so no byte is left out. The image's hashes would take a board some
//! fifty times as long.

use crate::{Cause, Error, crc32};
use cilica_metadata::image::{Image, SectionKind};

/// Where the header holds the table's offset. Release 0.1 wrote no table, and a zero.
pub const TABLE_FIELD: usize = 36;

/// The table's size in an image with this many sections.
pub const fn table_size(sections: usize) -> usize {
    4 * (sections + 1)
}

fn table_offset(image: &Image<'_>) -> usize {
    image.bytes().get(TABLE_FIELD..).and_then(<[u8]>::first_chunk).map_or(0, |&word| u32::from_le_bytes(word) as usize)
}

/// Part 0 is the header with the directory. `None` if the part lies outside the image.
fn checksum(image: &Image<'_>, part: u32) -> Option<u32> {
    let end_of = |part| match image.section(part) {
        _ if part == image.section_count() => Some(table_offset(image)),
        section => section.ok().map(|section| section.offset),
    };
    let start = part.checked_sub(1).map_or(Some(0), end_of)?;
    image.bytes().get(start..end_of(part)?).map(crc32)
}

/// What the table should hold.
pub fn compute<'i>(image: &Image<'i>) -> impl Iterator<Item = Option<u32>> + use<'i> {
    let image = *image;
    (0..=image.section_count()).map(move |part| checksum(&image, part))
}

/// Checks an image of any release, and tells whether it had a table.
pub fn check<'i>(image: &Image<'i>) -> Result<bool, Error<'i>> {
    check_sections(image, |_| true)
}

/// As [`check`], for the header and the sections of some kinds.
pub(crate) fn check_sections<'i>(image: &Image<'i>, wants: impl Fn(SectionKind) -> bool) -> Result<bool, Error<'i>> {
    let offset = table_offset(image);
    if offset == 0 {
        return Ok(false);
    }
    let table = image.bytes().get(offset..).filter(|table| table.len() == table_size(image.section_count() as usize));
    let table = table.ok_or(Error(Cause::DamagedHeader))?.as_chunks().0;
    let is_whole = |part: u32| checksum(image, part) == Some(u32::from_le_bytes(table[part as usize]));
    if !is_whole(0) {
        return Err(Error(Cause::DamagedHeader));
    }
    for index in 0..image.section_count() {
        let section = image.section(index)?;
        if wants(section.kind) && !is_whole(index + 1) {
            let owner = image.assembly(section.owner).ok().map(|assembly| assembly.name());
            return Err(Error(Cause::DamagedSection { index: index as usize, kind: section.kind, owner }));
        }
    }
    Ok(true)
}
