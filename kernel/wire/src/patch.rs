//! How `deploy` avoids sending what the board has, and shrinks the rest.
//!
//! A patch is an LZMA2 stream of pieces of the new image, each after its offset and its length.

use alloc::vec::Vec;
use core::ops::Range;
use lzma_rust2::{Lzma2Options, Lzma2Reader, Lzma2Writer, Read, Write};

/// The most that a patch may have the board remember of its earlier bytes.
const LARGEST_DICTIONARY: usize = 4 << 20;
const SMALLEST_DICTIONARY: usize = 4 << 10;
const MULTIPLIER: u32 = 0x0100_0193;

/// The dictionary's size for a patch of this length. A small one keeps an edit from needing memory.
pub fn dictionary_size(unpacked: usize) -> u32 {
    unpacked.next_power_of_two().clamp(SMALLEST_DICTIONARY, LARGEST_DICTIONARY) as u32
}

/// Gives the patch, and its dictionary's size.
pub fn pack(image: &[u8], pieces: &[Range<usize>]) -> Option<(Vec<u8>, u32)> {
    let mut options = Lzma2Options::with_preset(4);
    let dictionary = dictionary_size(pieces.iter().map(Range::len).sum());
    options.lzma_options.dict_size = dictionary;
    let mut writer = Lzma2Writer::new(Vec::new(), options);
    for piece in pieces {
        writer.write_all([piece.start, piece.len()].map(|number| (number as u32).to_le_bytes()).as_flattened()).ok()?;
        writer.write_all(&image[piece.clone()]).ok()?;
    }
    Some((writer.finish().ok()?, dictionary))
}

/// Gives nothing if the patch is damaged, or there is no memory for its dictionary.
pub fn apply(patch: &[u8], dictionary: u32, image: &mut [u8]) -> Option<()> {
    let mut reader = Lzma2Reader::new(patch, dictionary_size(dictionary as usize), None);
    let mut header = [[0; 4]; 2];
    while reader.read(&mut header[0][..1]).ok()? == 1 {
        reader.read_exact(&mut header.as_flattened_mut()[1..]).ok()?;
        let [offset, length] = header.map(|word| u32::from_le_bytes(word) as usize);
        reader.read_exact(image.get_mut(offset..offset + length)?).ok()?;
    }
    Some(())
}

/// Rabin and Karp's hash, by which the host finds the board's blocks in a changed section.
pub fn block_hash(block: &[u8]) -> u32 {
    block.iter().fold(0, |hash, &byte| hash.wrapping_mul(MULTIPLIER).wrapping_add(byte.into()))
}

/// The [`block_hash`] of each window of `size` bytes.
pub fn rolling_hashes(bytes: &[u8], size: usize) -> impl Iterator<Item = u32> {
    let (first, rest) = bytes.split_at(size.min(bytes.len()));
    let (start, weight) = (block_hash(first), MULTIPLIER.wrapping_pow(size as u32));
    let later = bytes.iter().zip(rest).scan(start, move |hash, (&old, &new)| {
        *hash = hash.wrapping_mul(MULTIPLIER).wrapping_add(new.into()).wrapping_sub(weight.wrapping_mul(old.into()));
        Some(*hash)
    });
    (first.len() == size).then_some(start).into_iter().chain(later)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn a_patch_writes_its_pieces_and_nothing_else(image in vec(1..9u8, 900), cut in 0..400usize) {
            let (patch, dictionary) = pack(&image, &[0..cut, 500..900]).unwrap();
            let mut built = [0; 900];
            prop_assert_eq!(apply(&patch, dictionary, &mut built), Some(()));
            prop_assert_eq!(&built[..], [&image[..cut], &[0; 500][cut..], &image[500..]].concat());
            prop_assert_eq!(apply(&patch, dictionary, &mut built[..899]), None);
            prop_assert_eq!(apply(&patch[..patch.len() / 2], dictionary, &mut built), None);
        }

        #[test]
        fn a_damaged_patch_causes_no_panic(image in vec(1..9u8, 900), at: usize, flip in 1..=255u8, dictionary: u32) {
            let (mut patch, _) = pack(&image, &[0..300, 300..900]).unwrap();
            let at = at % patch.len();
            patch[at] ^= flip;
            apply(&patch, dictionary, &mut [0; 900]);
        }

        #[test]
        fn rolling_gives_each_window_s_hash(bytes in vec(any::<u8>(), 0..99), size in 1..40usize) {
            prop_assert!(rolling_hashes(&bytes, size).eq(bytes.windows(size).map(block_hash)));
        }
    }
}
