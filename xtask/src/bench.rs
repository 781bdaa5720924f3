//! `cargo xtask bench`: counts the instructions of the workloads in `bench/`, and prints them beside the peers'.

use crate::kernel::{self, Kernel};
use crate::qemu::Run;
use crate::refusal;
use crate::workspace::{At, Workspace};
use anyhow::{Context, Result, ensure};
use clap::Args;
use std::fs;
use std::path::Path;
use std::time::Duration;

#[derive(Args)]
pub struct Arguments {
    /// Run only the workloads whose names contain one of these
    filters: Vec<String>,
    #[command(flatten)]
    run: Run,
}

/// One line of the harness's output, or of `peers.txt` after the peer's name.
struct Figures {
    workload: String,
    checksum: String,
    first: f64,
    steady: f64,
}

impl Figures {
    fn parse(line: &str) -> Result<Self> {
        let words: Vec<_> = line.split_whitespace().collect();
        let [workload, checksum, first, steady] = words[..] else { anyhow::bail!("`{line}` is not a line of figures") };
        Ok(Self {
            workload: workload.into(),
            checksum: checksum.into(),
            first: first.parse()?,
            steady: steady.parse()?,
        })
    }
}

fn figures_of(peer: &str, table: &str) -> Result<Vec<Figures>> {
    table.lines().filter_map(|line| line.strip_prefix(peer)).map(Figures::parse).collect()
}

pub fn run(workspace: &Workspace, Arguments { filters, mut run }: Arguments) -> Result<i32> {
    let folder = workspace.root.join("bench");
    let peers = fs::read_to_string(folder.join("peers.txt")).at(&folder)?;
    let (mut mono, gcc) = (figures_of("mono ", &peers)?, figures_of("gcc ", &peers)?);
    let is_wanted = |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    mono.retain(|figures| is_wanted(&figures.workload));
    if mono.is_empty() && !is_wanted("startup") {
        return Err(refusal(format!("no workload is named like {filters:?}")));
    }

    run.machine.icount = true;
    run.options.cores.get_or_insert(1);
    run.timeout.get_or_insert(Duration::from_secs(900));
    run.machine.check(&run.options)?;
    let kernel = Kernel::build(workspace, kernel::WITH_RUNTIME, run.machine.board)?;

    let mut is_sound = true;
    if !mono.is_empty() {
        // One boot runs them all in order, as the peers did: the first runs share what earlier workloads compiled.
        let image = workspace.dotnet.pack(folder.join("workloads"))?;
        let ours = measure(workspace, &kernel, &image, &run, &mono);
        is_sound = print_table(&ours?, &mono, &gcc);
    }
    if is_wanted("startup") {
        run.machine.memory = run.machine.memory.or((run.machine.board == Default::default()).then_some(32 << 20));
        let outcome = run.capture(workspace, &kernel, Some(&workspace.dotnet.pack(folder.join("startup.cs"))?), b"")?;
        ensure!(outcome.status == 0, "startup.cs ended with status {}:\n{}", outcome.status, outcome.stderr);
        let elapsed = outcome.counters.get("run.elapsed_ns").context("the run gave no counters")?;
        println!("One interpolated line, from reset: {:.1} million instructions", *elapsed as f64 / 1e6);
        println!("The kernel's image: {} KiB", fs::metadata(&kernel.image)?.len() / 1024);
    }
    Ok(i32::from(!is_sound))
}

fn measure(
    workspace: &Workspace,
    kernel: &Kernel,
    image: &Path,
    run: &Run,
    wanted: &[Figures],
) -> Result<Vec<Figures>> {
    let mut run = run.clone();
    run.options.arguments = wanted.iter().map(|figures| figures.workload.clone()).collect();
    eprintln!("Running {}", run.options.arguments.join(", "));
    let outcome = run.capture(workspace, kernel, Some(image), b"")?;
    eprint!("{}", outcome.stderr);
    String::from_utf8_lossy(&outcome.stdout).lines().map(Figures::parse).collect()
}

/// Tells whether every workload ran, with the right checksum.
fn print_table(ours: &[Figures], mono: &[Figures], gcc: &[Figures]) -> bool {
    let row =
        |name: &str, cells: [String; 7]| println!("{name:<12}{}", cells.map(|cell| format!("{cell:>12}")).concat());
    let cell = |value: Option<f64>| value.map_or(String::new(), |value| format!("{value:.2}"));
    println!("Millions of instructions, and our share of each peer's");
    row("workload", ["steady", "Mono", "/ Mono", "gcc", "/ gcc", "first run", "/ Mono"].map(String::from));

    let mut ratios: [Vec<f64>; 3] = Default::default();
    let mut is_sound = true;
    for mono in mono {
        let named = |figures: &&Figures| figures.workload == mono.workload;
        let Some(ours) = ours.iter().find(named).filter(|ours| ours.checksum == mono.checksum) else {
            println!("{:<12}FAILED: it did not end with the checksum {}", mono.workload, mono.checksum);
            is_sound = false;
            continue;
        };
        let gcc = gcc.iter().find(named).map(|gcc| gcc.steady);
        let shares = [Some(ours.steady / mono.steady), gcc.map(|gcc| ours.steady / gcc), Some(ours.first / mono.first)];
        ratios.iter_mut().zip(shares).for_each(|(column, share)| column.extend(share));
        let [steady, of_mono, of_gcc, first] =
            [Some(ours.steady), Some(mono.steady), gcc, Some(ours.first)].map(|count| count.map(|count| count / 1e6));
        row(&mono.workload, [steady, of_mono, shares[0], of_gcc, shares[1], first, shares[2]].map(cell));
    }
    let mean = |column: Vec<f64>| {
        (!column.is_empty()).then(|| (column.iter().map(|ratio| ratio.ln()).sum::<f64>() / column.len() as f64).exp())
    };
    let [against_mono, against_gcc, first_runs] = ratios.map(mean);
    row("geomean", [None, None, against_mono, None, against_gcc, None, first_runs].map(cell));
    is_sound
}
