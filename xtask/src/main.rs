//! `cargo xtask`: one subcommand for each job, and one module for each subcommand.

mod bench;
mod capture;
mod conformance;
mod fuzz;
mod fuzz_readers;
#[cfg(unix)]
mod network;
mod options;
mod precompile;
#[cfg(test)]
mod released;
mod setup;
mod test;
mod train;
mod workspace;

use anyhow::Result;
use cilica_launch::{debug, deploy, error, flash, keys, qemu};
use clap::{Args, Parser, Subcommand};
use options::BuildOptions;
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
    /// Run a program, by default the tour, on an emulated board
    Qemu(WithBuild<qemu::Arguments>),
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
    /// Choose the methods of the precompiled library again
    Train,
    /// Run a folder of self-checking programs, whose success is exit status 100, in each mode
    Conformance(conformance::Arguments),
    /// Put the kernel and a program, by default the tour, on a Raspberry Pi 4's SD card
    Flash(WithBuild<flash::Arguments>),
    /// Replace the program on a running board, over its serial port
    Deploy(WithBuild<deploy::Arguments>),
    /// Be the console of a running board
    Monitor(deploy::MonitorArguments),
    /// Be a debug adapter for an editor, on standard input and output
    Debug,
    /// Make a pair of keys for signing updates
    Keygen(keys::GenerateArguments),
    /// Write a program's image with a signature, for a card that was flashed with a public key
    Sign(keys::SignArguments),
    /// Join standard input and output to a port of 127.0.0.1, for the tests
    #[cfg(unix)]
    #[command(hide = true)]
    Relay { port: u16 },
}

/// The arguments of a job that builds a program.
#[derive(Args)]
struct WithBuild<T: Args> {
    #[command(flatten)]
    arguments: T,
    #[command(flatten)]
    build: BuildOptions,
}

fn run(cli: Cli) -> Result<i32> {
    let mut workspace = Workspace::new(!cli.no_install);
    if let Job::Qemu(WithBuild { build, .. })
    | Job::Flash(WithBuild { build, .. })
    | Job::Deploy(WithBuild { build, .. }) = &cli.job
    {
        workspace.dotnet = workspace.dotnet.with_configuration(build.configuration);
    }
    match cli.job {
        Job::Qemu(WithBuild { arguments, .. }) => qemu::run(&workspace, arguments),
        Job::Test(arguments) => test::run(&workspace, arguments),
        Job::Soak(arguments) => test::soak::run(&workspace, arguments),
        Job::Fuzz(arguments) => fuzz::run(&workspace, arguments),
        Job::FuzzReaders(arguments) => fuzz_readers::run(&workspace, arguments),
        Job::Bench(arguments) => bench::run(&workspace, arguments),
        Job::Train => train::run(&workspace),
        Job::Conformance(arguments) => conformance::run(&workspace, arguments),
        Job::Flash(WithBuild { arguments, .. }) => flash::run(&workspace, arguments),
        Job::Deploy(WithBuild { arguments, .. }) => deploy::run(&workspace, arguments),
        Job::Monitor(arguments) => deploy::monitor(&workspace, arguments),
        Job::Debug => {
            workspace.dotnet = workspace.dotnet.with_configuration(cilica_pack::BuildConfiguration::Debug);
            debug::run(&workspace)
        }
        Job::Keygen(arguments) => keys::generate(arguments),
        Job::Sign(arguments) => keys::sign(&workspace, arguments),
        #[cfg(unix)]
        Job::Relay { port } => network::relay::run(port),
    }
}

fn main() {
    std::process::exit(run(Cli::parse()).unwrap_or_else(|error| {
        error::report(&error, error.downcast_ref().is_some_and(cilica_pack::Error::is_refused_input))
    }))
}
