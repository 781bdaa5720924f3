//! The smallest ELF file that gives a debugger one function's name and addresses.

use core::ops::Range;

const HEADER_SIZE: usize = 64;
const SECTION_SIZE: usize = 64;
const SYMBOL_SIZE: usize = 24;
/// None, the code, the symbols, and the names of all of them.
const SECTIONS: usize = 4;
const SYMBOLS_AT: usize = HEADER_SIZE + SECTIONS * SECTION_SIZE;
const NAMES_AT: usize = SYMBOLS_AT + 2 * SYMBOL_SIZE;
const SECTION_NAMES: &[u8] = b"\0.text\0.symtab\0.strtab\0";

pub const fn size(name: &str) -> usize {
    NAMES_AT + SECTION_NAMES.len() + name.len() + 1
}

/// `file` has [`size`] bytes.
pub fn write(file: &mut [u8], name: &str, code: Range<usize>) {
    let pair = |low: usize, high: usize| low | high << 32;
    let (identity, executable_for_aarch64) = (0x0001_0102_464C_457F, pair(2 | 183 << 16, 1));
    let sizes = [pair(0, HEADER_SIZE), SECTION_SIZE << 16 | pair(0, SECTIONS | (SECTIONS - 1) << 16)];
    let (no_bits, symbol_table, string_table, loaded_code, global_function) = (8, 2, 3, 6, 0x12);
    let words: [&[usize]; 7] = [
        &[identity, 0, executable_for_aarch64, 0, 0, HEADER_SIZE, sizes[0], sizes[1]],
        &[0; 8],
        &[pair(1, no_bits), loaded_code, code.start, 0, code.len(), 0, 4, 0],
        &[pair(7, symbol_table), 0, 0, SYMBOLS_AT, 2 * SYMBOL_SIZE, pair(3, 1), 8, SYMBOL_SIZE],
        &[pair(15, string_table), 0, 0, NAMES_AT, file.len() - NAMES_AT, 0, 1, 0],
        &[0; 3],
        &[pair(SECTION_NAMES.len(), global_function | 1 << 16), code.start, code.len()],
    ];
    let tables = words.into_iter().flatten().flat_map(|word| word.to_le_bytes());
    let bytes = tables.chain(SECTION_NAMES.iter().copied()).chain(name.bytes()).chain([0]);
    file.iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
}

#[cfg(test)]
mod tests {
    use object::{Object, ObjectSection, ObjectSymbol};

    #[test]
    fn an_independent_reader_finds_the_function() {
        let mut bytes = alloc::vec![0xFF; super::size("Shop.Till::Été")];
        super::write(&mut bytes, "Shop.Till::Été", 0x80_0000_1000..0x80_0000_1040);
        let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes).unwrap();
        let symbol = file.symbol_by_name("Shop.Till::Été").unwrap();
        let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
        assert_eq!(file.architecture(), object::Architecture::Aarch64);
        assert_eq!((symbol.kind(), symbol.address(), symbol.size()), (object::SymbolKind::Text, 0x80_0000_1000, 0x40));
        assert_eq!((section.name().unwrap(), section.address(), section.size()), (".text", 0x80_0000_1000, 0x40));
    }
}
