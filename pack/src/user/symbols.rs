//! Finds an assembly's portable PDB. A missing, stale or damaged one only costs stack traces their lines.

use std::path::Path;

use cilica_metadata::{Assembly, Part, Pe, Reader, Symbols};

use crate::files::{self, MAX_INPUT_SIZE};

const DEBUG_ENTRY_SIZE: usize = 28;
const CODE_VIEW: u32 = 2;
const EMBEDDED_PDB: u32 = 17;

pub fn find(assembly: &Assembly<'_>, path: &Path) -> Option<Vec<u8>> {
    let id = debug_data(assembly.pe(), CODE_VIEW)?.strip_prefix(b"RSDS")?.first_chunk()?;
    let pdb = embedded(assembly.pe()).or_else(|| files::read_input(&path.with_extension("pdb")).ok())?;
    Symbols::parse(&pdb).is_ok_and(|symbols| symbols.id() == id).then_some(pdb)
}

fn embedded(pe: &Pe<'_>) -> Option<Vec<u8>> {
    let (size, deflated) = debug_data(pe, EMBEDDED_PDB)?.strip_prefix(b"MPDB")?.split_first_chunk()?;
    let limit = u64::from(u32::from_le_bytes(*size)).min(MAX_INPUT_SIZE);
    miniz_oxide::inflate::decompress_to_vec_with_limit(deflated, limit as usize).ok()
}

/// What the debug directory's entry of this kind points at.
fn debug_data<'a>(pe: &Pe<'a>, kind: u32) -> Option<&'a [u8]> {
    let (address, size) = pe.directory(Pe::DEBUG_DIRECTORY)?;
    pe.bytes_at(address, size).ok()?.chunks_exact(DEBUG_ENTRY_SIZE).find_map(|entry| {
        let mut entry = Reader::at(entry, 12, Part::Section).ok()?;
        let [found, size, address] = [entry.u32().ok()?, entry.u32().ok()?, entry.u32().ok()?];
        pe.bytes_at(address, size).ok().filter(|_| found == kind)
    })
}
