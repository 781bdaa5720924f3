//! Projects, built by MSBuild unless nothing that the last build read has changed. Nothing is written into the user's
//! folders.

mod input;
mod log;
mod record;
mod scan;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use record::{Record, State};

use super::{BuildConfiguration, CSharpCompiler, Project};
use crate::cache::{self, Key};
use crate::devices::Devices;
use crate::error::{About, Error, Result};
use crate::files;
use crate::tools::{self, Sdk};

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

/// The code that decides what a record holds and means.
const RECIPE: [&str; 5] = [
    include_str!("project.rs"),
    include_str!("project/input.rs"),
    include_str!("project/log.rs"),
    include_str!("project/record.rs"),
    include_str!("project/scan.rs"),
];

const TARGETS: &str = "cilica.targets";
const SEVERAL_TARGETS: &str = "several_frameworks.targets";
const LOGGER: &str = "InputLogger";

/// MSBuild would split the value at a comma or a semicolon.
fn path_property(name: &str, path: &Path) -> String {
    format!("-p:{name}={}", path.to_string_lossy().replace('%', "%25").replace(',', "%2C").replace(';', "%3B"))
}

/// What MSBuild tells a project that it builds as part of a solution.
fn solution_properties(solution: &Path) -> [String; 5] {
    let name = solution.file_name().unwrap_or_default();
    [
        path_property("SolutionPath", solution),
        path_property("SolutionDir", &solution.with_file_name("")),
        path_property("SolutionFileName", name.as_ref()),
        path_property("SolutionName", files::stem(solution).as_ref()),
        format!("-p:SolutionExt=.{}", files::extension(solution)),
    ]
}

/// The folder of the targets and the logger that we add to each build.
fn extensions(sdk: &Sdk) -> Result<PathBuf> {
    let (targets, logger) =
        (include_str!("../../msbuild/cilica.targets"), include_str!("../../msbuild/InputLogger.cs"));
    let key = [targets, logger, CSharpCompiler::RECIPE, &sdk.identity()].into_iter().fold(Key::default(), Key::with);
    cache::COMPILED.entry(&key, |folder| {
        files::write(&folder.join(TARGETS), targets)?;
        files::write(&folder.join(SEVERAL_TARGETS), r#"<Project><Target Name="CilicaPublish" /></Project>"#)?;
        let references =
            sdk.reference_assemblies().into_iter().chain([sdk.folder.join("Microsoft.Build.Framework.dll")]);
        let arguments = references.map(|path| format!("-r:\"{}\"", path.display())).collect();
        CSharpCompiler { sdk, server: None }.compile_own_library(LOGGER, &[("logger.cs", logger)], arguments, folder)
    })
}

/// Returns the project's assembly, and a lock that keeps other builds from changing it.
pub fn build_project(
    sdk: &Sdk,
    devices: &Devices,
    project: &Project,
    configuration: BuildConfiguration,
) -> Result<(PathBuf, File)> {
    let file = project.file.canonicalize().in_input(&project.file)?;
    let solution = project.solution.as_ref().map(|path| path.canonicalize().in_input(path)).transpose()?;
    let key = Key::default().with(format!("{file:?} {solution:?} {configuration}")).with(sdk.identity());
    let (artifacts, lock) = cache::PROJECTS.reserve(&key)?;
    let (extensions, input_log) = (extensions(sdk)?, artifacts.join("inputs.log"));
    // A lone file is built from a project that exists only in memory, so there is nothing to record.
    let is_recorded = files::extension(&file) != "cs";

    let command = || {
        let mut command = sdk.dotnet();
        command.current_dir(file.parent().expect("a file is in a folder")).arg("build").arg(&file);
        command.args(["-c", configuration.name(), "--disable-build-servers", "-t:CilicaPublish"]);
        command.arg("-getProperty:CilicaPublishedAssembly");
        command.arg(path_property("CustomAfterMicrosoftCommonTargets", &extensions.join(TARGETS)));
        command
            .arg(path_property("CustomAfterMicrosoftCommonCrossTargetingTargets", &extensions.join(SEVERAL_TARGETS)));
        command.arg(path_property("PublishDir", &artifacts.join("published/")));
        command.arg(path_property("CilicaDevicesAssembly", &devices.assembly()));
        command.arg(path_property("ArtifactsPath", &artifacts)).args(PROPERTIES);
        command.args(solution.iter().flat_map(|solution| solution_properties(solution)));
        if is_recorded {
            command.arg(format!("-distributedLogger:{LOGGER},\"{}.dll\"", extensions.join(LOGGER).display()));
            command.env("MSBUILDLOGIMPORTS", "1").env("CILICA_INPUT_LOG", &input_log);
        }
        command
    };
    if !is_recorded {
        return Ok((run_msbuild(command, &project.file, &artifacts)?, lock));
    }

    // `dotnet` chooses among the installed SDKs for itself.
    let installed = files::list(&sdk.folder.with_file_name(""));
    let recipe = RECIPE.into_iter().fold(Key::default(), Key::with).with(format!("{:?} {installed:?}", command()));
    let record = Record::in_folder(&artifacts, &recipe);
    match record.state() {
        State::UpToDate(assembly) => return Ok((assembly, lock)),
        State::NeedsBuild => {}
        State::NeedsCleanBuild if artifacts.exists() => fs::remove_dir_all(&artifacts).at(&artifacts)?,
        State::NeedsCleanBuild => {}
    }
    let started = SystemTime::now();
    let assembly = run_msbuild(command, &project.file, &artifacts)?;
    let inputs =
        log::read(&input_log, &log::Folders { sdk: &sdk.folder, extensions: &extensions, artifacts: &artifacts })?;
    record.write(&inputs, &assembly, started)?;
    Ok((assembly, lock))
}

fn run_msbuild(command: impl Fn() -> Command, project: &Path, artifacts: &Path) -> Result<PathBuf> {
    let no_packages = artifacts.join("empty-feed");
    files::create_folder(&no_packages)?;
    let build = |options: &[&str]| tools::run(command().args(options));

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
        Some(assembly) if outcome.succeeded && assembly.is_file() => Ok(assembly),
        _ => Err(Error::refused(project, format!("does not build:\n{}", outcome.log))),
    }
}
