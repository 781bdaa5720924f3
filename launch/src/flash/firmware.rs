//! The Pi's own boot files.

use super::BootFile;
use crate::error::At;
use crate::files::lock;
use crate::tools::{Apt, Tools};
use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

const NAMES: [&str; 3] = ["start4.elf", "fixup4.dat", "bcm2711-rpi-4-b.dtb"];
/// The firmware, and whichever kernel package is current, for its device tree.
const PACKAGES: [&str; 2] =
    ["raspi-firmware", "?and(?name(^linux-image-[0-9]),?reverse-depends(?exact-name(linux-image-arm64)))"];
const BY_HAND: &str = "the Pi's firmware could not be obtained: pass --firmware with the `boot` folder of \
    https://github.com/raspberrypi/firmware, or of any Raspberry Pi OS card";

pub fn read(folder: &Path) -> Result<Vec<BootFile>, String> {
    let read = |name| {
        let path = folder.join(name);
        fs::read(&path).map(|bytes| (name, bytes)).map_err(|error| format!("{}: {error}", path.display()))
    };
    NAMES.into_iter().map(read).collect()
}

/// The cached copy, which comes from Debian the first time.
pub fn obtain(tools: &Tools) -> Result<Vec<BootFile>> {
    let folder = tools.cache.join("firmware");
    let _lock = lock(&folder)?;
    if read(&folder).is_err() {
        let unpack = || Apt::for_arm(&folder)?.unpack_only(tools, "the Pi's firmware", &PACKAGES);
        let root = folder.join("root");
        if !root.is_dir() {
            unpack().context(BY_HAND)?;
        }
        for name in NAMES {
            let found =
                find(&root, name).with_context(|| format!("Debian's packages hold no {name}")).context(BY_HAND)?;
            fs::copy(&found, folder.join(name)).at(&found)?;
        }
        fs::remove_dir_all(&root).at(&root)?;
    }
    read(&folder).map_err(anyhow::Error::msg)
}

fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| match entry.file_type().ok()? {
        kind if kind.is_dir() => find(&entry.path(), name),
        kind => (kind.is_file() && entry.file_name() == name).then(|| entry.path()),
    })
}
