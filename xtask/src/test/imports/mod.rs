//! Checks that a crate's modules depend on each other one way, in the order that `docs/architecture.md` gives.
//!
//! It reads tokens, so it sees into macros and code that is configured out, and it knows no types. The page lists what
//! it therefore misses.

mod source;
#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};
use cilica_launch::error::At;
use source::Source;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const PAGE: &str = "docs/architecture.md";

struct Layering {
    folder: &'static str,
    /// From the bottom. A module may use only those that are listed before it.
    order: &'static [&'static str],
    /// The module that re-exports what may be used against the order.
    seam: Option<&'static str>,
    /// The files outside any module's folder. They may use everything.
    root_files: &'static [&'static str],
}

const CRATES: &[Layering] = &[
    Layering {
        folder: "runtime-core/src",
        order: &[
            "support", "state", "stack", "threads", "gc", "objects", "exec", "natives", "interp", "compiled", "debug",
            "api", "host",
        ],
        seam: Some("seam"),
        root_files: &["lib.rs"],
    },
    Layering {
        folder: "kernel/src",
        order: &["arch", "memory", "sched", "console", "diagnostics", "program", "vectors", "boot"],
        seam: None,
        root_files: &["lib.rs", "main.rs", "devices.rs", "serial_ports.rs"],
    },
];

pub fn check(root: &Path) -> Result<()> {
    let page = fs::read_to_string(root.join(PAGE)).at(&root.join(PAGE))?;
    let mut faults = BTreeSet::new();
    for layering in CRATES {
        let folder = root.join(layering.folder);
        let mut sources = Vec::new();
        for path in rust_files(&folder)? {
            let text = fs::read_to_string(&path).at(&path)?;
            sources.push(Source::parse(path.strip_prefix(&folder)?, &text)?);
        }
        faults.extend(layering.faults(&sources));
        if documented_order(&page, layering.folder) != layering.order {
            faults.insert(format!("{PAGE} must list the modules of {} as {:?}", layering.folder, layering.order));
        }
    }
    ensure!(faults.is_empty(), "{}", Vec::from_iter(faults).join("\n"));
    Ok(())
}

fn rust_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).at(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(rust_files(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    Ok(files)
}

/// The first column of the table under the heading that names the folder.
fn documented_order<'p>(page: &'p str, folder: &str) -> Vec<&'p str> {
    let is_heading = |line: &str| line.starts_with('#');
    let section = page.lines().skip_while(|line| !(is_heading(line) && line.contains(folder))).skip(1);
    let rows = section.take_while(|line| !is_heading(line)).filter_map(|line| line.strip_prefix("| `"));
    rows.filter_map(|row| row.split('`').next()).collect()
}

impl Layering {
    fn rank(&self, module: &str) -> Option<usize> {
        self.order.iter().position(|&other| other == module)
    }

    fn faults(&self, sources: &[Source]) -> Vec<String> {
        let mut faults = Vec::new();
        for source in sources.iter().filter(|source| !self.root_files.contains(&source.path.as_str())) {
            let causes = match self.rank(&source.module) {
                _ if source.path == format!("{}.rs", source.module) => vec!["is in no module's folder".to_owned()],
                Some(rank) => [
                    self.upward_paths(source, rank),
                    foreign_impls(source, sources),
                    self.upward_fields(source, rank, sources),
                ]
                .concat(),
                None if self.seam != Some(&source.module) => {
                    vec!["is in a module with no place in the order".to_owned()]
                }
                None if source.only_re_exports => Vec::new(),
                None => vec!["may only re-export items, each by its name".to_owned()],
            };
            faults.extend(causes.iter().map(|cause| format!("{}/{} {cause}", self.folder, source.path)));
        }
        faults
    }

    /// What is no module comes from the crate's root, which is above them all.
    fn upward_paths(&self, source: &Source, rank: usize) -> Vec<String> {
        let is_allowed = |name: &str| self.seam == Some(name) || self.rank(name).is_some_and(|other| other <= rank);
        let upward = source.paths.iter().filter(|path| !is_allowed(&path[0]));
        upward.map(|path| format!("uses `crate::{}`, which is above `{}`", path.join("::"), source.module)).collect()
    }

    /// A struct may hold a higher module's state, and nothing below that module may reach it through the struct.
    fn upward_fields(&self, source: &Source, rank: usize, sources: &[Source]) -> Vec<String> {
        let seam = sources.iter().filter(|other| self.seam == Some(&other.module)).flat_map(|other| &other.paths);
        let from_above = seam.filter(|path| self.rank(&path[0]).is_some_and(|owner| owner > rank));
        let mut causes = Vec::new();
        for path in from_above {
            let (owner, item) = (&path[0], &path[path.len() - 1]);
            let holders = sources.iter().filter(|other| other.module != source.module && other.module != *owner);
            let holders = holders.filter(|other| other.imports(self.seam, item));
            for field in holders.flat_map(|holder| holder.fields_of_type(item)) {
                if source.used_fields.contains(field) {
                    causes.push(format!("uses the field `{field}`, which belongs to `{owner}`"));
                }
            }
        }
        causes
    }
}

/// A method can be called with no import, so one on another module's type would hide a dependency.
fn foreign_impls(source: &Source, sources: &[Source]) -> Vec<String> {
    let is_own = |name: &String| sources.iter().any(|it| it.module == source.module && it.types.contains(name));
    let foreign = source.inherent_impls.iter().filter(|name| !is_own(name));
    foreign.map(|name| format!("adds methods to `{name}`, a type of another module: write functions")).collect()
}
