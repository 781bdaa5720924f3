//! A section of files. Each is three 32-bit words, then its path, then its bytes.

use super::ImageError;
use super::format::word;

const HEADER_SIZE: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageFile<'a> {
    /// Relative, with `/` between its parts.
    pub path: &'a str,
    /// In seconds since 1970 began in UTC.
    pub modified: u32,
    pub bytes: &'a [u8],
}

impl<'a> ImageFile<'a> {
    /// The files of a section. An error is the last item.
    pub fn all_in(mut section: &'a [u8]) -> impl Iterator<Item = Result<Self, ImageError>> {
        core::iter::from_fn(move || {
            let mut rest = Some(core::mem::take(&mut section)).filter(|rest| !rest.is_empty())?;
            let file = Self::take(&mut rest).inspect(|_| section = rest);
            Some(file.ok_or(ImageError::Damaged("a file lies outside its section")))
        })
    }

    fn take(rest: &mut &'a [u8]) -> Option<Self> {
        let header = rest.split_off(..HEADER_SIZE)?;
        let path = str::from_utf8(rest.split_off(..word(header, 0)? as usize)?).ok()?;
        Some(Self { path, bytes: rest.split_off(..word(header, 4)? as usize)?, modified: word(header, 8)? })
    }

    /// Appends the file to a section.
    pub fn write(&self, section: &mut impl for<'b> Extend<&'b u8>) {
        let header = [self.path.len() as u32, self.bytes.len() as u32, self.modified].map(u32::to_le_bytes);
        [header.as_flattened(), self.path.as_bytes(), self.bytes].into_iter().for_each(|part| section.extend(part));
    }
}
