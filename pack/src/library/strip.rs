//! Drops an assembly's precompiled x86-64 code, which is most of its file.
//!
//! What remains keeps its addresses, in a few new PE sections, so no table needs to change.

use std::cmp::Reverse;
use std::ops::Range;

use cilica_metadata::{Assembly, Element, Error, FieldDef, FieldRva, MethodDef, Part, Pe, Primitive, Reader, Result};

/// The runtime searches the sections for each method body, so they are few.
const MAX_SECTIONS: usize = 6;
const SMALLEST_GAP_DROPPED: u32 = 1024;
/// A section's address and file offset are multiples of this, so data keeps its alignment.
const ALIGNMENT: u32 = 64;

const SECTION_HEADER_SIZE: usize = 40;
const READABLE_DATA: u32 = 0x4000_0040;
const CLI_HEADER_SIZE: usize = 72;
/// Where the CLI header points at the strong-name signature, fix-ups and the precompiled code's own header.
const NATIVE_DIRECTORIES: Range<usize> = 32..CLI_HEADER_SIZE;

pub fn strip(assembly: &Assembly<'_>) -> Result<Vec<u8>> {
    let pe = assembly.pe();
    let (cli_header, _) = pe.directory(Pe::CLI_DIRECTORY).ok_or(Error::NotManaged)?;
    let parts = managed_parts(assembly, cli_header)?;
    let sections = cover(&parts);

    let mut file = pe_headers(pe, sections.len())?;
    let mut next_header = file.len();
    file.resize(next_header + sections.len() * SECTION_HEADER_SIZE, 0);
    for section in sections {
        let offset = file.len().next_multiple_of(ALIGNMENT as usize);
        let place = |address: u32| offset + (address - section.start) as usize;
        file.resize(place(section.end), 0);
        for part in parts.iter().filter(|part| section.contains(&part.start)) {
            file[place(part.start)..place(part.end)].copy_from_slice(pe.bytes_at(part.start, part.end - part.start)?);
        }
        if section.contains(&cli_header) {
            file[place(cli_header)..][NATIVE_DIRECTORIES].fill(0);
        }
        let size = section.end - section.start;
        let fields = [size, section.start, size, offset as u32, 0, 0, 0, READABLE_DATA].map(u32::to_le_bytes);
        file[next_header..][..SECTION_HEADER_SIZE].copy_from_slice(&[b".text\0\0\0", fields.as_flattened()].concat());
        next_header += SECTION_HEADER_SIZE;
    }
    Ok(file)
}

/// The addresses of everything that the runtime reads, sorted.
fn managed_parts(assembly: &Assembly<'_>, cli_header: u32) -> Result<Vec<Range<u32>>> {
    let mut header = Reader::at(assembly.pe().bytes_from(cli_header)?, 8, Part::CliHeader)?;
    let mut parts = vec![
        (cli_header, CLI_HEADER_SIZE),
        (header.u32()?, assembly.metadata_bytes().len()),
        (header.skip(12)?.u32()?, assembly.resource_bytes().len()),
    ];
    for method in assembly.rows::<MethodDef>() {
        parts.extend(assembly.body(method.id)?.map(|body| (method.rva(), body.bytes.len())));
    }
    for data in assembly.rows::<FieldRva>() {
        parts.push((data.rva(), data_size(assembly, data.field())?));
    }
    parts.retain(|&(_, size)| size != 0);
    parts.sort_unstable();
    Ok(parts.into_iter().map(|(address, size)| address..address + size as u32).collect())
}

fn data_size(assembly: &Assembly<'_>, field: FieldDef) -> Result<usize> {
    let mut signature = assembly.row(field)?.signature()?;
    signature.field_header()?;
    let size = match signature.plain_element()? {
        Element::Primitive(Primitive::Bool | Primitive::I8 | Primitive::U8) => Some(1),
        Element::Primitive(Primitive::Char | Primitive::I16 | Primitive::U16) => Some(2),
        Element::Primitive(Primitive::I32 | Primitive::U32 | Primitive::F32) => Some(4),
        Element::Primitive(Primitive::I64 | Primitive::U64 | Primitive::F64) => Some(8),
        Element::Named { ty, .. } => ty.to().and_then(|ty| assembly.class_layout(ty)).map(|row| row.size() as usize),
        _ => None,
    };
    size.ok_or(Error::Malformed(Part::Signature))
}

/// Ranges that hold all the sorted `parts`, and leave out the widest gaps between them.
fn cover(parts: &[Range<u32>]) -> Vec<Range<u32>> {
    let (mut gaps, mut end) = (Vec::new(), parts[0].end);
    for part in parts {
        if part.start >= end + SMALLEST_GAP_DROPPED {
            gaps.push(end..part.start);
        }
        end = end.max(part.end);
    }
    gaps.sort_by_key(|gap| Reverse(gap.len()));
    gaps.truncate(MAX_SECTIONS - 1);
    gaps.sort_by_key(|gap| gap.start);
    let starts = [parts[0].start].into_iter().chain(gaps.iter().map(|gap| gap.end));
    let ends = gaps.iter().map(|gap| gap.start).chain([end]);
    starts.zip(ends).map(|(start, end)| start - start % ALIGNMENT..end).collect()
}

/// The file's headers up to its section table, with no directory but the CLI header's.
fn pe_headers(pe: &Pe<'_>, section_count: usize) -> Result<Vec<u8>> {
    const DIRECTORY_COUNT: usize = 16;
    let file_header = Reader::at(pe.file(), 0x3C, Part::PeHeader)?.u32()? as usize + 4;
    let optional_size = Reader::at(pe.file(), file_header + 16, Part::PeHeader)?.u16()?;
    let mut headers = pe.file()[..file_header + 20 + usize::from(optional_size)].to_vec();
    headers[file_header + 2..][..2].copy_from_slice(&(section_count as u16).to_le_bytes());
    for (index, directory) in headers.rchunks_exact_mut(8).take(DIRECTORY_COUNT).rev().enumerate() {
        if index != Pe::CLI_DIRECTORY {
            directory.fill(0);
        }
    }
    Ok(headers)
}
