//! The checkout, and the outside tools that the jobs share.

use crate::precompile;
use anyhow::{Context, Result};
use cilica_launch::Front;
use cilica_launch::kernel::{self, Kernel, Sources, WITH_RUNTIME};
use cilica_launch::options::{Board, RunOptions};
use cilica_launch::tools::Tools;
use cilica_pack::{Install, Toolchain};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The kernel that checks itself.
pub const WITH_CHECKS: &str = "kernel-checks";
/// The kernel that checks the runtime's public API.
pub const WITH_EMBEDDING_CHECKS: &str = "embedding-checks";

pub struct Workspace {
    pub root: PathBuf,
    /// This program.
    pub xtask: PathBuf,
    pub sources: Sources,
    pub tools: Tools,
    pub dotnet: Toolchain,
}

impl Workspace {
    pub fn new(may_install: bool) -> Self {
        // Cargo's word at run time comes first: the checkout may have moved since this was built.
        let package = std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into());
        let root = Path::new(&package).parent().expect("xtask is a folder of the checkout").to_owned();
        let xtask = std::env::current_exe().unwrap_or_default();
        let target = xtask.ancestors().nth(2).map_or(root.join("target"), Path::to_owned);
        Self {
            sources: Sources { root: root.clone(), target, toolchain: None, heeds_user_flags: true },
            tools: Tools::new(cilica_pack::cache_dir(), may_install),
            dotnet: Toolchain::new(if may_install { Install::Allowed } else { Install::Never }),
            root,
            xtask,
        }
    }

    /// Where Cargo builds, which is where this program is.
    pub fn target(&self) -> &Path {
        &self.sources.target
    }

    /// The tools as `debug` has them.
    #[cfg(unix)]
    pub fn debug_toolchain(&self) -> Toolchain {
        let install = if self.tools.may_install { Install::Allowed } else { Install::Never };
        Toolchain::new(install).with_configuration(cilica_pack::BuildConfiguration::Debug)
    }

    pub fn cargo(&self, arguments: &[&str]) -> Command {
        self.sources.cargo(arguments)
    }

    pub fn require_target(&self, target: &str) -> Result<()> {
        self.sources.require_target(&self.tools, target)
    }

    pub fn build_kernel(&self, binary: &str, board: Board) -> Result<Kernel> {
        Kernel::build(&self.sources, &self.tools, binary, board)
    }

    /// One of the workspace's other programs, which are built only when a job needs them.
    pub fn program(&self, name: &str) -> Result<PathBuf> {
        // With the whole workspace's features, and with one test for theirs, so that it shares the tests' build.
        kernel::run_cargo(&mut self.cargo(&["build", "--workspace", "--bin", name, "--test", "pack"]))
            .with_context(|| format!("{name} did not build"))?;
        Ok(self.target().join("debug").join(name))
    }
}

impl Front for Workspace {
    fn tools(&self) -> &Tools {
        &self.tools
    }

    fn image(&self, program: Option<&Path>, options: &RunOptions) -> Result<PathBuf> {
        let image = self.dotnet.pack(program.unwrap_or(&self.root.join("examples/tour.cs")))?;
        Ok(precompile::prepare(self, image, options, Stdio::inherit())?.image)
    }

    fn kernel(&self, board: Board) -> Result<Kernel> {
        self.build_kernel(WITH_RUNTIME, board)
    }

    fn helper(&self) -> Result<Command> {
        self.program("cilica-helper").map(Command::new)
    }
}
