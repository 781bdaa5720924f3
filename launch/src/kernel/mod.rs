//! Builds the kernel, and turns it into the raw image that firmware loads.

mod sources;
mod symbols;

use crate::error::At;
use crate::files::{lock, replace};
use crate::options::Board;
use crate::tools::Tools;
use anyhow::{Context, Result};
use object::elf::PT_LOAD;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol};
use std::fs;
use std::path::PathBuf;

pub use sources::{Sources, run_cargo};
pub(crate) use symbols::Symbols;

pub const TARGET: &str = "aarch64-unknown-none";
/// The kernel that users run.
pub const WITH_RUNTIME: &str = "cilica-kernel";

#[derive(Clone)]
pub struct Kernel {
    pub elf: PathBuf,
    pub image: PathBuf,
}

impl Kernel {
    fn place(sources: &Sources, binary: &str, board: Board) -> Self {
        let path = |extension| sources.target.join(format!("kernels/{binary}-{board}.{extension}"));
        Self { elf: path("elf"), image: path("img") }
    }

    /// The file that is written last, and changes with each build.
    pub fn stamp(&self) -> PathBuf {
        self.image.with_extension("stamp")
    }

    fn is_whole(&self) -> bool {
        [&self.elf, &self.image, &self.stamp()].iter().all(|path| path.exists())
    }

    /// The result of an earlier [`build`](Self::build), whatever has happened to the sources since.
    pub fn last_built(sources: &Sources, binary: &str, board: Board) -> Option<Self> {
        Some(Self::place(sources, binary, board)).filter(Self::is_whole)
    }

    pub fn build(sources: &Sources, tools: &Tools, binary: &str, board: Board) -> Result<Self> {
        sources.require_target(tools, TARGET)?;
        let kernel = Self::place(sources, binary, board);

        // Cargo gives both boards' kernels one path.
        let _lock = lock(kernel.image.parent().expect("it is in the target folder"))?;
        let mut cargo = sources.cargo(&["build", "--package=cilica-kernel", "--profile=kernel", "--target", TARGET]);
        run_cargo(cargo.args(["--bin", binary, "--features", &board.to_string()]))
            .context("the kernel did not build")?;

        let built = sources.kernel_output().join(binary);
        let stamp = format!("{:?}", fs::metadata(&built).and_then(|file| file.modified()).at(&built)?);
        if !kernel.is_whole() || fs::read_to_string(kernel.stamp()).ok().as_ref() != Some(&stamp) {
            let elf = fs::read(&built).at(&built)?;
            replace(&kernel.image, &flatten(&elf).at(&built)?)?;
            replace(&kernel.elf, &elf)?;
            replace(&kernel.stamp(), stamp.as_bytes())?;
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
    pub fn flashed_elf(tools: &Tools, identity: u32) -> PathBuf {
        tools.cache.join(format!("flashed/{identity:08x}.elf"))
    }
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
