//! The precompiled library: the methods of `library_methods.txt`, compiled once for each assembly and kept in the cache.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::LazyLock;

use cilica_aot::{FINGERPRINT, Settings};
use cilica_lower::Op;
use cilica_metadata::image::Image;
use cilica_metadata::{Assembly, AssemblyRef};
use cilica_types::{DynamicCode, Universe};
use zerocopy::IntoBytes;

use super::compile::{Compiler, Failure};
use super::object::Object;
use super::record::{self, Line};
use super::{in_parallel, link, show_progress};
use crate::cache::{self, Key};
use crate::error::{About, Result};
use crate::reach::{self, has_code};
use crate::{files, image};

const METHODS: &str = include_str!("../../library_methods.txt");
const SETTINGS: Settings = Settings { counts: true, jmp_calls: false };
const FILE: &str = "code";

/// A method belongs to the last assembly that its name mentions, which is the one most likely to know the others.
static BY_ASSEMBLY: LazyLock<HashMap<&str, Vec<Line<'static>>>> = LazyLock::new(|| {
    let last_mention =
        |text: &'static str| text.rsplit_once('!').and_then(|(before, _)| before.rsplit(['[', ',']).next());
    let mut groups = HashMap::<_, Vec<_>>::new();
    for line in record::lines(METHODS).flatten() {
        let assembly =
            last_mention(line.member).or(last_mention(line.owner)).filter(|&name| name != crate::overlay::OVERLAY);
        groups.entry(assembly.unwrap_or(crate::library::CORE_LIBRARY)).or_default().push(line);
    }
    groups
});

/// For everything that depends on the compiler and on the list.
pub fn key() -> Key {
    static KEY: LazyLock<Key> = LazyLock::new(|| Key::of_packer().with(FINGERPRINT.to_le_bytes()).with(METHODS));
    KEY.clone()
}

/// The section for the image at `path`. It depends only on the assemblies that Cilica supplies.
pub fn section(image: &Image<'_>, path: &Path) -> Result<Vec<u8>> {
    let supplied = (0..image.assembly_count()).filter(|&index| image.assembly(index).is_ok_and(|it| !it.is_user()));
    let supplied: BTreeSet<_> = supplied.collect();
    let entry = cache::LIBRARY_CODE.entry(&key_of(image, &supplied).with("linked"), |folder| {
        let mut library = Library { image, path, references: references(image), universe: None };
        let objects: Vec<_> =
            supplied.iter().filter_map(|&index| library.object(index).transpose()).collect::<Result<_>>()?;
        files::write(&folder.join(FILE), link::link(&objects, image, SETTINGS, "").in_input(path)?)
    })?;
    files::read(&entry.join(FILE))
}

fn key_of(image: &Image<'_>, assemblies: &BTreeSet<u32>) -> Key {
    assemblies.iter().filter_map(|&index| image.section(index).ok()).fold(key(), |key, section| key.with(section.hash))
}

/// For each assembly, those of the image that it refers to. The overlay's own references do not count.
fn references(image: &Image<'_>) -> BTreeMap<u32, Vec<u32>> {
    let of = |index| {
        let assembly = Assembly::parse(image.assembly(index).ok()?.bytes()).ok()?;
        Some((index, assembly.rows::<AssemblyRef>().filter_map(|row| image.find_assembly(row.name().ok()?)).collect()))
    };
    (Image::OVERLAY + 1..image.assembly_count()).filter_map(of).collect()
}

struct Library<'i> {
    image: &'i Image<'i>,
    path: &'i Path,
    references: BTreeMap<u32, Vec<u32>>,
    universe: Option<&'static Universe>,
}

impl Library<'_> {
    /// The assemblies on which one's code can depend.
    fn closure(&self, index: u32) -> BTreeSet<u32> {
        let (mut found, mut waiting) = (BTreeSet::from([Image::CORE_LIBRARY, Image::OVERLAY]), vec![index]);
        while let Some(next) = waiting.pop() {
            waiting.extend(self.references.get(&next).filter(|_| found.insert(next)).into_iter().flatten());
        }
        found
    }

    fn object(&mut self, index: u32) -> Result<Option<Object>> {
        let name = self.image.assembly(index).in_input(self.path)?.name();
        let closure = self.closure(index);
        let is_supplied = |&index: &u32| self.image.assembly(index).is_ok_and(|it| !it.is_user());
        let Some(lines) = BY_ASSEMBLY.get(name).filter(|_| closure.iter().all(is_supplied)) else { return Ok(None) };
        let entry = cache::LIBRARY_CODE.entry(&key_of(self.image, &closure).with(name), |folder| {
            show_progress(format_args!("Precompiling {name}, once"));
            let object = self.universe_for(index).and_then(|universe| compile(universe, lines, &closure));
            show_progress(format_args!(""));
            files::write(&folder.join(FILE), object.in_input(self.path)?.0.as_bytes())
        })?;
        let bytes = files::read(&entry.join(FILE))?;
        let mut words = vec![0_u32; bytes.len() / 4];
        words.as_mut_bytes().copy_from_slice(bytes.as_chunks::<4>().0.as_flattened());
        Ok(Some(Object(words)))
    }

    /// The overlay refers to many assemblies, so the core library's methods are compiled where none of those is present.
    fn universe_for(&mut self, index: u32) -> std::result::Result<&'static Universe, String> {
        let load = |bytes| reach::load(bytes).inspect(|universe| universe.set_dynamic_code(DynamicCode::Compiled));
        match self.universe {
            _ if index == Image::CORE_LIBRARY => load(image::core_of(self.image)),
            Some(universe) => Ok(universe),
            None => load(self.image.bytes().to_vec()).inspect(|&universe| self.universe = Some(universe)),
        }
    }
}

/// Leaves out a method that this version of the library lacks, or that fails to load: the runtime must lower it alike.
fn compile(
    universe: &'static Universe,
    lines: &[Line<'_>],
    closure: &BTreeSet<u32>,
) -> std::result::Result<Object, String> {
    let is_known = |name: &str| universe.find_assembly(name).is_some_and(|index| closure.contains(&index));
    let names_only_known =
        |text: &str| text.split(['[', ',']).filter_map(|it| it.split_once('!')).all(|it| is_known(it.0));
    let lines = lines.iter().filter(|line| names_only_known(line.owner) && names_only_known(line.member));
    let methods: Vec<_> = lines.filter_map(|line| line.method(universe).ok()).filter(|&it| has_code(it)).collect();
    let compiler = Compiler::new(SETTINGS, None, false);
    let mut units = Vec::new();
    for (method, unit) in methods.iter().zip(in_parallel(&methods, |&method, pages| compiler.compile(method, pages))) {
        match unit {
            Ok(unit) if !unit.scopes.iter().flat_map(|it| it.code.ops).any(|op| matches!(op, Op::Fail(_))) => {
                units.push(unit)
            }
            Ok(_) | Err(Failure::Gap(_)) => {}
            Err(Failure::Invalid(fault)) => {
                return Err(format!("the compiler failed its own checks on {method}: {fault}"));
            }
        }
    }
    Ok(Object::new(&units, &universe.image))
}
