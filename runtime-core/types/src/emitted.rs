//! The metadata of a module that `AssemblyBuilder` makes. The overlay adds its rows, which any thread may be reading.
//!
//! Nothing is written twice: changing a cell replaces the row's bytes with a copy.

use crate::module::Binding;
use crate::{Definition, Fault, LoadError, Loaded, MethodData, ModuleData, combine, hash_name};
use cilica_base::{Fallible, Interner, Lock, OnceRef, OutOfMemory, Permanent, SegmentedArray};
use cilica_metadata::flags::type_def;
use cilica_metadata::{Emitted, Error, Handle, Table, Token, TypeDef, WideRow};
use core::sync::atomic::Ordering::{Acquire, Release};
use core::sync::atomic::{AtomicBool, AtomicU32};

/// A token has 24 bits for the number of a row or of a string.
const MOST_ENTRIES: u32 = (1 << 24) - 1;
/// Initial data may be of any primitive type.
const ITEM_ALIGNMENT: usize = 8;

pub struct EmittedMetadata {
    memory: &'static Permanent,
    /// Held while anything is added.
    writing: Lock<'static, ()>,
    tables: [Numbered<EmittedRow>; Table::ALL.len()],
    items: Numbered<Item>,
    children: Interner<Children>,
    shared_rows: Interner<Token>,
    shared_items: Interner<u32>,
    /// The types that are not nested, by the hash of their names.
    types: Interner<TypeDef>,
}

/// Entries that count from 1.
struct Numbered<T: Sync + 'static> {
    entries: SegmentedArray<T>,
    count: AtomicU32,
}

struct Item(&'static [u8]);

/// A row, with what a module in a file keeps for it in arrays.
pub(crate) struct EmittedRow {
    cells: OnceRef<WideRow>,
    parent: Token,
    next_sibling: AtomicU32,
    /// A TypeDef cannot be loaded until `CreateType` has set this.
    pub is_complete: AtomicBool,
    pub definition: OnceRef<Definition>,
    pub method: OnceRef<MethodData>,
    pub binding: Binding,
}

struct Children {
    key: (Token, Table),
    first: AtomicU32,
    last: AtomicU32,
    count: AtomicU32,
}

impl<T: Sync> Numbered<T> {
    fn new() -> Self {
        Self { entries: SegmentedArray::default(), count: AtomicU32::new(0) }
    }

    fn get(&self, number: u32) -> Option<&'static T> {
        self.entries.get(number.checked_sub(1)? as usize)
    }

    fn push(&self, memory: &Permanent, entry: T) -> Fallible<u32> {
        let count = Some(self.count.load(Acquire)).filter(|&count| count < MOST_ENTRIES).ok_or(OutOfMemory)?;
        self.entries.cell(memory, count as usize)?.replace(memory.alloc(entry)?);
        self.count.store(count + 1, Release);
        Ok(count + 1)
    }
}

fn hash_of_children((parent, table): (Token, Table)) -> u32 {
    combine(parent.0, table as u32)
}

impl Emitted for EmittedMetadata {
    fn row_count(&self, table: Table) -> u32 {
        self.tables[table as usize].count.load(Acquire)
    }

    fn row(&self, row: Token) -> Option<&WideRow> {
        self.record(row)?.cells.get()
    }

    fn item(&self, index: u32) -> Option<&[u8]> {
        if index == 0 { Some(&[0][..0]) } else { self.items.get(index).map(|item| item.0) }
    }

    fn parent(&self, row: Token) -> Token {
        self.record(row).map_or(Token::NIL, |record| record.parent)
    }

    fn children(&self, parent: Token, table: Table) -> (u32, u32) {
        let found = self.children.find(hash_of_children((parent, table)), |list| list.key == (parent, table));
        found.map_or((0, 0), |list| {
            let count = list.count.load(Acquire);
            (list.first.load(Acquire), count)
        })
    }

    fn next_sibling(&self, row: Token) -> u32 {
        self.record(row).map_or(0, |record| record.next_sibling.load(Acquire))
    }
}

impl EmittedMetadata {
    pub(crate) fn new(memory: &'static Permanent) -> Self {
        Self {
            memory,
            writing: Lock::new(()),
            tables: core::array::from_fn(|_| Numbered::new()),
            items: Numbered::new(),
            children: Interner::default(),
            shared_rows: Interner::default(),
            shared_items: Interner::default(),
            types: Interner::default(),
        }
    }

