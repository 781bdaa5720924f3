//! `qemu`: runs a program on an emulated board.

#[cfg(target_os = "linux")]
mod backlog;
mod emulator;
mod machine;
mod network;

use crate::Front;
use crate::console::{Console, Link, StatsFile};
use crate::error::At;
use crate::kernel::Kernel;
use crate::options::{self, RunOptions};
use crate::tools::Tools;
use anyhow::Result;
use cilica_wire::Message;
use clap::{Args, Parser};
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use emulator::Emulator;
pub use machine::Machine;
pub use network::{Network, PublishedPort};

/// How long a board that was told to end its program gets to write its disk, in case it no longer answers.
const LAST_WRITES: Duration = Duration::from_secs(5);

const LEAST_MEMORY_FOR_LIBRARY: usize = 128 << 20;

#[derive(Args)]
pub struct Arguments {
    /// A .cs, .fs or .il file, a project, a solution or its folder, a .dll or a program image
    program: Option<PathBuf>,
    #[command(flatten)]
    run: Run,
    /// Write the counters to a file, as JSON
    #[arg(long, value_name = "FILE", long_help = counters_help())]
    stats: Option<PathBuf>,
    /// Print the hottest methods, and draw a flame graph in this SVG file; use it with --icount
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Make a trial run for the mode, and write the methods that it used to this file, for `-X aot.record=FILE`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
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

/// A run whose program and kernel have been built, and whose files are open.
pub(crate) struct Prepared {
    pub run: Run,
    pub image: PathBuf,
    pub kernel: Kernel,
    stats: Option<StatsFile>,
    graph: Option<File>,
    record: Option<(File, PathBuf)>,
}

impl Arguments {
    pub(crate) fn prepare(self, front: &dyn Front) -> Result<Prepared> {
        let Self { program, mut run, stats, profile, record } = self;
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
        if record.is_some() {
            run.options.make_trial()?;
        }
        run.machine.check(&run.options)?;
        let image = front.image(program.as_deref(), &run.packing())?;
        let kernel = front.kernel(run.machine.board)?;
        let stats = stats.as_deref().map(StatsFile::create).transpose()?;
        let graph = profile.as_deref().map(|path| File::create(path).refused_at(path)).transpose()?;
        let record = record.map(|path| File::create(&path).refused_at(&path).map(|file| (file, path))).transpose()?;
        Ok(Prepared { run, image, kernel, stats, graph, record })
    }
}

impl Prepared {
    /// Writes the files that were asked for, once the program has ended.
    pub fn report(self, front: &dyn Front, console: &Console) -> Result<()> {
        self.stats.map(|file| file.write(&console.counters)).transpose()?;
        self.graph.map(|file| console.profile.report(front, file)).transpose()?;
        self.record.map(|(mut file, path)| file.write_all(console.record().as_bytes()).at(&path)).transpose().map(drop)
    }
}

pub fn run(front: &dyn Front, arguments: Arguments) -> Result<i32> {
    let prepared = arguments.prepare(front)?;
    let Prepared { run, image, kernel, .. } = &prepared;
    let mut console = Console::inherited(front, &kernel.elf, run.options.log)?;
    let (emulator, mut link) = run.start(front.tools(), kernel, Some(image))?;
    pass_signals_on(&link)?;
    let status = console.attend(&mut link, run.timeout)?.ok_or_else(|| emulator.failure())?;
    prepared.report(front, &console).map(|()| status)
}

/// The board ends its program at the second signal, or at the first if the program does not listen.
fn pass_signals_on(link: &Link) -> Result<()> {
    let (sender, mut is_second) = (link.sender.clone(), false);
    Ok(crate::signals::listen(move |number| {
        sender.send(Message::Signal { number });
        if std::mem::replace(&mut is_second, true) {
            std::thread::sleep(LAST_WRITES);
            std::process::exit(128 + i32::from(number));
        }
    })?)
}

impl Run {
    /// The options for its image. A small machine does better to keep the memory that the precompiled library takes.
    pub fn packing(&self) -> RunOptions {
        let prefers_library = self.machine.memory.is_none_or(|size| size >= LEAST_MEMORY_FOR_LIBRARY);
        RunOptions { prefers_library, ..self.options.clone() }
    }

    pub fn start(&self, tools: &Tools, kernel: &Kernel, image: Option<&Path>) -> Result<(Emulator, Link)> {
        let qemu = self.machine.command(tools, kernel, image, &self.options)?;
        let (emulator, link) = Emulator::with_pipes_before(qemu, &self.machine.second_uart())?;
        emulator.lengthen_backlogs(&self.machine.network.publish);
        Ok((emulator, link))
    }

    /// Boots the machine, and serves its program until that ends.
    pub fn attend(&self, tools: &Tools, kernel: &Kernel, image: Option<&Path>, console: &mut Console) -> Result<i32> {
        let (emulator, mut link) = self.start(tools, kernel, image)?;
        console.attend(&mut link, self.timeout)?.ok_or_else(|| emulator.failure())
    }
}
