//! Files that other processes may be using.

use crate::error::At;
use anyhow::Result;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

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
    replace_with(path, |file| file.write_all(bytes))
}

/// The same, with what `fill` writes.
pub fn replace_with(path: &Path, fill: impl FnOnce(&mut File) -> std::io::Result<()>) -> Result<()> {
    let write = || {
        let unfinished = path.with_added_extension("new");
        let mut file = File::create(&unfinished)?;
        let result = fill(&mut file).and_then(|()| file.sync_all()).and_then(|()| fs::rename(&unfinished, path));
        result.inspect_err(|_| _ = fs::remove_file(&unfinished))
    };
    write().at(path)
}
