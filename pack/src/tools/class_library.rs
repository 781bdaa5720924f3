//! Microsoft's class library, in the one flavour that the overlay is written for: .NET 10.0 for linux-x64.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::install::{Install, PrivateCopy};
use super::sdk::{self, Sdk};
use crate::error::Result;
use crate::files;

const TESTED_VERSION: &str = "10.0.12";
/// What conda-forge's package of that version asks for.
const PACKAGE_GLIBC: &str = "2.28";
const RUNTIME_PACKAGE: &str = "Microsoft.NETCore.App.Runtime.linux-x64";

/// The class library's files.
pub fn find_class_library(sdk: &Sdk, policy: Install) -> Result<Vec<PathBuf>> {
    let copy = PrivateCopy::named("class-library");
    let search = || installed().or_else(|| fetched(copy.installed()?));
    if let Some(files) = search() {
        return Ok(files);
    }
    let package = format!("dotnet-runtime={TESTED_VERSION}");
    let command = match copy.conda_command(&["--no-deps", "--platform", "linux-64", &package]) {
        Some(command) => assuming_glibc(command),
        None => nuget_command(sdk, &copy.folder, RUNTIME_PACKAGE)?,
    };
    copy.install("the .NET 10 class library for linux-x64", policy, command, search)
}

/// Conda refuses a Linux package on a system without glibc. Only the package's IL is used, so any system will do.
pub(super) fn assuming_glibc(mut conda: Command) -> Command {
    conda.env("CONDA_OVERRIDE_GLIBC", PACKAGE_GLIBC);
    conda
}

/// The tested release if the machine has it, and otherwise its newest patch: the overlay's build says if that fits.
fn installed() -> Option<Vec<PathBuf>> {
    let runtimes: Vec<_> = sdk::roots().iter().flat_map(|root| runtimes_under(root)).collect();
    let chosen = runtimes.iter().find(|runtime| runtime.ends_with(TESTED_VERSION)).or(runtimes.first())?;
    Some(files::dlls_in(chosen))
}

fn runtimes_under(root: &Path) -> Vec<PathBuf> {
    let mut runtimes = sdk::releases_in(&root.join("shared/Microsoft.NETCore.App"));
    runtimes.retain(|runtime| {
        let manifest = fs::read_to_string(runtime.join("Microsoft.NETCore.App.deps.json"));
        manifest.is_ok_and(|manifest| manifest.contains(RUNTIME_PACKAGE))
    });
    runtimes
}

fn fetched(folder: &Path) -> Option<Vec<PathBuf>> {
    let from_nuget = folder.join(RUNTIME_PACKAGE.to_lowercase()).join(TESTED_VERSION).join("runtimes/linux-x64");
    let mut folders = runtimes_under(&folder.join("lib/dotnet"));
    folders.extend([from_nuget.join("lib/net10.0"), from_nuget.join("native")]);
    let files: Vec<_> = folders.iter().flat_map(|folder| files::dlls_in(folder)).collect();
    (!files.is_empty()).then_some(files)
}

/// Has the SDK download a package from the user's package feeds.
pub(super) fn nuget_command(sdk: &Sdk, folder: &Path, package: &str) -> Result<Command> {
    let project_folder = folder.with_added_extension("project");
    files::create_folder(&project_folder)?;
    let project = project_folder.join("download.csproj");
    let text = format!(
        r#"<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net10.0</TargetFramework><NuGetAudit>false</NuGetAudit></PropertyGroup>
  <ItemGroup><PackageDownload Include="{package}" Version="[{TESTED_VERSION}]" /></ItemGroup>
</Project>"#
    );
    files::write(&project, text)?;
    let mut command = sdk.dotnet();
    command.args(["restore", "--disable-build-servers"]).arg(project).arg("--packages").arg(folder);
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_printed_conda_command_works_without_glibc() {
        let conda = assuming_glibc(Command::new("conda"));
        let error = PrivateCopy::named("absent").install("it", Install::Never, conda, || None::<()>).unwrap_err();
        assert!(error.to_string().ends_with("\n  CONDA_OVERRIDE_GLIBC=2.28 conda"), "{error}");
    }
}
