//! What the Rust compiler has made of the kernel.

use super::runner::{Context, Test};
use anyhow::{Context as _, Result, ensure};
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::options::Board;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

pub fn tests() -> Vec<Test> {
    vec![Test::new("kernel/handlers-jump", handlers_jump)]
}

/// Visits each instruction of the Pi's kernel, with the mangled name of its function.
pub fn for_each_instruction(context: &Context, mut visit: impl FnMut(&str, u32) -> Result<()>) -> Result<()> {
    let bytes = std::fs::read(context.kernel(WITH_RUNTIME, Board::Pi4)?.elf)?;
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(&*bytes)?;
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let name = symbol.name()?;
        let section = file.section_by_index(symbol.section_index().context("a function is in no section")?)?;
        let code = section.data_range(symbol.address(), symbol.size())?.context("a function has no code")?;
        code.as_chunks().0.iter().try_for_each(|&word| visit(name, u32::from_le_bytes(word)))?;
    }
    Ok(())
}

/// A handler of the interpreter that called the next one would take more of the stack at each operation.
fn handlers_jump(context: &Context) -> Result<()> {
    const WITHOUT_REGISTER: u32 = 0xFFFF_FC1F;
    const BR: u32 = 0xD61F_0000;
    const BLR: u32 = 0xD63F_0000;
    let mut jumps = 0;
    for_each_instruction(context, |name, word| {
        if name.contains("8threaded") && (name.contains("7handler") || name.contains("13call_compiled")) {
            ensure!(word & WITHOUT_REGISTER != BLR, "{name} calls through a register");
            jumps += usize::from(word & WITHOUT_REGISTER == BR);
        }
        Ok(())
    })?;
    ensure!(jumps > 200, "only {jumps} handlers were found");
    Ok(())
}
