//! What a debugger with no breakpoint costs the workloads.

use super::Bench;
use super::workloads::{Peers, Row, geometric_mean};
use crate::setup;
use anyhow::Result;
use cilica_launch::process::output_of;
use std::fs;
use std::path::Path;

/// The workloads' project asks for optimized IL in every configuration.
fn copy_unoptimized(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            let text = fs::read_to_string(entry.path())?;
            fs::write(to.join(entry.file_name()), text.replace("<Optimize>true</Optimize>", ""))?;
        }
    }
    Ok(())
}

pub fn overhead(bench: &Bench<'_>) -> Result<()> {
    let (workspace, peers) = (bench.workspace, Peers::read(bench.workspace, |_| true)?);
    let source = workspace.root.join("bench/workloads");
    let checked = |output: &str| peers.rows(output).and_then(|rows| peers.require_all(&rows).map(|()| rows));
    let alone_and_attached = |image: &Path| -> Result<[Vec<Row>; 2]> {
        let alone = bench.succeed(image, &format!("-- {}", peers.names().join(" ")))?.stdout;
        let attached =
            output_of(setup::debug_client(workspace, "workloads.js")?.arg("run").arg(image).args(peers.names()))?;
        Ok([checked(&String::from_utf8_lossy(&alone))?, checked(&attached)?])
    };
    let [release, release_attached] = alone_and_attached(&workspace.dotnet.pack(&source)?)?;
    let unoptimized = workspace.target().join("tmp/unoptimized-workloads");
    copy_unoptimized(&source, &unoptimized)?;
    let [debug, debug_attached] = alone_and_attached(&workspace.debug_toolchain().pack(&unoptimized)?)?;

    let columns = [(&release_attached, &release), (&debug_attached, &debug), (&debug_attached, &release)];
    let ratios =
        columns.map(|(rows, base)| Vec::from_iter(rows.iter().zip(base).map(|(row, base)| row.steady / base.steady)));
    println!(
        "\ndebugger: steady instructions with one attached, over those of the same build alone or of Release alone"
    );
    println!("{:<12}{:>10}{:>10}{:>18}", "workload", "Release", "Debug", "Debug / Release");
    let line = |name: &str, [one, two, three]: [f64; 3]| println!("{name:<12}{one:>10.3}{two:>10.3}{three:>18.3}");
    release.iter().enumerate().for_each(|(index, row)| line(&row.workload, ratios.each_ref().map(|it| it[index])));
    line("geomean", ratios.map(|column| geometric_mean(&column, |&ratio| Some(ratio)).unwrap_or(f64::NAN)));
    Ok(())
}
