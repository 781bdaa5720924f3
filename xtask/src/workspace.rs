//! The checkout, and the outside tools that the jobs share.

use crate::options::RunOptions;
use crate::precompile;
use anyhow::{Context, Result, ensure};
use cilica_pack::{Install, Toolchain};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

pub struct Workspace {
    pub root: PathBuf,
    /// This program.
    pub xtask: PathBuf,
    pub may_install: bool,
    pub dotnet: Toolchain,
    pub(crate) qemu: OnceLock<crate::setup::Qemu>,
}

impl Workspace {
    pub fn new(may_install: bool) -> Self {
        // Cargo's word at run time comes first: the checkout may have moved since this was built.
        let package = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
        let root = Path::new(&package).parent().expect("xtask is a folder of the checkout").to_owned();
        let dotnet = Toolchain::new(if may_install { Install::Allowed } else { Install::Never });
        Self { root, xtask: std::env::current_exe().unwrap_or_default(), may_install, dotnet, qemu: OnceLock::new() }
    }

    /// Where Cargo builds, which is where this program is.
    pub fn target(&self) -> PathBuf {
        self.xtask.ancestors().nth(2).map_or(self.root.join("target"), Path::to_owned)
    }

    pub fn cargo(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        command.current_dir(&self.root).env("CARGO_TARGET_DIR", self.target()).args(arguments).stdin(Stdio::null());
        // Build scripts watch these, and would run again each time that they came or went.
        let describes_xtask = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
        for (name, _) in std::env::vars_os().filter(|(name, _)| describes_xtask(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command
    }

    /// One of the workspace's other programs, which are built only when a job needs them.
    pub fn helper(&self, name: &str) -> Result<PathBuf> {
        // With the whole workspace's features, so that it shares the tests' build.
        crate::kernel::build(&mut self.cargo(&["build", "--workspace", "--bin", name]))
            .with_context(|| format!("{name} did not build"))?;
        Ok(self.target().join("debug").join(name))
    }

    /// The image of the user's program, or of the tour, for a run with these options.
    pub fn image(&self, program: Option<&Path>, options: &RunOptions) -> Result<PathBuf> {
        let image = self.dotnet.pack(program.unwrap_or(&self.root.join("examples/tour.cs")))?;
        Ok(precompile::prepare(self, image, options, Stdio::inherit())?.image)
    }
}

/// The command as a shell would read it.
pub fn show(command: &Command) -> String {
    shell_words::join([command.get_program()].into_iter().chain(command.get_args()).map(|word| word.to_string_lossy()))
}

/// Runs a command to its end, and gives its standard output. A failure holds both of its outputs.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("`{}` did not start", show(command)))?;
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "`{}` failed:\n{stdout}{stderr}", show(command));
    Ok(stdout.into_owned())
}

/// Waits for the exclusive use of a folder, which it makes if need be. The use lasts while the result does.
pub fn lock(folder: &Path) -> Result<File> {
    let take = || {
        fs::create_dir_all(folder)?;
        let file = File::create(folder.join(".lock"))?;
        file.lock().map(|()| file)
    };
    take().at(folder)
}

/// Replaces a file in one step, so that it is never half written.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let unfinished = path.with_added_extension("new");
        let mut file = File::create(&unfinished)?;
        let result = file.write_all(bytes).and_then(|()| file.sync_all()).and_then(|()| fs::rename(&unfinished, path));
        result.inspect_err(|_| _ = fs::remove_file(&unfinished))
    };
    write().at(path)
}

pub trait At<T> {
    /// Names the file that an error is about.
    fn at(self, path: &Path) -> Result<T>;
    /// The same, for a file that the user named.
    fn refused_at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<anyhow::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| error.into().context(path.display().to_string()))
    }

    fn refused_at(self, path: &Path) -> Result<T> {
        self.at(path).map_err(|error| crate::refusal(format!("{error:#}")))
    }
}
