//! The crates as a registry would serve them.

use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use cilica_launch::process::output_of;
use std::fs;
use std::path::Path;
use std::process::Command;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The crates that only the checkout uses.
const UNPUBLISHED: [&str; 3] = ["cilica-readers", "cilica-size", "xtask"];

/// Packages each published crate, and unpacks it in `folder`, beneath which Cargo then takes it for the registry's.
pub fn unpack_in(workspace: &Workspace, folder: &Path) -> Result<()> {
    let mut package = workspace.cargo(&["package", "--workspace", "--no-verify", "--allow-dirty"]);
    output_of(package.args(UNPUBLISHED.map(|name| format!("--exclude={name}"))).env("CARGO_TARGET_DIR", folder))?;

    // Cargo reads this for everything beneath the folder.
    let mut configuration = String::from("[patch.crates-io]\n");
    for entry in fs::read_dir(folder.join("package"))? {
        let archive = entry?.path();
        let Some(name) = archive.file_name().and_then(|name| name.to_str()?.strip_suffix(&format!("-{VERSION}.crate")))
        else {
            continue;
        };
        output_of(Command::new("tar").current_dir(folder).arg("-xzf").arg(&archive))?;
        let unpacked = folder.join(format!("{name}-{VERSION}"));
        for file in ["LICENSE-MIT", "LICENSE-APACHE", "README.md"] {
            ensure!(unpacked.join(file).is_file(), "{name} is packaged without {file}");
        }
        configuration += &format!("{name} = {{ path = \"{name}-{VERSION}\" }}\n");
    }
    fs::create_dir(folder.join(".cargo"))?;
    fs::write(folder.join(".cargo/config.toml"), configuration)?;
    Ok(())
}
