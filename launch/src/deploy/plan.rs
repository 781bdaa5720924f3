//! Which parts of a new image the board has already.

use cilica_metadata::image::SectionKind;
use cilica_metadata::image::format::{HEADER_SIZE, MAGIC, SECTION_ALIGNMENT, SECTION_ENTRY_SIZE, VERSION};
use cilica_metadata::image::format::{header, section};
use cilica_wire::patch::rolling_hashes;
use std::collections::HashMap;
use std::ops::Range;

/// Anything shorter is quicker to send than to ask for.
pub const BLOCK_SIZE: usize = 256;

/// Bytes of the new image, and where the board's present one should have them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shared {
    pub from: usize,
    pub to: Range<usize>,
}

struct Section<'i> {
    /// The kind, and the owner's place among the user's assemblies, if it is one of them.
    role: (usize, Option<usize>),
    place: Range<usize>,
    hash: &'i [u8],
}

fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

/// The length of the header and directory of the image that starts so, if it is one that this release reads.
pub fn directory_end(start: &[u8]) -> Option<usize> {
    (start.starts_with(&MAGIC) && word(start, header::VERSION)? == VERSION as usize).then_some(())?;
    Some(HEADER_SIZE + word(start, header::SECTION_COUNT)? * SECTION_ENTRY_SIZE)
}

pub fn interface(image: &[u8]) -> &[u8] {
    image.get(header::INTERFACE..header::INTERFACE + 8).unwrap_or_default()
}

fn sections(image: &[u8]) -> impl Iterator<Item = Section<'_>> {
    let directory = directory_end(image).and_then(|end| image.get(HEADER_SIZE..end)).unwrap_or_default();
    directory.chunks_exact(SECTION_ENTRY_SIZE).filter_map(|entry| {
        let (offset, owner) = (word(entry, section::OFFSET)?, word(entry, section::OWNER)?);
        Some(Section {
            role: (word(entry, section::KIND)?, owner.checked_sub(word(image, header::MAIN)?)),
            place: offset..offset + word(entry, section::LENGTH)?,
            hash: &entry[section::HASH..],
        })
    })
}

/// Each assembly that has symbols: its index, its section and theirs.
pub fn assemblies_with_symbols(directory: &[u8]) -> Vec<(u32, [Range<usize>; 2])> {
    let main = word(directory, header::MAIN).unwrap_or(0);
    let symbols = sections(directory).filter(|section| section.role.0 == SectionKind::SYMBOLS.0 as usize);
    let with_assembly = |symbols: Section| {
        let index = main + symbols.role.1?;
        Some((index as u32, [sections(directory).nth(index)?.place, symbols.place]))
    };
    symbols.filter_map(with_assembly).collect()
}

/// The sections of `image` that the image which starts with `present` holds too.
pub fn shared_sections(image: &[u8], present: &[u8]) -> Vec<Shared> {
    let find = |hash| sections(present).find(|old| old.hash == hash).map(|old| old.place.start);
    sections(image).filter_map(|new| Some(Shared { from: find(new.hash)?, to: new.place })).collect()
}

/// The sections that have changed: each one's old place, and its new.
///
/// The directory names no assembly. One of the library's changes only by a feature switch, so its length tells it.
pub fn edited_sections(image: &[u8], present: &[u8]) -> Vec<[Range<usize>; 2]> {
    let is_only_in = |section: &Section, other| sections(other).all(|it| it.hash != section.hash);
    let pair = |new: Section| {
        let is_alike = |old: &Section| new.role.1.is_some() || old.place.len().abs_diff(new.place.len()) < BLOCK_SIZE;
        let old = sections(present).find(|old| old.role == new.role && is_alike(old) && is_only_in(old, image))?;
        Some([old.place, new.place])
    };
    sections(image).filter(|new| is_only_in(new, present)).filter_map(pair).collect()
}

/// Finds in `image[place]` the blocks of `size` bytes that have these `hashes`, and start at `from` on the board.
pub fn shared_blocks(image: &[u8], place: Range<usize>, from: usize, size: usize, hashes: &[u32]) -> Vec<Shared> {
    let offsets: HashMap<_, _> = hashes.iter().enumerate().map(|(index, hash)| (hash, from + index * size)).collect();
    let next = |rest: Range<usize>| {
        let mut windows = rolling_hashes(&image[rest.clone()], size).zip(rest);
        windows.find_map(|(hash, start)| Some(Shared { from: *offsets.get(&hash)?, to: start..start + size }))
    };
    std::iter::successors(next(place.clone()), |last| next(last.to.end..place.end)).collect()
}

/// Joins the parts that are neighbours in both images, so that they take one request.
pub fn merge(image: &[u8], mut parts: Vec<Shared>) -> Vec<Shared> {
    parts.sort_by_key(|part| part.to.start);
    parts.dedup_by(|next, last| {
        let between = image.get(last.to.end..next.to.start).filter(|between| between.len() < SECTION_ALIGNMENT);
        let is_joined = next.from + last.to.start == last.from + next.to.start
            && between.is_some_and(|between| between.iter().all(|&byte| byte == 0));
        if is_joined {
            last.to.end = next.to.end;
        }
        is_joined
    });
    parts
}

/// The ranges that must be sent once those in `copied` are in place. The board starts from zeros.
pub fn missing(image: &[u8], copied: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut copied = copied.to_vec();
    copied.sort_by_key(|range| range.start);
    let starts = [0].into_iter().chain(copied.iter().map(|range| range.end));
    let gaps = starts.zip(copied.iter().map(|range| range.start).chain([image.len()]));
    let trim = |(start, end)| {
        let is_set = |&offset: &usize| image[offset] != 0;
        Some((start..end).find(is_set)?..(start..end).rfind(is_set)? + 1)
    };
    gaps.filter_map(trim).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use cilica_wire::patch::block_hash;

    #[test]
    fn copied_ranges_and_the_zeros_around_them_are_not_sent() {
        let image = [&[1, 0, 1][..], &[0; 97], &[2; 200], &[3; 100], &[4; 100], &[0; 9]].concat();
        assert_eq!(missing(&image, &[400..500, 100..300]), [0..3, 300..400]);
    }

    #[test]
    fn nothing_is_shared_with_what_is_not_an_image() {
        for present in [&b""[..], b"CILICA\r\n\x01\0\0\0", &[0xFF; 200]] {
            assert_eq!(sections(present).count(), 0);
        }
    }

    #[test]
    fn an_insertion_costs_only_its_own_block() {
        let old: Vec<u8> = (1..=80).collect();
        let new = [&old[..35], b"inserted", &old[35..]].concat();
        let hashes: Vec<_> = old.chunks(10).map(block_hash).collect();
        let found = merge(&new, shared_blocks(&new, 0..new.len(), 1000, 10, &hashes));
        assert_eq!(found, [Shared { from: 1000, to: 0..30 }, Shared { from: 1040, to: 48..88 }]);
    }
}
