//! Unpacks Debian packages into a folder of our own. That needs no root, and changes nothing of the system's.

use super::Tools;
use crate::error::At;
use crate::process::{output_of, show};
use anyhow::{Context, Result, bail, ensure};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

pub struct Apt {
    folder: PathBuf,
    /// Takes the place of the system's package sources.
    sources: Option<String>,
    options: Vec<String>,
}

/// The name of the system's release, and its mirror.
fn system_release() -> Result<(String, String)> {
    let release = fs::read_to_string("/etc/os-release").context("this system does not name its release")?;
    let name = release.lines().find_map(|line| line.strip_prefix("VERSION_CODENAME=")).context("this is not Debian")?;
    let mut ask = Command::new("apt-get");
    ask.args(["indextargets", "--no-release-info", "--format", "$(REPO_URI)", &format!("Release: {name}")]);
    let mirror = output_of(&mut ask)?.lines().next().context("apt has no mirror")?.to_owned();
    Ok((name.to_owned(), mirror))
}

impl Apt {
    /// The system's own sources or, on Debian 12, whose QEMU is too old, its backports.
    pub fn with_backports(folder: &Path) -> Result<Self> {
        let (release, mirror) = system_release()?;
        let mut apt = Self { folder: folder.to_owned(), sources: None, options: Vec::new() };
        if release == "bookworm" {
            let line = |suite| format!("deb [signed-by={KEYRING}] {mirror} {suite} main\n");
            apt.sources = Some(line("bookworm") + &line("bookworm-backports"));
            apt.options = vec!["-oAPT::Default-Release=bookworm-backports".into()];
        }
        Ok(apt)
    }

    /// Debian's packages for 64-bit Arm, firmware included.
    pub fn for_arm(folder: &Path) -> Result<Self> {
        let (release, mirror) = system_release()?;
        ensure!(Path::new("/etc/debian_version").exists() && Path::new(KEYRING).exists(), "this is not Debian");
        let sources = Some(format!("deb [signed-by={KEYRING}] {mirror} {release} main non-free-firmware\n"));
        let settings = ["APT::Architecture=arm64", "APT::Architectures=arm64", "Dir::State::status=/dev/null"];
        Ok(Self { folder: folder.to_owned(), sources, options: settings.map(|setting| format!("-o{setting}")).into() })
    }

    /// Unpacks the packages that these names or patterns select into `root` in the folder.
    pub fn unpack_only(&self, tools: &Tools, tool: &str, packages: &[&str]) -> Result<()> {
        let mut download = self.apt_get("download");
        download.args(packages);
        self.unpack(tools, tool, download)
    }

    /// Unpacks a package, and those that it needs and the system lacks, into `root` in the folder.
    pub fn unpack_with_dependencies(&self, tools: &Tools, tool: &str, package: &str) -> Result<()> {
        let mut download = self.apt_get("install");
        download.args(["--download-only", "--reinstall", "--no-install-recommends", "--yes"]);
        download.arg(package);
        self.unpack(tools, tool, download)
    }

    fn unpack(&self, tools: &Tools, tool: &str, mut download: Command) -> Result<()> {
        let [archives, lists, unfinished, root] =
            ["archives", "lists", "unfinished", "root"].map(|name| self.folder.join(name));
        for folder in [&archives, &lists] {
            fs::create_dir_all(folder.join("partial")).at(folder)?;
        }
        fs::write(self.folder.join("sources.list"), self.sources.as_deref().unwrap_or_default()).at(&self.folder)?;
        let mut update = self.apt_get("update");
        if !tools.may_install {
            let [archives, root] =
                [&archives, &root].map(|path| shell_words::quote(&path.to_string_lossy()).into_owned());
            let (update, download) = (show(&update), show(&download));
            bail!(
                "{tool} was not found. These commands install it:\n  {update}\n  cd {archives}\n  {download}\n  \
                 for package in *.deb; do dpkg-deb --extract \"$package\" {root}; done"
            );
        }

        eprintln!("Installing {tool} from the system's package mirror, into {}", root.display());
        output_of(&mut update)?;
        output_of(download.current_dir(&archives))?;
        _ = fs::remove_dir_all(&unfinished);
        for entry in fs::read_dir(&archives).at(&archives)? {
            let package = entry?.path();
            if package.extension().is_some_and(|extension| extension == "deb") {
                output_of(Command::new("dpkg-deb").arg("--extract").arg(package).arg(&unfinished))?;
            }
        }
        _ = fs::remove_dir_all(&root);
        fs::rename(&unfinished, &root).at(&root)?;
        [archives, lists].iter().try_for_each(|folder| fs::remove_dir_all(folder).at(folder))
    }

    fn apt_get(&self, verb: &str) -> Command {
        let path = |name: &str| self.folder.join(name).display().to_string();
        let mut settings = vec![
            format!("Dir::State::lists={}", path("lists")),
            format!("Dir::Cache::archives={}", path("archives")),
            "Dir::Cache::pkgcache=".into(),
            "Dir::Cache::srcpkgcache=".into(),
            "Debug::NoLocking=true".into(),
        ];
        if self.sources.is_some() {
            settings
                .extend([format!("Dir::Etc::sourcelist={}", path("sources.list")), "Dir::Etc::sourceparts=-".into()]);
        }
        let mut command = Command::new("apt-get");
        command.args(settings.iter().flat_map(|setting| ["-o", setting])).args(&self.options).arg(verb);
        command
    }
}
