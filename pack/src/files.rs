//! File operations whose errors name the file.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{About, Error, Result};

/// The largest source file, assembly or image that is read.
pub const MAX_INPUT_SIZE: u64 = 1 << 30;

/// Reads a file of the user's.
pub fn read_input(path: &Path) -> Result<Vec<u8>> {
    let metadata = fs::metadata(path).in_input(path)?;
    if !metadata.is_file() {
        return Err(Error::refused(path, "not a regular file"));
    }
    if metadata.len() > MAX_INPUT_SIZE {
        return Err(Error::refused(path, "larger than the limit of 1 GiB"));
    }
    fs::read(path).in_input(path)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).at(path)
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::write(path, contents).at(path)
}

/// Returns the copy's name.
pub fn copy_into(folder: &Path, file: &Path) -> Result<String> {
    let name = file.file_name().unwrap_or_default();
    write(&folder.join(name), read(file)?)?;
    Ok(name.to_string_lossy().into_owned())
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).at(path)
}

/// What a folder holds, sorted. A folder that cannot be read holds nothing.
pub fn list(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The extension in lower case, or nothing.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn dlls_in(folder: &Path) -> Vec<PathBuf> {
    list(folder).into_iter().filter(|path| extension(path) == "dll").collect()
}
