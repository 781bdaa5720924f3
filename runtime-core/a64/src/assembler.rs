//! A buffer of instructions with labels.
//!
//! Conditional branches are short: 32 KiB for a bit test, 1 MiB for the others. Nearly all code fits, so the
//! assembler assumes that it does. If [`Assembler::link`] finds otherwise, the caller emits the code again, and
//! branches of the kind that fell short now skip over an unconditional one. That happens at most twice.

use crate::inst::{self, Test, offset_field, with_offset};
use cilica_base::{Arena, Fallible, OutOfMemory, Table, Vec, entity};

entity!(pub Label, "L");

const UNBOUND: u32 = u32::MAX;

struct Reference {
    at: u32,
    label: Label,
    /// For an entry of a jump table, the table's start.
    table: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Linked {
    Done,
    /// The buffer and its labels were cleared.
    EmitAgain,
}

pub struct Assembler<'a> {
    words: Vec<'a, u32>,
    labels: Table<'a, Label, u32>,
    references: Vec<'a, Reference>,
    /// Offset fields no longer than this have fallen short.
    distrusted_length: u32,
}

impl<'a> Assembler<'a> {
    pub fn new(arena: &'a Arena<'a>, expected_words: usize, expected_labels: usize) -> Fallible<Self> {
        let mut labels = Table::new(arena);
        labels.rows_mut().reserve(expected_labels)?;
        let references = Vec::with_capacity(arena, expected_labels)?;
        Ok(Self { words: Vec::with_capacity(arena, expected_words)?, labels, references, distrusted_length: 0 })
    }

    /// The byte offset of the next instruction.
    pub fn offset(&self) -> u32 {
        self.words.len() as u32 * 4
    }

    #[inline]
    pub fn put(&mut self, word: u32) -> Fallible<()> {
        self.words.push(word)
    }

    pub fn label(&mut self) -> Fallible<Label> {
        self.labels.push(UNBOUND)
    }

    pub fn bind(&mut self, label: Label) {
        debug_assert_eq!(self.labels[label], UNBOUND, "{label} is bound twice");
        self.labels[label] = self.words.len() as u32;
    }

    /// The byte offset of a bound label.
    pub fn offset_of(&self, label: Label) -> u32 {
        self.labels[label] * 4
    }

    fn refer(&mut self, word: u32, label: Label, table: Option<u32>) -> Fallible<()> {
        self.references.push(Reference { at: self.words.len() as u32, label, table })?;
        self.put(word)
    }

    pub fn jump(&mut self, label: Label) -> Fallible<()> {
        self.refer(inst::B, label, None)
    }

    /// Whether a load may count on reaching data at the end of the code.
    pub fn reaches_literals(&self) -> bool {
        offset_field(inst::load_literal(inst::Access::U64, crate::Reg::ZERO)).1 > self.distrusted_length
    }

    /// `word` is [`inst::B`], [`inst::BL`] or, if it [reaches](Assembler::reaches_literals), `adr` or the load of a literal.
    pub fn branch(&mut self, word: u32, label: Label) -> Fallible<()> {
        self.refer(word, label, None)
    }

    /// Like [`Assembler::branch`], to the first instruction.
    pub fn branch_to_start(&mut self, word: u32) -> Fallible<()> {
        self.put(with_offset(word, -(self.words.len() as i64)).ok_or(OutOfMemory)?)
    }

    pub fn branch_if(&mut self, test: Test, label: Label) -> Fallible<()> {
        let word = inst::branch_if(test);
        if offset_field(word).1 > self.distrusted_length {
            return self.refer(word, label, None);
        }
        self.put_relative(inst::branch_if(test.inverted()), 2)?;
        self.jump(label)
    }

    /// Puts a branch or an `adr` whose target is a few instructions away.
    pub fn put_relative(&mut self, word: u32, words: i8) -> Fallible<()> {
        self.put(with_offset(word, words.into()).expect("every branch reaches 128 instructions"))
    }

    /// Puts the distance in bytes from the byte offset `table` to `label`.
    pub fn table_entry(&mut self, table: u32, label: Label) -> Fallible<()> {
        self.refer(0, label, Some(table / 4))
    }

    /// Fills in every reference. Code past the 128 MiB that any branch reaches counts as too large for memory.
    pub fn link(&mut self) -> Fallible<Linked> {
        let mut too_short = 0;
        for &Reference { at, label, table } in self.references.iter() {
            assert_ne!(self.labels[label], UNBOUND, "{label} is used but not bound");
            let distance = i64::from(self.labels[label]) - i64::from(table.unwrap_or(at));
            let word = &mut self.words[at as usize];
            match if table.is_some() { Some((distance * 4) as u32) } else { with_offset(*word, distance) } {
                Some(linked) => *word = linked,
                None => too_short = too_short.max(offset_field(*word).1),
            }
        }
        if too_short == 0 {
            return Ok(Linked::Done);
        } else if too_short == offset_field(inst::B).1 {
            return Err(OutOfMemory);
        }
        self.distrusted_length = too_short;
        self.words.clear();
        self.labels.rows_mut().clear();
        self.references.clear();
        Ok(Linked::EmitAgain)
    }

    pub fn into_words(self) -> &'a mut [u32] {
        self.words.into_slice()
    }
}
