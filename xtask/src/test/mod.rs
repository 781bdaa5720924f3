//! `cargo xtask test`: Cargo's checks, then everything that runs on QEMU.

mod cargo;
mod casts;
mod command_line;
mod corpus;
mod cryptography;
#[cfg(unix)]
mod debugger;
mod declarations;
#[cfg(unix)]
mod deploy;
pub mod embedding;
mod examples;
mod files;
mod imports;
mod installed;
mod kernel;
mod machine_code;
#[cfg(unix)]
mod network;
mod packages;
mod process;
mod raspberry_pi;
mod runner;
#[cfg(unix)]
mod serial_port;
pub mod soak;
#[cfg(unix)]
mod tls;
#[cfg(unix)]
mod unattended;

use crate::options::HangTimeout;
use crate::workspace::Workspace;
use anyhow::Result;
use clap::Args;
use runner::{Context, Tally};

#[derive(Args)]
pub struct Arguments {
    /// Run only the tests whose names contain one of these
    filters: Vec<String>,
    /// Run only the corpus, all of it, in this mode or stress setting; repeatable
    #[arg(long, value_name = "SETTING", value_parser = corpus::setting_names())]
    mode: Vec<String>,
    /// Run the corpus in every setting, passing over what an unfinished run of the same build has passed
    #[arg(long)]
    full: bool,
    /// Print the tests' names, and run none
    #[arg(long)]
    list: bool,
    /// How many emulators run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<std::num::NonZero<usize>>,
    #[command(flatten)]
    hang_timeout: HangTimeout,
    /// Write what stock .NET prints to each chosen program's .expected file, and run no test
    #[arg(long)]
    bless: bool,
}

impl Arguments {
    fn wants(&self, name: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter))
    }
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<i32> {
    let programs = corpus::programs(workspace)?;
    if arguments.bless {
        programs
            .iter()
            .filter(|program| arguments.wants(&program.name))
            .try_for_each(|program| program.bless(workspace))?;
        return Ok(0);
    }

    let mut steps = cargo::steps(arguments.full);
    let mut tests = [
        kernel::tests(),
        machine_code::tests(),
        casts::tests(arguments.full),
        command_line::tests(),
        raspberry_pi::tests(arguments.full),
        files::tests(arguments.full),
        cryptography::tests(),
        #[cfg(unix)]
        tls::tests(arguments.full),
        #[cfg(unix)]
        deploy::tests(arguments.full),
        #[cfg(unix)]
        debugger::tests(arguments.full),
        #[cfg(unix)]
        unattended::tests(arguments.full),
        #[cfg(unix)]
        serial_port::tests(),
        #[cfg(unix)]
        network::tests(arguments.full),
        embedding::tests(arguments.full),
        examples::tests(arguments.full),
        installed::tests(arguments.full),
    ]
    .into_iter()
    .flatten()
    .collect::<Vec<_>>();
    if !arguments.mode.is_empty() {
        (steps, tests) = Default::default();
    }
    tests.extend(corpus::tests(&programs, &arguments));
    steps.retain(|step| arguments.wants(step.name));
    tests.retain(|test| arguments.wants(&test.name));
    if steps.is_empty() && tests.is_empty() {
        return Err(cilica_launch::error::refusal(format!(
            "no test is named like {:?}; --list shows them",
            arguments.filters
        )));
    }
    if arguments.list {
        steps
            .iter()
            .map(|step| step.name)
            .chain(tests.iter().map(|test| &*test.name))
            .for_each(|name| println!("{name}"));
        return Ok(0);
    }

    let mut tally = Tally::default();
    steps.iter().for_each(|step| step.run(workspace, &mut tally));
    let jobs = arguments.jobs.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    runner::run(&Context::new(workspace, arguments.hang_timeout.timeout), &tests, jobs, arguments.full, &mut tally)?;
    Ok(tally.finish())
}
