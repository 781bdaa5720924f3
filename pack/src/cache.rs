//! Results kept between runs, each in a folder named by the hash of its inputs.
//!
//! An entry is built in a scratch folder and renamed into place, so one that exists is whole. A lock keeps two
//! processes from doing the same work; nothing else depends on it.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::error::{About, Result};
use crate::files;

/// The folder of Cilica's private tools and cached builds: `CILICA_CACHE`, or `cilica` in the user's cache folder.
pub fn cache_dir() -> PathBuf {
    let chosen = std::env::var_os("CILICA_CACHE").and_then(|folder| std::path::absolute(folder).ok());
    chosen.unwrap_or_else(|| dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("cilica"))
}

/// The inputs of an entry.
#[derive(Clone, Default)]
pub struct Key(blake3::Hasher);

impl Key {
    /// For an entry that depends on the packer's own code.
    pub fn of_packer() -> Self {
        Self::default().with(env!("CILICA_PACKER_FINGERPRINT")).with(env!("CARGO_PKG_VERSION"))
    }

    pub fn with(mut self, input: impl AsRef<[u8]>) -> Self {
        let input = input.as_ref();
        self.0.update(&input.len().to_le_bytes()).update(input);
        self
    }

    pub fn name(&self) -> String {
        self.0.finalize().to_hex()[..32].to_owned()
    }
}

/// One kind of entry.
pub struct Shelf {
    name: &'static str,
    /// How many entries outlast [`GRACE`], the most recently used first.
    kept: usize,
}

pub const COMPILED: Shelf = Shelf { name: "compiled", kept: 1000 };
pub const PROJECTS: Shelf = Shelf { name: "projects", kept: 50 };
pub const LIBRARIES: Shelf = Shelf { name: "libraries", kept: 8 };
pub const OVERLAYS: Shelf = Shelf { name: "overlays", kept: 20 };
#[cfg(feature = "aot")]
pub const LIBRARY_CODE: Shelf = Shelf { name: "library-code", kept: 400 };
pub const IMAGES: Shelf = Shelf { name: "images", kept: 150 };

/// How long after its last use an entry is safe from eviction, for whoever was given its path.
const GRACE: Duration = Duration::from_secs(60 * 60);

/// Waits for the exclusive use of `folder`, which lasts while the result does.
pub fn lock(folder: &Path) -> Result<File> {
    files::create_folder(folder.parent().expect("the folder is in the cache"))?;
    let path = folder.with_added_extension("lock");
    let file = File::create(&path).at(&path)?;
    file.lock().at(&path)?;
    Ok(file)
}

fn last_use(entry: &Path) -> Option<SystemTime> {
    let modified = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    modified(&entry.with_added_extension("lock")).or_else(|| modified(entry))
}

impl Shelf {
    fn folder(&self) -> PathBuf {
        cache_dir().join(self.name)
    }

    /// The folder for `key`, which `fill` is first asked to write if it is not there.
    pub fn entry(&self, key: &Key, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let (entry, _lock) = self.reserve(key)?;
        if !entry.is_dir() {
            let shelf = self.folder();
            let scratch = tempfile::tempdir_in(&shelf).at(&shelf)?;
            fill(scratch.path())?;
            fs::rename(scratch.path(), &entry).at(&entry)?;
        }
        Ok(entry)
    }

    /// Locks the place of `key`'s folder, for a tool that keeps it up to date itself.
    pub fn reserve(&self, key: &Key) -> Result<(PathBuf, File)> {
        let entry = self.folder().join(key.name());
        let lock = lock(&entry)?;
        lock.set_modified(SystemTime::now()).at(&entry)?;
        if !entry.is_dir() {
            self.evict();
        }
        Ok((entry, lock))
    }

    /// What cannot be removed is left for the next time.
    fn evict(&self) {
        let mut entries: Vec<_> = files::list(&self.folder()).into_iter().map(|path| path.with_extension("")).collect();
        entries.dedup();
        entries.sort_by_cached_key(|entry| Reverse(last_use(entry)));
        for entry in entries.iter().skip(self.kept) {
            if last_use(entry).and_then(|time| time.elapsed().ok()).is_some_and(|age| age > GRACE) {
                // Renamed first, so that an interrupted removal leaves no half of an entry under its name.
                let doomed = entry.with_file_name(format!("{}-evicted", files::stem(entry)));
                let _ = fs::rename(entry, &doomed).and_then(|()| fs::remove_dir_all(&doomed));
                let _ = fs::remove_file(entry.with_added_extension("lock"));
            }
        }
    }
}
