//! The workloads of `bench/apps`, which use the class library as applications do, beside .NET's figures for them.

use super::Bench;
use super::workloads::geometric_mean;
use crate::workspace::Workspace;
use anyhow::{Result, bail, ensure};
use cilica_launch::error::At;

/// One line of the harness's output.
pub struct Figures {
    workload: String,
    checksum: String,
    /// The instructions of the first run, of the first ten, and of a steady one.
    counts: [f64; 3],
}

impl Figures {
    fn parse(line: &str) -> Result<Self> {
        let words: Vec<_> = line.split_whitespace().collect();
        let [workload, checksum, first, ten, steady] = words[..] else { bail!("`{line}` is not a line of figures") };
        let counts = [first.parse()?, ten.parse()?, steady.parse()?];
        Ok(Self { workload: workload.into(), checksum: checksum.into(), counts })
    }
}

pub struct Row {
    pub workload: String,
    /// Our counts, as shares of .NET's.
    pub shares: [f64; 3],
}

pub fn read(workspace: &Workspace, wants: impl Fn(&str) -> bool) -> Result<Vec<Figures>> {
    let path = workspace.root.join("bench/apps/peers.txt");
    let table = std::fs::read_to_string(&path).at(&path)?;
    let lines = table.lines().filter_map(|line| line.strip_prefix("dotnet "));
    let all = lines.map(Figures::parse).collect::<Result<Vec<_>>>().at(&path)?;
    Ok(all.into_iter().filter(|figures| wants(&figures.workload)).collect())
}

/// Each workload gets a boot of its own, as it got a process of its own on .NET.
pub fn compare(bench: &Bench, peers: Vec<Figures>) -> Result<Vec<Row>> {
    let line = |name: &str, cells: &[String]| {
        println!("{name:<12}{}", cells.iter().map(|cell| format!("{cell:>11}")).collect::<String>())
    };
    println!("\nMillions of instructions, and their ratio to .NET's");
    line("app", &["first run", "/ .NET", "first ten", "/ .NET", "steady", "/ .NET", "types, MB"].map(String::from));
    let mut rows = Vec::new();
    for Figures { workload, checksum, counts } in peers {
        let outcome = bench.succeed(&bench.workspace.root.join("bench/apps"), &format!("-- {workload}"))?;
        let ours = Figures::parse(&String::from_utf8_lossy(&outcome.stdout))?;
        ensure!(ours.checksum == checksum, "{workload} ended with the checksum {}, not {checksum}", ours.checksum);
        let shares: [f64; 3] = std::array::from_fn(|nth| ours.counts[nth] / counts[nth]);
        let cells = ours.counts.iter().zip(shares).flat_map(|(count, share)| [count / 1e6, share]);
        let types = outcome.counters.get("types.bytes").map(|&bytes| bytes as f64 / 1e6);
        line(&workload, &cells.chain(types).map(|cell| format!("{cell:.2}")).collect::<Vec<_>>());
        rows.push(Row { workload, shares });
    }
    let mean = |nth: usize| geometric_mean(&rows, |row| Some(row.shares[nth])).unwrap_or(f64::NAN);
    line("geomean", &(0..3).flat_map(|nth| [String::new(), format!("{:.2}", mean(nth))]).collect::<Vec<_>>());
    Ok(rows)
}
