//! The single files of `bench/`, each of which measures one thing and prints it.
//!
//! A line `// bench OPTIONS: COUNTERS` in one asks for a run with those options, after which those counters are printed.

use super::Bench;
use crate::workspace::Workspace;
use anyhow::{Context, Result};
use cilica_launch::error::At;
use std::fs;
use std::path::PathBuf;

pub struct Probe {
    pub name: String,
    path: PathBuf,
}

pub fn list(workspace: &Workspace) -> Result<Vec<Probe>> {
    let folder = workspace.root.join("bench");
    let probe = |path: PathBuf| Some(Probe { name: path.file_name()?.to_str()?.strip_suffix(".cs")?.to_owned(), path });
    let mut probes: Vec<_> =
        fs::read_dir(&folder).at(&folder)?.flatten().filter_map(|entry| probe(entry.path())).collect();
    probes.sort_by(|first, second| first.name.cmp(&second.name));
    Ok(probes)
}

impl Probe {
    pub fn run(&self, bench: &Bench) -> Result<()> {
        println!("\n{}", self.name);
        let source = fs::read_to_string(&self.path).at(&self.path)?;
        let runs: Vec<_> = source.lines().filter_map(|line| line.strip_prefix("// bench")).collect();
        for run in if runs.is_empty() { vec![""] } else { runs } {
            let (options, counters) = run.split_once(':').unwrap_or((run, ""));
            let outcome = bench.succeed(&self.path, options)?;
            String::from_utf8_lossy(&outcome.stdout).lines().for_each(|line| println!("  {line}"));
            for name in counters.split_whitespace() {
                println!(
                    "  {name}: {}",
                    outcome.counters.get(name).with_context(|| format!("no counter is `{name}`"))?
                );
            }
        }
        Ok(())
    }
}
