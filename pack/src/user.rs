//! The user's assemblies: the one that they named, and those beside it that it needs.

pub mod content;
pub mod references;
mod symbols;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use cilica_metadata::image::{Image, SectionKind};
use cilica_metadata::{Assembly, AssemblyRef, MemberRef};

use crate::cache::Key;
use crate::configuration::Configuration;
use crate::devices::{DEVICES, PORTS};
use crate::error::{About, Error, Result};
use crate::files;
use crate::library::ClassLibrary;
use crate::overlay::OVERLAY;

const DOTNET_VERSION: u16 = 10;

pub struct UserAssembly {
    /// The file to name in messages.
    origin: PathBuf,
    pub name: String,
    pub file: Vec<u8>,
    /// Its portable PDB.
    pub symbols: Option<Vec<u8>>,
}

/// The main assembly comes first.
pub struct UserProgram {
    pub assemblies: Vec<UserAssembly>,
    pub configuration: Configuration,
    /// The section of its content files.
    pub content: Vec<u8>,
}

fn is_supplied(library: &ClassLibrary, name: &str) -> bool {
    library.find(name).is_some() || [DEVICES, PORTS].iter().any(|own| name.eq_ignore_ascii_case(own))
}

impl UserAssembly {
    fn read(path: &Path, origin: &Path) -> Result<Self> {
        let file = files::read_input(path)?;
        let mut user = Self { origin: origin.to_owned(), name: String::new(), file, symbols: None };
        let assembly = user.open()?;
        (user.name, user.symbols) =
            (assembly.name().map_err(|cause| user.damage(cause))?.to_owned(), symbols::find(&assembly, path));
        Ok(user)
    }

    pub fn open(&self) -> Result<Assembly<'_>> {
        Assembly::parse(&self.file).map_err(|cause| self.damage(cause))
    }

    pub fn refusal(&self, cause: impl Display) -> Error {
        Error::refused(&self.origin, cause)
    }

    pub fn damage(&self, cause: cilica_metadata::Error) -> Error {
        use cilica_metadata::Error::{NotManaged, NotPe, Unoptimized};
        match cause {
            NotPe | NotManaged | Unoptimized => self.refusal(cause),
            _ => self.refusal(format!("the assembly is damaged: {cause}")),
        }
    }

    /// The name and major version of each assembly that this one refers to.
    fn references(&self) -> Result<Vec<(String, u16)>> {
        let assembly = self.open()?;
        let references = assembly.rows::<AssemblyRef>().map(|row| Ok((row.name()?.to_owned(), row.major())));
        references.collect::<std::result::Result<_, _>>().map_err(|cause| self.damage(cause))
    }

    fn validate(&self, library: &ClassLibrary, present: &HashSet<String>) -> Result<()> {
        let assembly = self.open()?;
        assembly.validate().map_err(|cause| self.damage(cause))?;
        // An image of release 0.1 may hold its own copy of the ports' library, and keeps it.
        if is_supplied(library, &self.name) && self.name != PORTS || self.name.eq_ignore_ascii_case(OVERLAY) {
            return Err(
                self.refusal(format!("the class library has an assembly named `{}`; rename this one", self.name))
            );
        }
        let is_too_new = |(name, major): &(String, u16)| name == "System.Runtime" && *major > DOTNET_VERSION;
        if let Some((_, major)) = self.references()?.into_iter().find(is_too_new) {
            return Err(self.refusal(format!("it was built for .NET {major}, and Cilica runs .NET {DOTNET_VERSION}")));
        }
        for reference in references::type_references(&assembly).map_err(|cause| self.damage(cause))? {
            let name = reference.assembly;
            if !is_supplied(library, &name) && !present.contains(&name.to_lowercase()) {
                return Err(self.refusal(format!(
                    "missing reference: it needs the assembly `{name}`, and there is no {name}.dll beside it or in \
                     the class library"
                )));
            }
        }
        Ok(())
    }
}

impl UserProgram {
    /// `origin` is the file that the user named: `main`, or what it was built from.
    pub fn gather(main: &Path, kind: content::Folder, origin: &Path, library: &ClassLibrary) -> Result<Self> {
        let mut assemblies = vec![UserAssembly::read(main, origin)?];
        let folder = main.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let paths = files::dlls_in(folder).into_iter();
        let mut beside: BTreeMap<_, _> = paths.map(|path| (files::stem(&path).to_lowercase(), path)).collect();
        // The overlay fits one build of the class library, so a copy beside the program is passed over.
        beside.retain(|name, _| !is_supplied(library, name) && *name != assemblies[0].name.to_lowercase());

        let mut scanned = 0;
        while let Some(user) = assemblies.get(scanned) {
            let mut found = Vec::new();
            for (name, _) in user.references()? {
                let Some(path) = beside.remove(&name.to_lowercase()) else { continue };
                let neighbour = UserAssembly::read(&path, &path)?;
                if neighbour.name.to_lowercase() != name.to_lowercase() {
                    return Err(neighbour.refusal(format!("it holds the assembly `{}`, not `{name}`", neighbour.name)));
                }
                found.push(neighbour);
            }
            if !beside.is_empty() {
                for name in references::named_in_text(&user.open()?).iter().map(|named| named.assembly.to_lowercase()) {
                    // The text may only happen to match a file's name, so a file that is not that assembly is no fault.
                    let neighbour = beside.get(&name).and_then(|path| UserAssembly::read(path, path).ok());
                    if let Some(neighbour) = neighbour.filter(|neighbour| neighbour.name.to_lowercase() == name) {
                        beside.remove(&name);
                        found.push(neighbour);
                    }
                }
            }
            assemblies.append(&mut found);
            scanned += 1;
        }
        let configuration = Configuration::file_of(main).map(|path| Configuration::read(&path)).transpose()?;
        Ok(Self { assemblies, configuration: configuration.unwrap_or_default(), content: content::gather(main, kind)? })
    }

