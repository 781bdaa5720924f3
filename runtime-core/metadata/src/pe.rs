//! The PE container: its headers, and the mapping from relative addresses to bytes.
//!
//! The `object` crate reads these too, but its readers link `alloc`, so every host of the runtime would have to supply a
//! global allocator.

use crate::{Error, Part, Reader, Result};

const PE32: u16 = 0x10B;
const PE32_PLUS: u16 = 0x20B;
const WRITABLE: u32 = 1 << 31;
const SECTION_HEADER_SIZE: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Section {
    pub address: u32,
    pub file_offset: u32,
    /// The bytes that the file holds.
    pub size: u32,
    pub is_writable: bool,
}

/// The machine is not checked: IL is the same for all, and ReadyToRun files disguise the value for each system.
#[derive(Clone, Copy)]
pub struct Pe<'a> {
    file: &'a [u8],
    directories: &'a [u8],
    sections: &'a [[u8; SECTION_HEADER_SIZE]],
}

impl<'a> Pe<'a> {
    pub(crate) const EMPTY: Self = Self { file: &[], directories: &[], sections: &[] };
    pub const DEBUG_DIRECTORY: usize = 6;
    pub const CLI_DIRECTORY: usize = 14;

    pub fn parse(file: &'a [u8]) -> Result<Self> {
        if !file.starts_with(b"MZ") {
            return Err(Error::NotPe);
        }
        let header_offset = Reader::at(file, 0x3C, Part::PeHeader)?.u32()?;
        let mut header = Reader::at(file, header_offset as usize, Part::PeHeader)?;
        if header.array()? != *b"PE\0\0" {
            return Err(Error::NotPe);
        }
        let section_count = usize::from(header.skip(2)?.u16()?);
        let optional_size = usize::from(header.skip(12)?.u16()?);
        let mut optional = Reader::new(header.skip(2)?.bytes(optional_size)?, Part::PeHeader);
        let directories = match optional.u16()? {
            PE32 => optional.skip(94)?.rest(),
            PE32_PLUS => optional.skip(110)?.rest(),
            _ => return Err(Error::Malformed(Part::PeHeader)),
        };
        let pe = Self { file, directories, sections: header.bytes(section_count * SECTION_HEADER_SIZE)?.as_chunks().0 };
        for section in pe.sections() {
            pe.contents(section)?;
        }
        Ok(pe)
    }

    pub fn file(&self) -> &'a [u8] {
        self.file
    }

    pub fn sections(&self) -> impl Iterator<Item = Section> + use<'a> {
        self.sections.iter().map(|header| {
            let word = |index: usize| u32::from_le_bytes(header.as_chunks().0[index]);
            Section { address: word(3), size: word(4), file_offset: word(5), is_writable: word(9) & WRITABLE != 0 }
        })
    }

    fn contents(&self, section: Section) -> Result<&'a [u8]> {
        Reader::at(self.file, section.file_offset as usize, Part::Section)?.bytes(section.size as usize)
    }

    /// The address and size of a data directory.
    pub fn directory(&self, index: usize) -> Option<(u32, u32)> {
        let mut entry = Reader::at(self.directories, index * 8, Part::PeHeader).ok()?;
        Some((entry.u32().ok()?, entry.u32().ok()?)).filter(|&(address, _)| address != 0)
    }

    /// The bytes from `rva` to the end of its section.
    pub fn bytes_from(&self, rva: u32) -> Result<&'a [u8]> {
        let section = self.sections().find(|section| rva >= section.address && rva - section.address < section.size);
        let section = section.ok_or(Error::UnmappedAddress(rva))?;
        Ok(&self.contents(section)?[(rva - section.address) as usize..])
    }

    pub fn bytes_at(&self, rva: u32, size: u32) -> Result<&'a [u8]> {
        Reader::new(self.bytes_from(rva)?, Part::Section).bytes(size as usize)
    }

    /// Where in the file `bytes`, which were borrowed from it, begin.
    pub fn offset_of(&self, bytes: &[u8]) -> usize {
        bytes.as_ptr().addr().wrapping_sub(self.file.as_ptr().addr())
    }
}
