//! The checks that need no emulator: formatting, lints, the overlay's compilation and the unit tests.

use super::runner::Tally;
use crate::setup;
use crate::workspace::Workspace;
use anyhow::{Result, anyhow};
use cilica_launch::kernel::TARGET;
use cilica_launch::process::output_of;
use std::time::Instant;

pub struct Step {
    pub name: &'static str,
    check: fn(&Workspace, &mut Tally) -> Result<()>,
}

pub fn steps(is_full: bool) -> Vec<Step> {
    let mut steps = vec![
        Step { name: "lint/rustfmt", check: |workspace, _| lint(workspace, &["fmt", "--all", "--check"]) },
        Step { name: "lint/imports", check: |workspace, _| super::imports::check(&workspace.root) },
        Step { name: "lint/clippy-host", check: |workspace, _| clippy(workspace, &["--workspace", "--all-targets"]) },
        Step { name: "lint/clippy-virt", check: |workspace, _| clippy_on_board(workspace, "virt") },
        Step { name: "lint/clippy-pi4", check: |workspace, _| clippy_on_board(workspace, "pi4") },
        Step { name: "lint/overlay", check: |workspace, _| Ok(workspace.dotnet.check_overlay()?) },
        Step { name: "unit-tests", check: if is_full { all_unit_tests } else { quick_unit_tests } },
    ];
    if is_full {
        steps.extend([
            Step { name: "lint/clippy-aot-alone", check: |workspace, _| clippy_without_tiers(workspace) },
            Step {
                name: "lint/clippy-windows",
                check: |workspace, _| clippy_of_tools(workspace, "x86_64-pc-windows-msvc"),
            },
            Step {
                name: "lint/clippy-macos",
                check: |workspace, _| clippy_of_tools(workspace, "aarch64-apple-darwin"),
            },
        ]);
    }
    steps
}

impl Step {
    pub fn run(&self, workspace: &Workspace, tally: &mut Tally) {
        let start = Instant::now();
        let result = (self.check)(workspace, tally);
        tally.record(self.name, start.elapsed(), result);
    }
}

fn lint(workspace: &Workspace, arguments: &[&str]) -> Result<()> {
    setup::rust_checkers(workspace)?;
    output_of(&mut workspace.cargo(arguments)).map(drop)
}

fn clippy(workspace: &Workspace, selection: &[&str]) -> Result<()> {
    lint(workspace, &[&["clippy", "--quiet"], selection, &["--", "--deny", "warnings"]].concat())
}

fn clippy_on_board(workspace: &Workspace, board: &str) -> Result<()> {
    workspace.require_target(TARGET)?;
    clippy(workspace, &["--package=cilica-kernel", "--profile=kernel", "--target", TARGET, "--features", board])
}

/// With neither the JIT nor the interpreter.
fn clippy_without_tiers(workspace: &Workspace) -> Result<()> {
    workspace.require_target(TARGET)?;
    let features = "--features=link,defmt,runtime-core/aot";
    clippy(workspace, &["--package=cilica-size", "--profile=kernel", "--target", TARGET, features])
}

/// The commands, for a host that they cannot be run on here.
fn clippy_of_tools(workspace: &Workspace, host: &str) -> Result<()> {
    workspace.require_target(host)?;
    clippy(workspace, &["--package=cilica-pack", "--package=xtask", "--target", host])
}

fn quick_unit_tests(workspace: &Workspace, tally: &mut Tally) -> Result<()> {
    unit_tests(workspace, tally, &[])
}

/// The long tests are marked `#[ignore]`. Doctests with that mark are not meant to run, so they are left out of those.
fn all_unit_tests(workspace: &Workspace, tally: &mut Tally) -> Result<()> {
    quick_unit_tests(workspace, tally).and(unit_tests(workspace, tally, &["--tests", "--", "--ignored"]))
}

fn unit_tests(workspace: &Workspace, tally: &mut Tally, selection: &[&str]) -> Result<()> {
    let output = workspace.cargo(&["test", "--quiet", "--workspace", "--no-fail-fast"]).args(selection).output()?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    for summary in stdout.lines().filter_map(|line| line.strip_prefix("test result: ")) {
        tally.passed += summary.split(' ').nth(1).and_then(|count| count.parse().ok()).unwrap_or(0);
    }
    output.status.success().then_some(()).ok_or_else(|| anyhow!("{stdout}{stderr}"))
}
