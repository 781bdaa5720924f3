//! `cilica run`: the interpreter on the build machine.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::ExitCode;

use cilica_pack::Toolchain;
use runtime_core::{HostPlatform, Options, Runtime};

use crate::{Failure, REFUSED};

/// An interpreted frame is several times the size of a compiled one, more so in a debug build.
const STACK_SIZE: usize = 256 << 20;

#[derive(clap::Args)]
pub struct Arguments {
    program: PathBuf,
    /// A runtime option; repeatable
    #[arg(short = 'X', value_name = "KEY=VALUE")]
    options: Vec<String>,
    /// Write the counters, as one flat JSON object
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    /// The program's arguments
    #[arg(last = true)]
    args: Vec<String>,
}

pub fn run(
    toolchain: &Toolchain,
    Arguments { program, options: texts, stats, args }: Arguments,
) -> Result<ExitCode, Failure> {
    let mut options = Options::default();
    for text in &texts {
        options.set(text).map_err(|cause| Failure { message: cause.to_string(), status: REFUSED })?;
    }
    let image = toolchain.pack(&program)?;
    let image = fs::read(&image).map_err(|cause| Failure::about(&image, cause))?;
    // Opened first, so that a bad path does not cost a whole run.
    let stats =
        stats.map(|path| File::create(&path).map_err(|cause| Failure::about(&path, cause)).map(|file| (file, path)));
    let stats = stats.transpose()?;

    let args: Vec<_> = args.iter().map(String::as_str).collect();
    let finished = HostPlatform::on_stack(STACK_SIZE, || {
        let outcome = Runtime::scope(&HostPlatform::default(), options, &image, |runtime| {
            Ok((runtime.run_main(&args), runtime.counters().iter().collect::<BTreeMap<_, _>>()))
        });
        let (status, counters) = outcome.map_err(|cause| Failure::about(&program, cause))?;
        if let Some((file, path)) = stats {
            serde_json::to_writer_pretty(file, &counters).map_err(|cause| Failure::about(&path, cause))?;
        }
        // The system keeps only the low byte, as it does for .NET.
        Ok(ExitCode::from(status as u8))
    });
    finished.map_err(|cause| Failure { message: format!("cannot start the program's thread: {cause}"), status: 1 })?
}
