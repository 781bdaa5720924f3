//! A hash of a crate's sources, for its build script to record.
//!
//! Each crate that shapes precompiled code has one, and together they are the fingerprint of that code. So a runtime
//! notices code from any other version of them, with no revision to raise by hand.

#![forbid(unsafe_code)]

use std::path::Path;
use std::{fs, io};

/// Sets `SOURCE_DIGEST` for the crate whose build script calls this.
pub fn record() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rustc-env=SOURCE_DIGEST={:016x}", add_sources(FNV_BASIS, Path::new("src"))?);
    Ok(())
}

// A packer and a runtime may be built by different releases of Rust, whose own hashers differ.
const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x100_0000_01b3;

fn add_sources(hash: u64, path: &Path) -> io::Result<u64> {
    if path.is_dir() {
        let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        children.sort();
        return children.iter().try_fold(hash, |hash, child| add_sources(hash, child));
    }
    if path.extension().is_none_or(|extension| extension != "rs") {
        return Ok(hash);
    }
    // Git may check the same text out with either kind of line ending.
    let bytes = fs::read(path)?.into_iter().filter(|&byte| byte != b'\r');
    Ok(bytes.fold(hash, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_follows_the_text_and_nothing_else() {
        let digest = |files: &[(&str, &str)]| {
            let folder = tempfile::tempdir().unwrap();
            fs::create_dir(folder.path().join("inner")).unwrap();
            files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
            add_sources(FNV_BASIS, folder.path()).unwrap()
        };
        let original = digest(&[("lib.rs", "a\n"), ("inner/b.rs", "1\n")]);
        assert_eq!(original, digest(&[("inner/b.rs", "1\r\n"), ("lib.rs", "a\r\n"), ("lib.rs.orig", "x")]));
        assert_ne!(original, digest(&[("lib.rs", "a\n"), ("inner/b.rs", "2\n")]));
    }
}
