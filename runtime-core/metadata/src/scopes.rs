//! What a portable PDB says about variables: their names, and the IL in which each is in scope.

use core::ops::Range;

use crate::assembly::streams;
use crate::symbols::{Rows, blob};
use crate::{Error, MethodDef, Part, Reader, Result};

const METHOD_DEF: usize = 0x06;
const DOCUMENT: usize = 0x30;
const METHOD: usize = 0x31;
const SCOPE: usize = 0x32;
const VARIABLE: usize = 0x33;
const CONSTANT: usize = 0x34;
const IMPORT: usize = 0x35;
const STATE_MACHINE: usize = 0x36;
const CUSTOM: usize = 0x37;
/// The tables whose rows may own custom information. A method's tag is 0.
const CUSTOM_OWNERS: [u8; 27] = [
    0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0A, 0x00, 0x0E, 0x17, 0x14, 0x11, 0x1A, 0x1B, 0x20, 0x23, 0x26, 0x27, 0x28,
    0x2A, 0x2C, 0x2B, 0x30, 0x32, 0x33, 0x34, 0x35,
];
const TAG_BITS: u32 = 5;
/// 6DA9A61E-F8C7-4874-BE62-68BC5630DF71, the kind of a state machine's hoisted scopes.
const HOISTED_SCOPES: [u8; 16] = *b"\x1E\xA6\xA9\x6D\xC7\xF8\x74\x48\xBE\x62\x68\xBC\x56\x30\xDF\x71";

/// A table, with the width of each column.
#[derive(Clone, Copy)]
struct Columns<'a, const N: usize>(Rows<'a>, [usize; N]);

impl<'a, const N: usize> Columns<'a, N> {
    fn read(reader: &mut Reader<'a>, count: u32, widths: [usize; N]) -> Result<Self> {
        let size = widths.iter().sum();
        Ok(Self(Rows { bytes: reader.bytes((count as usize).saturating_mul(size))?, size }, widths))
    }

    fn row(&self, row: u32) -> Option<[u32; N]> {
        let (mut cells, mut offset) = ([0; N], 0);
        for (cell, width) in cells.iter_mut().zip(self.1) {
            *cell = self.0.cell(row, offset, width)?;
            offset += width;
        }
        Some(cells)
    }

    fn rows(self) -> impl Iterator<Item = (u32, [u32; N])> + use<'a, N> {
        (1..).map_while(move |row| Some((row, self.row(row)?)))
    }
}

#[derive(Clone, Copy)]
pub struct Scopes<'a> {
    strings: &'a [u8],
    blobs: &'a [u8],
    guids: &'a [u8],
    scopes: Columns<'a, 6>,
    variables: Columns<'a, 3>,
    custom: Columns<'a, 3>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedLocal<'a> {
    pub name: &'a str,
    /// Its number among the method's locals.
    pub index: u32,
}

impl<'a> Scopes<'a> {
    pub fn parse(pdb: &'a [u8]) -> Result<Self> {
        let [mut header, mut tables, mut strings, mut blobs, mut guids] = [&[][..]; 5];
        streams(pdb, |name, stream| match name {
            b"#Pdb" => header = stream,
            b"#~" => tables = stream,
            b"#Strings" => strings = stream,
            b"#Blob" => blobs = stream,
            b"#GUID" => guids = stream,
            _ => {}
        })?;
        let (mut header, mut tables) = (Reader::at(header, 24, Part::Tables)?, Reader::at(tables, 6, Part::Tables)?);
        let (heap_sizes, own, referenced) = (tables.u8()?, tables.skip(1)?.u64()?, header.u64()?);
        tables.skip(8)?;
        if (own.trailing_zeros() as usize) < DOCUMENT {
            return Err(Error::Malformed(Part::Tables));
        }
        // The header counts the rows of the assembly's tables.
        let mut counts = [0; 64];
        for (present, reader) in [(referenced, &mut header), (own, &mut tables)] {
            for (_, count) in counts.iter_mut().enumerate().filter(|(table, _)| present >> table & 1 != 0) {
                *count = reader.u32()?;
            }
        }
        let width = |is_wide| if is_wide { 4 } else { 2 };
        let [string, guid, blob] = [1, 2, 4].map(|bit| width(heap_sizes & bit != 0));
        let index = |table: usize| width(counts[table] > 0xFFFF);
        let owner = width(CUSTOM_OWNERS.iter().any(|&table| counts[usize::from(table)] >> (16 - TAG_BITS) != 0));
        let (tables, method) = (&mut tables, index(METHOD_DEF));

        Columns::read(tables, counts[DOCUMENT], [blob, guid, blob, guid])?;
        Columns::read(tables, counts[METHOD], [index(DOCUMENT), blob])?;
        let scopes =
            Columns::read(tables, counts[SCOPE], [method, index(IMPORT), index(VARIABLE), index(CONSTANT), 4, 4])?;
        let variables = Columns::read(tables, counts[VARIABLE], [2, 2, string])?;
        Columns::read(tables, counts[CONSTANT], [string, blob])?;
        Columns::read(tables, counts[IMPORT], [index(IMPORT), blob])?;
        Columns::read(tables, counts[STATE_MACHINE], [method, method])?;
        let custom = Columns::read(tables, counts[CUSTOM], [owner, guid, blob])?;
        Ok(Self { strings, blobs, guids, scopes, variables, custom })
    }

    /// The locals that are in scope at an offset, from the outermost scope in.
    pub fn locals_at(&self, method: MethodDef, il_offset: u32) -> impl Iterator<Item = NamedLocal<'a>> + use<'a> {
        let this = *self;
        let covering = this.scopes.rows().filter(move |&(_, [owner, .., start, length])| {
            owner == method.0 && il_offset.checked_sub(start).is_some_and(|past| past < length)
        });
        let variables = covering.flat_map(move |(row, [_, _, first, ..])| {
            let end = this.scopes.row(row + 1).map_or(u32::MAX, |[_, _, next, ..]| next);
            (first..end).map_while(move |variable| this.variables.row(variable))
        });
        variables.filter_map(move |[_, index, name]| {
            let name = Reader::at(this.strings, name as usize, Part::Tables).ok()?.terminated().ok()?;
            Some(NamedLocal { name: str::from_utf8(name).ok()?, index })
        })
    }

    /// Where a local that became a field of a state machine is in scope. The field's name ends in `slot`, from 1.
    pub fn hoisted_scope(&self, move_next: MethodDef, slot: u32) -> Option<Range<u32>> {
        let is_kind =
            |guid: u32| self.guids.as_chunks().0.get((guid as usize).wrapping_sub(1)) == Some(&HOISTED_SCOPES);
        let (_, [.., value]) =
            self.custom.rows().find(|&(_, [owner, kind, _])| owner == move_next.0 << TAG_BITS && is_kind(kind))?;
        let mut scope = Reader::at(blob(self.blobs, value)?, 8 * slot.checked_sub(1)? as usize, Part::Blob).ok()?;
        let (start, length) = (scope.u32().ok()?, scope.u32().ok()?);
        Some(start..start.saturating_add(length))
    }
}
