//! The .NET 10 SDK.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::install::{Install, PrivateCopy};
use crate::error::{Error, Result};
use crate::files;

const PACKAGES: [&str; 2] = ["dotnet-sdk=10.0.401", "dotnet-runtime=10.0.12"];

pub struct Sdk {
    root: PathBuf,
    /// `sdk/VERSION`.
    pub folder: PathBuf,
    /// The reference assemblies and source generators.
    pub targeting_pack: PathBuf,
}

fn private_copy() -> PrivateCopy {
    PrivateCopy::named("dotnet")
}

/// The folders where .NET may be installed, the user's own first.
pub(super) fn roots() -> Vec<PathBuf> {
    let on_path = which::which("dotnet").ok().and_then(|found| found.canonicalize().ok());
    let usual = ["/usr/lib/dotnet", "/usr/lib64/dotnet", "/usr/share/dotnet", "/usr/local/share/dotnet"];
    (env::var_os("DOTNET_ROOT").map(PathBuf::from).into_iter())
        .chain(on_path.and_then(|dotnet| Some(dotnet.parent()?.to_owned())))
        .chain(dirs::home_dir().map(|home| home.join(".dotnet")))
        .chain(usual.map(PathBuf::from))
        .chain(private_copy().installed().map(|prefix| prefix.join("lib/dotnet")))
        .collect()
}

/// The subfolders that are named for releases 10.0.N, the newest first.
pub(super) fn releases_in(folder: &Path) -> Vec<PathBuf> {
    let patch = |path: &Path| path.file_name()?.to_str()?.strip_prefix("10.0.")?.parse::<u32>().ok();
    let mut releases: Vec<_> = files::list(folder).into_iter().filter(|path| patch(path).is_some()).collect();
    releases.sort_by_key(|path| std::cmp::Reverse(patch(path)));
    releases
}

impl Sdk {
    pub fn find(policy: Install) -> Result<Self> {
        let search = || roots().into_iter().find_map(Self::under);
        if let Some(sdk) = search() {
            return Ok(sdk);
        }
        let copy = private_copy();
        let command = copy.conda_command(&PACKAGES).ok_or(Error::failed(
            "the .NET 10 SDK was not found. Install it from https://dot.net or your system's packages \
             (set DOTNET_ROOT if it is not on PATH), or install micromamba so that Cilica can fetch a private copy",
        ))?;
        copy.install("the .NET 10 SDK", policy, command, search)
    }

    fn under(root: PathBuf) -> Option<Self> {
        let folder = releases_in(&root.join("sdk")).into_iter().find(|sdk| sdk.join("dotnet.dll").is_file())?;
        let targeting_pack = releases_in(&root.join("packs/Microsoft.NETCore.App.Ref")).into_iter().next()?;
        Some(Self { root, folder, targeting_pack })
    }

    /// The `dotnet` command: quiet, in English, and with no need of ICU or a network.
    pub fn dotnet(&self) -> Command {
        let mut command = Command::new(self.root.join("dotnet"));
        command.env("DOTNET_ROOT", &self.root).env("DOTNET_CLI_UI_LANGUAGE", "en").envs([
            ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
            ("DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE", "1"),
            ("DOTNET_EnableDiagnostics", "0"),
            ("DOTNET_GENERATE_ASPNET_CERTIFICATE", "0"),
            ("DOTNET_NOLOGO", "1"),
            ("DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK", "1"),
            ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
        ]);
        command
    }

    /// One of the SDK's compilers, tuned for a short run.
    pub fn tool(&self, path: &str) -> Command {
        let mut command = self.dotnet();
        command.arg(self.folder.join(path)).envs([("DOTNET_gcServer", "0"), ("DOTNET_TieredPGO", "0")]);
        command
    }

    pub fn reference_assemblies(&self) -> Vec<PathBuf> {
        files::dlls_in(&self.targeting_pack.join("ref/net10.0"))
    }

    /// What tells this SDK's output from another's.
    pub fn identity(&self) -> String {
        let [sdk, pack] = [&self.folder, &self.targeting_pack].map(|path| path.file_name().unwrap_or_default());
        format!("{} {}", sdk.display(), pack.display())
    }
}
