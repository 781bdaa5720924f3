//! Projects, built by MSBuild, which alone knows their inputs. Nothing is written into the user's folders.

use std::fs::File;
use std::path::{Path, PathBuf};

use crate::cache::{self, Key};
use crate::devices::Devices;
use crate::error::{About, Error, Result};
use crate::files;
use crate::tools::{self, Outcome, Sdk};

/// Whatever the project says, its output is portable IL with its packages beside it, and needs no download.
const PROPERTIES: [&str; 7] = [
    "-p:CopyLocalLockFileAssemblies=true",
    "-p:NuGetAudit=false",
    "-p:PublishAot=false",
    "-p:PublishSingleFile=false",
    "-p:PublishTrimmed=false",
    "-p:SelfContained=false",
    "-p:UseAppHost=false",
];

/// NuGet's codes for a package that no source has, or not in the version that was asked for.
const MISSING_PACKAGE: [&str; 5] = ["NU1100", "NU1101", "NU1102", "NU1103", "NU1603"];

/// MSBuild would split the value at a comma or a semicolon.
fn path_property(name: &str, path: &Path) -> String {
    format!("-p:{name}={}", path.to_string_lossy().replace('%', "%25").replace(',', "%2C").replace(';', "%3B"))
}

fn projects_in(folder: &Path) -> Vec<PathBuf> {
    let is_project = |path: &PathBuf| matches!(&*files::extension(path), "csproj" | "fsproj" | "vbproj");
    files::list(folder).into_iter().filter(is_project).collect()
}

/// The project in `folder`, or else the one program among the projects of its subfolders.
pub fn project_in(folder: &Path) -> Result<PathBuf> {
    let mut projects = projects_in(folder);
    if projects.is_empty() {
        projects = files::list(folder).iter().flat_map(|subfolder| projects_in(subfolder)).collect();
    }
    let is_program = |project: &&PathBuf| {
        std::fs::read_to_string(project).is_ok_and(|text| text.to_lowercase().contains("<outputtype>exe<"))
    };
    let programs: Vec<_> = projects.iter().filter(is_program).cloned().collect();
    match (&projects[..], &programs[..]) {
        ([], _) => Err(Error::refused(folder, "the folder holds no .csproj, .fsproj or .vbproj file")),
        ([project], _) | (_, [project]) => Ok(project.clone()),
        _ => {
            let names: Vec<_> = projects.iter().map(|project| project.display().to_string()).collect();
            Err(Error::refused(folder, format!("the folder holds several projects; name one: {}", names.join(", "))))
        }
    }
}

/// Returns the project's assembly, and a lock that keeps other builds from changing it.
pub fn build_project(sdk: &Sdk, devices: &Devices, project: &Path) -> Result<(PathBuf, File)> {
    let absolute = project.canonicalize().in_input(project)?;
    let key = Key::default().with(absolute.as_os_str().as_encoded_bytes()).with(sdk.identity());
    let (artifacts, lock) = cache::PROJECTS.reserve(&key)?;
    let no_packages = artifacts.join("empty-feed");
    files::create_folder(&no_packages)?;
    let build = |options: &[&str]| -> Result<Outcome> {
        let mut command = sdk.dotnet();
        command.current_dir(absolute.parent().expect("a file is in a folder")).arg("build").arg(&absolute);
        command.args(["-c", "Release", "--disable-build-servers", "-t:Build", "-getProperty:TargetPath"]);
        command.arg(path_property("CustomAfterMicrosoftCommonTargets", &devices.targets()));
        command.arg(path_property("CilicaDevicesAssembly", &devices.assembly()));
        tools::run(command.arg(path_property("ArtifactsPath", &artifacts)).args(PROPERTIES).args(options))
    };

    // The user's feeds may be out of reach, so they are asked only for what the machine does not have.
    let offline = path_property("RestoreSources", &no_packages);
    let mut options = vec![offline.as_str()];
    let mut outcome = build(&options)?;
    if MISSING_PACKAGE.iter().any(|code| outcome.log.contains(code)) {
        options.clear();
        outcome = build(&options)?;
    }
    // A project with several target frameworks has no one output until it is told which.
    if outcome.succeeded && outcome.output.trim().is_empty() {
        options.extend(["--framework", "net10.0"]);
        outcome = build(&options)?;
    }
    match outcome.output.lines().last().map(PathBuf::from) {
        Some(assembly) if outcome.succeeded && assembly.is_file() => Ok((assembly, lock)),
        _ => Err(Error::refused(project, format!("does not build:\n{}", outcome.log))),
    }
}
