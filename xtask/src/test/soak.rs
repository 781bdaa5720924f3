//! `cargo xtask soak`: the threaded programs, many times over, with a new seed for the stress settings each time.

use super::corpus::{self, Program};
use super::declarations::Assertion;
use super::runner::{self, Context, Tally, Test};
use crate::options::HangTimeout;
use crate::workspace::Workspace;
use anyhow::Result;
use clap::Args;

const THREADED: &[&str] = &["/threads/", "ladder/e_threads", "mechanisms/supers", "apps/async_pipeline"];
const MODES: [&str; 2] = ["tiered", "jit"];

#[derive(Args)]
pub struct Arguments {
    /// Run only the programs whose names contain one of these
    filters: Vec<String>,
    /// How many times each program runs
    #[arg(long, value_name = "N", default_value_t = 100)]
    rounds: u32,
    /// The seed of the first round; each later one takes the next
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u32,
    #[command(flatten)]
    hang_timeout: HangTimeout,
    /// How many emulators run at once
    #[arg(long, short, value_name = "N", default_value = "1")]
    jobs: std::num::NonZero<usize>,
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<i32> {
    let is_chosen = |program: &Program| {
        THREADED.iter().any(|part| program.name.contains(part))
            && (arguments.filters.is_empty() || arguments.filters.iter().any(|part| program.name.contains(part)))
    };
    let programs: Vec<_> = corpus::programs(workspace)?.into_iter().filter(is_chosen).collect();
    if programs.is_empty() {
        return Err(cilica_launch::error::refusal(format!(
            "no threaded program is named like {:?}",
            arguments.filters
        )));
    }
    let seeds = (0..arguments.rounds).map(|round| arguments.seed.wrapping_add(round));
    let tests = seeds.flat_map(|seed| programs.iter().map(move |program| stressed(program, seed)));

    let mut tally = Tally::default();
    let tests = tests.collect::<Result<Vec<_>>>()?;
    runner::run(
        &Context::new(workspace, arguments.hang_timeout.timeout),
        &tests,
        arguments.jobs.into(),
        false,
        &mut tally,
    )?;
    Ok(tally.finish())
}

/// Its name holds the options that repeat it.
fn stressed(program: &Program, seed: u32) -> Result<Test> {
    let mode = MODES[seed as usize % MODES.len()];
    let mut options = format!("--cores 4 --mode {mode} -X seed={seed} -X deopt.stress=true");
    // In tiered mode a short program may compile nothing.
    let mut counters = if mode == "jit" { "deopt.frames_shared > 0," } else { "" }.to_owned();
    if !program.skips("gc-stress") {
        options += " -X gc.stress=true";
        counters += "gc.collections > 0";
    }
    Ok(program.test(&options, &options, Assertion::list(&counters)?))
}