    pub fn from_image(image: &Image<'_>, origin: &Path) -> Result<Self> {
        let mut assemblies = Vec::new();
        for index in [image.main()].into_iter().chain((0..image.assembly_count()).filter(|&it| it != image.main())) {
            let packed = image.assembly(index).in_input(origin)?;
            if packed.is_user() || index == image.main() {
                let symbols = image.find_section(SectionKind::SYMBOLS, index).map(<[u8]>::to_vec);
                let (name, file) = (packed.name().to_owned(), packed.bytes().to_vec());
                assemblies.push(UserAssembly { origin: origin.to_owned(), name, file, symbols });
            }
        }
        let section = image.find_section(SectionKind::CONFIGURATION, image.main()).unwrap_or_default();
        let configuration =
            Configuration::from_section(section).ok_or("its configuration is damaged").in_input(origin)?;
        let content = image.find_section(SectionKind::CONTENT, image.main()).unwrap_or_default().to_vec();
        Ok(Self { assemblies, configuration, content })
    }

    pub fn main(&self) -> &UserAssembly {
        &self.assemblies[0]
    }

    /// Whether any of the assemblies refers to the named one.
    pub fn needs(&self, name: &str) -> Result<bool> {
        let references = self.assemblies.iter().map(UserAssembly::references).collect::<Result<Vec<_>>>()?;
        Ok(references.concat().iter().any(|(found, _)| found.eq_ignore_ascii_case(name)))
    }

    pub fn require_entry_point(&self) -> Result<()> {
        match self.main().open()?.entry_point() {
            Some(_) => Ok(()),
            None => Err(self.main().refusal("it is a library, with no entry point to run")),
        }
    }

    /// Whether it refers to an assembly that it does not bring, and that may be one of ASP.NET Core's.
    pub fn needs_web_framework(&self, library: &ClassLibrary) -> Result<bool> {
        const PREFIXES: [&str; 9] = [
            "Microsoft.AspNetCore",
            "Microsoft.Extensions.",
            "Microsoft.JSInterop",
            "Microsoft.Net.Http.Headers",
            "System.Diagnostics.EventLog",
            "System.Formats.Cbor",
            "System.Security.Cryptography.Pkcs",
            "System.Security.Cryptography.Xml",
            "System.Threading.RateLimiting",
        ];
        let references = self.assemblies.iter().map(UserAssembly::references).collect::<Result<Vec<_>>>()?;
        let is_brought = |name: &str| self.assemblies.iter().any(|user| user.name.eq_ignore_ascii_case(name));
        let is_wanted =
            |name: &str| PREFIXES.iter().any(|start| name.starts_with(start)) && library.find(name).is_none();
        Ok(references.concat().iter().any(|(name, _)| is_wanted(name) && !is_brought(name)))
    }

    /// Whether the user's own code, as against a package, loads assemblies from files.
    pub fn loads_assembly_files(&self) -> Result<bool> {
        const LOADERS: [(&str, &str, &str); 4] = [
            ("System.Reflection", "Assembly", "LoadFrom"),
            ("System.Reflection", "Assembly", "UnsafeLoadFrom"),
            ("System.Reflection", "Assembly", "LoadFile"),
            ("System.Runtime.Loader", "AssemblyLoadContext", "LoadFromAssemblyPath"),
        ];
        for user in
            self.assemblies.iter().take(1).chain(self.assemblies[1..].iter().filter(|user| user.symbols.is_some()))
        {
            let assembly = user.open()?;
            let is_loader = |member: cilica_metadata::Row<'_, '_, MemberRef>| {
                LOADERS.iter().any(|&(namespace, class, name)| {
                    member.holds(MemberRef::name, name)
                        && member.parent().is_ok_and(|ty| assembly.type_is(ty, namespace, class))
                })
            };
            if assembly.rows::<MemberRef>().any(is_loader) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether it may read a key from XML, for which the library loads a parser by name.
    pub fn reads_xml_keys(&self) -> Result<bool> {
        for user in &self.assemblies {
            if user.open()?.rows::<MemberRef>().any(|member| member.holds(MemberRef::name, "FromXmlString")) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn validate(&self, library: &ClassLibrary, web: Option<&ClassLibrary>) -> Result<()> {
        let own = self.assemblies.iter().map(|user| user.name.as_str());
        let present = own.chain(web.into_iter().flat_map(ClassLibrary::names)).map(str::to_lowercase).collect();
        self.assemblies.iter().try_for_each(|user| user.validate(library, &present))
    }

    /// Names on standard error each property of the configuration that will have no effect.
    pub fn warn_of_refusals(&self) {
        for refusal in self.configuration.refusals() {
            eprintln!("warning: {}: {refusal}", self.main().origin.display());
        }
    }

    pub fn add_to(&self, key: Key) -> Key {
        let key = key.with(self.configuration.to_section()).with(&self.content);
        self.assemblies.iter().fold(key, |key, user| key.with(&user.file).with(user.symbols.as_deref().unwrap_or(&[])))
    }
}
