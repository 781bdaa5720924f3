//! Walks a flattened device tree once, from its first property to its last.
//!
//! Boot loaders delete nodes and properties by overwriting them with no-op tokens. The `fdt` crate, in version 0.1.5,
//! panics when it skips a node that has those between its properties or children. It also panics on a damaged tree,
//! which this reader refuses.

use core::ops::Range;
use heapless::Vec;

pub const MAGIC: [u8; 4] = 0xD00D_FEEDu32.to_be_bytes();

const BEGIN_NODE: u32 = 1;
const END_NODE: u32 = 2;
const PROPERTY: u32 = 3;
const NO_OP: u32 = 4;
const END: u32 = 9;
const MAX_DEPTH: usize = 32;

const STRUCTURE_OFFSET: usize = 8;
const STRINGS_OFFSET: usize = 12;
const RESERVATIONS_OFFSET: usize = 16;

pub struct Property<'p, 'a> {
    /// The names of the nodes below the root, without unit addresses.
    pub path: &'p [&'a [u8]],
    /// The string table from this property's name onwards, so that unwanted names are never measured.
    name: &'a [u8],
    pub value: &'a [u8],
}

impl Property<'_, '_> {
    pub fn is(&self, name: &str) -> bool {
        self.name.get(name.len()) == Some(&0) && self.name.starts_with(name.as_bytes())
    }
}

/// Calls `visit` for every property. Gives `None` if the tree is damaged or `visit` does.
pub fn walk<'a>(tree: &'a [u8], mut visit: impl FnMut(Property<'_, 'a>) -> Option<()>) -> Option<()> {
    let strings = block(tree, STRINGS_OFFSET)?;
    let mut rest = block(tree, STRUCTURE_OFFSET)?;
    let mut path = Vec::<&[u8], MAX_DEPTH>::new();
    loop {
        match take_word(&mut rest)? {
            BEGIN_NODE => {
                let name = until_nul(rest);
                rest = rest.get((name.len() + 1).next_multiple_of(4)..)?;
                path.push(name.split(|&byte| byte == b'@').next()?).ok()?;
            }
            END_NODE => _ = path.pop()?,
            PROPERTY => {
                let length = take_word(&mut rest)? as usize;
                let name = strings.get(take_word(&mut rest)? as usize..)?;
                let value = &rest.split_off(..length.next_multiple_of(4))?[..length];
                visit(Property { path: path.get(1..)?, name, value })?;
            }
            NO_OP => {}
            END => return Some(()),
            _ => return None,
        }
    }
}

/// The ranges that the tree's header reserves.
pub fn reservations(tree: &[u8]) -> Option<impl Iterator<Item = Range<usize>>> {
    Some(ranges(block(tree, RESERVATIONS_OFFSET)?, 2, 2)?.take_while(|range| !range.is_empty()))
}

/// Reads pairs of an address and a size, of so many 32-bit cells each.
pub fn ranges(value: &[u8], address_cells: usize, size_cells: usize) -> Option<impl Iterator<Item = Range<usize>>> {
    let range = move |pair: &[u8]| {
        let (address, size) = pair.split_at(4 * address_cells);
        number(address)..number(address).saturating_add(number(size))
    };
    let fits = |cells| (1..=2).contains(&cells);
    (fits(address_cells) && fits(size_cells)).then(|| value.chunks_exact(4 * (address_cells + size_cells)).map(range))
}

pub fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

pub fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}

fn block(tree: &[u8], header_field: usize) -> Option<&[u8]> {
    tree.get(take_word(&mut tree.get(header_field..)?)? as usize..)
}

fn take_word(bytes: &mut &[u8]) -> Option<u32> {
    let (word, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(u32::from_be_bytes(*word))
}
