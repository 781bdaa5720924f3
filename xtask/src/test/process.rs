//! Runs xtask itself as a user does, in a process of its own.

use super::runner::Context;
use crate::capture::Outcome;
use anyhow::{Result, bail, ensure};
use std::fs::File;
use std::io::{Read, Seek, Write};
#[cfg(unix)]
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

/// Far above any need on a busy machine, a build of the kernel included: it only keeps a hang from lasting.
const TIMEOUT: Duration = Duration::from_secs(600);

/// The process is killed when this is dropped.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

/// `words` is split as a shell would, and each `{}` then stands for the next path.
pub fn xtask(context: &Context, words: &str, paths: &[&Path]) -> Result<Command> {
    let mut command = Command::new(&context.workspace.xtask);
    let mut paths = paths.iter();
    for word in shell_words::split(words)? {
        command.arg(if word == "{}" { paths.next().expect("each `{}` has a path").as_os_str() } else { word.as_ref() });
    }
    command.current_dir(&context.workspace.root);
    Ok(command)
}

pub fn run(context: &Context, words: &str, paths: &[&Path]) -> Result<Outcome> {
    Process::start(xtask(context, words, paths)?, "")?.finish()
}

pub fn file_holding(text: &str) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(text.as_bytes())?;
    file.rewind()?;
    Ok(file)
}

/// Polls until `probe` gives something.
pub fn await_that<T>(what: &str, mut probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < TIMEOUT {
        if let Some(found) = probe()? {
            return Ok(found);
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    bail!("gave up waiting until {what}")
}

pub fn text_of(file: &NamedTempFile) -> Result<String> {
    let mut bytes = Vec::new();
    file.reopen()?.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

#[cfg(unix)]
fn restore_ctrl_c(command: &mut Command) {
    let restore = || {
        // SAFETY: this only sets a signal's disposition. A shell has background jobs ignore it.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        Ok(())
    };
    // SAFETY: that is sound between fork and exec.
    unsafe { command.pre_exec(restore) };
}

impl Process {
    pub fn start(mut command: Command, input: &str) -> Result<Self> {
        #[cfg(unix)]
        restore_ctrl_c(&mut command);
        cilica_launch::process::tie_to_this_thread(&mut command);
        let (stdout, stderr) = (NamedTempFile::new()?, NamedTempFile::new()?);
        let child = command.stdin(file_holding(input)?).stdout(stdout.reopen()?).stderr(stderr.reopen()?).spawn()?;
        Ok(Self { child, stdout, stderr })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits until either output holds `text`.
    pub fn await_text(&mut self, text: &str) -> Result<()> {
        await_that(&format!("it printed `{text}`"), || {
            let has_ended = self.child.try_wait()?.is_some();
            let printed = text_of(&self.stdout)? + &text_of(&self.stderr)?;
            ensure!(printed.contains(text) || !has_ended, "it ended without printing `{text}`:\n{printed}");
            Ok(printed.contains(text).then_some(()))
        })
    }

    #[cfg(unix)]
    pub fn signal(&self, signal: i32) {
        // SAFETY: the child has not been waited for, so the id is still its own.
        unsafe { libc::kill(self.id() as i32, signal) };
    }

    /// Sends a signal, and waits for the end.
    #[cfg(unix)]
    pub fn stop(self, signal: i32) -> Result<Outcome> {
        self.signal(signal);
        self.finish()
    }

    pub fn finish(mut self) -> Result<Outcome> {
        let status = await_that("it ended", || Ok(self.child.try_wait()?))?;
        #[cfg(unix)]
        let status = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(-1);
        #[cfg(not(unix))]
        let status = status.code().unwrap_or(-1);
        let (stdout, stderr) = (text_of(&self.stdout)?.into(), text_of(&self.stderr)?);
        Ok(Outcome { status, stdout, stderr, counters: Default::default(), record: String::new() })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
