//! Embeds the C# sources and the kernel's, and fingerprints the packer so that its caches never outlive it.

#[cfg(feature = "cli")]
mod kernel;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn files_under(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_under(&path, extension)?);
        } else if path.extension().is_some_and(|found| found == extension) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

/// Writes an expression that lists the path and text of each C# file under `folder`.
fn embed(folder: &str) -> io::Result<()> {
    println!("cargo::rerun-if-changed={folder}");
    let mut sources = String::from("&[\n");
    for path in files_under(Path::new(folder), "cs")? {
        let name = path.to_string_lossy().replace('\\', "/");
        sources += &format!("({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {name:?}))),\n");
    }
    let output = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    fs::write(output.join(format!("{folder}_sources.rs")), sources + "]")
}

fn main() -> io::Result<()> {
    embed("overlay")?;
    embed("devices")?;
    embed("ports")?;
    embed("iot")?;
    #[cfg(feature = "cli")]
    kernel::embed().expect("the kernel's sources could not be gathered");

    println!("cargo::rerun-if-changed=src");
    let mut hasher = DefaultHasher::new();
    for path in files_under(Path::new("src"), "rs")?.iter().filter(|path| !path.starts_with("src/bin")) {
        fs::read(path)?.hash(&mut hasher);
    }
    println!("cargo::rustc-env=CILICA_PACKER_FINGERPRINT={:016x}", hasher.finish());
    Ok(())
}
