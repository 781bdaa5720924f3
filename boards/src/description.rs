//! What the firmware says about the machine: a device tree or, from QEMU's Pi, the older list of tags.

use crate::device_tree::{self, number, ranges, until_nul};
use core::ops::Range;
use heapless::Vec;

const TAG_CORE: u32 = 0x5441_0001;
const TAG_MEMORY: u32 = 0x5441_0002;
const TAG_COMMAND_LINE: u32 = 0x5441_0009;
const TAG_INITRD: u32 = 0x5442_0005;
/// Tags state no total length, but by convention they end within 16 KiB.
const MAX_TAGS_LENGTH: usize = 0x3F00;

/// The instruction that calls PSCI firmware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conduit {
    Hvc,
    Smc,
}

/// The optional parts that a machine has.
#[derive(Clone, Copy, Debug, Default)]
pub struct Facilities {
    pub psci: Option<Conduit>,
    pub has_rng200: bool,
    pub has_genet: bool,
    /// How many PL011 UARTs the root node has.
    pub pl011_count: usize,
}

#[derive(Default)]
pub struct Description<'a> {
    pub memory: Vec<Range<usize>, 16>,
    /// Parts of `memory` that belong to the firmware.
    pub reserved: Vec<Range<usize>, 32>,
    /// Empty if the firmware loaded none.
    pub initrd: Range<usize>,
    pub command_line: &'a [u8],
    pub cores: Option<usize>,
    pub seed: &'a [u8],
    pub facilities: Facilities,
}

impl<'a> Description<'a> {
    /// The length of the description that starts with `header`, if one does.
    pub fn length(header: [u8; 8]) -> Option<usize> {
        let [first, second] = *header.as_chunks().0 else { return None };
        if first == device_tree::MAGIC {
            Some(u32::from_be_bytes(second) as usize)
        } else {
            (u32::from_le_bytes(second) == TAG_CORE).then_some(MAX_TAGS_LENGTH)
        }
    }

    /// Gives `None` for a damaged description, or one with more ranges than the tables above hold.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        if bytes.starts_with(&device_tree::MAGIC) { Self::from_tree(bytes) } else { Self::from_tags(bytes) }
    }

    fn from_tree(tree: &'a [u8]) -> Option<Self> {
        let mut this = Self::default();
        extend(&mut this.reserved, device_tree::reservations(tree)?)?;
        // `/reserved-memory` must count its cells as the root does.
        let (mut address_cells, mut size_cells) = (2, 1);
        device_tree::walk(tree, |property| {
            let value = property.value;
            let ranges = || ranges(value, address_cells, size_cells);
            match property.path {
                [] if property.is("#address-cells") => address_cells = number(value),
                [] if property.is("#size-cells") => size_cells = number(value),
                [b"memory"] if property.is("reg") => extend(&mut this.memory, ranges()?)?,
                [b"reserved-memory", _] if property.is("reg") => extend(&mut this.reserved, ranges()?)?,
                [b"cpus", b"cpu"] if property.is("reg") => *this.cores.get_or_insert(0) += 1,
                [b"chosen"] if property.is("bootargs") => this.command_line = until_nul(value),
                [b"chosen"] if property.is("linux,initrd-start") => this.initrd.start = number(value),
                [b"chosen"] if property.is("linux,initrd-end") => this.initrd.end = number(value),
                [b"chosen"] if property.is("rng-seed") => this.seed = value,
                [b"psci"] if property.is("method") => {
                    this.facilities.psci = Some(if value == b"smc\0" { Conduit::Smc } else { Conduit::Hvc });
                }
                [b"pl011"] if property.is("reg") => this.facilities.pl011_count += 1,
                [_, b"rng"] if property.is("compatible") => {
                    this.facilities.has_rng200 = until_nul(value) == b"brcm,bcm2711-rng200";
                }
                [_, b"ethernet"] if property.is("compatible") => {
                    this.facilities.has_genet |=
                        value.split(|&byte| byte == 0).any(|it| it == b"brcm,bcm2711-genet-v5");
                }
                _ => {}
            }
            Some(())
        })?;
        Some(this)
    }

    fn from_tags(mut rest: &'a [u8]) -> Option<Self> {
        let word = |bytes: &[u8], index: usize| Some(u32::from_le_bytes(*bytes.as_chunks().0.get(index)?));
        let mut this = Self::default();
        while word(rest, 0)? != 0 {
            let tag = rest.split_off(..4 * word(rest, 0)? as usize)?;
            let number = |index| word(tag, index).map(|value| value as usize);
            match word(tag, 1)? {
                TAG_MEMORY => this.memory.push(number(3)?..number(3)? + number(2)?).ok()?,
                TAG_INITRD => this.initrd = number(2)?..number(2)? + number(3)?,
                TAG_COMMAND_LINE => this.command_line = until_nul(&tag[8..]),
                _ => {}
            }
        }
        Some(this)
    }
}

fn extend<const N: usize>(list: &mut Vec<Range<usize>, N>, ranges: impl Iterator<Item = Range<usize>>) -> Option<()> {
    ranges.filter(|range| !range.is_empty()).try_for_each(|range| list.push(range).ok())
}

#[cfg(test)]
mod tests;
