//! The overlay: the C# that replaces the parts of the class library which are tied to CoreCLR or to an OS.

mod bind;
mod interface;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cilica_metadata::Assembly;

use crate::build::{CSharpCompiler, Sources};
use crate::cache::{self, Key};
use crate::error::{About, Error, Result};
use crate::files;
use crate::library::{CORE_LIBRARY, ClassLibrary};

pub const OVERLAY: &str = "Cilica.Overlay";

const SOURCES: Sources<'_> = include!(concat!(env!("OUT_DIR"), "/overlay_sources.rs"));

/// A MethodDef row of a library assembly, and the overlay's row that replaces it.
pub type Binding = [u32; 2];

pub struct Overlay {
    folder: PathBuf,
    pub key: Key,
}

impl Overlay {
    pub fn build(compiler: CSharpCompiler<'_>, library: &ClassLibrary) -> Result<Self> {
        Self::from_sources(compiler, library, &[SOURCES, &[(interface::FILE_NAME, &interface::source())]].concat())
    }

    fn from_sources(compiler: CSharpCompiler<'_>, library: &ClassLibrary, sources: Sources<'_>) -> Result<Self> {
        let key = library.key.clone().with(compiler.sdk.identity());
        let key = sources.iter().fold(key, |key, (path, text)| key.with(path).with(text));
        let folder = cache::OVERLAYS.entry(&key, |folder| {
            compiler.compile_own_library(OVERLAY, sources, publicized_references(library), folder)?;
            for (name, bindings) in bind_all(library, &assembly_in(folder))? {
                let words: Vec<_> = bindings.as_flattened().iter().flat_map(|row| row.to_le_bytes()).collect();
                files::write(&bindings_in(folder, &name), words)?;
            }
            Ok(())
        })?;
        Ok(Self { folder, key })
    }

    pub fn assembly(&self) -> PathBuf {
        assembly_in(&self.folder)
    }

    /// The bindings of one library assembly, as an image holds them.
    pub fn bindings(&self, name: &str) -> Result<Vec<u8>> {
        files::read(&bindings_in(&self.folder, name))
    }
}

fn assembly_in(folder: &Path) -> PathBuf {
    folder.join(format!("{OVERLAY}.dll"))
}

fn bindings_in(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}.bindings"))
}

/// CoreLib is global, and the others have aliases: each has its own SR, Interop and more, which would clash.
fn publicized_references(library: &ClassLibrary) -> Vec<String> {
    let reference = |name: &str| {
        let alias = if name == CORE_LIBRARY { "global".to_owned() } else { name.replace('.', "_") };
        format!("-r:{alias}=\"{}\"", library.publicized(name).display())
    };
    library.names().map(reference).collect()
}

/// Every library assembly's bindings, sorted.
fn bind_all(library: &ClassLibrary, overlay_path: &Path) -> Result<BTreeMap<String, Vec<Binding>>> {
    let overlay_file = files::read(overlay_path)?;
    let overlay = Assembly::parse(&overlay_file).at(overlay_path)?;
    let mut binder = bind::Binder::new(&overlay).at(overlay_path)?;
    let mut bindings = BTreeMap::new();
    for name in library.names() {
        let path = library.stripped(name);
        let bound = Assembly::parse(&files::read(&path)?).and_then(|target| binder.bind(&target)).at(&path)?;
        bindings.insert(name.to_owned(), bound);
    }
    match binder.faults().at(overlay_path)?.join("\n") {
        faults if faults.is_empty() => Ok(bindings),
        faults => Err(Error::failed(format!("the overlay does not fit the class library:\n{faults}"))),
    }
}
