//! Writes an assembly's section.

use cilica_metadata::flags::type_def;
use cilica_metadata::image::format::{assembly as layout, type_hash};
use cilica_metadata::{Assembly, ExportedType, Result, Token, TypeDef};

use super::writer::put_word;

/// `overrides` are the assembly's bindings, already encoded.
pub fn assembly_section(file: &[u8], flags: u32, overrides: &[u8]) -> Result<Vec<u8>> {
    let assembly = Assembly::parse(file)?;
    let index = type_index(&assembly)?;
    let mut section = vec![0; layout::HEADER_SIZE];
    put_word(&mut section, layout::FLAGS, flags as usize);
    for (field, part, alignment) in [
        (layout::NAME, assembly.name()?.as_bytes(), 1),
        (layout::OVERRIDES, overrides, 4),
        (layout::TYPES, &index, 4),
        (layout::FILE, file, layout::FILE_ALIGNMENT),
    ] {
        let offset = section.len().next_multiple_of(alignment);
        section.resize(offset, 0);
        section.extend_from_slice(part);
        put_word(&mut section, field, offset);
        put_word(&mut section, field + 4, part.len());
    }
    Ok(section)
}

fn type_index(assembly: &Assembly<'_>) -> Result<Vec<u8>> {
    let mut types: Vec<(Token, &str, &str)> = Vec::new();
    for row in assembly.rows::<TypeDef>() {
        if row.flags() & type_def::VISIBILITY_MASK < type_def::NESTED_PUBLIC {
            types.push((row.id.into(), row.namespace()?, row.name()?));
        }
    }
    for row in assembly.rows::<ExportedType>() {
        if row.implementation()?.to::<ExportedType>().is_none() {
            types.push((row.id.into(), row.namespace()?, row.name()?));
        }
    }
    let mut seen = std::collections::HashSet::new();
    types.retain(|&(_, namespace, name)| seen.insert((namespace, name)));

    let mut slots = vec![[0; 3]; (types.len() * 3 / 2 + 1).next_power_of_two()];
    let mask = slots.len() - 1;
    for (token, namespace, name) in types {
        let mut slot = type_hash(namespace, name) & mask;
        while slots[slot][0] != 0 {
            slot = (slot + 1) & mask;
        }
        let [namespace, name] = [namespace, name].map(|text| assembly.pe().offset_of(text.as_bytes()) as u32);
        slots[slot] = [token.0, namespace, name];
    }
    Ok(slots.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect())
}