    pub(crate) fn record(&self, row: Token) -> Option<&'static EmittedRow> {
        self.tables.get(usize::from(row.tag()))?.get(row.row())
    }

    /// Adds a name, a blob, a string literal, a method's body or a field's data. Equal bytes are kept once, unless the
    /// program may write to them.
    pub fn add_item(&self, bytes: &[u8], is_writable: bool) -> Fallible<u32> {
        let _guard = self.writing.lock();
        let add = || {
            let scratch = self.memory.scratch();
            let terminated = scratch.slice_with(bytes.len() + 1, |index| bytes.get(index).copied().unwrap_or(0))?;
            self.items.push(self.memory, Item(&self.memory.copy_aligned(terminated, ITEM_ALIGNMENT)?[..bytes.len()]))
        };
        if is_writable {
            return add();
        }
        let is_equal = |&index: &u32| self.item(index) == Some(bytes);
        self.shared_items.intern(self.memory, hash_name(bytes.iter().copied()), is_equal, add).copied()
    }

    fn add_row(&self, table: Table, parent: Token, cells: WideRow) -> Fallible<Token> {
        let (memory, key) = (self.memory, (parent, table));
        let create = || {
            let [first, last, count] = Default::default();
            Fallible::Ok(Children { key, first, last, count })
        };
        let find_siblings = || self.children.intern(memory, hash_of_children(key), |list| list.key == key, create);
        let siblings = (!parent.is_nil()).then(find_siblings).transpose()?;
        let record = EmittedRow {
            cells: OnceRef::holding(memory.alloc(cells)?),
            parent,
            next_sibling: AtomicU32::new(0),
            is_complete: AtomicBool::new(false),
            definition: OnceRef::new(),
            method: OnceRef::new(),
            binding: Binding::default(),
        };
        let number = self.tables[table as usize].push(memory, record)?;
        if let Some(siblings) = siblings {
            let previous = self.record(Token::new(table, siblings.last.swap(number, Release)));
            previous.map_or(&siblings.first, |previous| &previous.next_sibling).store(number, Release);
            siblings.count.fetch_add(1, Release);
        }
        Ok(Token::new(table, number))
    }
}

impl ModuleData {
    pub fn emitted(&self) -> Loaded<&'static EmittedMetadata> {
        self.emitted.ok_or(LoadError::Plain(Fault::InvalidOperation))
    }

    /// `values` are tokens in the columns that point at rows. A reference or a signature that is there already is not
    /// added again. See [`Emitted`] for `parent`.
    pub fn add_row(&self, table: Table, parent: Token, values: &[u32]) -> Loaded<Token> {
        use Table::*;
        let (emitted, mut cells) = (self.emitted()?, WideRow::default());
        for (column, &value) in values.iter().enumerate() {
            let cell = table.wide_cell(column, value)?;
            cells[column] = cell;
        }
        let _guard = emitted.writing.lock();
        let add = || emitted.add_row(table, parent, cells);
        let row = match table {
            TypeRef | MemberRef | TypeSpec | MethodSpec | StandAloneSig | ModuleRef | InterfaceImpl => {
                let hash = values.iter().fold(table as u32, |hash, &value| combine(hash, value));
                let is_equal = |&row: &Token| row.tag() == table as u8 && emitted.row(row) == Some(&cells);
                *emitted.shared_rows.intern(emitted.memory, hash, is_equal, add)?
            }
            _ => add()?,
        };
        match row.handle() {
            Handle::TypeDef(id) if self.assembly.row(id)?.flags() & type_def::VISIBILITY_MASK <= type_def::PUBLIC => {
                let name = self.assembly.type_name(row)?;
                let hash = Definition::hash_of(name.namespace, name.name);
                emitted.types.intern(emitted.memory, hash, |_| false, || Fallible::Ok(id))?;
            }
            Handle::TypeRef(_) => self.note_type_reference(row),
            _ => {}
        }
        Ok(row)
    }

    pub fn set_cell(&self, row: Token, column: usize, value: u32) -> Loaded<()> {
        let (emitted, table) = (self.emitted()?, Table::from_tag(row.tag()).ok_or(Error::UnknownTable(row.tag()))?);
        let (cell, _guard) = (table.wide_cell(column, value)?, emitted.writing.lock());
        let (record, &old) = emitted.record(row).zip(emitted.row(row)).ok_or(Error::NoSuchRow(table, row.row()))?;
        if old[column] != cell {
            let cells = emitted.memory.alloc(old)?;
            cells[column] = cell;
            record.cells.replace(cells);
        }
        Ok(())
    }

    /// From now on the type can be loaded.
    pub fn complete_type(&self, ty: TypeDef) -> Loaded<()> {
        let record = self.emitted()?.record(ty.into()).ok_or(Error::NoSuchRow(Table::TypeDef, ty.0))?;
        record.is_complete.store(true, Release);
        Ok(())
    }

    pub(crate) fn is_complete(&self, ty: TypeDef) -> bool {
        self.emitted.and_then(|emitted| emitted.record(ty.into())).is_none_or(|record| record.is_complete.load(Acquire))
    }

    pub(crate) fn find_emitted_type(&self, namespace: &str, name: &str) -> Option<TypeDef> {
        let is_named = |&ty: &TypeDef| self.assembly.type_is(ty.into(), namespace, name);
        self.emitted?.types.find(Definition::hash_of(namespace, name), is_named).copied()
    }
}
