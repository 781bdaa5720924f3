//! Metadata that a running program adds to, row by row, through `System.Reflection.Emit`.
//!
//! Such an [`Assembly`] has empty tables and heaps, and turns to its [`Emitted`] only where reading those fails. So an
//! assembly in a file pays almost nothing for this.

use crate::heaps::Heaps;
use crate::rows::{Kind, MAX_COLUMNS, Tables};
use crate::{Assembly, Error, Part, Pe, Result, Table, Token};

/// A row in which every cell takes four bytes.
pub type WideRow = [[u8; 4]; MAX_COLUMNS];

/// Rows are numbered in the order of their definition, so a type's members are no run. Each row has a parent instead:
/// the owner of the list that it is in, or the row that its table's key points at.
pub trait Emitted: Sync {
    fn row_count(&self, table: Table) -> u32;

    fn row(&self, row: Token) -> Option<&WideRow>;

    /// What an offset into any heap, or an RVA, stands for. A zero follows it in memory.
    fn item(&self, index: u32) -> Option<&[u8]>;

    fn parent(&self, row: Token) -> Token;

    /// The number of the first row of `table` that has this parent, or 0, and how many there are.
    fn children(&self, parent: Token, table: Table) -> (u32, u32);

    /// The number of the next row of the same table and parent, or 0.
    fn next_sibling(&self, row: Token) -> u32;
}

impl Table {
    /// The cell for a token, if the column points at rows, and otherwise for the number itself.
    pub fn wide_cell(self, column: usize, value: u32) -> Result<[u8; 4]> {
        let cell = match *self.columns().get(column).ok_or(Error::Malformed(Part::Tables))? {
            Kind::Index(_) | Kind::Coded(_) if Token(value).is_nil() => 0,
            kind @ (Kind::Index(_) | Kind::Coded(_)) => {
                kind.encode(Token(value)).ok_or(Error::Malformed(Part::CodedIndex))?
            }
            Kind::Fixed(_) | Kind::Heap(_) => value,
        };
        Ok(cell.to_le_bytes())
    }
}

impl<'a> Assembly<'a> {
    pub fn of_emitted(emitted: &'a dyn Emitted) -> Self {
        Self {
            pe: Pe::EMPTY,
            metadata: &[],
            resources: &[],
            entry_point: Token::NIL,
            heaps: Heaps::default(),
            tables: Tables::wide(),
            emitted: Some(emitted),
        }
    }

    #[cold]
    pub(crate) fn emitted_row(&self, table: Table, row: u32) -> Result<&'a [u8]> {
        let found = self.emitted.and_then(|emitted| emitted.row(Token::new(table, row)));
        found.map(|cells| cells.as_flattened()).ok_or(Error::NoSuchRow(table, row))
    }

    /// `error` is what reading the file's heap gave.
    #[cold]
    pub(crate) fn emitted_item(&self, index: u32, error: Error) -> Result<&'a [u8]> {
        self.emitted.and_then(|emitted| emitted.item(index)).ok_or(error)
    }
}
