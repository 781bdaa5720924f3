//! The runtime's public API on the board: each test boots one of the checks of `runtime-core/tests/embedding`.

use super::runner::{Context, Test};
use crate::kernel::{Kernel, WITH_EMBEDDING_CHECKS};
use crate::options::Board;
use crate::qemu::{Outcome, Run};
use crate::workspace::{At, Workspace};
use anyhow::Result;
use std::fs;

/// Each runs in `tiered` and `jit`, as the build machine has run it in the interpreter.
const CHECKS: &[&str] = &[
    "numbers",
    "texts_and_buffers",
    "objects",
    "exceptions",
    "imports",
    "import_errors",
    "callbacks",
    "blocking_import",
    "jumps",
    "pause_and_resume",
    "interrupt_handler",
    "termination",
    "many_runtimes",
    "two_runtimes",
    "failing_allocations",
    "limits",
    "compile_memory",
    "plug_ins",
];

const ALSO: &[(&str, &str)] = &[
    ("pause_and_resume", "--mode interp"),
    ("pause_and_resume", "--cores 1"),
    ("interrupt_handler", "--mode interp"),
    ("blocking_import", "--cores 1"),
    ("imports", "--mode jit -X gc.stress=true"),
    ("callbacks", "--mode jit -X gc.stress=true"),
    ("callbacks", "--mode jit -X deopt.stress=true"),
    ("jumps", "--mode jit -X deopt.stress=true"),
];

pub fn tests(is_full: bool) -> Vec<Test> {
    let in_both = CHECKS.iter().flat_map(|&name| [(name, "--mode tiered"), (name, "--mode jit")]);
    let test = |(name, options): (&'static str, &'static str)| {
        Test::new(format!("embedding/{name} [{options}]"), move |context: &Context| {
            let kernel = context.kernel(WITH_EMBEDDING_CHECKS, Board::Virt)?;
            check(context.workspace, &kernel, name, options, is_full)?.expect_status(0).map(drop)
        })
    };
    in_both.chain(ALSO.iter().copied()).map(test).collect()
}

/// The initrd is the guest's image, and then the plug-in's.
pub fn check(workspace: &Workspace, kernel: &Kernel, name: &str, options: &str, is_thorough: bool) -> Result<Outcome> {
    let pack = |file: &str| -> Result<Vec<u8>> {
        let image = workspace.dotnet.pack_library(workspace.root.join("runtime-core/tests/embedding").join(file))?;
        fs::read(&image).at(&image)
    };
    let (guest, initrd) =
        (pack(if name == "jumps" { "jump.il" } else { "guest.cs" })?, tempfile::NamedTempFile::new()?);
    fs::write(&initrd, [&guest[..], &pack("plug_in.cs")?].concat())?;
    let (seconds, effort) = if is_thorough { (3600, "thorough") } else { (400, "quick") };
    let run = Run::from_words(&format!("--timeout {seconds} {options} -- {name} {} {effort}", guest.len()))?;
    run.capture(workspace, kernel, Some(initrd.path()), b"")
}
