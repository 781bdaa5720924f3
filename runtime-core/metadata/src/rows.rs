//! Where each row and cell lies, worked out from the schema and the sizes of the tables.

use crate::{Assembly, Error, Handle, Part, Reader, Result, Table};
use core::fmt;
use core::marker::PhantomData;
use core::ops::Range;

pub(crate) const MAX_COLUMNS: usize = 9;
const ROW_BITS: u32 = 24;
/// In the heap-size flags: a word follows the row counts.
const EXTRA_DATA: u8 = 0x40;

/// A table's number in the top byte, and a row (from 1; 0 is nil) below it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Token(pub u32);

impl Token {
    pub const NIL: Self = Self(0);

    #[inline]
    pub const fn new(table: Table, row: u32) -> Self {
        Self((table as u32) << ROW_BITS | row)
    }

    #[inline]
    pub const fn row(self) -> u32 {
        self.0 & ((1 << ROW_BITS) - 1)
    }

    #[inline]
    pub const fn is_nil(self) -> bool {
        self.row() == 0
    }

    #[inline]
    pub const fn tag(self) -> u8 {
        (self.0 >> ROW_BITS) as u8
    }

    /// The token as something to `match` on.
    #[inline]
    pub fn handle(self) -> Handle {
        Handle::of(self)
    }

    /// The row, if the token is not nil and points into `R`'s table.
    #[inline]
    pub fn to<R: RowId>(self) -> Option<R> {
        (self.tag() == R::TABLE as u8 && !self.is_nil()).then(|| R::new(self.row()))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#010x}", self.0)
    }
}

/// A row number whose type says which table it belongs to.
pub trait RowId: Copy + Eq {
    const TABLE: Table;

    fn new(number: u32) -> Self;
    fn number(self) -> u32;

    #[inline]
    fn token(self) -> Token {
        Token::new(Self::TABLE, self.number())
    }
}

/// What decides a column's width.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Fixed(u8),
    /// Wide when this bit of the heap-size flags is set.
    Heap(u8),
    Index(Table),
    /// The tables by tag.
    Coded(&'static [Option<Table>]),
}

#[inline(always)]
const fn tag_bits(tables: &[Option<Table>]) -> u32 {
    tables.len().next_power_of_two().trailing_zeros()
}

#[inline(always)]
pub(crate) fn decode_coded(tables: &[Option<Table>], cell: u32) -> Result<Token> {
    let (tag, row) = (cell & ((1 << tag_bits(tables)) - 1), cell >> tag_bits(tables));
    match tables.get(tag as usize) {
        Some(&Some(table)) if row >> ROW_BITS == 0 => Ok(Token::new(table, row)),
        _ => Err(Error::Malformed(Part::CodedIndex)),
    }
}

/// One column of `R`'s table, such as `TypeDef::flags`.
#[derive(Clone, Copy)]
pub struct Column<R>(pub(crate) usize, pub(crate) PhantomData<R>);

impl<R: RowId> Column<R> {
    /// The cell that points at `target`, if this column can.
    #[inline(always)]
    pub(crate) fn encode(self, target: Token) -> Option<u32> {
        R::TABLE.columns()[self.0].encode(target)
    }
}

