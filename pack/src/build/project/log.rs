//! From what `InputLogger` saw to all the inputs of a build, including the files that it would have read had they been
//! there.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::input::{self, Input};
use super::scan;
use crate::error::Result;
use crate::files;

/// What the SDK and NuGet look for in a project's folder and in each above it.
const INHERITED_FILES: [&str; 8] = [
    "Directory.Build.props",
    "Directory.Build.rsp",
    "Directory.Build.targets",
    "Directory.Packages.props",
    "global.json",
    "NuGet.Config",
    "NuGet.config",
    "nuget.config",
];

pub struct Inputs {
    pub known: BTreeSet<Input>,
    /// False if the build can depend on more, so that only MSBuild can say whether it is up to date.
    pub is_complete: bool,
}

/// The folders whose MSBuild files are not the user's.
pub struct Folders<'a> {
    /// `sdk/VERSION`.
    pub sdk: &'a Path,
    pub extensions: &'a Path,
    pub artifacts: &'a Path,
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn text_of(path: &Path) -> Option<String> {
    String::from_utf8(files::read_input(path).ok()?).ok()
}

pub fn read(log: &Path, folders: &Folders<'_>) -> Result<Inputs> {
    let mut inputs = Inputs { known: BTreeSet::new(), is_complete: true };
    let (mut projects, mut imports) = (Vec::new(), Vec::new());
    for line in String::from_utf8_lossy(&files::read(log)?).lines() {
        let (kind, name) = line.split_once(' ').unwrap_or_default();
        let path = PathBuf::from(name);
        match kind {
            "project" => projects.push(path),
            "import" => imports.push(path),
            _ if path.starts_with(folders.artifacts) => {}
            "source" => inputs.add_source(path),
            "setting" => _ = inputs.known.insert(Input::Setting(path)),
            _ => inputs.is_complete = false,
        }
    }
    // A project can replace the target that lists its sources.
    inputs.is_complete &= !imports.is_empty() && inputs.known.iter().any(|input| matches!(input, Input::Source(_)));

    let workloads = folders.sdk.with_file_name("../sdk-manifests");
    let trusted = [folders.sdk, &workloads, folders.extensions, folders.artifacts].map(resolved);
    let is_trusted = |file: &Path| trusted.iter().any(|folder| resolved(file).starts_with(folder));
    projects.retain(|project| !is_trusted(project));
    let project_folders: Vec<_> = projects.iter().filter_map(|project| project.parent()).collect();
    project_folders.iter().for_each(|folder| inputs.add_project_folder(folder));

    let mut properties = BTreeSet::new();
    for file in projects.iter().chain(&imports) {
        let text = text_of(file);
        inputs.is_complete &= text.is_some();
        let text = text.unwrap_or_default();
        properties.extend(scan::properties_read(&text));
        if !file.starts_with(folders.artifacts) {
            inputs.known.insert(Input::Source(file.clone()));
        }
        if !is_trusted(file) {
            let own_folder = Vec::from_iter(file.parent());
            let bases = if imports.contains(file) { &project_folders } else { &own_folder };
            let further = scan::further_inputs(&text, file, bases);
            inputs.is_complete &= further.is_some();
            inputs.known.extend(further.into_iter().flatten());
        }
    }
    // Every variable of the environment is a property too.
    let names = Vec::from_iter(properties).join(" ");
    inputs.is_complete &= !input::variables(&names).values().any(|value| value.contains('*'));
    inputs.known.insert(Input::Environment(names));
    Ok(inputs)
}

impl Inputs {
    fn add_source(&mut self, path: PathBuf) {
        // Such a resource names further files.
        if files::extension(&path) == "resx" {
            self.is_complete &= text_of(&path).is_some_and(|text| !text.contains("ResXFileRef"));
        }
        self.known.insert(Input::Source(path));
    }

    fn add_project_folder(&mut self, folder: &Path) {
        self.known.insert(Input::ProjectFolder(folder.to_owned()));
        for ancestor in folder.ancestors() {
            self.known.extend(INHERITED_FILES.map(|name| Input::Setting(ancestor.join(name))));
            self.known.extend(git_files(ancestor).into_iter().map(Input::Source));
        }
    }
}

/// The files that name the commit of a checkout in `folder`, which the SDK puts into the assembly's version.
fn git_files(folder: &Path) -> Vec<PathBuf> {
    let value = |file: &Path, key: &str| Some(fs::read_to_string(file).ok()?.strip_prefix(key)?.trim().to_owned());
    // In a work tree or a submodule, `.git` is a file that points at the repository.
    let git = folder.join(".git");
    let own = value(&git, "gitdir:").map_or(git.clone(), |path| folder.join(path));
    let common = value(&own.join("commondir"), "").map_or(own.clone(), |path| own.join(path));
    let branch = value(&own.join("HEAD"), "ref:").map(|name| common.join(name));
    let shared = ["config", "packed-refs", "reftable/tables.list"].map(|name| common.join(name));
    [git, own.join("HEAD")].into_iter().chain(branch).chain(shared).collect()
}
