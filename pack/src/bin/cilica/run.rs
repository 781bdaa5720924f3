//! `cilica run`: the interpreter on the build machine.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};
use cilica_launch::error::{At, refusal};
use cilica_pack::Toolchain;
use runtime_core::{HostPlatform, Options};

use crate::services;

/// An interpreted frame is several times the size of a compiled one, more so in a debug build.
const STACK_SIZE: usize = 256 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    program: PathBuf,
    /// A runtime option; repeatable
    #[arg(short = 'X', value_name = "KEY=VALUE")]
    options: Vec<String>,
    /// A raw disk image with a FAT volume, which becomes `/`; made if it is missing
    #[arg(long, value_name = "FILE")]
    disk: Option<PathBuf>,
    /// An environment variable for the program; repeatable
    #[arg(long = "env", value_name = "KEY=VALUE", value_parser = cilica_launch::options::variable)]
    variables: Vec<String>,
    /// Write the counters, as one flat JSON object
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<String>,
}

pub fn run(
    toolchain: &Toolchain,
    Arguments { program, options: texts, disk, variables, stats, args }: Arguments,
) -> Result<i32> {
    let mut options = Options::default();
    for text in &texts {
        options.set(text).map_err(refusal)?;
    }
    let image = toolchain.pack(&program)?;
    let image = fs::read(&image).refused_at(&image)?;
    // Opened first, so that a bad path does not cost a whole run.
    let stats = stats.map(|path| File::create(&path).refused_at(&path).map(|file| (file, path)));
    let stats = stats.transpose()?;

    let args: Vec<_> = args.iter().map(String::as_str).collect();
    let finished = HostPlatform::on_stack(STACK_SIZE, || {
        let outcome = services::with_runtime(options, &image, disk.as_deref(), &variables, |runtime| {
            (runtime.run_main(&args), runtime.counters().iter().collect::<BTreeMap<_, _>>())
        })?;
        let (status, counters) = outcome.refused_at(&program)?;
        if let Some((file, path)) = stats {
            serde_json::to_writer_pretty(file, &counters).refused_at(&path)?;
        }
        Ok(status)
    });
    finished.context("cannot start the program's thread")?
}
