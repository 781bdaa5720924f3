//! Private copies of tools, in the cache folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::run;
use crate::cache::{self, cache_dir};
use crate::error::{About, Error, Result};
use crate::files;

/// What to do about a tool that this machine lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Install {
    /// Say so on standard error, and install a private copy in the cache folder.
    Allowed,
    /// Fail with an error that gives the command which would install it.
    Never,
}

/// A folder that an installer fills in place, since installed tools may record their own paths.
pub struct PrivateCopy {
    pub folder: PathBuf,
}

impl PrivateCopy {
    pub fn named(name: &str) -> Self {
        Self { folder: cache_dir().join(name) }
    }

    fn unfinished_mark(&self) -> PathBuf {
        self.folder.with_added_extension("unfinished")
    }

    /// The folder, unless it is absent or its installation was interrupted.
    pub fn installed(&self) -> Option<&Path> {
        (self.folder.is_dir() && !self.unfinished_mark().exists()).then_some(&self.folder)
    }

    /// The command that installs these conda-forge packages here, if the machine has a conda client.
    pub fn conda_command(&self, packages: &[&str]) -> Option<Command> {
        let client = ["micromamba", "mamba", "conda"].into_iter().find_map(|name| which::which(name).ok())?;
        let mut command = Command::new(client);
        command.args(["create", "-y", "-c", "conda-forge", "-p"]).arg(&self.folder).args(packages);
        Some(command)
    }

    /// Runs `command`, which installs `tool` here, and returns what `find` then finds.
    pub fn install<T>(
        &self,
        tool: &str,
        policy: Install,
        mut command: Command,
        find: impl Fn() -> Option<T>,
    ) -> Result<T> {
        let shown = show(&command);
        if policy == Install::Never {
            return Err(Error::failed(format!("{tool} was not found. This command installs it:\n  {shown}")));
        }
        let _lock = cache::lock(&self.folder)?;
        if let Some(installed_meanwhile) = find() {
            return Ok(installed_meanwhile);
        }
        eprintln!("Installing {tool}: {shown}");
        let mark = self.unfinished_mark();
        files::write(&mark, "")?;
        if self.folder.exists() {
            fs::remove_dir_all(&self.folder).at(&self.folder)?;
        }
        let outcome = run(&mut command)?;
        if !outcome.succeeded {
            return Err(Error::failed(format!("{tool} could not be installed:\n{}", outcome.log)));
        }
        fs::remove_file(&mark).at(&mark)?;
        find().ok_or_else(|| Error::failed(format!("{tool} is not in {} after `{shown}`", self.folder.display())))
    }
}

/// The command as a shell would read it. Of its variables, only conda's decide whether it works.
fn show(command: &Command) -> String {
    let variables = command.get_envs().filter_map(|(name, value)| Some((name.to_str()?, value?.to_str()?)));
    let for_conda = variables.filter(|(name, _)| name.starts_with("CONDA_"));
    let assignments: String = for_conda.map(|(name, value)| format!("{name}={} ", shell_words::quote(value))).collect();
    let words: Vec<_> =
        [command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()).collect();
    assignments + &shell_words::join(words)
}
