//! Runs on QEMU whose output is kept, for the tests and the benchmarks.

use crate::workspace::Workspace;
use anyhow::Result;
use cilica_launch::console::Console;
use cilica_launch::kernel::Kernel;
use cilica_launch::qemu::Run;
use clap::Parser;
use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;

/// All that a run produced.
pub struct Outcome {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub counters: BTreeMap<String, u64>,
    pub record: String,
}

pub trait Capture: Sized {
    /// `words` are options of `cargo xtask qemu`.
    fn from_words(words: &str) -> Result<Self>;
    fn capture(&self, workspace: &Workspace, kernel: &Kernel, image: Option<&Path>, input: &[u8]) -> Result<Outcome>;
}

impl Capture for Run {
    fn from_words(words: &str) -> Result<Self> {
        Ok(Self::try_parse_from(shell_words::split(words)?)?)
    }

    fn capture(&self, workspace: &Workspace, kernel: &Kernel, image: Option<&Path>, input: &[u8]) -> Result<Outcome> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let mut console = Console::new(&kernel.elf, Cursor::new(input.to_vec()), &mut stdout, &mut stderr);
        let status = self.attend(&workspace.tools, kernel, image, &mut console)?;
        let (counters, record) = (console.counters.drain(..).collect(), console.record());
        drop(console);
        Ok(Outcome { status, stdout, stderr: String::from_utf8_lossy(&stderr).into(), counters, record })
    }
}
