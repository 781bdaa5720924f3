//! `cargo xtask bench`: counts instructions. Each part prints its own figures, and `docs/performance.md` explains them.

mod apps;
mod chart;
mod compiler;
mod corpus;
#[cfg(unix)]
mod debugger;
mod embedding;
mod locals;
mod pauses;
mod probes;
#[cfg(unix)]
mod web;
mod workloads;

use crate::capture::{Capture, Outcome};
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use cilica_launch::Front;
use cilica_launch::error::{At, refusal};
use cilica_launch::qemu::Run;
use clap::Args;
use std::path::{Path, PathBuf};

const EVERY_RUN: &str = "--icount --cores 1 --timeout 1800";

type Part = (&'static str, fn(&Bench<'_>) -> Result<()>);

/// What is measured besides the workloads and the probes.
const PARTS: &[Part] = &[
    ("host-calls", |bench| embedding::calls(bench.workspace)),
    ("feature-sizes", |bench| embedding::feature_sizes(bench.workspace)),
    ("kernel-size", kernel_size),
    ("pauses", pauses::measure),
    ("compile-time", compiler::scaling),
    ("budgets", compiler::budgets),
    ("compile-memory", corpus::compile_memory),
    ("blob", corpus::blob),
    #[cfg(unix)]
    ("debugger", debugger::overhead),
    #[cfg(unix)]
    ("web", web::measure),
];

#[derive(Args)]
pub struct Arguments {
    /// Run only the workloads and parts whose names contain one of these; `workloads` and `apps` name those suites
    filters: Vec<String>,
    /// Draw the figures of `apps`, or of `pauses`, in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    run: Run,
}

struct Bench<'w> {
    workspace: &'w Workspace,
    /// What the user asked of every run.
    run: Run,
    chart: Option<PathBuf>,
}

impl Bench<'_> {
    /// The user's options, and `words` where those say nothing.
    fn options(&self, words: &str) -> Result<Run> {
        let (mut run, user) = (Run::from_words(&format!("{EVERY_RUN} {words}"))?, self.run.clone());
        run.timeout = user.timeout.or(run.timeout);
        run.machine.memory = user.machine.memory.or(run.machine.memory);
        if user.machine.board != Default::default() {
            (run.machine.board, run.machine.memory) = (user.machine.board, None);
        }
        run.options.cores = user.options.cores.or(run.options.cores);
        run.options.mode = user.options.mode.or(run.options.mode);
        run.options.runtime.extend(user.options.runtime);
        run.options.compile_command.extend(user.options.compile_command);
        Ok(run)
    }

    fn capture(&self, program: &Path, words: &str) -> Result<Outcome> {
        let mut run = self.options(words)?;
        let folder = tempfile::tempdir()?;
        run.machine.disk = run.machine.disk.map(|name| folder.path().join(name));
        run.machine.check(&run.options)?;

        let kernel = self.workspace.kernel(run.machine.board)?;
        run.capture(self.workspace, &kernel, Some(&self.workspace.image(Some(program), &run.packing())?), b"")
    }

    fn succeed(&self, program: &Path, words: &str) -> Result<Outcome> {
        let outcome = self.capture(program, words)?;
        ensure!(outcome.status == 0, "{} ended with status {}:\n{}", program.display(), outcome.status, outcome.stderr);
        Ok(outcome)
    }
}

pub fn run(workspace: &Workspace, Arguments { filters, chart, run }: Arguments) -> Result<i32> {
    run.machine.check(&run.options)?;
    let wants = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));

    let is_all = |suite: &str| filters.iter().any(|filter| filter == suite);
    let peers = workloads::Peers::read(workspace, |name| wants(name) || is_all("workloads"))?;
    let apps = apps::read(workspace, |name| filters.is_empty() || is_all(name) || is_all("apps"))?;
    let probes: Vec<_> = probes::list(workspace)?.into_iter().filter(|probe| wants(&probe.name)).collect();
    let parts = PARTS.iter().filter(|(name, _)| filters.is_empty() || is_all(name));
    if peers.is_empty() && apps.is_empty() && probes.is_empty() && parts.clone().next().is_none() {
        return Err(refusal(format!("no workload or part is named like {filters:?}")));
    }

    if chart.is_some() && !apps.is_empty() && parts.clone().any(|(name, _)| *name == "pauses") {
        return Err(refusal("`--chart` names one file, so ask for only one of `apps` and `pauses`"));
    }

    let bench = Bench { workspace, run, chart };
    if !peers.is_empty() {
        let rows = peers.compare(&bench, "")?;
        workloads::print(&rows);
        peers.require_all(&rows)?;
    }
    if !apps.is_empty() {
        let rows = apps::compare(&bench, apps)?;
        if let Some(path) = &bench.chart {
            std::fs::write(path, chart::draw(&rows)).refused_at(path)?;
        }
    }
    probes.iter().try_for_each(|probe| probe.run(&bench))?;
    parts.into_iter().try_for_each(|(_, measure)| measure(&bench))?;
    Ok(0)
}

fn kernel_size(bench: &Bench<'_>) -> Result<()> {
    let kernel = bench.workspace.kernel(bench.run.machine.board)?;
    let (code, whole) = (kernel.code_size()? >> 10, kernel.image.metadata()?.len() >> 10);
    println!("\nkernel-size\n  code {code} KiB, whole image {whole} KiB");
    Ok(())
}
