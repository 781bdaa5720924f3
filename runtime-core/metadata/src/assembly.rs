//! An assembly's CLI header and metadata root.

use crate::heaps::Heaps;
use crate::rows::Tables;
use crate::{AssemblyDef, AssemblyRef, Emitted, Error, ManifestResource, MethodDef, Part, Pe, Reader, Result, Token};

const METADATA_MAGIC: [u8; 4] = *b"BSJB";
const NATIVE_ENTRY_POINT: u32 = 0x10;

#[derive(Clone)]
pub struct Assembly<'a> {
    pub(crate) pe: Pe<'a>,
    pub(crate) metadata: &'a [u8],
    pub(crate) resources: &'a [u8],
    pub(crate) entry_point: Token,
    pub(crate) heaps: Heaps<'a>,
    pub(crate) tables: Tables<'a>,
    pub(crate) emitted: Option<&'a dyn Emitted>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity<'a> {
    pub name: &'a str,
    pub version: [u16; 4],
    pub culture: &'a str,
    /// A whole key in a definition; in a reference, usually its 8-byte token.
    pub public_key: &'a [u8],
}

impl<'a> Assembly<'a> {
    pub fn parse(file: &'a [u8]) -> Result<Self> {
        let pe = Pe::parse(file)?;
        let (address, _) = pe.directory(Pe::CLI_DIRECTORY).ok_or(Error::NotManaged)?;
        let mut header = Reader::at(pe.bytes_from(address)?, 8, Part::CliHeader)?;
        let metadata = pe.bytes_at(header.u32()?, header.u32()?)?;
        let (flags, entry_point) = (header.u32()?, header.u32()?);
        let entry_point = Token(if flags & NATIVE_ENTRY_POINT == 0 { entry_point } else { 0 });
        let resources = match (header.u32()?, header.u32()?) {
            (0, _) | (_, 0) => &[],
            (address, size) => pe.bytes_at(address, size)?,
        };
        let (heaps, tables) = parse_streams(metadata)?;
        Ok(Self { pe, metadata, resources, entry_point, heaps, tables: Tables::parse(tables)?, emitted: None })
    }

    pub fn pe(&self) -> &Pe<'a> {
        &self.pe
    }

    /// The bytes at a relative address, with whatever follows them in their section.
    pub fn bytes_from(&self, rva: u32) -> Result<&'a [u8]> {
        self.pe.bytes_from(rva).or_else(|error| self.emitted_item(rva, error))
    }

    /// The metadata root with all its streams.
    pub fn metadata_bytes(&self) -> &'a [u8] {
        self.metadata
    }

    /// All embedded resources.
    pub fn resource_bytes(&self) -> &'a [u8] {
        self.resources
    }

    pub fn entry_point(&self) -> Option<MethodDef> {
        self.entry_point.to()
    }

    pub fn name(&self) -> Result<&'a str> {
        self.row(AssemblyDef(1))?.name()
    }

    pub fn identity(&self) -> Result<Identity<'a>> {
        let row = self.row(AssemblyDef(1))?;
        let version = [row.major(), row.minor(), row.build(), row.revision()];
        Ok(Identity { name: row.name()?, version, culture: row.culture()?, public_key: row.public_key()? })
    }

    pub fn identity_of(&self, reference: AssemblyRef) -> Result<Identity<'a>> {
        let row = self.row(reference)?;
        let version = [row.major(), row.minor(), row.build(), row.revision()];
        Ok(Identity { name: row.name()?, version, culture: row.culture()?, public_key: row.public_key()? })
    }

    /// The contents of a resource, unless it lies in another file.
    pub fn resource(&self, resource: ManifestResource) -> Result<Option<&'a [u8]>> {
        let row = self.row(resource)?;
        if !row.implementation()?.is_nil() {
            return Ok(None);
        }
        let mut reader = Reader::at(self.resources, row.offset() as usize, Part::Resource)?;
        let size = reader.u32()?;
        reader.bytes(size as usize).map(Some)
    }
}

/// The heaps and the table stream.
fn parse_streams(metadata: &[u8]) -> Result<(Heaps<'_>, &[u8])> {
    let (mut heaps, mut tables) = (Heaps::default(), None);
    streams(metadata, |name, stream| match name {
        b"#~" | b"#-" => tables = Some(stream),
        b"#Strings" => heaps.strings = stream,
        b"#US" => heaps.user_strings = stream,
        b"#Blob" => heaps.blobs = stream,
        b"#GUID" => heaps.guids = stream,
        _ => {}
    })?;
    Ok((heaps, tables.ok_or(Error::Malformed(Part::MetadataRoot))?))
}

/// Visits the name and contents of each stream under a metadata root.
pub(crate) fn streams<'a>(metadata: &'a [u8], mut visit: impl FnMut(&[u8], &'a [u8])) -> Result<()> {
    let mut root = Reader::new(metadata, Part::MetadataRoot);
    if root.array()? != METADATA_MAGIC {
        return Err(Error::Malformed(Part::MetadataRoot));
    }
    let version_size = root.skip(8)?.u32()?;
    for _ in 0..root.skip(version_size as usize)?.skip(2)?.u16()? {
        let stream = Reader::at(metadata, root.u32()? as usize, Part::MetadataRoot)?.bytes(root.u32()? as usize)?;
        let name = root.terminated()?;
        root.skip(3 - name.len() % 4)?;
        visit(name, stream);
    }
    Ok(())
}
