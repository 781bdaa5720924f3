//! The two embeddings, as users outside the checkout get them.

use super::packages::{self, VERSION};
use super::process::Process;
use super::runner::{Context, Test};
use crate::capture::Capture;
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use cilica_launch::error::At;
use cilica_launch::kernel::TARGET;
use cilica_launch::process::output_of;
use cilica_launch::qemu::Run;
use std::fs;
use std::path::Path;
use std::process::Command;

const EXAMPLES: [&str; 2] = ["embed", "bare"];

const EMBED_OUTPUT: &str = "3 sensors. Kitchen: heat at 19.5 °C
The survey failed: there is no sensor 7
The loop was stopped: the program has ended, with status 137
";

/// Each builds the runtime several times over, so only the full run has them.
pub fn tests(is_full: bool) -> Vec<Test> {
    let tests = [
        Test::new("examples/in-the-checkout", |context| {
            run_examples(context, &context.workspace.root.join("examples"), true)
        }),
        Test::new("examples/lint", |context| lint(context.workspace)),
        Test::new("examples/from-git", from_git),
        Test::new("examples/from-packages", from_packages),
    ];
    tests.into_iter().filter(|_| is_full).collect()
}

fn lint(workspace: &Workspace) -> Result<()> {
    crate::setup::rust_checkers(workspace)?;
    workspace.require_target(TARGET)?;
    for folder in EXAMPLES.map(|name| workspace.root.join("examples").join(name)) {
        output_of(workspace.cargo(&["fmt", "--check"]).current_dir(&folder))?;
        output_of(workspace.cargo(&["clippy", "--quiet", "--", "--deny", "warnings"]).current_dir(&folder))?;
    }
    Ok(())
}

fn run_examples(context: &Context, folder: &Path, is_release: bool) -> Result<()> {
    let (workspace, (profile, output)) =
        (context.workspace, if is_release { ("release", "release") } else { ("dev", "debug") });
    let target = workspace.target().join("examples");
    workspace.require_target(TARGET)?;
    let _lock = cilica_launch::files::lock(&target)?;
    for name in EXAMPLES {
        let mut cargo = workspace.cargo(&["build", "--profile", profile]);
        output_of(cargo.current_dir(folder.join(name)).env("CARGO_TARGET_DIR", &target))?;
    }

    let embed = Process::start(Command::new(target.join(output).join("embed")), "")?.finish()?;
    embed.expect_status(0)?.expect_stdout(EMBED_OUTPUT)?;

    let mut qemu = Run::from_words("--memory 128m")?.machine.bare(&workspace.tools, Some(1))?;
    qemu.args(["-serial", "stdio", "-semihosting", "-kernel"]).arg(target.join(TARGET).join(output).join("bare"));
    let bare = Process::start(qemu, "")?.finish()?;
    let printed = String::from_utf8_lossy(&bare.expect_status(0)?.stdout);
    let has_compiled = printed.contains("\nThere are 2411. The JIT compiled ") && !printed.contains("compiled 0 ");
    ensure!(has_compiled && printed.ends_with("the loop: the program has ended, with status 137\n"), "{printed}");
    Ok(())
}

/// Copies the examples into `folder`, with `source` in place of each path to the checkout.
fn copy_examples(workspace: &Workspace, folder: &Path, source: &str) -> Result<()> {
    let examples = workspace.root.join("examples");
    for file in output_of(Command::new("git").current_dir(&examples).arg("ls-files").args(EXAMPLES))?.lines() {
        let text = fs::read_to_string(examples.join(file)).at(Path::new(file))?;
        let text = ["runtime-core", "pack"]
            .iter()
            .fold(text, |text, name| text.replace(&format!("path = \"../../{name}\""), source));
        let copy = folder.join(file);
        fs::create_dir_all(copy.parent().expect("it is in the folder"))
            .and_then(|()| fs::write(&copy, text))
            .at(&copy)?;
    }
    Ok(())
}

/// This takes what is committed.
fn from_git(context: &Context) -> Result<()> {
    let (folder, url) = (tempfile::tempdir()?, format!("file://{}", context.workspace.root.display()));
    copy_examples(context.workspace, folder.path(), &format!("git = {url:?}"))?;
    run_examples(context, folder.path(), false)
}

fn from_packages(context: &Context) -> Result<()> {
    let (workspace, folder) = (context.workspace, tempfile::tempdir()?);
    packages::unpack_in(workspace, folder.path())?;
    copy_examples(workspace, folder.path(), &format!("version = {VERSION:?}"))?;
    run_examples(context, folder.path(), false)
}
