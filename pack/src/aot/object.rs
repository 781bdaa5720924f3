//! Compiled functions that name no descriptor any more, so that they can be kept and linked into several images.
//!
//! An object is a series of lists of words, each after its length: the names of the assemblies, the two parts of the
//! table, and then those of [`ObjectFunction`] for each function.

use std::collections::BTreeSet;

use cilica_aot::{Function, Scope, Site, word_from_stub};
use cilica_codegen::{SiteKind, Target};
use cilica_lower::Symbol;
use cilica_metadata::image::Image;

use super::compile::Unit;
use super::table::Table;

#[derive(Default)]
pub struct Object(pub Vec<u32>);

pub struct Contents<'o> {
    /// By the indices that the entries use.
    pub assemblies: Vec<String>,
    /// Where each entry starts.
    pub starts: &'o [u32],
    pub entries: &'o [u32],
    functions: Lists<'o>,
}

/// Entries are numbered within the object, and offsets count words of the function.
pub struct ObjectFunction<'o> {
    pub hash: u32,
    pub method: u32,
    pub encoded: [u32; Function::WORDS],
    pub words: &'o [u32],
    /// An offset, and the entry that is read there.
    pub table_loads: &'o [[u32; 2]],
    /// An offset, and the word of the stub that is called there.
    pub stub_calls: &'o [[u32; 2]],
    pub needs: &'o [u32],
    pub sites: &'o [u32],
    /// Each starts with an entry.
    pub scopes: &'o [[u32; 3]],
    pub live_ranges: &'o [u32],
}

#[derive(Clone)]
struct Lists<'o>(&'o [u32]);

impl<'o> Iterator for Lists<'o> {
    type Item = &'o [u32];

    fn next(&mut self) -> Option<&'o [u32]> {
        let length = *self.0.split_off_first()?;
        self.0.split_off(..length as usize)
    }
}

impl Object {
    /// `image` is the one that they were compiled from.
    pub fn new(units: &[Unit], image: &Image<'_>) -> Self {
        let (mut table, mut functions, mut object) = (Table::default(), Self::default(), Self::default());
        units.iter().for_each(|unit| functions.put_function(unit, &mut table));
        let names = (0..image.assembly_count()).map(|index| image.assembly(index).map_or("", |it| it.name()));
        object.put(names.flat_map(|name| name.chars().chain(['\n'])).map(u32::from));
        object.put(table.starts);
        object.put(table.bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        object.0.append(&mut functions.0);
        object
    }

    fn put(&mut self, words: impl IntoIterator<Item = u32>) {
        let start = self.0.len();
        self.0.push(0);
        self.0.extend(words);
        self.0[start] = (self.0.len() - start - 1) as u32;
    }

    fn put_function(&mut self, unit: &Unit, table: &mut Table) {
        let (mut table_loads, mut stub_calls) = (Vec::new(), Vec::new());
        for relocation in &unit.relocations {
            let at = relocation.offset / 4;
            match relocation.target {
                Target::Stub(stub) => stub_calls.push([at, word_from_stub(stub)]),
                Target::Table(address) => table_loads.push([at, table.address(address)]),
                Target::Method { .. } => unreachable!("precompiled code calls through descriptors"),
                Target::JumpTable { .. } => unreachable!("the tables of precompiled code hold distances"),
            }
        }
        self.put([unit.method.hash, table.symbol(Symbol::Method(unit.method))]);
        self.put(Function::encode(unit.frame));
        self.put(unit.words.iter().copied());
        self.put(table_loads.as_flattened().iter().copied());
        self.put(stub_calls.into_flattened());
        self.put(table_loads.iter().map(|&[_, entry]| entry).collect::<BTreeSet<_>>());
        let kept = scopes_with_sites(unit);
        let renumbered = |scope: u32| kept.binary_search(&scope).expect("the scope has a site") as u32;
        let (mut sites, mut previous) = (Vec::new(), Site::START);
        for site in &unit.sites {
            let (return_offset, is_prologue) = (site.return_offset, site.kind == SiteKind::Prologue);
            let (scope, label, landing, map) = (renumbered(site.scope.0), site.label, site.landing(), site.map);
            let site = Site { return_offset, scope, label, landing, is_prologue, map };
            site.encode(std::mem::replace(&mut previous, site), |byte| sites.push(byte));
        }
        sites.resize(sites.len().next_multiple_of(4), 0);
        self.put(sites.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)));
        self.put(kept.iter().map(|&scope| &unit.scopes[scope as usize]).flat_map(|scope| {
            let method = table.symbol(Symbol::Method(scope.code.method));
            Scope { method, caller: scope.caller.map(|(scope, label)| (renumbered(scope.0), label)) }.encode()
        }));
        self.put(unit.live_ranges.iter().copied().flat_map(Function::encode_live_range));
    }

    pub fn contents(&self) -> Option<Contents<'_>> {
        let mut lists = Lists(&self.0);
        let names: String = lists.next()?.iter().filter_map(|&letter| char::from_u32(letter)).collect();
        let assemblies = names.lines().map(str::to_owned).collect();
        Some(Contents { assemblies, starts: lists.next()?, entries: lists.next()?, functions: lists })
    }
}

/// Those that a walk can meet, in order: each with a site, and those that it was inlined into.
fn scopes_with_sites(unit: &Unit) -> Vec<u32> {
    let chain = |scope| std::iter::successors(Some(scope), |&it: &u32| Some(unit.scopes[it as usize].caller?.0.0));
    Vec::from_iter(unit.sites.iter().flat_map(|site| chain(site.scope.0)).collect::<BTreeSet<_>>())
}

impl<'o> Contents<'o> {
    pub fn functions(&self) -> impl Iterator<Item = ObjectFunction<'o>> + use<'o> {
        let mut lists = self.functions.clone();
        std::iter::from_fn(move || {
            let &[hash, method] = lists.next()? else { return None };
            Some(ObjectFunction {
                hash,
                method,
                encoded: lists.next()?.try_into().ok()?,
                words: lists.next()?,
                table_loads: lists.next()?.as_chunks().0,
                stub_calls: lists.next()?.as_chunks().0,
                needs: lists.next()?,
                sites: lists.next()?,
                scopes: lists.next()?.as_chunks().0,
                live_ranges: lists.next()?,
            })
        })
    }
}
