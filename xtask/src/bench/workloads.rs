//! The workloads of `bench/workloads`, beside the figures of .NET, Mono and gcc for them.

use super::Bench;
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use cilica_launch::error::At;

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
        let [workload, checksum, first, .., steady] = words[..] else {
            anyhow::bail!("`{line}` is not a line of figures")
        };
        Ok(Self {
            workload: workload.into(),
            checksum: checksum.into(),
            first: first.parse()?,
            steady: steady.parse()?,
        })
    }
}

pub struct Peers {
    mono: Vec<Figures>,
    gcc: Vec<Figures>,
    dotnet: Vec<Figures>,
}

/// One workload's instructions.
pub struct Row {
    pub workload: String,
    pub steady: f64,
    pub mono: f64,
    gcc: Option<f64>,
    dotnet: Option<f64>,
    first: f64,
    mono_first: f64,
}

impl Peers {
    pub fn read(workspace: &Workspace, wants: impl Fn(&str) -> bool) -> Result<Self> {
        let path = workspace.root.join("bench/peers.txt");
        let table = std::fs::read_to_string(&path).at(&path)?;
        let of = |peer| {
            table.lines().filter_map(|line| line.strip_prefix(peer)).map(Figures::parse).collect::<Result<Vec<_>>>()
        };
        let mut mono = of("mono ").at(&path)?;
        mono.retain(|figures| wants(&figures.workload));
        Ok(Self { mono, gcc: of("gcc ").at(&path)?, dotnet: of("dotnet ").at(&path)? })
    }

    pub fn is_empty(&self) -> bool {
        self.mono.is_empty()
    }

    /// Gives a row for each workload that ended with the right checksum.
    ///
    /// One boot runs them all in order, as the peers did, so a first run shares what earlier workloads compiled.
    pub fn compare(&self, bench: &Bench, options: &str) -> Result<Vec<Row>> {
        let words = format!("{options} -- {}", self.names().join(" "));
        let outcome = bench.capture(&bench.workspace.root.join("bench/workloads"), &words)?;
        eprint!("{}", outcome.stderr);
        self.rows(&String::from_utf8_lossy(&outcome.stdout))
    }

    pub fn names(&self) -> Vec<&str> {
        self.mono.iter().map(|figures| &*figures.workload).collect()
    }

    /// From what the workloads printed.
    pub fn rows(&self, output: &str) -> Result<Vec<Row>> {
        let row = |ours: Figures| {
            let named = |figures: &&Figures| figures.workload == ours.workload;
            let mono = self.mono.iter().find(named).filter(|mono| mono.checksum == ours.checksum)?;
            let gcc = self.gcc.iter().find(named).map(|gcc| gcc.steady);
            Some(Row {
                steady: ours.steady,
                mono: mono.steady,
                gcc,
                dotnet: self.dotnet.iter().find(named).map(|dotnet| dotnet.steady),
                first: ours.first,
                mono_first: mono.first,
                workload: ours.workload,
            })
        };
        let ours = output.lines().map(Figures::parse).collect::<Result<Vec<_>>>()?;
        Ok(ours.into_iter().filter_map(row).collect())
    }

    pub fn require_all(&self, rows: &[Row]) -> Result<()> {
        let names = self.mono.iter().map(|figures| &*figures.workload);
        let failed: Vec<_> = names.filter(|&name| rows.iter().all(|row| row.workload != name)).collect();
        ensure!(failed.is_empty(), "these did not end with their checksums: {}", failed.join(", "));
        Ok(())
    }
}

pub fn geometric_mean<R>(rows: &[R], ratio: impl Fn(&R) -> Option<f64>) -> Option<f64> {
    let logarithms: Vec<_> = rows.iter().filter_map(ratio).map(f64::ln).collect();
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

impl Row {
    pub fn against_mono(&self) -> Option<f64> {
        Some(self.steady / self.mono)
    }

    fn against_dotnet(&self) -> Option<f64> {
        Some(self.steady / self.dotnet?)
    }

    fn against_gcc(&self) -> Option<f64> {
        Some(self.steady / self.gcc?)
    }

    fn first_against_mono(&self) -> Option<f64> {
        Some(self.first / self.mono_first)
    }
}

pub fn print(rows: &[Row]) {
    let line =
        |name: &str, cells: [String; 6]| println!("{name:<12}{}", cells.map(|cell| format!("{cell:>11}")).concat());
    let cell = |value: Option<f64>| value.map_or(String::new(), |value| format!("{value:.2}"));
    println!("Millions of instructions, and their ratio to each peer's");
    line("workload", ["steady", "/ .NET", "/ Mono", "/ gcc", "first run", "/ Mono"].map(String::from));
    let ratios = [Row::against_dotnet, Row::against_mono, Row::against_gcc, Row::first_against_mono];
    for row in rows {
        let [dotnet, mono, gcc, first] = ratios.map(|ratio| ratio(row));
        line(&row.workload, [Some(row.steady / 1e6), dotnet, mono, gcc, Some(row.first / 1e6), first].map(cell));
    }
    let [dotnet, mono, gcc, first] = ratios.map(|ratio| geometric_mean(rows, ratio));
    line("geomean", [None, dotnet, mono, gcc, None, first].map(cell));
}
