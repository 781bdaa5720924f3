//! Which assemblies an image needs: those that referenced types land in, and the facades on the way.
//!
//! The overlay's references are not followed. It reaches another assembly only from overrides of that assembly.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;

use cilica_metadata::image::format::assembly::USER;
use cilica_metadata::image::{PackedAssembly, TypeEntry};
use cilica_metadata::{Assembly, AssemblyRef, ExportedType};

use super::Supplied;
use super::section::assembly_section;
use super::switches::Switches;
use crate::error::{About, Result};
use crate::files;
use crate::iot::{self, Package};
use crate::library::CORE_LIBRARY;
use crate::user::UserProgram;
use crate::user::references::{TypeReference, named_in_text, type_references};

/// Longer chains of forwarders are cycles, which the runtime reports when it meets the type.
const MAX_FORWARDS: usize = 16;

type Section = Rc<[u8]>;

struct Closure<'a> {
    supplied: Supplied<'a>,
    switches: Switches<'a>,
    /// Every assembly so far, by its name in lower case.
    sections: HashMap<String, Section>,
    /// The library's assemblies among them, in order of arrival.
    from_library: Vec<Section>,
}

pub fn open(section: &[u8]) -> PackedAssembly<'_> {
    PackedAssembly::parse(section).expect("the section was just written")
}

/// The sections of CoreLib, the overlay, the library's other assemblies by name, and last the user's.
pub fn needed_assemblies(program: &UserProgram, supplied: Supplied<'_>) -> Result<Vec<Section>> {
    let Supplied { library, overlay, .. } = supplied;
    let overlay = overlay.assembly();
    let overlay_file = files::read(&overlay)?;
    let switches = Switches::new(&program.configuration, &overlay_file).at(&overlay)?;
    let mut closure = Closure { supplied, switches, sections: HashMap::new(), from_library: Vec::new() };
    closure.include(CORE_LIBRARY)?;
    let mut from_user = Vec::new();
    let has_adapter = supplied.devices.iter().any(|devices| devices.name == iot::ADAPTER);
    for user in &program.assemblies {
        let package = (has_adapter && user.name == iot::PACKAGE).then(|| Package::open(&user.file)).flatten();
        let bindings =
            package.map(|package| package.bindings(&overlay_file)).transpose().at(&overlay)?.unwrap_or_default();
        let section = Section::from(assembly_section(&user.file, USER, &bindings).map_err(|cause| user.damage(cause))?);
        closure.sections.insert(user.name.to_lowercase(), section.clone());
        from_user.push(section);
    }
    for user in &program.assemblies {
        let assembly = user.open()?;
        let mut references = type_references(&assembly).map_err(|cause| user.damage(cause))?;
        references.extend(named_in_text(&assembly));
        references.iter().try_for_each(|reference| closure.follow(reference))?;
    }
    if has_adapter {
        closure.include(iot::ADAPTER)?;
    }
    if program.loads_assembly_files()? {
        // Nothing tells what those will need.
        library.names().try_for_each(|name| closure.include(name).map(drop))?;
    }
    if program.reads_xml_keys()? {
        closure.include("System.Private.Xml.Linq")?;
    }
    let mut scanned = 0;
    while let Some(section) = closure.from_library.get(scanned).cloned() {
        let packed = open(&section);
        let references = Assembly::parse(packed.bytes()).and_then(|assembly| type_references(&assembly));
        references.at(&library.stripped(packed.name()))?.iter().try_for_each(|reference| closure.follow(reference))?;
        scanned += 1;
    }

    let overlay = closure.supplied_section(&overlay, Vec::new())?;
    let mut sections = closure.from_library;
    sections[1..].sort_by_cached_key(|section| open(section).name().to_owned());
    sections.insert(1, overlay);
    sections.extend(from_user);
    Ok(sections)
}

impl Closure<'_> {
    /// Gives nothing for an assembly that does not exist, such as the Windows-only ones that facades forward to.
    fn include(&mut self, name: &str) -> Result<Option<Section>> {
        let key = name.to_lowercase();
        if let Some(section) = self.sections.get(&key) {
            return Ok(Some(section.clone()));
        }
        let Supplied { library, overlay, devices, web } = self.supplied;
        let (path, bindings) = match (library.find(name), devices.iter().find(|it| it.name.eq_ignore_ascii_case(name)))
        {
            (Some(name), _) => (library.stripped(name), overlay.bindings(name)?),
            (None, Some(devices)) => (devices.assembly(), Vec::new()),
            _ if let Some((web, name)) = web.and_then(|web| Some((web, web.find(name)?))) => {
                (web.stripped(name), Vec::new())
            }
            _ => return Ok(None),
        };
        let section = self.supplied_section(&path, bindings)?;
        self.sections.insert(key, section.clone());
        self.from_library.push(section.clone());
        Ok(Some(section))
    }

    fn supplied_section(&self, path: &Path, bindings: Vec<u8>) -> Result<Section> {
        let file = files::read(path)?;
        let bindings = self.switches.add_to(bindings, &file).at(path)?;
        Ok(assembly_section(&file, 0, &bindings).at(path)?.into())
    }

    fn follow(&mut self, reference: &TypeReference) -> Result<()> {
        let mut home = reference.assembly.clone();
        for _ in 0..MAX_FORWARDS {
            match self.include(&home)?.and_then(|section| forwarded_to(&section, reference)) {
                Some(next) => home = next,
                None => break,
            }
        }
        Ok(())
    }
}

fn forwarded_to(section: &[u8], reference: &TypeReference) -> Option<String> {
    let packed = open(section);
    let TypeEntry::Forwarded(row) = packed.find_type(&reference.namespace, &reference.name)? else { return None };
    let assembly = Assembly::parse(packed.bytes()).ok()?;
    let target: AssemblyRef = assembly.row(ExportedType(row)).ok()?.implementation().ok()?.to()?;
    Some(assembly.row(target).ok()?.name().ok()?.to_owned())
}
