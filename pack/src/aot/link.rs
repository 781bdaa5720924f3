//! Laying the functions out, resolving their branches, and writing the section.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::offset_of;

use cilica_a64::Reg;
use cilica_a64::inst::{self, Access, Address};
use cilica_aot::{Entry, FINGERPRINT, Function, Part, Scope, Section, Settings, Site, word_from_stub};
use cilica_base::PAGE_SIZE;
use cilica_base::layout::ThreadHeader;
use cilica_codegen::{Relocation, SiteKind, Target};
use cilica_lower::Symbol;

use super::compile::Unit;
use super::table::Table;

/// Functions start at multiples of this many words.
const ALIGNMENT: usize = 4;

#[derive(Default)]
struct Linker {
    table: Table,
    code: Vec<u32>,
    /// For each stub's word, where its veneer is and the first of its two entries.
    veneers: BTreeMap<u32, (usize, u32)>,
    index: Vec<[u32; 2]>,
    functions: Vec<u32>,
    lists: Vec<u32>,
}

pub fn link(units: &[Unit], settings: Settings, roots: &str) -> Result<Vec<u8>, String> {
    let mut linker = Linker::default();
    let stubs = units.iter().flat_map(|unit| &unit.relocations).filter_map(|relocation| match relocation.target {
        Target::Stub(stub) => Some(word_from_stub(stub)),
        _ => None,
    });
    stubs.collect::<BTreeSet<_>>().into_iter().for_each(|stub| linker.add_veneer(stub));
    for unit in units {
        linker.add(unit).ok_or("its precompiled code would exceed 128 MiB, or two million symbols")?;
    }
    Ok(linker.finish(settings, roots))
}

impl Linker {
    /// These come first, so that their entries lie within one load's reach.
    fn add_veneer(&mut self, stub: u32) {
        let first = self.table.push(Entry::StubRequest(stub));
        self.table.push(Entry::StubTarget(stub));
        self.veneers.insert(stub, (4 * self.code.len(), first));
        let (thread, target, request) = (Reg::x(28), Reg::x(16), Reg::x(17));
        let load = |to, base, offset: usize| inst::load(Access::U64, to, Address::Offset(base, offset as _));
        self.code.extend([
            load(target, thread, offset_of!(ThreadHeader, addresses)),
            load(request, target, 8 * first as usize),
            load(target, target, 8 * first as usize + 8),
            inst::br(target),
        ]);
    }

    fn add(&mut self, unit: &Unit) -> Option<()> {
        self.code.resize(self.code.len().next_multiple_of(ALIGNMENT), 0);
        let (start, mut needs) = (self.code.len(), BTreeSet::new());
        self.code.extend(&unit.words);
        for relocation in &unit.relocations {
            let at = start + relocation.offset as usize / 4;
            match relocation.target {
                Target::Stub(stub) => {
                    let (veneer, first) = self.veneers[&word_from_stub(stub)];
                    self.code[at] = relocation.retargeted(self.code[at], 4 * start, veneer)?;
                    needs.extend([first, first + 1]);
                }
                Target::Table(address) => {
                    let index = self.table.address(address);
                    let words = Relocation::table_load([self.code[at], self.code[at + 1]], index)?;
                    self.code[at..at + 2].copy_from_slice(&words);
                    needs.insert(index);
                }
                Target::Method { .. } => unreachable!("precompiled code calls through descriptors"),
            }
        }

        let needs_start = self.lists.len();
        self.lists.extend(needs);
        let sites_start = self.lists.len();
        for site in &unit.sites {
            let (return_offset, is_prologue) = (site.return_offset, site.kind == SiteKind::Prologue);
            let (scope, label, landing, map) = (site.scope.0, site.label, site.landing(), site.map);
            self.lists.extend(Site { return_offset, scope, label, landing, is_prologue, map }.encode());
        }
        let scopes_start = self.lists.len();
        let last_scope = unit.sites.iter().map(|site| site.scope.0 as usize + 1).max().unwrap_or(0);
        for scope in &unit.scopes[..last_scope] {
            let method = self.table.symbol(Symbol::Method(scope.code.method));
            self.lists.extend(Scope { method, caller: scope.caller.map(|(scope, label)| (scope.0, label)) }.encode());
        }
        let ranges_start = self.lists.len();
        self.lists.extend(unit.live_ranges.iter().copied().flat_map(Function::encode_live_range));

        let lists = [needs_start, sites_start, scopes_start, ranges_start, self.lists.len()].map(|at| at as u32);
        self.index.push([unit.method.hash, self.index.len() as u32]);
        let method = self.table.symbol(Symbol::Method(unit.method));
        self.functions.extend(Function::encode(4 * start as u32, method, unit.frame, lists));
        Some(())
    }

    fn finish(mut self, settings: Settings, roots: &str) -> Vec<u8> {
        let bytes = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        self.index.sort_unstable();
        self.table.starts.push(self.table.bytes.len() as u32 / 4);
        self.code.resize(self.code.len().next_multiple_of(PAGE_SIZE / 4), 0);
        let parts: [_; Part::COUNT] = [
            (Part::Roots, roots.as_bytes().to_vec()),
            (Part::EntryStarts, bytes(&self.table.starts)),
            (Part::Entries, self.table.bytes),
            (Part::Index, bytes(self.index.as_flattened())),
            (Part::Functions, bytes(&self.functions)),
            (Part::Lists, bytes(&self.lists)),
            (Part::Code, bytes(&self.code)),
        ];
        let (mut header, mut section) = ([0; Section::HEADER_WORDS], vec![0; 4 * Section::HEADER_WORDS]);
        header[..2].copy_from_slice(&[FINGERPRINT, settings.word()]);
        for (part, contents) in parts {
            section.resize(section.len().next_multiple_of(if let Part::Code = part { PAGE_SIZE } else { 4 }), 0);
            header[2 + 2 * part as usize..][..2].copy_from_slice(&[section.len() as u32, contents.len() as u32]);
            section.extend(contents);
        }
        section[..4 * header.len()].copy_from_slice(&bytes(&header));
        section
    }
}
