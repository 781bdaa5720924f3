//! A check of a whole assembly, for those who would rather refuse a damaged file than meet the damage later.

use crate::rows::{Kind, decode_coded};
use crate::*;

impl Assembly<'_> {
    /// Checks every cell, list, signature and method header. Instructions are checked when a method is first run.
    pub fn validate(&self) -> Result<()> {
        for &table in Table::ALL {
            let columns = table.columns().iter().enumerate();
            for (column, &kind) in columns.filter(|(_, kind)| !matches!(kind, Kind::Fixed(_))) {
                self.tables.column(table, column).try_for_each(|cell| self.validate_cell(kind, cell))?;
            }
        }
        self.identity()?;
        self.entry_point().map(|method| self.row(method)).transpose()?;
        for ty in self.ids::<TypeDef>() {
            self.fields_of(ty)?;
            self.methods_of(ty)?;
        }
        for method in self.rows::<MethodDef>() {
            validate_member(method.signature()?)?;
            self.params_of(method.id)?;
            self.body(method.id)?;
        }
        self.rows::<FieldDef>().try_for_each(|row| validate_member(row.signature()?))?;
        self.rows::<MemberRef>().try_for_each(|row| validate_member(row.signature()?))?;
        self.rows::<TypeSpec>().try_for_each(|row| row.signature()?.skip_type())?;
        self.ids::<ManifestResource>().try_for_each(|resource| self.resource(resource).map(drop))
    }

    fn validate_cell(&self, kind: Kind, cell: u32) -> Result<()> {
        let at_most = |table, row, last| if row <= last { Ok(()) } else { Err(Error::NoSuchRow(table, row)) };
        match kind {
            Kind::Fixed(_) => Ok(()),
            Kind::Heap(1) => self.string(cell).map(drop),
            Kind::Heap(2) => self.guid(cell).map(drop),
            Kind::Heap(_) => self.blob(cell).map(drop),
            // An empty list may start one past the end.
            Kind::Index(table) => at_most(table, cell, self.row_count(table) + 1),
            Kind::Coded(tables) => {
                let token = decode_coded(tables, cell)?;
                let table = Table::ALL[usize::from(token.tag())];
                at_most(table, token.row(), self.row_count(table))
            }
        }
    }
}

fn validate_member(mut signature: Signature<'_>) -> Result<()> {
    let type_count = if signature.is_field() {
        signature.field_header().map(|()| 1)?
    } else {
        signature.method_header()?.param_count + 1
    };
    (0..type_count).try_for_each(|_| signature.skip_type())
}
