//! Builds the hashed index of an assembly's top-level type names.

use super::format::assembly::TYPE_SLOT_SIZE;
use super::format::type_hash;
use crate::flags::type_def;
use crate::{Assembly, ExportedType, Result, Token, TypeDef};

pub struct TypeIndex<'r, 'a>(&'r Assembly<'a>);

impl<'r, 'a> TypeIndex<'r, 'a> {
    pub fn of(assembly: &'r Assembly<'a>) -> Self {
        Self(assembly)
    }

    fn each_type(&self, mut visit: impl FnMut(Token, &'a str, &'a str)) -> Result<()> {
        for row in self.0.rows::<TypeDef>() {
            if row.flags() & type_def::VISIBILITY_MASK < type_def::NESTED_PUBLIC {
                visit(row.id.into(), row.namespace()?, row.name()?);
            }
        }
        for row in self.0.rows::<ExportedType>() {
            if row.implementation()?.to::<ExportedType>().is_none() {
                visit(row.id.into(), row.namespace()?, row.name()?);
            }
        }
        Ok(())
    }

    pub fn slot_count(&self) -> Result<usize> {
        let mut count = 0_usize;
        self.each_type(|_, _, _| count += 1)?;
        Ok((count * 3 / 2 + 1).next_power_of_two())
    }

    /// Fills that many zeroed slots. Of types with one name, the first is kept.
    pub fn fill(&self, slots: &mut [[u8; TYPE_SLOT_SIZE]]) -> Result<()> {
        let (mask, file) = (slots.len() - 1, self.0.pe());
        self.each_type(|token, namespace, name| {
            let mut at = type_hash(namespace, name) & mask;
            while let Some(other) = super::format::word(&slots[at], 0).filter(|&other| other != 0) {
                if self.has_name(Token(other), namespace, name) {
                    return;
                }
                at = (at + 1) & mask;
            }
            let [namespace, name] = [namespace, name].map(|text| file.offset_of(text.as_bytes()) as u32);
            slots[at].copy_from_slice([token.0, namespace, name].map(u32::to_le_bytes).as_flattened());
        })
    }

    fn has_name(&self, token: Token, namespace: &str, name: &str) -> bool {
        let Some(exported) = token.to::<ExportedType>() else { return self.0.type_is(token, namespace, name) };
        let holds = |row: crate::Row<'_, '_, _>| {
            row.holds(ExportedType::name, name) && row.holds(ExportedType::namespace, namespace)
        };
        self.0.row(exported).is_ok_and(holds)
    }
}
