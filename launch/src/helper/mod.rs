//! The filters that run in a process of their own, so that a checkout builds them only when a run needs one.

mod logs;

use anyhow::Result;
use inferno::flamegraph;
use std::io;
use std::path::PathBuf;

#[derive(clap::Parser)]
pub enum Job {
    /// Print the logs that arrive on standard input
    Logs { kernel_elf: PathBuf },
    /// Turn folded stacks on standard input into a flame graph on standard output
    Flame,
}

impl Job {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Logs { kernel_elf } => logs::print(&kernel_elf),
            Self::Flame => {
                let mut options = flamegraph::Options::default();
                options.deterministic = true;
                Ok(flamegraph::from_reader(&mut options, io::stdin().lock(), io::BufWriter::new(io::stdout().lock()))?)
            }
        }
    }
}
