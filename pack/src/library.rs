//! The class library, prepared once for images and for the overlay's build.

mod publicize;
mod strip;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cilica_metadata::Assembly;

use crate::cache::{self, Key};
use crate::error::{About, Error, Result};
use crate::files;

pub const CORE_LIBRARY: &str = "System.Private.CoreLib";

const STRIPPED: &str = "stripped";
const PUBLICIZED: &str = "publicized";

pub struct ClassLibrary {
    /// Each assembly's name, by its lower-case form.
    names: BTreeMap<String, String>,
    folder: PathBuf,
    /// Changes with the library's release and with the packer.
    pub key: Key,
}

impl ClassLibrary {
    pub fn prepare(originals: &[PathBuf]) -> Result<Self> {
        Self::prepare_forms(originals, CORE_LIBRARY, &[STRIPPED, PUBLICIZED])
    }

    /// ASP.NET Core, which the overlay does not touch.
    pub fn prepare_web(originals: &[PathBuf]) -> Result<Self> {
        Self::prepare_forms(originals, "Microsoft.AspNetCore", &[STRIPPED])
    }

    /// The assembly `core` stands for the release.
    fn prepare_forms(originals: &[PathBuf], core: &str, forms: &[&str]) -> Result<Self> {
        let names: BTreeMap<_, _> =
            originals.iter().map(|path| files::stem(path)).map(|n| (n.to_lowercase(), n)).collect();
        let file = originals.iter().find(|path| files::stem(path) == core);
        let core = file.ok_or(Error::failed(format!("the class library has no {core}.dll")))?;
        let stamp = core.metadata().and_then(|file| Ok((file.len(), file.modified()?))).at(core)?;
        let key = Key::of_packer().with(format!("{core:?} {stamp:?}"));
        let folder = cache::LIBRARIES.entry(&key, |folder| {
            forms.iter().try_for_each(|form| files::create_folder(&folder.join(form)))?;
            originals.iter().try_for_each(|original| prepare_assembly(original, folder, forms))
        })?;
        Ok(Self { names, folder, key })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.values().map(String::as_str)
    }

    /// The library's spelling of an assembly's name, if it has that assembly.
    pub fn find(&self, name: &str) -> Option<&str> {
        self.names.get(&name.to_lowercase()).map(String::as_str)
    }

    /// The assembly without its native code.
    pub fn stripped(&self, name: &str) -> PathBuf {
        file_in(&self.folder, STRIPPED, name)
    }

    /// The assembly with everything in it public.
    pub fn publicized(&self, name: &str) -> PathBuf {
        file_in(&self.folder, PUBLICIZED, name)
    }
}

fn file_in(folder: &Path, form: &str, name: &str) -> PathBuf {
    folder.join(form).join(format!("{name}.dll"))
}

fn prepare_assembly(original: &Path, folder: &Path, forms: &[&str]) -> Result<()> {
    let name = files::stem(original);
    let stripped = Assembly::parse(&files::read(original)?).and_then(|whole| strip::strip(&whole)).at(original)?;
    if forms.contains(&PUBLICIZED) {
        let publicized = publicize::publicize(&Assembly::parse(&stripped).at(original)?);
        files::write(&file_in(folder, PUBLICIZED, &name), publicized)?;
    }
    files::write(&file_in(folder, STRIPPED, &name), stripped)
}
