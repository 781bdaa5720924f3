//! Portable PDBs: from a method and an IL offset to a file and a line.

use core::fmt;

use crate::assembly::streams;
use crate::{Error, MethodDef, Part, Reader, Result};

const DOCUMENT_TABLE: u32 = 0x30;
const METHOD_TABLE: u32 = 0x31;
/// Parts may repeat, so a small damaged file could otherwise spell a huge name.
const MAX_PATH: usize = 4096;

#[derive(Clone, Copy)]
pub struct Symbols<'a> {
    id: &'a [u8; 16],
    blobs: &'a [u8],
    documents: Rows<'a>,
    methods: Rows<'a>,
    blob_width: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub bytes: &'a [u8],
    pub size: usize,
}

/// Where a statement starts.
#[derive(Clone, Copy)]
pub struct SourceLine<'a> {
    pub file: FileName<'a>,
    pub line: u32,
}

/// Where a statement's IL starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SequencePoint {
    pub il_offset: u32,
    /// A *hidden* point has none: the compiler wrote that code.
    pub span: Option<SourceSpan>,
}

/// Each end is a line and a column, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceSpan {
    pub document: u32,
    pub start: (u32, u32),
    pub end: (u32, u32),
}

/// A path, which the PDB stores in parts. It prints as the compiler saw it.
#[derive(Clone, Copy)]
pub struct FileName<'a> {
    blobs: &'a [u8],
    /// A separator, then each part's offset among the blobs.
    encoded: &'a [u8],
}

pub(crate) fn blob(blobs: &[u8], offset: u32) -> Option<&[u8]> {
    Reader::at(blobs, offset as usize, Part::Blob).ok()?.blob().ok()
}

impl Rows<'_> {
    pub fn cell(&self, row: u32, offset: usize, width: usize) -> Option<u32> {
        let cell = self.bytes.chunks_exact(self.size).nth(row.checked_sub(1)? as usize)?.get(offset..offset + width)?;
        Some(cell.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte)))
    }
}

impl<'a> Symbols<'a> {
    pub fn parse(pdb: &'a [u8]) -> Result<Self> {
        let (mut id, mut blobs, mut tables) = (None, &[][..], &[][..]);
        streams(pdb, |name, stream| match name {
            b"#Pdb" => id = stream.first_chunk(),
            b"#Blob" => blobs = stream,
            b"#~" => tables = stream,
            _ => {}
        })?;
        let mut reader = Reader::new(tables, Part::Tables);
        let heap_sizes = reader.skip(6)?.u8()?;
        let present = reader.skip(1)?.u64()?;
        reader.skip(8)?;
        // The two tables that we read are the first that a PDB may have.
        let id = id.filter(|_| present.trailing_zeros() >= DOCUMENT_TABLE).ok_or(Error::Malformed(Part::Tables))?;
        let mut count = |table: u32| if present >> table & 1 == 0 { Ok(0) } else { reader.u32().map(|n| n as usize) };
        let (document_count, method_count) = (count(DOCUMENT_TABLE)?, count(METHOD_TABLE)?);
        reader.skip((present >> (METHOD_TABLE + 1)).count_ones() as usize * 4)?;

        let width = |is_wide| if is_wide { 4 } else { 2 };
        let (guid_width, blob_width) = (width(heap_sizes & 2 != 0), width(heap_sizes & 4 != 0));
        let mut rows = |count: usize, size| reader.bytes(count * size).map(|bytes| Rows { bytes, size });
        let documents = rows(document_count, 2 * (blob_width + guid_width))?;
        let methods = rows(method_count, width(document_count > 0xFFFF) + blob_width)?;
        Ok(Self { id, blobs, documents, methods, blob_width })
    }

    /// The GUID that the assembly's debug directory repeats.
    pub fn id(&self) -> &'a [u8; 16] {
        self.id
    }

    /// The last statement that starts at or before `il_offset`, passing over hidden ones as .NET does.
    pub fn locate(&self, method: MethodDef, il_offset: u32) -> Option<SourceLine<'a>> {
        let earlier = self.sequence_points(method).take_while(|point| point.il_offset <= il_offset);
        let span = earlier.filter_map(|point| point.span).last()?;
        Some(SourceLine { file: self.document(span.document)?, line: span.start.0 })
    }

    /// Documents count from 1.
    pub fn document(&self, row: u32) -> Option<FileName<'a>> {
        let encoded = blob(self.blobs, self.documents.cell(row, 0, self.blob_width)?)?;
        Some(FileName { blobs: self.blobs, encoded })
    }

    /// By ascending offset. They end where the file is damaged.
    pub fn sequence_points(&self, method: MethodDef) -> impl Iterator<Item = SequencePoint> + use<'a> {
        let mut points = self.start_points(method);
        core::iter::from_fn(move || points.as_mut()?.read()).fuse()
    }

    fn start_points(&self, method: MethodDef) -> Option<PointReader<'a>> {
        let document_width = self.methods.size - self.blob_width;
        let points = blob(self.blobs, self.methods.cell(method.0, document_width, self.blob_width)?)?;
        let mut bytes = Reader::new(points, Part::Blob);
        let _locals = bytes.compressed().ok()?;
        let document = match self.methods.cell(method.0, 0, document_width)? {
            0 => bytes.compressed().ok()?,
            document => document,
        };
        Some(PointReader { bytes, document, il_offset: None, start: None })
    }
}

/// Each point is stored as its differences from the one before.
struct PointReader<'a> {
    bytes: Reader<'a>,
    document: u32,
    il_offset: Option<u32>,
    start: Option<(u32, u32)>,
}

impl PointReader<'_> {
    fn read(&mut self) -> Option<SequencePoint> {
        let bytes = &mut self.bytes;
        let mut step = bytes.compressed().ok()?;
        while step == 0 && self.il_offset.is_some() {
            (self.document, step) = (bytes.compressed().ok()?, bytes.compressed().ok()?);
        }
        let il_offset = *self.il_offset.insert(self.il_offset.unwrap_or(0).checked_add(step)?);
        let lines = bytes.compressed().ok()?;
        let columns = if lines == 0 { bytes.compressed().ok()? as i32 } else { bytes.compressed_signed().ok()? };
        if (lines, columns) == (0, 0) {
            return Some(SequencePoint { il_offset, span: None });
        }
        let mut next = |previous: Option<u32>| match previous {
            None => bytes.compressed().ok(),
            Some(previous) => previous.checked_add_signed(bytes.compressed_signed().ok()?),
        };
        let start = (next(self.start.map(|start| start.0))?, next(self.start.map(|start| start.1))?);
        self.start = Some(start);
        let end = (start.0.saturating_add(lines), start.1.saturating_add_signed(columns));
        Some(SequencePoint { il_offset, span: Some(SourceSpan { document: self.document, start, end }) })
    }
}

impl fmt::Display for FileName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((&separator, parts)) = self.encoded.split_first() else { return Ok(()) };
        let mut reader = Reader::new(parts, Part::Blob);
        let parts = core::iter::from_fn(|| blob(self.blobs, reader.compressed().ok()?));
        let mut room = MAX_PATH;
        for (index, part) in parts.enumerate() {
            let Some(left) = room.checked_sub(part.len() + 1) else { break };
            room = left;
            if index != 0 && separator != 0 {
                write!(f, "{}", char::from(separator))?;
            }
            f.write_str(str::from_utf8(part).unwrap_or("?"))?;
        }
        Ok(())
    }
}
