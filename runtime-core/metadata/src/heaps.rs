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
        Reader::at(self.heaps.strings, offset as usize, Part::String)?.terminated()
    }

    /// A name's bytes in one pass, for a reader that does not need its length first.
    #[inline]
    pub fn each_string_byte(&self, offset: u32) -> Result<impl Iterator<Item = u8> + use<'a>> {
        Ok(Reader::at(self.heaps.strings, offset as usize, Part::String)?
            .rest()
            .iter()
            .copied()
            .take_while(|&byte| byte != 0))
    }

    /// Compares a name without measuring it, so most mismatches cost one byte.
    #[inline]
    pub fn string_is(&self, offset: u32, text: &str) -> bool {
        let (start, text) = (offset as usize, text.as_bytes());
        let stored = self.heaps.strings.get(start..=start + text.len());
        stored.is_some_and(|stored| stored[text.len()] == 0 && stored.iter().zip(text).all(|(a, b)| a == b))
    }

    #[inline]
    pub fn blob(&self, offset: u32) -> Result<&'a [u8]> {
        if offset == 0 { Ok(&[]) } else { Reader::at(self.heaps.blobs, offset as usize, Part::Blob)?.blob() }
    }

    pub fn user_string(&self, offset: u32) -> Result<UserString<'a>> {
        // The odd byte at the end is a hint about the characters.
        Ok(UserString(Reader::at(self.heaps.user_strings, offset as usize, Part::UserString)?.blob()?.as_chunks().0))
    }

    /// Indexes count from 1, and 0 is the nil GUID.
    pub fn guid(&self, index: u32) -> Result<[u8; 16]> {
        Reader::new(self.guid_bytes(index)?, Part::Guid).array()
    }

    pub fn guid_bytes(&self, index: u32) -> Result<&'a [u8]> {
        match index.checked_sub(1) {
            Some(index) => Reader::at(self.heaps.guids, index as usize * 16, Part::Guid)?.bytes(16),
            None => Ok(&[0; 16]),
        }
    }
}
