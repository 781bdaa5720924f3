//! The kernel on its own: each test boots it with one of the checks of `kernel/checks` in place of the runtime.

use super::runner::{Context, Test};
use crate::capture::{Capture, Outcome};
use crate::workspace::WITH_CHECKS;
use anyhow::{Context as _, Result, ensure};
use cilica_launch::options::Board;
use cilica_launch::qemu::Run;
use cilica_wire::{FATAL, TIMED_OUT};
use std::path::Path;

/// Each fault's check, and what its report must hold.
const FAULTS: &[(&str, &[&str])] = &[
    ("write-kernel-code", &["write to read-only memory", "at kernel_checks::faults::"]),
    ("write-generated-code", &["write to read-only memory"]),
    ("write-constant", &["write to read-only memory"]),
    ("execute-constant", &["execution of non-executable memory"]),
    ("execute-stack", &["execution of non-executable memory"]),
    ("execute-heap", &["execution of non-executable memory"]),
    ("execute-released-code", &["execution of unmapped memory"]),
    ("read-null", &["read of unmapped memory at 0x0 ", "at Generated.Method"]),
    ("overflow-stack", &["Stack overflow", "at kernel_checks::faults::recurse"]),
    ("panic", &["no check is named panic", "at kernel_checks::faults::"]),
];

/// Each check that passes or panics, with its options and its output.
const CHECKS: &[(&str, &str, &str)] = &[
    ("pages", "--memory 32m", ""),
    ("code", "", ""),
    ("bytes", "", ""),
    ("cores", "", "4\n"),
    ("cores", "--cores 1", "1\n"),
    ("cores", "--cores 8", "8\n"),
    ("cores", "--icount", "4\n"),
    ("cores", "--el2", "4\n"),
    ("cores", "--board pi4", "4\n"),
    ("cores", "--board pi4 --cores 2", "2\n"),
    ("preemption", "", ""),
    ("preemption", "--cores 1", ""),
    ("preemption", "--board pi4", ""),
    ("sleep", "", ""),
    ("sleep", "--icount", ""),
    ("many-threads", "--memory 128m", ""),
];

pub fn tests() -> Vec<Test> {
    let mut tests = vec![
        Test::new("kernel/time-out", time_out),
        Test::new("kernel/stuck-counters", stuck_counters),
        Test::new("kernel/boot-is-cheap", boot_is_cheap),
        Test::new("kernel/random-and-date", random_and_date),
    ];
    for &(name, options, output) in CHECKS {
        tests.push(Test::new(format!("kernel/{name} [{options}]").replace(" []", ""), move |context| {
            check(context, &format!("{options} -- {name}"))?.expect_status(0)?.expect_stdout(output).map(drop)
        }));
    }
    for board in [Board::Virt, Board::Pi4] {
        tests.push(Test::new(format!("kernel/console [{board}]"), move |context| console(context, board)));
        tests.push(Test::new(format!("kernel/image [{board}]"), move |context| image(context, board)));
        for &(name, report) in FAULTS {
            tests.push(Test::new(format!("kernel/{name} [{board}]"), move |context| {
                let outcome = check(context, &format!("--board {board} -- {name}"))?;
                report.iter().try_fold(outcome.expect_status(FATAL)?, |outcome, part| outcome.expect_stderr(part))?;
                ensure!(outcome.counters.get("jit.methods") == Some(&1), "the counters did not arrive");
                Ok(())
            }));
        }
    }
    tests
}

fn boot(context: &Context, words: &str, image: Option<&Path>, input: &[u8]) -> Result<Outcome> {
    let run = Run::from_words(&format!("--timeout 120 {words}"))?;
    run.capture(context.workspace, &context.kernel(WITH_CHECKS, run.machine.board)?, image, input)
}

fn check(context: &Context, words: &str) -> Result<Outcome> {
    boot(context, words, None, b"")
}

/// One of the numbers that the check `describe` prints.
fn fact(outcome: &Outcome, name: &str) -> Result<u64> {
    let facts = String::from_utf8_lossy(&outcome.expect_status(0)?.stdout);
    Ok(facts.lines().find_map(|line| line.strip_prefix(name)).context("a fact is missing")?.trim().parse()?)
}

/// Every byte value passes both ways, and so do awkward arguments and the status.
fn console(context: &Context, board: Board) -> Result<()> {
    let input: Vec<u8> = (0..=u8::MAX).cycle().take(10_000).collect();
    let arguments = ["", "two words", "--", "é\"\\\n", "a,b=c", &"long".repeat(500)];
    let outcome = boot(context, &format!("--board {board} -- echo {}", shell_words::join(arguments)), None, &input)?;
    outcome.expect_stderr(&format!("{arguments:?}"))?.expect_stdout(input)?.expect_status(6).map(drop)
}

fn image(context: &Context, board: Board) -> Result<()> {
    let bytes: Vec<u8> = (0..100_001u32).map(|index| (index % 251) as u8).collect();
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, &bytes)?;
    let outcome = boot(context, &format!("--board {board} -- describe"), Some(file.path()), b"")?;
    ensure!(fact(&outcome, "image")? == u64::from(cilica_wire::checksum(&bytes)), "the image changed on its way");
    ensure!(fact(&outcome, "stack")? == 256 << 20, "the stack cannot grow to 256 MiB");
    ensure!(fact(&outcome, "memory")? > 900 << 20, "much of RAM is not in use");
    Ok(())
}

fn time_out(context: &Context) -> Result<()> {
    let outcome = check(context, "--timeout 2 --cores 2 -- spin")?;
    outcome.expect_status(TIMED_OUT)?.expect_stderr("running thread:\n   at ").map(drop)
}

/// The check panics, and its inspector never finishes giving the counters.
fn stuck_counters(context: &Context) -> Result<()> {
    let outcome = check(context, "--cores 1 -- stuck-counters")?;
    ensure!(outcome.expect_status(FATAL)?.counters.contains_key("jit.methods"), "the first counter did not arrive");
    Ok(())
}

/// Touching each page of this machine even once would take more instructions than the bound.
fn boot_is_cheap(context: &Context) -> Result<()> {
    let instructions = fact(&check(context, "--icount --memory 4g -- describe")?, "boot_ns")?;
    ensure!(instructions < 500_000, "booting took {instructions} instructions");
    Ok(())
}

fn random_and_date(context: &Context) -> Result<()> {
    let (first, second) = (check(context, "-- describe")?, check(context, "-- describe")?);
    ensure!(fact(&first, "random")? != fact(&second, "random")?, "two boots drew the same random bytes");
    let now = std::time::UNIX_EPOCH.elapsed()?.as_secs();
    ensure!(now.abs_diff(fact(&second, "utc_ns")? / 1_000_000_000) < 600, "the date is wrong");
    Ok(())
}
