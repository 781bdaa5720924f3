//! Which parts of a new image the board has already.

use cilica_metadata::image::format::{HEADER_SIZE, MAGIC, SECTION_ENTRY_SIZE, VERSION, header, section};
use std::ops::Range;

/// A run of this many zeros is cheaper to leave out, with another request, than to send.
const WORTH_SKIPPING: usize = 64;

fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

/// The length of the header and directory of the image that starts so, if it is one that this release reads.
pub fn directory_end(start: &[u8]) -> Option<usize> {
    (start.starts_with(&MAGIC) && word(start, header::VERSION)? == VERSION as usize).then_some(())?;
    Some(HEADER_SIZE + word(start, header::SECTION_COUNT)? * SECTION_ENTRY_SIZE)
}

pub fn interface(start: &[u8]) -> Option<&[u8]> {
    directory_end(start).and(start.get(header::INTERFACE..header::INTERFACE + 8))
}

fn sections(image: &[u8]) -> impl Iterator<Item = (Range<usize>, &[u8])> {
    let directory = directory_end(image).and_then(|end| image.get(HEADER_SIZE..end)).unwrap_or_default();
    directory.chunks_exact(SECTION_ENTRY_SIZE).filter_map(|entry| {
        let offset = word(entry, section::OFFSET)?;
        Some((offset..offset + word(entry, section::LENGTH)?, &entry[section::HASH..]))
    })
}

/// The sections of `image` that the image which starts with `present` holds too, each with its offset there.
pub fn shared_sections(image: &[u8], present: &[u8]) -> Vec<(usize, Range<usize>)> {
    let find = |hash| sections(present).find(|&(_, old)| old == hash).map(|(place, _)| place.start);
    sections(image).filter_map(|(place, hash)| Some((find(hash)?, place))).collect()
}

/// The ranges that must be sent once those in `copied` are in place.
pub fn missing(image: &[u8], copied: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut copied = copied.to_vec();
    copied.sort_by_key(|range| range.start);
    let starts = [0].into_iter().chain(copied.iter().map(|range| range.end));
    let gaps = starts.zip(copied.iter().map(|range| range.start).chain([image.len()]));

    let mut ranges = Vec::<Range<usize>>::new();
    for offset in gaps.flat_map(|(start, end)| start..end).filter(|&offset| image[offset] != 0) {
        match ranges.last_mut() {
            Some(last) if offset - last.end < WORTH_SKIPPING => last.end = offset + 1,
            _ => ranges.push(offset..offset + 1),
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copied_ranges_and_long_runs_of_zeros_are_not_sent() {
        let image = [&[1, 0, 1][..], &[0; 97], &[2; 200], &[3; 100], &[4; 100], &[0; 9]].concat();
        assert_eq!(missing(&image, &[400..500, 100..300]), [0..3, 300..400]);
    }

    #[test]
    fn nothing_is_shared_with_what_is_not_an_image() {
        for present in [&b""[..], b"CILICA\r\n\x01\0\0\0", &[0xFF; 200]] {
            assert_eq!(sections(present).count(), 0);
        }
    }
}
