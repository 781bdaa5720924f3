//! `cilica run`: the interpreter on the build machine.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use cilica_launch::error::{At, refusal};
use cilica_pack::Toolchain;
use runtime_core::{HostPlatform, Options, Runtime};

use crate::services;

/// An interpreted frame is several times the size of a compiled one, more so in a debug build.
const STACK_SIZE: usize = 256 << 20;

const TIMED_OUT: i32 = 124;
/// How long a program that has run out of time gets to unwind. A thread that waits inside a service may never do so.
const LAST_MOMENTS: Duration = Duration::from_secs(3);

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
    /// Stop the program after this long, with status 124, and print where each thread was
    #[arg(long, value_name = "SECONDS", value_parser = cilica_launch::options::seconds)]
    timeout: Option<Duration>,
    /// After a time-out, show the runtime's own threads and frames too
    #[arg(long, requires = "timeout")]
    all_frames: bool,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<String>,
}

pub fn run(
    toolchain: &Toolchain,
    Arguments { program, options: texts, disk, variables, stats, timeout, all_frames, args }: Arguments,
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
            let status =
                timeout.map_or_else(|| runtime.run_main(&args), |limit| run_within(runtime, &args, limit, all_frames));
            (status, runtime.counters().iter().collect::<BTreeMap<_, _>>())
        })?;
        let (status, counters) = outcome.refused_at(&program)?;
        if let Some((file, path)) = stats {
            serde_json::to_writer_pretty(file, &counters).refused_at(&path)?;
        }
        Ok(status)
    });
    finished.context("cannot start the program's thread")?
}

fn run_within(runtime: &Runtime, args: &[&str], limit: Duration, has_all_frames: bool) -> i32 {
    let (running, ended) = mpsc::channel::<()>();
    let watch = move || {
        let outlasts = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        if !outlasts(limit) {
            return false;
        }
        let mut dump = String::new();
        _ = runtime.write_dump(&mut dump, has_all_frames);
        eprint!("error: the program did not end within {limit:?}\n{dump}");
        runtime.terminate();
        if outlasts(LAST_MOMENTS) {
            process::exit(TIMED_OUT);
        }
        true
    };
    thread::scope(|scope| {
        let (watcher, status) = (scope.spawn(watch), runtime.run_main(args));
        drop(running);
        if watcher.join().expect("the watcher does not panic") { TIMED_OUT } else { status }
    })
}
