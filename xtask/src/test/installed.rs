//! The `cilica` command as a user installs it, with whatever it was installed from deleted.

use super::packages::{self, VERSION};
use super::process::Process;
use super::raspberry_pi;
use super::runner::{Context, Test};
use crate::capture::Outcome;
use anyhow::{Result, ensure};
use cilica_launch::files::lock;
use cilica_launch::process::output_of;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Each builds the command and both kernels, so only the full run has them. The first two take what is committed.
pub fn tests(is_full: bool) -> Vec<Test> {
    let tests = [
        Test::new("installed/from-a-path", |context| {
            let source = clone(context)?;
            check(context, source, &["--path", "pack"])
        }),
        Test::new("installed/from-git", |context| {
            let source = clone(context)?;
            let url = format!("file://{}", source.path().display());
            check(context, source, &["--git", &url, "cilica-pack"])
        }),
        Test::new("installed/from-packages", |context| {
            let source = TempDir::new()?;
            packages::unpack_in(context.workspace, source.path())?;
            check(context, source, &["--path", &format!("cilica-pack-{VERSION}")])
        }),
    ];
    tests.into_iter().filter(|_| is_full).collect()
}

fn clone(context: &Context) -> Result<TempDir> {
    let folder = TempDir::new()?;
    output_of(Command::new("git").arg("clone").arg(&context.workspace.root).arg(folder.path()))?;
    Ok(folder)
}

/// A user's folder, with the command installed in it.
struct User {
    folder: TempDir,
    cache: PathBuf,
}

impl User {
    /// Runs the command with no variable that Cargo or this program set.
    fn cilica(&self, words: &str) -> Result<Outcome> {
        let kept = ["HOME", "PATH", "CARGO_HOME", "RUSTUP_HOME"];
        let kept = kept.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = Command::new(self.path("bin/cilica"));
        command.current_dir(&self.folder).env_clear().envs(kept).env("CILICA_CACHE", &self.cache);
        // Such a variable is for the user's own Rust, and must not reach the kernel.
        command.env("RUSTFLAGS", "--no-such-flag").args(words.split(' '));
        let outcome = Process::start(command, "")?.finish()?;
        outcome.expect_status(0)?;
        Ok(outcome)
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }
}

fn check(context: &Context, source: TempDir, selection: &[&str]) -> Result<()> {
    let workspace = context.workspace;
    let user =
        User { folder: tempfile::Builder::new().prefix("zoë's ").tempdir()?, cache: workspace.tools.cache.clone() };
    let target = workspace.target().join("installed");
    // One at a time, since they share the cache of kernels too.
    let _lock = lock(&target)?;
    let mut install = workspace.cargo(&["install", "--debug", "--locked", "--root"]);
    install.arg(user.folder.path()).args(selection).current_dir(&source).env("CARGO_TARGET_DIR", &target);
    output_of(&mut install)?;
    source.close()?;

    user.cilica("new pump")?;
    let expected = user.cilica("run pump")?.stdout;
    user.cilica("qemu pump --log info")?.expect_stdout(&expected)?.expect_stderr("INFO ")?;
    let again = user.cilica("qemu pump --mode aot --icount --profile pump.svg")?;
    ensure!(!again.expect_stdout(&expected)?.stderr.contains("Building the kernel"), "the kernel was built twice");
    ensure!(fs::read_to_string(user.path("pump.svg"))?.contains("<svg"), "no flame graph was drawn");

    user.cilica("flash pump --image card.img")?;
    raspberry_pi::unpack_card(context, user.folder.path())?;
    let in_a_terminal = String::from_utf8(user.cilica("qemu pump --board pi4")?.stdout)?.replace('\n', "\r\n");
    let shown = String::from_utf8(raspberry_pi::boot_card(context, user.folder.path(), "")?.stdout)?;
    ensure!(shown.contains(&in_a_terminal) && shown.contains("GPIO"), "the terminal shows {shown:?}");
    Ok(())
}
