//! The four heaps that rows and instructions point into.

use crate::{Assembly, Error, Part, Reader, Result};

#[derive(Clone, Copy, Default)]
pub(crate) struct Heaps<'a> {
    pub strings: &'a [u8],
    pub user_strings: &'a [u8],
    pub blobs: &'a [u8],
    pub guids: &'a [u8],
}

/// The text of a string literal: unaligned UTF-16, not always well formed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UserString<'a>(pub &'a [[u8; 2]]);

impl<'a> UserString<'a> {
    pub fn units(self) -> impl ExactSizeIterator<Item = u16> + Clone + use<'a> {
        self.0.iter().map(|&unit| u16::from_le_bytes(unit))
    }
}

impl<'a> Assembly<'a> {
    pub fn string(&self, offset: u32) -> Result<&'a str> {
        str::from_utf8(self.string_bytes(offset)?).map_err(|_| Error::Malformed(Part::String))
    }

    /// A name, without the cost of validating it.
    #[inline]
    pub fn string_bytes(&self, offset: u32) -> Result<&'a [u8]> {
        let stored = Reader::at(self.heaps.strings, offset as usize, Part::String);
        stored.and_then(|mut rest| rest.terminated()).or_else(|error| self.emitted_item(offset, error))
    }

    /// A name's bytes in one pass, for a reader that does not need its length first.
    #[inline]
    pub fn each_string_byte(&self, offset: u32) -> Result<impl Iterator<Item = u8> + use<'a>> {
        let stored = Reader::at(self.heaps.strings, offset as usize, Part::String).map(|reader| reader.rest());
        Ok(stored.or_else(|error| self.emitted_item(offset, error))?.iter().copied().take_while(|&byte| byte != 0))
    }

    /// Compares a name without measuring it, so most mismatches cost one byte.
    #[inline]
    pub fn string_is(&self, offset: u32, text: &str) -> bool {
        let (start, text) = (offset as usize, text.as_bytes());
        match self.heaps.strings.get(start..=start + text.len()) {
            Some(stored) => stored[text.len()] == 0 && stored.iter().zip(text).all(|(a, b)| a == b),
            None => self.emitted_item(offset, Error::Truncated(Part::String)) == Ok(text),
        }
    }

    #[inline(never)]
    pub fn blob(&self, offset: u32) -> Result<&'a [u8]> {
        if offset == 0 { Ok(&[]) } else { self.counted_bytes(self.heaps.blobs, offset, Part::Blob) }
    }

    pub fn user_string(&self, offset: u32) -> Result<UserString<'a>> {
        // The odd byte at the end is a hint about the characters.
        Ok(UserString(self.counted_bytes(self.heaps.user_strings, offset, Part::UserString)?.as_chunks().0))
    }

    #[inline]
    fn counted_bytes(&self, heap: &'a [u8], offset: u32, part: Part) -> Result<&'a [u8]> {
        let stored = Reader::at(heap, offset as usize, part).and_then(|mut rest| rest.blob());
        stored.or_else(|error| self.emitted_item(offset, error))
    }

    /// Indexes count from 1, and 0 is the nil GUID.
    pub fn guid(&self, index: u32) -> Result<[u8; 16]> {
        Reader::new(self.guid_bytes(index)?, Part::Guid).array()
    }

    pub fn guid_bytes(&self, index: u32) -> Result<&'a [u8]> {
        let Some(position) = index.checked_sub(1) else { return Ok(&[0; 16]) };
        let stored = Reader::at(self.heaps.guids, position as usize * 16, Part::Guid);
        stored.and_then(|mut rest| rest.bytes(16)).or_else(|error| self.emitted_item(index, error))
    }
}
