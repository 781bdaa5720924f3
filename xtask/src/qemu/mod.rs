//! `cargo xtask qemu`: runs a program on an emulated board.

mod emulator;
mod machine;

use crate::console::{Console, StatsFile};
use crate::kernel::{self, Kernel};
use crate::options::{self, BuildOptions, RunOptions};
use crate::workspace::{At, Workspace};
use anyhow::Result;
use clap::{Args, Parser};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use emulator::{Emulator, tie_to_this_thread};
pub use machine::Machine;

#[derive(Args)]
pub struct Arguments {
    /// A .cs, .fs or .il file, a project, a solution or its folder, a .dll or a program image [default: the tour]
    program: Option<PathBuf>,
    #[command(flatten)]
    pub build: BuildOptions,
    #[command(flatten)]
    run: Run,
    /// Write the counters to a file, as JSON
    #[arg(long, value_name = "FILE", long_help = counters_help())]
    stats: Option<PathBuf>,
    /// Print the hottest methods, and draw a flame graph in this SVG file; use it with --icount
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
}

fn counters_help() -> String {
    let lines = cilica_base::Counters::DESCRIPTIONS.iter().map(|(name, meaning)| format!("\n{name}: {meaning}"));
    "Write the counters to a file, as JSON\n".to_owned() + &lines.collect::<String>()
}

/// One run, as the command line, the tests and the benchmarks describe it.
#[derive(Parser, Clone)]
#[command(no_binary_name = true, args_override_self = true)]
pub struct Run {
    #[command(flatten)]
    pub machine: Machine,
    /// Stop the program after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = options::seconds)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub options: RunOptions,
}

/// All that a run produced.
pub struct Outcome {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
    pub counters: BTreeMap<String, u64>,
}

pub fn run(workspace: &Workspace, Arguments { program, mut run, stats, profile, .. }: Arguments) -> Result<i32> {
    if profile.is_some() {
        // Primes, so that samples do not fall in step with a loop.
        run.options
            .runtime
            .insert(0, format!("kernel.profile={}", if run.machine.icount { 20_011 } else { 1_000_003 }));
    }
    if run.machine.gdb {
        // An interpreted method has no address to be named by.
        run.options.mode.get_or_insert("jit".into());
        run.options.runtime.insert(0, "kernel.gdb=true".into());
    }
    run.machine.check(&run.options)?;
    let image = workspace.image(program.as_deref(), &run.options)?;
    let kernel = Kernel::build(workspace, kernel::WITH_RUNTIME, run.machine.board)?;
    let stats = stats.as_deref().map(StatsFile::create).transpose()?;
    let graph = profile.as_deref().map(|path| File::create(path).refused_at(path)).transpose()?;
    let mut console = Console::inherited(workspace, &kernel.elf, run.options.log)?;
    let status = run.attend(workspace, &kernel, Some(&image), &mut console)?;
    stats.map(|file| file.write(&console.counters)).transpose()?;
    graph.map(|file| console.profile.report(workspace, file)).transpose()?;
    Ok(status)
}

impl Run {
    pub fn from_words(words: &str) -> Result<Self> {
        Ok(Self::try_parse_from(shell_words::split(words)?)?)
    }

    fn attend(
        &self,
        workspace: &Workspace,
        kernel: &Kernel,
        image: Option<&Path>,
        console: &mut Console,
    ) -> Result<i32> {
        let (emulator, mut link) =
            Emulator::with_pipes(self.machine.command(workspace, kernel, image, &self.options)?)?;
        console.attend(&mut link, self.timeout)?.ok_or_else(|| emulator.failure())
    }

    pub fn capture(
        &self,
        workspace: &Workspace,
        kernel: &Kernel,
        image: Option<&Path>,
        input: &[u8],
    ) -> Result<Outcome> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let mut console = Console::new(&kernel.elf, Cursor::new(input.to_vec()), &mut stdout, &mut stderr);
        let status = self.attend(workspace, kernel, image, &mut console)?;
        let counters = console.counters.drain(..).collect();
        drop(console);
        Ok(Outcome { status, stdout, stderr: String::from_utf8_lossy(&stderr).into(), counters })
    }
}
