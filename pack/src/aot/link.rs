//! Laying the functions out, resolving their branches, and writing the section.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::offset_of;

use cilica_a64::Reg;
use cilica_a64::inst::{self, Access, Address};
use cilica_aot::{Entry, FINGERPRINT, Function, Part, Section, Settings};
use cilica_base::PAGE_SIZE;
use cilica_base::layout::ThreadHeader;
use cilica_codegen::Relocation;
use cilica_metadata::image::Image;
use zerocopy::IntoBytes;

use super::object::{Contents, Object, ObjectFunction};

/// Functions start at multiples of this many words.
const ALIGNMENT: usize = 4;

const _: () = assert!(cfg!(target_endian = "little"), "words are written as they lie in memory");

#[derive(Default)]
struct Linker {
    /// In words of `entries`.
    starts: Vec<u32>,
    entries: Vec<u32>,
    code: Vec<u32>,
    /// For each stub's word, the word at which its veneer is and the first of its two entries.
    veneers: BTreeMap<u32, (usize, u32)>,
    index: Vec<[u32; 2]>,
    functions: Vec<u32>,
    lists: Vec<u32>,
}

/// The section for an image that has the assemblies which the objects use.
pub fn link(objects: &[Object], image: &Image<'_>, settings: Settings, roots: &str) -> Result<Vec<u8>, String> {
    let objects: Vec<_> =
        objects.iter().map(Object::contents).collect::<Option<_>>().ok_or("its cached code is damaged")?;
    let mut linker = Linker::default();
    let stubs = objects.iter().flat_map(Contents::functions).flat_map(|function| function.stub_calls);
    let mut distinct = BTreeSet::new();
    stubs.for_each(|&[_, stub]| _ = distinct.insert(stub));
    distinct.into_iter().for_each(|stub| linker.add_veneer(stub));
    for object in &objects {
        let first = linker.add_entries(object, image)?;
        let fits = object.functions().try_for_each(|function| linker.add(&function, first));
        fits.ok_or("its precompiled code would exceed 128 MiB, or two million symbols")?;
    }
    Ok(linker.finish(settings, roots))
}

impl Linker {
    /// These come first, so that their entries lie within one load's reach.
    fn add_veneer(&mut self, stub: u32) {
        let first = self.starts.len();
        for entry in [Entry::StubRequest(stub), Entry::StubTarget(stub)] {
            self.starts.push(self.entries.len() as u32);
            entry.encode(|piece| self.entries.extend(piece.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))));
        }
        self.veneers.insert(stub, (self.code.len(), first as u32));
        let (thread, target, request) = (Reg::x(28), Reg::x(16), Reg::x(17));
        let load = |to, base, offset: usize| inst::load(Access::U64, to, Address::Offset(base, offset as _));
        self.code.extend([
            load(target, thread, offset_of!(ThreadHeader, addresses)),
            load(request, target, 8 * first),
            load(target, target, 8 * first + 8),
            inst::br(target),
        ]);
    }

    /// Gives the index that the object's first entry gets.
    fn add_entries(&mut self, object: &Contents<'_>, image: &Image<'_>) -> Result<u32, String> {
        let (first, base) = (self.starts.len() as u32, self.entries.len() as u32);
        let indices: Vec<_> = object.assemblies.iter().map(|name| image.find_assembly(name)).collect();
        self.entries.extend_from_slice(object.entries);
        for &start in object.starts {
            self.starts.push(base + start);
            if let Some(module) = Entry::module_word(&mut self.entries[(base + start) as usize..]) {
                let missing = || format!("its code needs the assembly {}", object.assemblies[*module as usize]);
                *module = indices[*module as usize].ok_or_else(missing)?;
            }
        }
        Ok(first)
    }

    fn add(&mut self, function: &ObjectFunction<'_>, first_entry: u32) -> Option<()> {
        self.code.resize(self.code.len().next_multiple_of(ALIGNMENT), 0);
        let (start, needs_start) = (self.code.len(), self.lists.len());
        self.code.extend_from_slice(function.words);
        for &[offset, entry] in function.table_loads {
            let words = self.code[start + offset as usize..].first_chunk_mut()?;
            *words = Relocation::table_load(*words, first_entry + entry)?;
        }
        for &[offset, stub] in function.stub_calls {
            let (at, (veneer, request)) = (start + offset as usize, self.veneers[&stub]);
            self.code[at] = inst::with_offset(self.code[at], veneer as i64 - at as i64)?;
            if !self.lists[needs_start..].contains(&request) {
                self.lists.extend([request, request + 1]);
            }
        }
        self.lists.extend(function.needs.iter().map(|entry| first_entry + entry));

        let sites_start = self.lists.len();
        self.lists.extend_from_slice(function.sites);
        let scopes_start = self.lists.len();
        for &[method, caller, label] in function.scopes {
            self.lists.extend_from_slice(&[first_entry + method, caller, label]);
        }
        let ranges_start = self.lists.len();
        self.lists.extend_from_slice(function.live_ranges);

        let lists = [needs_start, sites_start, scopes_start, ranges_start, self.lists.len()].map(|at| at as u32);
        self.index.push([function.hash, self.index.len() as u32]);
        self.functions.extend(Function::placed(
            function.encoded,
            4 * start as u32,
            first_entry + function.method,
            lists,
        ));
        Some(())
    }

    fn finish(mut self, settings: Settings, roots: &str) -> Vec<u8> {
        self.index.sort_unstable();
        self.starts.push(self.entries.len() as u32);
        self.code.resize(self.code.len().next_multiple_of(PAGE_SIZE / 4), 0);
        let parts: [_; Part::COUNT] = [
            (Part::Roots, roots.as_bytes()),
            (Part::EntryStarts, self.starts.as_bytes()),
            (Part::Entries, self.entries.as_bytes()),
            (Part::Index, self.index.as_bytes()),
            (Part::Functions, self.functions.as_bytes()),
            (Part::Lists, self.lists.as_bytes()),
            (Part::Code, self.code.as_bytes()),
        ];
        let (mut header, mut section) = ([0; Section::HEADER_WORDS], vec![0; 4 * Section::HEADER_WORDS]);
        header[..2].copy_from_slice(&[FINGERPRINT, settings.word()]);
        for (part, contents) in parts {
            section.resize(section.len().next_multiple_of(if let Part::Code = part { PAGE_SIZE } else { 4 }), 0);
            header[2 + 2 * part as usize..][..2].copy_from_slice(&[section.len() as u32, contents.len() as u32]);
            section.extend_from_slice(contents);
        }
        section[..4 * header.len()].copy_from_slice(header.as_bytes());
        section
    }
}
