//! A checked cursor over little-endian bytes.

use crate::{Error, Part, Result};

#[derive(Clone, Copy, Debug)]
pub struct Reader<'a> {
    rest: &'a [u8],
    part: Part,
}

impl<'a> Reader<'a> {
    /// Errors will name `part`.
    #[inline]
    pub fn new(bytes: &'a [u8], part: Part) -> Self {
        Self { rest: bytes, part }
    }

    #[inline]
    pub fn at(bytes: &'a [u8], offset: usize, part: Part) -> Result<Self> {
        Self::new(bytes, part).skip(offset).copied()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or(Error::Truncated(self.part))
    }

    #[inline]
    pub fn skip(&mut self, len: usize) -> Result<&mut Self> {
        self.bytes(len)?;
        Ok(self)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(Error::Truncated(self.part))?;
        self.rest = rest;
        Ok(*head)
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.rest.first().copied()
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// An unsigned integer in one, two or four bytes (ECMA-335 II.23.2).
    #[inline]
    pub fn compressed(&mut self) -> Result<u32> {
        match self.u8()? {
            first @ ..0x80 => Ok(first.into()),
            first => self.long_compressed(first),
        }
    }

    #[inline(never)]
    fn long_compressed(&mut self, first: u8) -> Result<u32> {
        match first {
            ..0xC0 => Ok(u32::from_be_bytes([0, 0, first & 0x3F, self.u8()?])),
            0xC0..0xE0 => self.array().map(|[b, c, d]| u32::from_be_bytes([first & 0x1F, b, c, d])),
            _ => Err(Error::Malformed(self.part)),
        }
    }

    /// A compressed integer whose sign was rotated into its lowest bit.
    pub fn compressed_signed(&mut self) -> Result<i32> {
        let before = self.rest.len();
        let rotated = self.compressed()? as i32;
        let magnitude_bits = match before - self.rest.len() {
            1 => 6,
            2 => 13,
            _ => 28,
        };
        Ok((rotated >> 1) - ((rotated & 1) << magnitude_bits))
    }

    /// Bytes that follow their compressed length.
    #[inline]
    pub fn blob(&mut self) -> Result<&'a [u8]> {
        let len = self.compressed()?;
        self.bytes(len as usize)
    }

    /// The bytes before the next NUL, which is consumed too.
    #[inline]
    pub fn terminated(&mut self) -> Result<&'a [u8]> {
        let len = self.rest.iter().position(|&byte| byte == 0).ok_or(Error::Truncated(self.part))?;
        Ok(&self.bytes(len + 1)?[..len])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compressed_integers_decode_as_the_standard_shows() {
        let reader = |bytes| Reader::new(bytes, Part::Blob);
        assert_eq!(reader(&[0x7F]).compressed(), Ok(0x7F));
        assert_eq!(reader(&[0xAE, 0x57]).compressed(), Ok(0x2E57));
        assert_eq!(reader(&[0xDF, 0xFF, 0xFF, 0xFF]).compressed(), Ok(0x1FFF_FFFF));
        assert_eq!(reader(&[0xFF]).compressed(), Err(Error::Malformed(Part::Blob)));
        assert_eq!(reader(&[0xC0, 0]).compressed(), Err(Error::Truncated(Part::Blob)));
        assert_eq!(reader(&[0x7B]).compressed_signed(), Ok(-3));
        assert_eq!(reader(&[0x80, 0x01]).compressed_signed(), Ok(-8192));
        assert_eq!(reader(&[0xC0, 0, 0, 1]).compressed_signed(), Ok(-268_435_456));
    }
}
