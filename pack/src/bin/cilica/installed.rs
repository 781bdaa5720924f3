//! Where `qemu`, `flash`, `deploy` and `monitor` get images and kernels when there is no checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use cilica_launch::Front;
use cilica_launch::error::At;
use cilica_launch::files::lock;
use cilica_launch::kernel::{Kernel, Sources, WITH_RUNTIME};
use cilica_launch::options::{Board, RunOptions};
use cilica_launch::tools::Tools;
use cilica_pack::Toolchain;

use crate::precompile;

/// The path and text of each file of a Cargo workspace that builds the kernel.
const KERNEL_SOURCES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/kernel_sources.rs"));

pub struct Installed<'a> {
    pub toolchain: &'a Toolchain,
    pub tools: Tools,
}

impl Front for Installed<'_> {
    fn tools(&self) -> &Tools {
        &self.tools
    }

    fn image(&self, program: Option<&Path>, options: &RunOptions) -> Result<PathBuf> {
        let image = self.toolchain.pack(program.unwrap_or(Path::new(".")))?;
        match options.precompile_options(&image)? {
            Some(options) => precompile::Arguments::from(options).apply(self.toolchain, &image, image.clone()),
            None if options.lacks_library(&image)? => Ok(self.toolchain.add_precompiled_library(image)?),
            None => Ok(image),
        }
    }

    /// Each board's kernel is built once, and kept in the cache with its sources, which a debugger shows.
    fn kernel(&self, board: Board) -> Result<Kernel> {
        let root = self.tools.cache.join("kernels").join(env!("CILICA_KERNEL_FINGERPRINT"));
        let sources = Sources {
            target: root.join("target"),
            root,
            // The toolchain that built this command is known to be recent enough, and the user's default is not.
            toolchain: option_env!("RUSTUP_TOOLCHAIN"),
            heeds_user_flags: false,
        };
        if let Some(kernel) = Kernel::last_built(&sources, WITH_RUNTIME, board) {
            return Ok(kernel);
        }
        ensure!(
            !KERNEL_SOURCES.is_empty(),
            "this command was built without the kernel's sources: install it from a checkout"
        );
        eprintln!("Building the kernel for {board}. That happens once, and takes a minute or two.");
        let _lock = lock(&sources.root)?;
        unpack(&sources.root)?;
        Kernel::build(&sources, &self.tools, WITH_RUNTIME, board)
    }

    fn helper(&self) -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("helper");
        Ok(command)
    }
}

/// Leaves alone the files that are there, so that the second board's build reuses most of the first's.
fn unpack(root: &Path) -> Result<()> {
    for (name, text) in KERNEL_SOURCES {
        let path = root.join(name);
        if !fs::read(&path).is_ok_and(|present| present == text.as_bytes()) {
            let folder = path.parent().expect("it is beneath the root");
            fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)).at(&path)?;
        }
    }
    Ok(())
}
