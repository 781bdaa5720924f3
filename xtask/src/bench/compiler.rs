//! How the compiler's cost grows with a method's size, and what a tight budget costs the workloads.

use super::Bench;
use super::workloads::{Peers, Row, geometric_mean};
use anyhow::Result;

const NO_LIMIT: &str = "--mode jit -X jit.budget=0";

/// A program with one long method. It prints nothing, so that little else is compiled.
fn program(statements: usize, branches: bool) -> String {
    let statement = |index: usize| {
        let [target, left, right] = [index, index + 3, index + 5].map(|index| index % 8);
        let condition = if branches { format!("if (v{left} > data[{}]) ", index % 61) } else { String::new() };
        format!("{condition}v{target} = (v{left} ^ {index}) + v{right} * v{target};\n")
    };
    let locals: String = (0..8).map(|index| format!("int v{index} = data[{index}];\n")).collect();
    let body: String = (0..statements).map(statement).collect();
    format!(
        "int[] data = new int[64 + args.Length];\nGC.KeepAlive(data);\n{locals}{body}GC.KeepAlive(v0 + v1 + v2 + v3 + v4 + v5 + v6 + v7);\n"
    )
}

pub fn scaling(bench: &Bench) -> Result<()> {
    println!("\ncompile-time");
    let folder = tempfile::tempdir()?;
    let measure = |statements, branches| {
        let path = folder.path().join("long_method.cs");
        std::fs::write(&path, program(statements, branches))?;
        let counters = bench.succeed(&path, NO_LIMIT)?.counters;
        anyhow::Ok((counters["jit.compile_ns"], counters["jit.arena_peak_bytes"]))
    };
    let (others, _) = measure(0, false)?;
    for (shape, branches) in [("straight", false), ("branching", true)] {
        for statements in [1_000, 10_000] {
            let (time, memory) = measure(statements, branches)?;
            let (time, memory) = (time.saturating_sub(others) / statements as u64, memory / statements as u64);
            println!("  {statements:>6} {shape:<9} statements: {time:>6} instructions and {memory:>5} bytes each");
        }
    }
    super::locals::scaling(bench, NO_LIMIT)
}

pub fn budgets(bench: &Bench) -> Result<()> {
    println!("\nbudgets");
    let peers = Peers::read(bench.workspace, |_| true)?;
    for limit in ["256k", "64k"] {
        let rows = peers.compare(bench, &format!("--compile-command MemLimit,*.*,{limit}"))?;
        peers.require_all(&rows)?;
        println!(
            "  at {limit}: {:.2} of Mono, by geometric mean",
            geometric_mean(&rows, Row::against_mono).unwrap_or_default()
        );
    }
    Ok(())
}
