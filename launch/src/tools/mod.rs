//! Finds the outside tools, and installs those that are missing. The .NET SDK and ilasm are `cilica-pack`'s job.

mod apt;
mod qemu;

use std::path::PathBuf;
use std::sync::OnceLock;

pub use apt::Apt;
pub(crate) use qemu::Qemu;

pub struct Tools {
    /// The folder for private copies of tools.
    pub cache: PathBuf,
    /// Otherwise a missing tool is an error, which gives the commands that install it.
    pub may_install: bool,
    qemu: OnceLock<Qemu>,
}

impl Tools {
    pub fn new(cache: PathBuf, may_install: bool) -> Self {
        Self { cache, may_install, qemu: OnceLock::new() }
    }
}
