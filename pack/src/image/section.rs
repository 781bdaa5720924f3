//! Writes an assembly's section.

use cilica_metadata::image::TypeIndex;
use cilica_metadata::image::format::assembly as layout;
use cilica_metadata::{Assembly, Result};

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
    let index = TypeIndex::of(assembly);
    let mut slots = vec![[0; layout::TYPE_SLOT_SIZE]; index.slot_count()?];
    index.fill(&mut slots)?;
    Ok(slots.into_flattened())
}
