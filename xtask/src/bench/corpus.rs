//! Figures over the compilations of many programs: their memory, and what the shared blob saves.

use super::Bench;
use crate::capture::Outcome;
use anyhow::Result;
use cilica_launch::error::At;
use std::collections::HashSet;

/// The programs of these groups end normally with no options of their own.
const GROUPS: [&str; 3] = ["ladder", "language", "reports"];
const IN_JIT_MODE: &str = "--mode jit -X jit.budget=0";

fn run_all(bench: &Bench, words: &str) -> Result<Vec<Outcome>> {
    let mut programs = Vec::new();
    for folder in GROUPS.map(|group| bench.workspace.root.join("tests/programs").join(group)) {
        for entry in folder.read_dir().at(&folder)? {
            programs.extend(Some(entry?.path()).filter(|path| path.extension().is_some_and(|kind| kind != "expected")));
        }
    }
    programs.sort();
    programs.iter().map(|program| bench.succeed(program, words)).collect()
}

/// The method and the peak of each compilation that gave code.
fn compilations(outcome: &Outcome) -> impl Iterator<Item = (&str, u64)> {
    outcome.stderr.lines().filter_map(|line| {
        let (method, figures) = line.strip_prefix("MemStat: ")?.split_once(" ok total=")?;
        Some((method, figures.split(' ').next()?.parse().ok()?))
    })
}

pub fn compile_memory(bench: &Bench) -> Result<()> {
    println!("\ncompile-memory");
    let printing = format!("{IN_JIT_MODE} --compile-command MemStat,*.*,print");
    let unlimited = run_all(bench, &printing)?;
    let mut peaks: Vec<_> = unlimited.iter().flat_map(compilations).map(|(_, peak)| peak).collect();
    peaks.sort_unstable();
    let [median, p99, most] = [50, 99, 100].map(|percent| peaks[(peaks.len() - 1) * percent / 100] as f64 / 1024.0);
    println!(
        "  {} compilations peak at {median:.1} KiB (median), {p99:.0} KiB (99th percentile), {most:.0} KiB (most)",
        peaks.len()
    );

    for limit in ["256k", "64k"] {
        let (mut kept, mut all) = (0, 0);
        for (free, limited) in
            unlimited.iter().zip(run_all(bench, &format!("{printing} --compile-command MemLimit,*.*,{limit}"))?)
        {
            let compiled: HashSet<_> = compilations(&limited).map(|(method, _)| method).collect();
            let wanted: HashSet<_> = compilations(free).map(|(method, _)| method).collect();
            (kept, all) = (kept + wanted.intersection(&compiled).count(), all + wanted.len());
        }
        println!("  at {limit}, {:.1}% of their methods still compile", 100.0 * kept as f64 / all as f64);
    }
    Ok(())
}

pub fn blob(bench: &Bench) -> Result<()> {
    println!("\nblob");
    let shared = run_all(bench, IN_JIT_MODE)?;
    let stubs = run_all(bench, &format!("{IN_JIT_MODE} -X deopt.shared_entries=0"))?;
    for (name, outcomes) in [("shared", &shared), ("no entries", &stubs)] {
        let [methods, stubs, bytes] = ["jit.methods", "deopt.methods_with_stub", "jit.code_bytes"]
            .map(|counter| outcomes.iter().map(|outcome| outcome.counters[counter]).sum::<u64>());
        println!(
            "  {name}: {stubs} of {methods} functions have a stub; {bytes} bytes of code in {} runs",
            outcomes.len()
        );
    }
    let bytes = |outcome: &Outcome| outcome.counters["jit.code_bytes"] as i64;
    let mut savings: Vec<_> = shared.iter().zip(&stubs).map(|(shared, stubs)| bytes(stubs) - bytes(shared)).collect();
    savings.sort_unstable();
    println!("  one program saves from {} to {} bytes", savings[0], savings[savings.len() - 1]);
    Ok(())
}
