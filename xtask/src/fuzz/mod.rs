//! `cargo xtask fuzz`: generates C#, compares each mode with stock .NET, and shrinks what differs.

mod generate;
mod grammar;
mod random;
mod scope;
mod shrink;
mod tree;
mod trial;

use crate::capture::Capture;
use crate::options::HangTimeout;
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use cilica_launch::Front;
use cilica_launch::error::At;
use cilica_launch::kernel::Kernel;
use cilica_launch::options::Board;
use cilica_launch::qemu::Run;
use clap::Args;
use clap::builder::PossibleValuesParser;
use std::fs;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Instant;
use trial::{SETTINGS, Setting, Trial};

/// With fewer cases, a setting may well find no loop to enter or no frame to deoptimize.
const CASES_THAT_PROVE_A_SETTING: usize = 20;
/// How many crashes a trial of the shrinker waits for.
const BOOTS_WHILE_SHRINKING: usize = 6;

#[derive(Args)]
pub struct Arguments {
    /// The seed of the first case
    #[arg(long, default_value = "0")]
    seed: u32,
    /// How many cases to run, with the seeds that follow
    #[arg(long, value_name = "N", default_value = "200")]
    cases: NonZero<u32>,
    /// How many cases go into one program
    #[arg(long, value_name = "N", default_value = "200")]
    batch: NonZero<usize>,
    /// Run in this setting; repeatable [default: all]
    #[arg(long, value_name = "SETTING", value_parser = PossibleValuesParser::new(SETTINGS.iter().map(|setting| setting.name)))]
    mode: Vec<String>,
    /// Shrink at most this many of the cases that differ
    #[arg(long, value_name = "N", default_value = "3")]
    shrink: usize,
    /// A runtime option for every setting; repeatable
    #[arg(short = 'X', value_name = "KEY=VALUE")]
    runtime: Vec<String>,
    #[command(flatten)]
    hang_timeout: HangTimeout,
}

struct Fuzzer<'a> {
    workspace: &'a Workspace,
    arguments: &'a Arguments,
    kernel: Kernel,
    folder: PathBuf,
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<i32> {
    let is_chosen =
        |setting: &&Setting| arguments.mode.is_empty() || arguments.mode.iter().any(|name| name == setting.name);
    let settings: Vec<_> = SETTINGS.iter().filter(is_chosen).collect();
    arguments.run_in(settings[0])?.options.command_line()?;
    let folder = workspace.target().join("fuzz");
    fs::create_dir_all(&folder).at(&folder)?;
    let kernel = workspace.kernel(Board::Virt)?;
    let fuzzer = Fuzzer { workspace, arguments: &arguments, kernel, folder };

    let start = u64::from(arguments.seed);
    let end = start + u64::from(arguments.cases.get());
    let mut failures = Vec::new();
    for first in (start..end).step_by(arguments.batch.get()) {
        let seeds: Vec<_> = (first..end).take(arguments.batch.get()).collect();
        failures.extend(fuzzer.batch(&seeds, &settings)?);
    }
    for &(seed, setting) in failures.iter().take(arguments.shrink) {
        fuzzer.shrink(seed, setting)?;
    }
    println!("{} cases in {} settings, {} differ", arguments.cases, settings.len(), failures.len());
    Ok(i32::from(!failures.is_empty()))
}

impl Arguments {
    fn run_in(&self, setting: &Setting) -> Result<Run> {
        let mut run = Run::from_words(&format!("--cores 1 {}", setting.options))?;
        run.options.runtime.extend(self.runtime.iter().cloned());
        run.timeout = Some(self.hang_timeout.timeout);
        Ok(run)
    }
}

impl Fuzzer<'_> {
    /// Gives each seed that differs, with the first setting in which it does.
    fn batch(&self, seeds: &[u64], settings: &[&'static Setting]) -> Result<Vec<(u64, &'static Setting)>> {
        let range = format!("{}-{}", seeds[0], seeds[seeds.len() - 1]);
        let source = self.folder.join(format!("seeds-{range}.cs"));
        let cases: Vec<_> = seeds.iter().map(|&seed| generate::case(seed)).collect();
        let trial = Trial::prepare(self.workspace, &source, &cases)?;
        let mut failures = Vec::new();
        for &setting in settings {
            let start = Instant::now();
            let result = trial.compare(&self.kernel, setting, self.arguments.run_in(setting)?, cases.len())?;
            let verdict = if result.differences.is_empty() { "ok    " } else { "FAILED" };
            println!("{verdict} seeds {range} [{}] ({:.1} s)", setting.name, start.elapsed().as_secs_f64());
            let is_proved = result.took_effect || cases.len() < CASES_THAT_PROVE_A_SETTING;
            ensure!(is_proved || !result.differences.is_empty(), "`{}` stayed 0 in {}", setting.proof, setting.name);
            for difference in result.differences {
                let seed = seeds[difference.case];
                println!("       seed {seed}: {}", difference.account.replace('\n', "\n       "));
                if failures.iter().all(|&(known, _)| known != seed) {
                    failures.push((seed, setting));
                }
            }
        }
        if failures.is_empty() {
            fs::remove_file(&source).at(&source)?;
        }
        Ok(failures)
    }

    fn shrink(&self, seed: u64, setting: &Setting) -> Result<()> {
        let source = self.folder.join(format!("seed-{seed}.cs"));
        let failing = |cases: &[tree::Node]| {
            let trial = Trial::prepare(self.workspace, &source, cases)?;
            let result =
                trial.compare(&self.kernel, setting, self.arguments.run_in(setting)?, BOOTS_WHILE_SHRINKING)?;
            Ok((result.differences.iter().map(|difference| difference.case).collect::<Vec<_>>(), result.reached))
        };
        println!("Shrinking seed {seed} [{}]", setting.name);
        let small = [shrink::shrink(generate::case(seed), failing)?];
        if failing(&small)?.0.is_empty() {
            println!("It differs only after the cases before it. Their program is in {}", self.folder.display());
        } else {
            let (program, extra) = (source.to_string_lossy(), self.arguments.runtime.iter());
            let words = shell_words::join([&*program].into_iter().chain(extra.flat_map(|option| ["-X", option])));
            println!("{}\ncargo xtask qemu {words} --cores 1 {}\n", tree::class(0, &small[0]), setting.options);
        }
        Ok(())
    }
}
