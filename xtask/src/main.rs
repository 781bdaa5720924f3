//! `cargo xtask`: one subcommand for each job, and one module for each subcommand.

mod bench;
mod conformance;
mod console;
mod deploy;
mod flash;
mod fuzz;
mod fuzz_readers;
mod kernel;
mod link;
mod options;
mod precompile;
mod profile;
mod qemu;
#[cfg(test)]
mod released;
mod setup;
mod test;
mod workspace;

use anyhow::Result;
use clap::{Parser, Subcommand};
use std::fmt::{self, Display};
use workspace::Workspace;

#[derive(Parser)]
#[command(name = "cargo xtask", bin_name = "cargo xtask", about)]
struct Cli {
    /// Install no missing tool, and print the commands that would
    #[arg(long, global = true)]
    no_install: bool,
    #[command(subcommand)]
    job: Job,
}

#[derive(Subcommand)]
enum Job {
    /// Run a program on an emulated board
    Qemu(qemu::Arguments),
    /// Run the checks and the tests
    Test(test::Arguments),
    /// Run the threaded programs again and again on four cores, under stress
    Soak(test::soak::Arguments),
    /// Compare generated C# programs with stock .NET, and shrink those that differ
    Fuzz(fuzz::Arguments),
    /// Fuzz the readers of assemblies, program images and the serial line, guided by coverage
    FuzzReaders(fuzz_readers::Arguments),
    /// Count the workloads' instructions, beside Mono's and gcc's
    Bench(bench::Arguments),
    /// Run a folder of self-checking programs, whose success is exit status 100, in each mode
    Conformance(conformance::Arguments),
    /// Put the kernel and a program on a Raspberry Pi 4's SD card
    Flash(flash::Arguments),
    /// Replace the program on a running board, over its serial port
    Deploy(deploy::Arguments),
    /// Be the console of a running board
    Monitor(deploy::MonitorArguments),
}

/// The user's input is at fault, and not this machine or its tools.
#[derive(Debug)]
pub struct Refusal(String);

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

pub fn refusal(message: impl Display) -> anyhow::Error {
    Refusal(message.to_string()).into()
}

fn run(cli: Cli) -> Result<i32> {
    let mut workspace = Workspace::new(!cli.no_install);
    if let Job::Qemu(qemu::Arguments { build, .. })
    | Job::Flash(flash::Arguments { build, .. })
    | Job::Deploy(deploy::Arguments { build, .. }) = &cli.job
    {
        workspace.dotnet = workspace.dotnet.with_configuration(build.configuration);
    }
    match cli.job {
        Job::Qemu(arguments) => qemu::run(&workspace, arguments),
        Job::Test(arguments) => test::run(&workspace, arguments),
        Job::Soak(arguments) => test::soak::run(&workspace, arguments),
        Job::Fuzz(arguments) => fuzz::run(&workspace, arguments),
        Job::FuzzReaders(arguments) => fuzz_readers::run(&workspace, arguments),
        Job::Bench(arguments) => bench::run(&workspace, arguments),
        Job::Conformance(arguments) => conformance::run(&workspace, arguments),
        Job::Flash(arguments) => flash::run(&workspace, arguments),
        Job::Deploy(arguments) => deploy::run(&workspace, arguments),
        Job::Monitor(arguments) => deploy::monitor(&workspace, arguments),
    }
}

fn main() {
    /// What a shell reports for a command whose reader has gone.
    const BROKEN_PIPE: i32 = 141;
    std::process::exit(run(Cli::parse()).unwrap_or_else(|error| {
        if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return BROKEN_PIPE;
        }
        eprintln!("error: {error:#}");
        let is_refusal =
            error.is::<Refusal>() || error.downcast_ref().is_some_and(cilica_pack::Error::is_refused_input);
        if is_refusal { cilica_wire::REFUSED } else { 1 }
    }))
}
