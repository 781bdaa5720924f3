//! The entries of the table of addresses, each made once, after its parts.

use std::collections::HashMap;

use cilica_aot::{Entry, Role, Words};
use cilica_jit::ir::Address;
use cilica_lower::Symbol;
use cilica_types::{Form, LoadError, Ty};

#[derive(Default)]
pub struct Table {
    /// The encoded entries, one after another.
    pub bytes: Vec<u8>,
    /// In words.
    pub starts: Vec<u32>,
    symbols: HashMap<Symbol, u32>,
}

impl Table {
    pub fn push(&mut self, entry: Entry<'_>) -> u32 {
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

    fn ty(&mut self, ty: Ty) -> u32 {
        self.symbol(Symbol::Type(ty))
    }

    fn list(&mut self, types: &[Ty]) -> Vec<[u8; 4]> {
        types.iter().map(|ty| self.ty(ty).to_le_bytes()).collect()
    }

    pub fn symbol(&mut self, symbol: Symbol) -> u32 {
        if let Some(&index) = self.symbols.get(&symbol) {
            return index;
        }
        let list = self.list(match symbol {
            Symbol::Type(ty) if let Form::FunctionPointer { signature, .. } = ty.form => signature,
            Symbol::Type(ty) => ty.arguments(),
            Symbol::Method(method) => method.arguments,
            _ => &[],
        });
        let list = Words(&list);
        let entry = match symbol {
            Symbol::Type(ty) => match ty.form {
                Form::Named { definition, .. } => {
                    Entry::Named { module: definition.module.index, row: definition.row.0, arguments: list }
                }
                Form::Parameter { module, row } => Entry::Parameter { module: module.index, row },
                Form::Vector(element) => Entry::Vector(self.ty(element)),
                Form::Array { element, rank } => Entry::Array { element: self.ty(element), rank },
                Form::Pointer(element) => Entry::Pointer(self.ty(element)),
                Form::ByRef(element) => Entry::ByRef(self.ty(element)),
                Form::FunctionPointer { unmanaged, .. } => Entry::FunctionPointer { unmanaged, signature: list },
            },
            Symbol::Class(ty) => Entry::Class(self.ty(ty)),
            Symbol::TypeObject(ty) => Entry::TypeObject(self.ty(ty)),
            Symbol::Statics(ty) => Entry::Statics(self.ty(ty)),
            Symbol::Method(method) => Entry::Method {
                owner: self.ty(method.owner),
                row: method.row.0,
                role: Role::of(method.role),
                arguments: list,
            },
            Symbol::Field(field) => Entry::Field { owner: self.ty(field.owner), row: field.row.0 },
            Symbol::Data(field) => Entry::Data(self.symbol(Symbol::Field(field))),
            Symbol::String(literal) => Entry::String(literal.text.0.as_flattened()),
        };
        let index = self.push(entry);
        self.symbols.insert(symbol, index);
        index
    }
}
