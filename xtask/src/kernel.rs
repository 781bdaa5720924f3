//! Builds the kernel, and turns it into the raw image that firmware loads.

use crate::options::Board;
use crate::setup;
use crate::workspace::{At, Workspace, lock, replace};
use anyhow::{Context, Result, ensure};
use object::elf::PT_LOAD;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol, SymbolKind};
use std::fs;
use std::io::{self, BufRead, BufReader, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const TARGET: &str = "aarch64-unknown-none";
/// The kernel that users run.
pub const WITH_RUNTIME: &str = "cilica-kernel";
/// The kernel that checks itself.
pub const WITH_CHECKS: &str = "kernel-checks";
/// The kernel that checks the runtime's public API.
pub const WITH_EMBEDDING_CHECKS: &str = "embedding-checks";

#[derive(Clone)]
pub struct Kernel {
    pub elf: PathBuf,
    pub image: PathBuf,
}

impl Kernel {
    pub fn build(workspace: &Workspace, binary: &str, board: Board) -> Result<Self> {
        setup::rust_target(workspace)?;
        let folder = workspace.target().join("kernels");
        let path = |extension| folder.join(format!("{binary}-{board}.{extension}"));
        let kernel = Self { elf: path("elf"), image: path("img") };

        // Cargo gives both boards' kernels one path.
        let _lock = lock(&folder)?;
        let mut cargo = workspace.cargo(&["build", "--package=cilica-kernel", "--profile=kernel", "--target", TARGET]);
        build(cargo.args(["--bin", binary, "--features", &board.to_string()])).context("the kernel did not build")?;

        let built = workspace.target().join(TARGET).join("kernel").join(binary);
        let stamp = format!("{:?}", fs::metadata(&built).and_then(|file| file.modified()).at(&built)?);
        if fs::read_to_string(path("stamp")).ok().as_ref() != Some(&stamp) {
            let elf = fs::read(&built).at(&built)?;
            replace(&kernel.image, &flatten(&elf).at(&built)?)?;
            replace(&kernel.elf, &elf)?;
            fs::write(path("stamp"), stamp).at(&folder)?;
        }
        Ok(kernel)
    }

    /// The image from its start up to a symbol of the linker script.
    fn image_until(&self, symbol: &str) -> Result<Vec<u8>> {
        let elf = fs::read(&self.elf).at(&self.elf)?;
        let file = ElfFile64::<LittleEndian>::parse(&*elf).at(&self.elf)?;
        let end = file.symbol_by_name(symbol).with_context(|| format!("the kernel has no `{symbol}`"))?.address();
        let mut image = flatten(&elf)?;
        image.resize((end - file.entry()) as usize, 0);
        Ok(image)
    }

    pub fn code_size(&self) -> Result<usize> {
        Ok(self.image_until("__rodata_start")?.len())
    }

    /// The checksum by which this kernel names itself to a host.
    pub fn identity(&self) -> Result<u32> {
        Ok(cilica_wire::checksum(&self.image_until("__data_start")?))
    }

    /// Where the ELF file of a flashed kernel is kept: its logs and backtraces need it long after the sources changed.
    pub fn flashed_elf(identity: u32) -> PathBuf {
        cilica_pack::cache_dir().join(format!("flashed/{identity:08x}.elf"))
    }
}

/// Runs Cargo, showing its progress and diagnostics, and nothing if it had nothing to do.
pub fn build(cargo: &mut Command) -> Result<()> {
    if io::stderr().is_terminal() {
        cargo.arg("--color=always");
    }
    let mut child = cargo.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().context("Cargo did not start")?;
    for line in BufReader::new(child.stderr.take().expect("it was piped")).lines() {
        let line = line?;
        if !(line.contains("Finished") && line.contains("target(s)")) {
            eprintln!("{line}");
        }
    }
    ensure!(child.wait()?.success(), "Cargo failed");
    Ok(())
}

fn flatten(elf: &[u8]) -> Result<Vec<u8>> {
    let file = ElfFile64::<LittleEndian>::parse(elf)?;
    let mut image = Vec::new();
    for segment in file.elf_program_headers().iter().filter(|segment| segment.p_type(LittleEndian) == PT_LOAD) {
        let bytes = segment.data(LittleEndian, elf).ok().context("a segment lies outside the file")?;
        if !bytes.is_empty() {
            let offset = segment.p_paddr(LittleEndian).checked_sub(file.entry()).context("the header is not first")?;
            image.resize(offset as usize, 0);
            image.extend(bytes);
        }
    }
    Ok(image)
}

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
