//! Gathers the kernel and the crates that it is built from into one Cargo workspace, for the `cilica` command to carry.
//!
//! They come from a checkout, or from packaged crates. In the result, each crate's folder is named after it.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::{Table, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const KERNEL: &str = "cilica-kernel";
const CONFIG: &str = "build/kernel_config.toml";
/// What a crate holds beside its manifest, as far as a build of the kernel reads it.
const PARTS: [&str; 4] = ["src", "checks", "build.rs", "kernel.ld"];

/// Writes an expression that lists the path and text of each file of that workspace.
pub fn embed() -> Result<()> {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").ok_or("Cargo sets CARGO_MANIFEST_DIR")?);
    let mut workspace = Workspace::beside(&package)?;
    match workspace.add_crate(KERNEL).and_then(|()| workspace.add_root()) {
        // A package that is built alone, as for its documentation, still gives the library and the other commands.
        Err(error) if workspace.checkout.is_none() => {
            println!("cargo::warning=`cilica` will be unable to build the kernel: {error}");
            workspace.files.clear();
        }
        result => result?,
    }

    let mut hasher = DefaultHasher::new();
    workspace.files.hash(&mut hasher);
    println!("cargo::rustc-env=CILICA_KERNEL_FINGERPRINT={:016x}", hasher.finish());
    let output = PathBuf::from(env::var_os("OUT_DIR").ok_or("Cargo sets OUT_DIR")?);
    Ok(fs::write(output.join("kernel_sources.rs"), format!("&{:?}", workspace.files))?)
}

fn read(path: &Path) -> Result<String> {
    println!("cargo::rerun-if-changed={}", path.display());
    Ok(fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?)
}

fn is_ours(name: &str) -> bool {
    name.starts_with("cilica-") || name == "runtime-core"
}

/// The manifest's tables of dependencies, those for one target included.
fn dependency_tables(manifest: &mut Table) -> Vec<&mut Value> {
    let tables = manifest.iter_mut().flat_map(|(key, value)| match (key.as_str(), value) {
        ("dependencies" | "build-dependencies", table) => vec![table],
        ("target", Value::Table(targets)) => {
            targets.iter_mut().filter_map(|(_, target)| target.as_table_mut()).flat_map(dependency_tables).collect()
        }
        _ => Vec::new(),
    });
    tables.collect()
}

/// The manifest's dependencies on Cilica's own crates.
fn own_dependencies(manifest: &mut Table) -> impl Iterator<Item = (&String, &mut Table)> {
    let all = dependency_tables(manifest).into_iter().filter_map(Value::as_table_mut).flatten();
    all.filter(|(name, _)| is_ours(name)).filter_map(|(name, source)| Some((name, source.as_table_mut()?)))
}

struct Workspace {
    /// The folder that holds this package's: the checkout's root, or the one in which Cargo unpacks crates.
    parent: PathBuf,
    /// The root manifest of the checkout, if this is one.
    checkout: Option<Table>,
    files: Vec<(String, String)>,
}

impl Workspace {
    fn beside(package: &Path) -> Result<Self> {
        let parent = package.parent().ok_or("the package is in no folder")?.to_owned();
        // Packaging writes out whatever a manifest inherits.
        let inherits = read(&package.join("Cargo.toml"))?.parse::<Table>()?["package"]["version"].is_table();
        let checkout = if inherits { Some(read(&parent.join("Cargo.toml"))?.parse()?) } else { None };
        Ok(Self { parent, checkout, files: Vec::new() })
    }

    fn folder_of(&self, name: &str) -> Result<PathBuf> {
        if let Some(root) = &self.checkout {
            let path = root["workspace"]["dependencies"][name]["path"].as_str();
            return Ok(self.parent.join(path.ok_or("a crate of the checkout has a path")?));
        }
        // A registry's crates are unpacked side by side under the first name, and `cargo vendor` uses the second.
        let folders = [format!("{name}-{}", env!("CARGO_PKG_VERSION")), name.into()].map(|name| self.parent.join(name));
        let found = folders.into_iter().find(|folder| folder.is_dir());
        Ok(found.ok_or_else(|| format!("{name} is not unpacked in {}", self.parent.display()))?)
    }

    /// Adds a crate and those of ours that it depends on, without their tests.
    fn add_crate(&mut self, name: &str) -> Result<()> {
        let manifest_path = format!("{name}/Cargo.toml");
        if self.files.iter().any(|(path, _)| *path == manifest_path) {
            return Ok(());
        }
        let folder = self.folder_of(name)?;
        for part in PARTS.into_iter().filter(|part| folder.join(part).exists()) {
            self.add_files(&folder.join(part), format!("{name}/{part}"))?;
        }
        let mut manifest: Table = read(&folder.join("Cargo.toml"))?.parse()?;
        manifest.retain(|key, _| !matches!(key, "dev-dependencies" | "test" | "example"));
        for (dependency, source) in own_dependencies(&mut manifest) {
            if !source.contains_key("workspace") {
                source.insert("path".into(), format!("../{dependency}").into());
            }
            self.add_crate(dependency)?;
        }
        self.files.push((manifest_path, manifest.to_string()));
        Ok(())
    }

    fn add_files(&mut self, path: &Path, name: String) -> Result<()> {
        if path.is_file() {
            self.files.push((name, read(path)?));
            return Ok(());
        }
        let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect::<Result<Vec<_>>>()?;
        // Editors and file managers leave hidden files about.
        children.retain(|child| !child.as_encoded_bytes().starts_with(b"."));
        children.sort();
        children.iter().try_for_each(|child| self.add_files(&path.join(child), format!("{name}/{}", child.display())))
    }

    /// Adds the root manifest, the lock file that pins other people's crates, and Cargo's settings.
    fn add_root(&mut self) -> Result<()> {
        let config = read(Path::new(CONFIG))?;
        let (mut table, mut lock_folder) = (Table::new(), self.folder_of(KERNEL)?);
        if let Some(root) = &self.checkout {
            self.require_same_settings(root, &config.parse()?)?;
            table = root["workspace"].as_table().ok_or("the checkout is a workspace")?.clone();
            lock_folder = self.parent.clone();
        }
        for (dependency, source) in own_dependencies(&mut table) {
            source.insert("path".into(), dependency.clone().into());
        }
        table.extend([("members".into(), vec![KERNEL].into()), ("resolver".into(), "3".into())]);
        let manifest = Table::from_iter([("workspace".into(), table.into())]).to_string();
        let files = [
            ("Cargo.toml", manifest),
            ("Cargo.lock", read(&lock_folder.join("Cargo.lock"))?),
            (".cargo/config.toml", config),
        ];
        self.files.extend(files.map(|(name, text)| (name.into(), text)));
        Ok(())
    }

    fn require_same_settings(&self, root: &Table, ours: &Table) -> Result<()> {
        let theirs: Table = read(&self.parent.join(".cargo/config.toml"))?.parse()?;
        let is_same = [("env", "DEFMT_LOG"), ("target", "aarch64-unknown-none")]
            .iter()
            .all(|&(table, key)| ours[table][key] == theirs[table][key])
            && ["release", "kernel"].iter().all(|&name| ours["profile"][name] == root["profile"][name]);
        if is_same { Ok(()) } else { Err(format!("pack/{CONFIG} differs from the checkout's settings").into()) }
    }
}
