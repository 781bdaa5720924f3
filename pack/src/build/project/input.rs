//! One thing that a build depends on, and its fingerprint.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::cache::{Key, cache_dir};
use crate::files;

/// Listing a larger folder would take about as long as asking MSBuild.
const MAX_ENTRIES: usize = 50_000;

/// The starts of the variables that the tools read for themselves, not as properties.
const TOOL_VARIABLES: [&str; 5] = ["DOTNET", "MSBUILD", "NUGET", "HOME", "USERPROFILE"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    /// A file, perhaps absent, that makes MSBuild compile again if it is newer than the output.
    Source(PathBuf),
    /// A file, perhaps absent, whose changes MSBuild can overlook.
    Setting(PathBuf),
    /// The names that the SDK's wildcards can match: all below a folder, less `bin`, `obj` and hidden folders.
    ProjectFolder(PathBuf),
    /// All the names below a folder.
    Tree(PathBuf),
    /// The tools' own variables, and those of these upper-case names, which are separated by spaces.
    Environment(String),
}

pub struct Fingerprint {
    pub hash: String,
    pub last_change: Option<SystemTime>,
}

impl Input {
    /// From the words that [`words`](Self::words) gave.
    pub fn parse(kind: &str, name: &str) -> Option<Self> {
        Some(match kind {
            "source" => Self::Source(name.into()),
            "setting" => Self::Setting(name.into()),
            "folder" => Self::ProjectFolder(name.into()),
            "tree" => Self::Tree(name.into()),
            "environment" => Self::Environment(name.into()),
            _ => return None,
        })
    }

    pub fn words(&self) -> String {
        match self {
            Self::Source(path) => format!("source {}", path.display()),
            Self::Setting(path) => format!("setting {}", path.display()),
            Self::ProjectFolder(path) => format!("folder {}", path.display()),
            Self::Tree(path) => format!("tree {}", path.display()),
            Self::Environment(names) => format!("environment {names}"),
        }
    }

    /// `None` for a folder that is too large.
    pub fn fingerprint(&self) -> Option<Fingerprint> {
        match self {
            Self::Source(path) | Self::Setting(path) => Some(of_file(path)),
            Self::ProjectFolder(root) => of_folder(root, |folder| {
                let is_hidden = folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                is_hidden || folder == root.join("bin") || folder == root.join("obj")
            }),
            Self::Tree(root) => of_folder(root, |_| false),
            Self::Environment(names) => {
                let hash = Key::default().with(format!("{:?}", variables(names))).name();
                Some(Fingerprint { hash, last_change: None })
            }
        }
    }
}

/// The variables of an [`Input::Environment`] that are set.
pub fn variables(names: &str) -> BTreeMap<String, String> {
    let names: HashSet<_> = names.split(' ').collect();
    let is_read = |name: &str| names.contains(name) || TOOL_VARIABLES.iter().any(|start| name.starts_with(start));
    let all = std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
    all.filter(|(name, _): &(String, String)| is_read(&name.to_uppercase())).collect()
}

/// Unlike the modification time, a Unix file's change time cannot be set back.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let age = std::time::Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(age)
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok().max(metadata.created().ok())
}

fn of_file(path: &Path) -> Fingerprint {
    let metadata = fs::metadata(path).ok();
    let is_folder = metadata.as_ref().is_some_and(Metadata::is_dir);
    let file = metadata.filter(|_| !is_folder);
    let last_change = file.as_ref().and_then(last_change);
    // A link may be turned to another file of the same size and age.
    let identity = file.map(|file| (file.len(), file.modified().ok(), path.canonicalize().ok()));
    Fingerprint { hash: Key::default().with(format!("{is_folder} {identity:?} {last_change:?}")).name(), last_change }
}

/// Links are followed, as MSBuild follows them.
fn of_folder(root: &Path, is_skipped: impl Fn(&Path) -> bool) -> Option<Fingerprint> {
    let (mut key, mut newest, mut count) = (Key::default(), None, 0);
    let (mut pending, cache) = (vec![root.to_owned()], cache_dir());
    while let Some(folder) = pending.pop() {
        newest = newest.max(fs::metadata(&folder).ok().as_ref().and_then(last_change));
        for entry in files::list(&folder) {
            count += 1;
            if !entry.is_dir() {
                key = key.with(entry.as_os_str().as_encoded_bytes());
            } else if entry != cache && !is_skipped(&entry) {
                pending.push(entry);
            }
        }
        if count > MAX_ENTRIES {
            return None;
        }
    }
    Some(Fingerprint { hash: key.name(), last_change: newest })
}
