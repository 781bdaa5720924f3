//! The program image, read in place. `docs/images.md` gives its layout.
//!
//! Parsing reads the header alone. Every later access checks its own bounds, so a damaged image gives an error or
//! "not found", never a panic. The content hashes are for the host to verify.

mod assembly;
mod error;
mod files;
pub mod format;
mod type_index;

pub use assembly::{PackedAssembly, TypeEntry};
pub use error::ImageError;
pub use files::ImageFile;
use format::{HEADER_SIZE, INTERFACE, MAGIC, SECTION_ENTRY_SIZE, VERSION, header, section, word};
pub use type_index::TypeIndex;

/// A program with the class library that it needs.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    bytes: &'a [u8],
    directory: &'a [[u8; SECTION_ENTRY_SIZE]],
    assembly_count: u32,
    main: u32,
    interface: u64,
}

/// What a section holds. A reader passes over the kinds that it does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SectionKind(pub u32);

impl SectionKind {
    /// One assembly, bound and indexed. These come first, so an assembly's index is its section's.
    pub const ASSEMBLY: Self = Self(1);
    /// The portable PDB of the assembly that owns the section.
    pub const SYMBOLS: Self = Self(2);
    /// The program's precompiled code, which the main assembly owns.
    pub const PRECOMPILED: Self = Self(3);
    /// The properties of the program's `runtimeconfig.json`, which the main assembly owns.
    pub const CONFIGURATION: Self = Self(4);
    /// The program's content [files](ImageFile), which the main assembly owns.
    pub const CONTENT: Self = Self(5);
    /// The [files](ImageFile) that the class library expects of a system, such as time zones. The core library owns them.
    pub const SYSTEM_FILES: Self = Self(6);
    /// Precompiled code for the class library's commonest methods, which the core library owns.
    pub const PRECOMPILED_LIBRARY: Self = Self(7);
}

#[derive(Clone, Copy)]
pub struct Section<'a> {
    pub kind: SectionKind,
    /// The index of the assembly that the section belongs to.
    pub owner: u32,
    /// Where the section starts in the image: a multiple of [`format::SECTION_ALIGNMENT`].
    pub offset: usize,
    pub bytes: &'a [u8],
    /// The BLAKE3 hash that `bytes` had when they were packed.
    pub hash: &'a [u8; 32],
}

impl<'a> Image<'a> {
    /// The index of `System.Private.CoreLib`.
    pub const CORE_LIBRARY: u32 = 0;
    /// The index of `Cilica.Overlay`.
    pub const OVERLAY: u32 = 1;

    /// Opens an image that this runtime can run. `bytes` may go on past the image's end.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ImageError> {
        let image = Self::parse_any_interface(bytes)?;
        if image.matches_runtime() { Ok(image) } else { Err(ImageError::Interface) }
    }

    /// Opens an image that may have been packed for another release, in order to repack it.
    pub fn parse_any_interface(bytes: &'a [u8]) -> Result<Self, ImageError> {
        if bytes.is_empty() || !bytes.iter().zip(MAGIC).all(|(&found, expected)| found == expected) {
            return Err(ImageError::Magic);
        }
        let truncated = |expected| ImageError::Truncated { expected, found: bytes.len() };
        let field = |offset| word(bytes, offset).ok_or(truncated(HEADER_SIZE));
        match field(header::VERSION)? {
            VERSION => {}
            found => return Err(ImageError::Version { found }),
        }
        let length = field(header::LENGTH)? as usize;
        let bytes = bytes.get(..length).ok_or(truncated(length))?;
        let directory = bytes.get(HEADER_SIZE..).map(|rest| rest.as_chunks().0);
        let section_count = field(header::SECTION_COUNT)?;
        let directory = directory.and_then(|entries| entries.get(..section_count as usize));
        let directory = directory.ok_or(ImageError::Damaged("its directory is longer than the image"))?;
        let (assembly_count, main) = (field(header::ASSEMBLY_COUNT)?, field(header::MAIN)?);
        if assembly_count > section_count || main >= assembly_count || main <= Self::OVERLAY {
            return Err(ImageError::Damaged("its header names an assembly that it does not hold"));
        }
        let interface = u64::from(field(header::INTERFACE)?) | u64::from(field(header::INTERFACE + 4)?) << 32;
        Ok(Self { bytes, directory, assembly_count, main, interface })
    }

    pub fn matches_runtime(&self) -> bool {
        self.interface == INTERFACE
    }

    /// The image, without whatever followed it.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The index of the assembly that the user named.
    pub fn main(&self) -> u32 {
        self.main
    }

    pub fn assembly_count(&self) -> u32 {
        self.assembly_count
    }

    pub fn assembly(&self, index: u32) -> Result<PackedAssembly<'a>, ImageError> {
        match self.section(index)? {
            Section { kind: SectionKind::ASSEMBLY, bytes, .. } if index < self.assembly_count => {
                PackedAssembly::parse(bytes).ok_or(ImageError::Damaged("an assembly's parts lie outside its section"))
            }
            _ => Err(ImageError::Damaged("a section is not the assembly that it should be")),
        }
    }

    /// The index of the assembly with this simple name, in any case.
    pub fn find_assembly(&self, name: &str) -> Option<u32> {
        (0..self.assembly_count).find(|&index| {
            let stored = self.section(index).ok().and_then(|section| PackedAssembly::name_in(section.bytes));
            stored.is_some_and(|stored| stored.eq_ignore_ascii_case(name.as_bytes()))
        })
    }

    pub fn section_count(&self) -> u32 {
        self.directory.len() as u32
    }

    pub fn section(&self, index: u32) -> Result<Section<'a>, ImageError> {
        let read = || {
            let entry = self.directory.get(index as usize)?;
            let offset = word(entry, section::OFFSET)? as usize;
            Some(Section {
                kind: SectionKind(word(entry, section::KIND)?),
                owner: word(entry, section::OWNER)?,
                offset,
                bytes: self.bytes.get(offset..)?.get(..word(entry, section::LENGTH)? as usize)?,
                hash: entry[section::HASH..].first_chunk()?,
            })
        };
        read().ok_or(ImageError::Damaged("a section lies outside the image"))
    }

    /// The contents of the section of this kind that belongs to assembly `owner`.
    pub fn find_section(&self, kind: SectionKind, owner: u32) -> Option<&'a [u8]> {
        (self.assembly_count..self.section_count())
            .filter_map(|index| self.section(index).ok())
            .find(|section| section.kind == kind && section.owner == owner)
            .map(|section| section.bytes)
    }
}
