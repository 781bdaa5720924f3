//! Rows by token and columns by number, for reflection, which learns both only as the program runs.

use crate::rows::{Kind, decode_coded};
use crate::{Assembly, Error, Part, Result, Table, Token};

const NO_SUCH_CELL: Error = Error::Malformed(Part::Tables);

impl Table {
    pub fn from_tag(tag: u8) -> Option<Self> {
        Self::ALL.get(usize::from(tag)).copied()
    }

    /// The column by which the table is sorted, if the file says that it is (ECMA-335 II.22).
    fn key(self) -> Option<usize> {
        use Table::*;
        match self {
            InterfaceImpl | CustomAttribute | FieldMarshal | MethodImpl | NestedClass | GenericParamConstraint => {
                Some(0)
            }
            Constant | DeclSecurity | FieldLayout | ImplMap | FieldRva => Some(1),
            ClassLayout | MethodSemantics | GenericParam => Some(2),
            _ => None,
        }
    }
}

fn locate(row: Token, column: usize) -> Result<(Table, Kind)> {
    let table = Table::from_tag(row.tag()).ok_or(NO_SUCH_CELL)?;
    Ok((table, *table.columns().get(column).ok_or(NO_SUCH_CELL)?))
}

impl Assembly<'_> {
    /// A token if the column points at rows, and otherwise the number or heap offset in the cell.
    pub fn cell_at(&self, row: Token, column: usize) -> Result<u32> {
        let (table, kind) = locate(row, column)?;
        let cell = self.raw_cell(table, row.row(), column).ok_or(Error::NoSuchRow(table, row.row()))?;
        Ok(match kind {
            Kind::Index(target) => Token::new(target, cell).0,
            Kind::Coded(tables) => decode_coded(tables, cell)?.0,
            Kind::Fixed(_) | Kind::Heap(_) => cell,
        })
    }

    /// The first row past `after`, which may be nil, whose cell points at `target`.
    pub fn next_row_for(&self, after: Token, column: usize, target: Token) -> Result<Option<Token>> {
        let (table, kind) = locate(after, column)?;
        let Some(key) = kind.encode(target) else { return Ok(None) };
        let is_parent = table.key() == Some(column) || matches!(table, Table::PropertyMap | Table::EventMap);
        if self.emitted.is_some() && is_parent {
            return Ok(self.next_child(after, target));
        }
        let (mut first, mut last) = (after.row() + 1, self.row_count(table));
        if table.key() == Some(column) && self.tables.is_sorted(table) {
            if after.is_nil() {
                first = self.tables.lower_bound(table, column, key);
            }
            last = last.min(first);
        }
        Ok((first..=last).find(|&row| self.raw_cell(table, row, column) == Some(key)).map(|row| Token::new(table, row)))
    }

    /// Of an [emitted](crate::Emitted) assembly: the first row past `after`, which may be nil, that has this parent.
    pub fn next_child(&self, after: Token, parent: Token) -> Option<Token> {
        let (emitted, table) = (self.emitted?, Table::from_tag(after.tag())?);
        let row = if after.is_nil() { emitted.children(parent, table).0 } else { emitted.next_sibling(after) };
        (row != 0).then(|| Token::new(table, row))
    }

    /// The row of `table` whose list, which `column` starts, holds `member`.
    pub fn list_owner_at(&self, table: Table, column: usize, member: Token) -> Token {
        let search = || Token::new(table, self.tables.lower_bound(table, column, member.row() + 1) - 1);
        self.emitted.map_or_else(search, |emitted| emitted.parent(member))
    }
}