impl Kind {
    #[inline]
    pub(crate) fn encode(self, target: Token) -> Option<u32> {
        match self {
            Self::Index(table) => (table as u8 == target.tag()).then_some(target.row()),
            Self::Coded(tables) => {
                let tag = tables.iter().position(|table| table.is_some_and(|table| table as u8 == target.tag()))?;
                Some(target.row() << tag_bits(tables) | tag as u32)
            }
            Self::Fixed(_) | Self::Heap(_) => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Layout {
    start: u32,
    count: u32,
    row_size: u8,
    /// Where each column starts, then where the last one ends.
    offsets: [u8; MAX_COLUMNS + 1],
}

#[derive(Clone)]
pub(crate) struct Tables<'a> {
    bytes: &'a [u8],
    sorted: u64,
    layouts: [Layout; Table::ALL.len()],
}

impl<'a> Tables<'a> {
    pub fn parse(stream: &'a [u8]) -> Result<Self> {
        let mut header = Reader::new(stream, Part::Tables);
        let heap_sizes = header.skip(6)?.u8()?;
        let (present, sorted) = (header.skip(1)?.u64()?, header.u64()?);
        if present >> Table::ALL.len() != 0 {
            return Err(Error::UnknownTable(present.ilog2() as u8));
        }
        let mut layouts = [Layout::default(); Table::ALL.len()];
        for (_, layout) in layouts.iter_mut().enumerate().filter(|(number, _)| present >> number & 1 != 0) {
            layout.count = header.u32()?;
            if layout.count >> ROW_BITS != 0 {
                return Err(Error::Malformed(Part::Tables));
            }
        }
        let indirections = [Table::FieldPtr, Table::MethodPtr, Table::ParamPtr, Table::EventPtr, Table::PropertyPtr];
        if indirections.iter().any(|&table| layouts[table as usize].count != 0) {
            return Err(Error::Unoptimized);
        }
        let bytes = header.skip(if heap_sizes & EXTRA_DATA == 0 { 0 } else { 4 })?.rest();

        let mut start = 0;
        for &table in Table::ALL {
            let mut layout = layouts[table as usize];
            if layout.count == 0 {
                continue;
            }
            for (index, &kind) in table.columns().iter().enumerate() {
                layout.row_size += width(kind, heap_sizes, &layouts);
                layout.offsets[index + 1] = layout.row_size;
            }
            layouts[table as usize] = Layout { start: start as u32, ..layout };
            start += layout.count as usize * usize::from(layout.row_size);
        }
        Ok(Self { bytes: Reader::new(bytes, Part::Tables).bytes(start)?, sorted, layouts })
    }

    /// No rows, and the layout of a [`crate::WideRow`].
    pub fn wide() -> Self {
        let layout = Layout { offsets: core::array::from_fn(|column| 4 * column as u8), ..Layout::default() };
        Self { bytes: &[], sorted: u64::MAX, layouts: [layout; Table::ALL.len()] }
    }

    /// The first row whose cell in the column is at least `key`, or one past the end.
    pub fn lower_bound(&self, table: Table, column: usize, key: u32) -> u32 {
        let layout = &self.layouts[table as usize];
        let (offset, is_wide) = (layout.offsets[column], layout.offsets[column + 1] - layout.offsets[column] == 4);
        let cells = self.bytes.get(layout.start as usize + usize::from(offset)..).unwrap_or_default();
        let cell = |index: u32| match cells.get(index as usize * usize::from(layout.row_size)..) {
            Some(&[a, b, c, d, ..]) if is_wide => u32::from_le_bytes([a, b, c, d]),
            Some(&[a, b, ..]) => u16::from_le_bytes([a, b]).into(),
            _ => u32::MAX,
        };
        let (mut low, mut high) = (0, layout.count);
        while low < high {
            let middle = (low + high) / 2;
            if cell(middle) < key {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low + 1
    }

    /// The cells of one column, in the order of their rows.
    pub fn column(&self, table: Table, column: usize) -> impl Iterator<Item = u32> {
        let Layout { start, count, row_size, offsets } = self.layouts[table as usize];
        let rows = self.bytes[start as usize..].chunks(row_size.max(1).into()).take(count as usize);
        let (from, to) = (offsets[column], offsets[column + 1]);
        rows.map(move |row| number_between(row, from, to))
    }

    #[inline]
    pub fn is_sorted(&self, table: Table) -> bool {
        self.sorted >> table as u8 & 1 != 0
    }
}

fn width(kind: Kind, heap_sizes: u8, layouts: &[Layout]) -> u8 {
    let exceeds = |table: Table, bits: u32| layouts[table as usize].count >> bits != 0;
    let is_wide = match kind {
        Kind::Fixed(width) => return width,
        Kind::Heap(bit) => heap_sizes & bit != 0,
        Kind::Index(table) => exceeds(table, 16),
        Kind::Coded(tables) => tables.iter().flatten().any(|&table| exceeds(table, 16 - tag_bits(tables))),
    };
    if is_wide { 4 } else { 2 }
}

/// A cell has two bytes or four.
#[inline]
fn number_between(row: &[u8], start: u8, end: u8) -> u32 {
    match row.get(start.into()..) {
        Some(&[a, b, c, d, ..]) if end - start == 4 => u32::from_le_bytes([a, b, c, d]),
        Some(&[a, b, ..]) => u16::from_le_bytes([a, b]).into(),
        _ => 0,
    }
}

/// A row that exists. The schema gives it one accessor for each column.
#[derive(Clone, Copy)]
pub struct Row<'s, 'a, R> {
    pub(crate) assembly: &'s Assembly<'a>,
    pub id: R,
    bytes: &'a [u8],
}

impl<'a, R: RowId> Row<'_, 'a, R> {
    /// The number that the cell holds, not decoded.
    #[inline]
    pub fn cell(&self, column: Column<R>) -> u32 {
        let [start, end] = self.bounds(column);
        number_between(self.bytes, start, end)
    }

    #[inline]
    fn bounds(&self, column: Column<R>) -> [u8; 2] {
        let offsets = &self.assembly.tables.layouts[R::TABLE as usize].offsets;
        [offsets[column.0], offsets[column.0 + 1]]
    }

    /// Whether a column of names holds `text`. This is much cheaper than reading the name.
    #[inline]
    pub fn holds(&self, column: Column<R>, text: &str) -> bool {
        self.assembly.string_is(self.cell(column), text)
    }

    /// The bytes of the file that the cell occupies.
    pub fn file_range(&self, column: Column<R>) -> Range<usize> {
        let [from, to] = self.bounds(column);
        let bytes = self.bytes.get(from.into()..to.into()).unwrap_or_default();
        let start = self.assembly.pe().offset_of(bytes);
        start..start + bytes.len()
    }
}

/// Consecutive rows of one table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rows<R>(Range<u32>, PhantomData<R>);

impl<R: RowId> Rows<R> {
    #[inline]
    pub fn new(numbers: Range<u32>) -> Self {
        Self(numbers, PhantomData)
    }

    #[inline]
    pub fn numbers(&self) -> Range<u32> {
        self.0.clone()
    }
}

impl<R: RowId> Iterator for Rows<R> {
    type Item = R;

    #[inline]
    fn next(&mut self) -> Option<R> {
        self.0.next().map(R::new)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<R: RowId> DoubleEndedIterator for Rows<R> {
    fn next_back(&mut self) -> Option<R> {
        self.0.next_back().map(R::new)
    }
}

impl<R: RowId> ExactSizeIterator for Rows<R> {}

impl<'a> Assembly<'a> {
    #[inline]
    pub fn row_count(&self, table: Table) -> u32 {
        self.emitted.map_or(self.tables.layouts[table as usize].count, |emitted| emitted.row_count(table))
    }

    /// The number that any cell holds, not decoded. Columns count from 0.
    pub fn raw_cell(&self, table: Table, row: u32, column: usize) -> Option<u32> {
        let layout = &self.tables.layouts[table as usize];
        let bytes = self.row_bytes(table, row).ok().filter(|_| column < table.columns().len())?;
        Some(number_between(bytes, layout.offsets[column], layout.offsets[column + 1]))
    }

    /// The ids of a whole table.
    pub fn ids<R: RowId>(&self) -> Rows<R> {
        Rows::new(1..self.row_count(R::TABLE) + 1)
    }

    /// The rows of a whole table.
    pub fn rows<R: RowId>(&self) -> impl Iterator<Item = Row<'_, 'a, R>> {
        self.ids().filter_map(|id| self.row(id).ok())
    }

    #[inline]
    pub fn row<R: RowId>(&self, id: R) -> Result<Row<'_, 'a, R>> {
        Ok(Row { assembly: self, id, bytes: self.row_bytes(R::TABLE, id.number())? })
    }

    /// The row, and whatever follows it.
    #[inline]
    fn row_bytes(&self, table: Table, row: u32) -> Result<&'a [u8]> {
        let (layout, index) = (&self.tables.layouts[table as usize], row.wrapping_sub(1));
        match self.tables.bytes.get(layout.start as usize + index as usize * usize::from(layout.row_size)..) {
            Some(bytes) if index < layout.count => Ok(bytes),
            _ => self.emitted_row(table, row),
        }
    }
}
