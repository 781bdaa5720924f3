//! The section of a program image that holds precompiled code, read in place.
//!
//! The code is position independent and never patched. It reaches everything else through a table of addresses that each
//! runtime has, one word for each [`Entry`]. Before a function first runs, the runtime fills the words that it needs.
//! docs/aot.md gives the layout. Everything but the code is made of little-endian 32-bit words.

#![no_std]
#![forbid(unsafe_code)]

mod entry;
mod section;
mod stubs;

pub use entry::{Entry, Role};
pub use section::{Function, Part, Scope, Section, Settings, Site};
pub use stubs::{stub_from_word, word_from_stub};

/// A runtime runs only the code that has its own. It changes with the sources of the crates that decide the section's
/// format, the layouts, the numbering of operations and the conventions of compiled code. The runtime's stubs follow
/// those conventions, and so cannot change alone.
pub const FINGERPRINT: u32 = {
    let hash = cilica_interface::HASH
        .with(cilica_base::SOURCE_DIGEST)
        .with(cilica_types::SOURCE_DIGEST)
        .with(cilica_lower::SOURCE_DIGEST)
        .with(cilica_jit::SOURCE_DIGEST)
        .with(cilica_codegen::SOURCE_DIGEST)
        .with(env!("SOURCE_DIGEST"))
        .get();
    (hash ^ hash >> 32) as u32
};

/// Stands for an offset or an index that is not there.
pub const ABSENT: u32 = u32::MAX;

/// Words in the section, which need not be aligned.
#[derive(Clone, Copy, Default)]
pub struct Words<'a>(pub &'a [[u8; 4]]);

impl<'a> Words<'a> {
    #[inline]
    pub fn get(self, index: usize) -> Option<u32> {
        self.0.get(index).copied().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = u32> + use<'a> {
        self.0.iter().copied().map(u32::from_le_bytes)
    }

    /// The `index`th record of `N` words.
    #[inline]
    fn record<const N: usize>(self, index: usize) -> Option<[u32; N]> {
        Some(self.0.as_chunks::<N>().0.get(index)?.map(u32::from_le_bytes))
    }

    /// How many records of `N` words start with a word below `key`. They are sorted by it.
    #[inline]
    fn rank<const N: usize>(self, key: u32) -> usize {
        self.0.as_chunks::<N>().0.partition_point(|record| u32::from_le_bytes(record[0]) < key)
    }

    #[inline]
    fn range(self, start: u32, end: u32) -> Option<Self> {
        self.0.get(start as usize..end as usize).map(Self)
    }
}
