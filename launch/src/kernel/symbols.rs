//! Names for the addresses in backtraces and profiles.

use crate::error::At;
use anyhow::Result;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSymbol, SymbolKind};
use std::fs;
use std::path::Path;

/// The kernel's functions, by address.
pub struct Symbols(Vec<(u64, String)>);

impl Symbols {
    pub fn read(elf: &Path) -> Result<Self> {
        let bytes = fs::read(elf).at(elf)?;
        let file = ElfFile64::<LittleEndian>::parse(&*bytes).at(elf)?;
        // Labels in assembly have no kind, and those that start with `$` only mark where code and data begin.
        let code = file.symbols().filter(|symbol| matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Unknown));
        let named = code.filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?.to_owned())));
        let mut symbols: Vec<_> = named.filter(|(_, name)| !name.starts_with('$')).collect();
        symbols.sort();
        Ok(Self(symbols))
    }

    pub fn name(&self, address: u64) -> String {
        let before = &self.0[..self.0.partition_point(|&(start, _)| start <= address)];
        // The last symbol marks the kernel's end.
        let function = before.last().filter(|_| before.len() < self.0.len());
        function.map_or("(stub or discarded code)".into(), |(_, name)| format!("{:#}", rustc_demangle::demangle(name)))
    }
}
