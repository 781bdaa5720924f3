//! The runtime's public API on the board: each test boots one of the checks of `runtime-core/tests/embedding`.

use super::runner::{Context, Test};
use crate::capture::{Capture, Outcome};
use crate::precompile;
use crate::workspace::{WITH_EMBEDDING_CHECKS, Workspace};
use anyhow::Result;
use cilica_launch::error::At;
use cilica_launch::kernel::Kernel;
use cilica_launch::options::Board;
use cilica_launch::qemu::Run;
use std::fs;
use std::process::Stdio;

/// The build machine runs each in the interpreter. Here it runs in `jit`, and in the full run in `tiered` too.
const CHECKS: &[&str] = &[
    "numbers",
    "texts_and_buffers",
    "objects",
    "exceptions",
    "imports",
    "import_errors",
    "libraries",
    "aliases",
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
    "unloaded_plug_ins",
];

const ALSO: &[(&str, &str)] = &[
    ("pause_and_resume", "--mode interp"),
    ("pause_and_resume", "--mode aot"),
    ("pause_and_resume", "--mode aot-only"),
    ("pause_and_resume", "--cores 1"),
    ("imports", "--mode aot-only"),
    ("aliases", "--mode aot-only"),
    ("jumps", "--mode aot-only"),
    ("jumps", "--mode aot-only -X aot.jmp=call"),
    ("interrupt_handler", "--mode interp"),
    ("blocking_import", "--cores 1"),
    ("imports", "--mode jit -X gc.stress=true"),
    ("callbacks", "--mode jit -X gc.stress=true"),
    ("callbacks", "--mode jit -X deopt.stress=true"),
    ("jumps", "--mode jit -X deopt.stress=true"),
];

pub fn tests(is_full: bool) -> Vec<Test> {
    let modes = &["--mode jit", "--mode tiered"][..1 + usize::from(is_full)];
    let in_each = CHECKS.iter().flat_map(|&name| modes.iter().map(move |&mode| (name, mode)));
    let test = |(name, options): (&'static str, &'static str)| {
        Test::new(format!("embedding/{name} [{options}]"), move |context: &Context| {
            let kernel = context.kernel(WITH_EMBEDDING_CHECKS, Board::Virt)?;
            check(context.workspace, &kernel, name, options, is_full)?.expect_status(0).map(drop)
        })
    };
    in_each.chain(ALSO.iter().copied()).map(test).collect()
}

/// The initrd is the guest's image, and then the plug-in's.
pub fn check(workspace: &Workspace, kernel: &Kernel, name: &str, options: &str, is_thorough: bool) -> Result<Outcome> {
    let mut run = Run::from_words(&format!("--timeout {} {options}", if is_thorough { 3600 } else { 400 }))?;
    let pack = |file| workspace.dotnet.pack_library(workspace.root.join("runtime-core/tests/embedding").join(file));
    let guest = pack(if name == "jumps" { "jump.il" } else { "guest.cs" })?;
    let (guest, plug_in) =
        (precompile::prepare(workspace, guest, &run.options, Stdio::piped())?.image, pack("plug_in.cs")?);
    let (guest, initrd) = (fs::read(&guest).at(&guest)?, tempfile::NamedTempFile::new()?);
    fs::write(&initrd, [&guest[..], &fs::read(&plug_in).at(&plug_in)?].concat())?;
    run.options.arguments =
        [name, &guest.len().to_string(), if is_thorough { "thorough" } else { "quick" }].map(String::from).into();
    run.capture(workspace, kernel, Some(initrd.path()), b"")
}
