extern crate std;

use crate::*;
use cilica_metadata::image::format::{INTERFACE, MAGIC};
use std::{string::ToString, vec::Vec};

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// Three assemblies of 40 bytes, `A`, `B` and `C`, from offset 256 on and 64 bytes apart.
fn image(interface: u64) -> Vec<u8> {
    let header = [&MAGIC[..], &words(&[1, 464]), &interface.to_le_bytes(), &words(&[3, 3, 2, 448]), &[7; 32]].concat();
    let entries = (0..3).flat_map(|index| [words(&[1, index, 256 + 64 * index, 40]), [7; 32].into()].concat());
    let mut bytes: Vec<_> = header.into_iter().chain(entries).collect();
    for (index, name) in b"ABC".iter().enumerate() {
        bytes.resize(256 + 64 * index, 0);
        bytes.extend(words(&[0, 36, 1, 0, 0, 0, 0, 0, 0, (*name).into()]));
    }
    bytes.resize(464, 0);
    let table: Vec<_> = checksums::compute(&Image::parse_any_interface(&bytes).unwrap()).flatten().collect();
    bytes[448..].copy_from_slice(&words(&table));
    bytes
}

#[test]
fn the_checksum_is_zlib_s() {
    assert_eq!(crc32(b"123456789"), 0xCBF4_3926);
}

#[test]
fn every_changed_bit_and_every_cut_is_refused() {
    let whole = image(INTERFACE);
    verify(&whole).unwrap();
    for bit in 0..8 * whole.len() {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        assert!(verify(&bytes).is_err(), "bit {bit}");
        assert!(verify(&whole[..bit / 8]).is_err(), "{} bytes", bit / 8);
    }
}

#[test]
fn the_damaged_part_is_named() {
    for (offset, part) in [(17, "its header"), (100, "its header"), (358, "section 1, the assembly B,"), (447, "C,")] {
        let mut bytes = image(INTERFACE);
        bytes[offset] ^= 1;
        let message = verify(&bytes).unwrap_err().to_string();
        assert!(message.contains("damaged") && message.contains(part), "{message}");
    }
}

#[test]
fn an_image_of_another_release_is_not_called_damaged() {
    let mut bytes = image(!INTERFACE);
    assert!(verify(&bytes).unwrap_err().to_string().contains("cilica pack"));
    bytes[checksums::TABLE_FIELD..][..4].fill(0);
    assert!(verify(&bytes).unwrap_err().to_string().contains("cilica pack"));
}

#[test]
fn only_the_key_s_own_signature_of_these_bytes_passes() {
    let public = |seed| *ed25519_compact::KeyPair::from_seed(ed25519_compact::Seed::new(seed)).pk;
    let refusal = |bytes: &[u8], key| verify_signature(bytes, &key).unwrap_err().to_string();
    let (plain, other) = (image(INTERFACE), image(!INTERFACE));
    let signed = [&plain[..], &signature(&plain, &[1; 32])].concat();
    verify(&signed).and(verify_signature(&signed, &public([1; 32]))).unwrap();

    assert!(refusal(&signed, public([2; 32])).contains("another key"));
    assert!(refusal(&signed, [0; 32]).contains("another key"));
    assert!(refusal(&[&other, &signed[plain.len()..]].concat(), public([1; 32])).contains("changed since"));
    assert!(refusal(&plain, public([1; 32])).contains("not signed"));
    assert!(refusal(&signed[..signed.len() - 1], public([1; 32])).contains("not signed"));
}
