//! The entries of the table of addresses, each made once, after its parts.

use std::collections::HashMap;

use cilica_aot::{Entry, Role, Words};
use cilica_jit::ir::Address;
use cilica_lower::Symbol;
use cilica_types::{Form, LoadError};

#[derive(Default)]
pub struct Table {
    /// The encoded entries, one after another.
    pub bytes: Vec<u8>,
    /// In words.
    pub starts: Vec<u32>,
    symbols: HashMap<Symbol, u32>,
}

impl Table {
    fn push(&mut self, entry: Entry<'_>) -> u32 {
        self.starts.push(self.bytes.len() as u32 / 4);
        entry.encode(|piece| self.bytes.extend(piece));
        self.starts.len() as u32 - 1
    }

    pub fn address(&mut self, address: Address) -> u32 {
        match address {
            Address::Symbol(symbol) => self.symbol(symbol),
            Address::Error(failure) => {
                let message = if let LoadError::Plain(_) = failure.0 { String::new() } else { failure.0.to_string() };
                self.push(Entry::Error { fault: failure.0.fault(), message: message.as_bytes() })
            }
            Address::Object(..) => unreachable!("no static was read"),
        }
    }

    /// The entries that a symbol's own entry names: its owner or element, and a list of types.
    fn parts(&mut self, symbol: Symbol) -> (Option<u32>, Vec<u32>) {
        let (part, list) = match symbol {
            Symbol::Type(ty) => match ty.form {
                Form::Named { arguments: list, .. } | Form::FunctionPointer { signature: list, .. } => (None, list),
                Form::Vector(element) | Form::Array { element, .. } | Form::Pointer(element) | Form::ByRef(element) => {
                    (Some(Symbol::Type(element)), &[][..])
                }
                Form::Parameter { .. } => (None, &[][..]),
            },
            Symbol::Class(ty) | Symbol::TypeObject(ty) | Symbol::Statics(ty) => (Some(Symbol::Type(ty)), &[][..]),
            Symbol::Method(method) => (Some(Symbol::Type(method.owner)), method.arguments),
            Symbol::Field(field) => (Some(Symbol::Type(field.owner)), &[][..]),
            Symbol::Data(field) => (Some(Symbol::Field(field)), &[][..]),
            Symbol::String(_) => (None, &[][..]),
        };
        (part.map(|part| self.symbol(part)), list.iter().map(|&ty| self.symbol(Symbol::Type(ty))).collect())
    }

    pub fn symbol(&mut self, symbol: Symbol) -> u32 {
        if let Some(&index) = self.symbols.get(&symbol) {
            return index;
        }
        let (part, list) = self.parts(symbol);
        let distance = |earlier: u32| self.starts.len() as u32 - earlier;
        let (part, list) =
            (part.map_or(0, distance), Vec::from_iter(list.into_iter().map(|it| distance(it).to_le_bytes())));
        let list = Words(&list);
        let entry = match symbol {
            Symbol::Type(ty) => match ty.form {
                Form::Named { definition, .. } => {
                    Entry::Named { module: definition.module.index, row: definition.row.0, arguments: list }
                }
                Form::Parameter { module, row } => Entry::Parameter { module: module.index, row },
                Form::Vector(_) => Entry::Vector(part),
                Form::Array { rank, .. } => Entry::Array { element: part, rank },
                Form::Pointer(_) => Entry::Pointer(part),
                Form::ByRef(_) => Entry::ByRef(part),
                Form::FunctionPointer { unmanaged, .. } => Entry::FunctionPointer { unmanaged, signature: list },
            },
            Symbol::Class(_) => Entry::Class(part),
            Symbol::TypeObject(_) => Entry::TypeObject(part),
            Symbol::Statics(_) => Entry::Statics(part),
            Symbol::Method(method) => {
                Entry::Method { owner: part, row: method.row.0, role: Role::of(method.role), arguments: list }
            }
            Symbol::Field(field) => Entry::Field { owner: part, row: field.row.0 },
            Symbol::Data(_) => Entry::Data(part),
            Symbol::String(literal) => Entry::String(literal.text.0.as_flattened()),
        };
        let index = self.push(entry);
        self.symbols.insert(symbol, index);
        index
    }
}
