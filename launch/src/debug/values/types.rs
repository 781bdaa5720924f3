//! What the board has said about types. Each is asked for once.

use super::Inspector;
use crate::debug::board;
use anyhow::Result;
use cilica_debug::{FieldInfo, Request, TypeId, TypeInfo};
use std::collections::HashMap;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub bits: u32,
    pub is_signed: bool,
}

impl Integer {
    pub const INT: Self = Self { bits: 32, is_signed: true };
    pub const UINT: Self = Self { bits: 32, is_signed: false };
    pub const LONG: Self = Self { bits: 64, is_signed: true };
    pub const ULONG: Self = Self { bits: 64, is_signed: false };

    /// The value of this type that has the same low bits.
    pub fn wrap(self, value: i128) -> i128 {
        let unused = i128::BITS - self.bits;
        if self.is_signed { value << unused >> unused } else { ((value as u128) << unused >> unused) as i128 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Primitive {
    Bool,
    Char,
    Integer(Integer),
    Single,
    Double,
}

pub struct Type {
    /// As the runtime spells it.
    pub name: String,
    pub base: Option<TypeId>,
    /// An array's elements, or the integer under an enum.
    pub element: Option<TypeId>,
    pub rank: u32,
}

#[derive(Clone)]
pub struct Field {
    pub owner: TypeId,
    pub row: u32,
    pub name: String,
    pub is_static: bool,
}

#[derive(Default)]
pub struct Types {
    described: HashMap<TypeId, Rc<Type>>,
    fields: HashMap<TypeId, Vec<Field>>,
    pub(super) enum_members: HashMap<TypeId, Vec<(String, u64)>>,
}

impl Type {
    /// Whether it is the type of that name, or an instance of it.
    pub fn is(&self, definition: &str) -> bool {
        self.rank == 0 && self.name.split('[').next() == Some(definition)
    }

    pub fn is_enum(&self) -> bool {
        self.rank == 0 && self.element.is_some()
    }

    /// Without its namespace, the types around it, or its arguments.
    pub fn simple_name(&self) -> &str {
        let definition = self.name.split('[').next().unwrap_or_default();
        definition.rsplit_once('+').or(definition.rsplit_once('.')).map_or(definition, |(_, name)| name)
    }

    pub fn primitive(&self) -> Option<Primitive> {
        let integer = |bits, is_signed| Primitive::Integer(Integer { bits, is_signed });
        Some(match self.name.strip_prefix("System.")? {
            "Boolean" => Primitive::Bool,
            "Char" => Primitive::Char,
            "Single" => Primitive::Single,
            "Double" => Primitive::Double,
            "SByte" => integer(8, true),
            "Byte" => integer(8, false),
            "Int16" => integer(16, true),
            "UInt16" => integer(16, false),
            "Int32" => integer(32, true),
            "UInt32" => integer(32, false),
            "Int64" | "IntPtr" => integer(64, true),
            "UInt64" | "UIntPtr" => integer(64, false),
            _ => return None,
        })
    }
}

impl Inspector<'_> {
    pub fn ty(&mut self, id: TypeId) -> Result<Rc<Type>> {
        if !self.types.described.contains_key(&id) {
            let reply = self.board.ask(Request::DescribeType { ty: id })?;
            let TypeInfo { name, base, element, rank } = board::decode(&reply)?;
            self.types.described.insert(id, Rc::new(Type { name: name.into(), base, element, rank }));
        }
        Ok(self.types.described[&id].clone())
    }

    /// A primitive type, or the one under an enum. A pointer has none.
    pub fn primitive(&mut self, id: TypeId) -> Result<Option<Primitive>> {
        let ty = self.ty(id)?;
        Ok(self.ty(ty.element.filter(|_| ty.is_enum()).unwrap_or(id))?.primitive())
    }

    /// The type and then its bases, but for those at the root, which have no fields to show.
    pub fn ancestry(&mut self, id: TypeId) -> Result<Vec<(TypeId, Rc<Type>)>> {
        let (mut all, mut next) = (Vec::new(), Some(id));
        while let Some(id) = next {
            let ty = self.ty(id)?;
            next = ty.base.filter(|_| !ty.is_enum());
            if !ty.is("System.Object") && !ty.is("System.ValueType") {
                all.push((id, ty));
            }
        }
        Ok(all)
    }

    pub(super) fn all_fields(&mut self, id: TypeId) -> Result<Vec<Field>> {
        let mut all = Vec::new();
        for (owner, _) in self.ancestry(id)? {
            if !self.types.fields.contains_key(&owner) {
                let fields = self.board.ask_for_all(
                    |from| Request::Fields { ty: owner, from },
                    |bytes| {
                        Ok(board::list::<FieldInfo>(bytes)?
                            .map(|field| Field {
                                owner,
                                row: field.row,
                                name: field.name.into(),
                                is_static: field.is_static,
                            })
                            .collect())
                    },
                )?;
                self.types.fields.insert(owner, fields);
            }
            all.extend_from_slice(&self.types.fields[&owner]);
        }
        Ok(all)
    }
}
