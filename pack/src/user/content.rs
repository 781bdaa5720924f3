//! A program's content files: what its build left beside it, other than code.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use cilica_metadata::image::ImageFile;

use crate::error::{About, Error, Result};
use crate::files::{self, MAX_INPUT_SIZE};

/// A folder that the user built in may hold anything, so more than this is not taken for content.
const MOST_BESIDE_AN_ASSEMBLY: u64 = 64 << 20;
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Folder {
    /// We had the project published into it.
    Published,
    /// The user named an assembly in it.
    Unknown,
}

/// The section of the content files beside `main`. A folder has none unless a build wrote its list of dependencies.
pub fn gather(main: &Path, kind: Folder) -> Result<Vec<u8>> {
    let dependencies = match fs::read_to_string(main.with_extension("deps.json")) {
        Err(_) if kind == Folder::Unknown => return Ok(Vec::new()),
        result => result.unwrap_or_default(),
    };
    let root = main.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut found = Vec::new();
    list(root, "", &mut found);
    found.retain(|(name, path)| is_content(name, path, &files::stem(main), &dependencies, kind));
    let size: u64 = found.iter().filter_map(|(_, path)| Some(path.metadata().ok()?.len())).sum();
    if kind == Folder::Unknown && size > MOST_BESIDE_AN_ASSEMBLY {
        eprintln!(
            "warning: {}: the other files there take more than 64 MiB, so /app shows none of them",
            root.display()
        );
        return Ok(Vec::new());
    } else if size > MAX_INPUT_SIZE {
        return Err(Error::refused(main, "its content files take more than 1 GiB"));
    }
    let mut section = Vec::new();
    for (name, path) in found {
        let time = path.metadata().and_then(|file| file.modified()).in_input(&path)?;
        let modified = time.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_secs().try_into().unwrap_or(u32::MAX));
        ImageFile { path: &name, modified, bytes: &fs::read(&path).in_input(&path)? }.write(&mut section);
    }
    Ok(section)
}

/// Each file's name in the image, and its path. Links to folders are not followed.
fn list(folder: &Path, prefix: &str, found: &mut Vec<(String, PathBuf)>) {
    for path in files::list(folder) {
        let name = format!("{prefix}{}", path.file_name().unwrap_or_default().to_string_lossy());
        if path.is_file() {
            found.push((name, path));
        } else if !path.is_symlink() && name.matches('/').count() < MAX_DEPTH {
            list(&path, &format!("{name}/"), found);
        }
    }
}

fn is_content(name: &str, path: &Path, program: &str, dependencies: &str, kind: Folder) -> bool {
    let file_name = name.rsplit('/').next().unwrap_or(name);
    let is_dependency = || ["\"", "/"].iter().any(|before| dependencies.contains(&format!("{before}{file_name}\"")));
    let is_at_top = name == file_name;
    let describes_build = [".deps.json", ".runtimeconfig.json", ".pdb"].iter().any(|suffix| name.ends_with(suffix));
    match &*files::extension(path) {
        _ if is_at_top && (describes_build || name == program) || name.starts_with("runtimes/") => false,
        "dll" | "exe" if is_at_top => kind == Folder::Published && files::stem(path) != program && !is_dependency(),
        "dll" => !name.ends_with(".resources.dll"),
        // Such as a disk, or the image that is being replaced.
        "img" => kind == Folder::Published,
        _ => true,
    }
}
