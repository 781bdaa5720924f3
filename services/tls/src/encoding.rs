//! How lists and results cross between the overlay and the service.

use alloc::vec::Vec;
use der::{Reader, SliceReader};

/// Gives the length of `bytes`, which are copied only if they all fit.
pub fn copy_out(bytes: &[u8], buffer: &mut [u8]) -> usize {
    if let Some(place) = buffer.get_mut(..bytes.len()) {
        place.copy_from_slice(bytes);
    }
    bytes.len()
}

/// Splits DER values that follow each other. Each keeps its header.
pub fn der_values(bytes: &[u8]) -> Option<Vec<&[u8]>> {
    let (mut reader, mut values) = (SliceReader::new(bytes).ok()?, Vec::new());
    while !reader.is_finished() {
        values.push(reader.tlv_bytes().ok()?);
    }
    Some(values)
}

/// Splits names that each follow a byte of length, as in ALPN. None may be empty.
pub fn counted_names(mut bytes: &[u8]) -> Option<Vec<Vec<u8>>> {
    let mut names = Vec::new();
    while let Some((&length, rest)) = bytes.split_first() {
        let name;
        (name, bytes) = rest.split_at_checked(length.into()).filter(|_| length > 0)?;
        names.push(name.to_vec());
    }
    Some(names)
}
