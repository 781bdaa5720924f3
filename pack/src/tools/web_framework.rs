//! The ASP.NET Core framework, which also holds the Generic Host, configuration, logging and dependency injection.

use std::path::{Path, PathBuf};

use super::class_library::{assuming_glibc, nuget_command};
use super::install::{Install, PrivateCopy};
use super::sdk::{self, Sdk};
use crate::error::Result;
use crate::files;

const FRAMEWORK: &str = "Microsoft.AspNetCore.App";
const RUNTIME_PACKAGE: &str = "Microsoft.AspNetCore.App.Runtime.linux-x64";

/// The framework's files: the newest patch that the machine has. Its IL is the same for every system.
pub fn find_web_framework(sdk: &Sdk, policy: Install) -> Result<Vec<PathBuf>> {
    let copy = PrivateCopy::named("aspnetcore");
    let newest = |root: &Path| sdk::releases_in(&root.join("shared").join(FRAMEWORK)).into_iter().next();
    let from_nuget = |folder: &Path| {
        let package = sdk::releases_in(&folder.join(RUNTIME_PACKAGE.to_lowercase())).into_iter().next()?;
        Some(package.join("runtimes/linux-x64/lib/net10.0"))
    };
    let fetched =
        || copy.installed().and_then(|folder| newest(&folder.join("lib/dotnet")).or_else(|| from_nuget(folder)));
    let search =
        || sdk::roots().iter().find_map(|root| newest(root)).or_else(fetched).map(|folder| files::dlls_in(&folder));
    if let Some(files) = search() {
        return Ok(files);
    }
    let command = match copy.conda_command(&["--no-deps", "--platform", "linux-64", "dotnet-aspnetcore=10.0"]) {
        Some(command) => assuming_glibc(command),
        None => nuget_command(sdk, &copy.folder, RUNTIME_PACKAGE)?,
    };
    copy.install("the ASP.NET Core 10 framework", policy, command, search)
}
