//! `cargo xtask train`: chooses the methods of the precompiled library, by what the corpus and `pack/training` use.

use crate::capture::Capture;
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use cilica_launch::Front;
use cilica_launch::error::At;
use cilica_launch::options::Board;
use cilica_launch::qemu::Run;
use cilica_metadata::image::Image;
use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fs, thread};

const LIST: &str = "pack/library_methods.txt";
const HEADING: &str = "# The methods of the precompiled library. `cargo xtask train` writes this file.\n";

/// Code is worth its size if one program runs it this often, or if this many run it at all.
const LEAST_CALLS: u32 = 4;
const LEAST_ITERATIONS: u32 = 16;
const LEAST_PROGRAMS: u32 = 3;

/// Folders of programs. No benchmark is among them.
const PROGRAMS: [&str; 4] =
    ["pack/training", "tests/programs/apps", "tests/programs/ladder", "tests/programs/projects"];

pub fn run(workspace: &Workspace) -> Result<i32> {
    let mut programs = Vec::new();
    for folder in PROGRAMS.map(|folder| workspace.root.join(folder)) {
        let paths = fs::read_dir(&folder).at(&folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        programs
            .extend(paths.into_iter().filter(|path| path.is_dir() || path.extension().is_some_and(|it| it == "cs")));
    }
    let images = workspace.dotnet.pack_all(&programs).into_iter().collect::<Result<Vec<PathBuf>, _>>()?;
    let share = images.len().div_ceil(thread::available_parallelism().map_or(1, usize::from));
    let runs: Vec<_> = programs.iter().zip(&images).collect();
    let records: Vec<_> = thread::scope(|scope| {
        let record_all = |runs: &[(&PathBuf, &PathBuf)]| {
            runs.iter().map(|(program, image)| library_methods(workspace, image).at(program)).collect::<Vec<_>>()
        };
        let workers: Vec<_> = runs.chunks(share).map(|runs| scope.spawn(move || record_all(runs))).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("no worker panics")).collect::<Result<_>>()
    })?;

    let mut votes = BTreeMap::<_, u32>::new();
    for (name, is_busy) in records.into_iter().flatten() {
        *votes.entry(name).or_default() += if is_busy { LEAST_PROGRAMS } else { 1 };
    }
    let chosen = votes.iter().filter(|&(_, &votes)| votes >= LEAST_PROGRAMS);
    let (mut text, mut last_owner) = (HEADING.to_owned(), "");
    for (owner, member) in chosen.filter_map(|(name, _)| name.split_once("::")) {
        writeln!(text, "{}::{member}", if std::mem::replace(&mut last_owner, owner) == owner { "" } else { owner })?;
    }
    let path = workspace.root.join(LIST);
    fs::write(&path, &text).at(&path)?;
    println!("{LIST}: {} methods", text.lines().count() - 1);
    Ok(0)
}

/// The methods of a run that name none of the program's own types, and whether each was busy.
fn library_methods(workspace: &Workspace, path: &Path) -> Result<Vec<(String, bool)>> {
    let run = Run::from_words("--cores 1 --timeout 600 -X kernel.record=true")?;
    let outcome = run.capture(workspace, &workspace.kernel(Board::Virt)?, Some(path), b"")?;
    ensure!(!outcome.record.is_empty(), "it ended with status {}, and no record:\n{}", outcome.status, outcome.stderr);
    let bytes = fs::read(path).at(path)?;
    let image = Image::parse(&bytes).map_err(|error| anyhow::anyhow!("{error}"))?;
    let assemblies = (0..image.assembly_count()).filter_map(|index| image.assembly(index).ok());
    let own: Vec<_> = assemblies.filter(|it| it.is_user()).map(|it| it.name()).collect();
    let is_own = |name: &str| name.split(['[', ',']).filter_map(|it| it.split_once('!')).any(|it| own.contains(&it.0));
    let methods = outcome.record.lines().filter_map(|line| {
        let mut fields = line.split('\t');
        let (name, calls, counts) = (fields.next()?, fields.next()?, fields.next()?);
        let reaches = |count: &str, least| count.parse().is_ok_and(|count: u32| count >= least);
        let is_busy = reaches(calls, LEAST_CALLS) || counts.split(' ').any(|count| reaches(count, LEAST_ITERATIONS));
        (!is_own(name)).then(|| (name.to_owned(), is_busy))
    });
    Ok(methods.collect())
}
