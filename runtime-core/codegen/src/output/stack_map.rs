//! Where a frame's live values are at each site, for the collector.
//!
//! A site has a set of registers and a position. Memory is described by ranges of positions instead, so that the table
//! grows with the number of values, and not with values times sites.

use cilica_a64::Reg;

/// What is live at one site.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StackMap {
    /// The index of the site's machine instruction.
    pub position: u32,
    /// A bit for each general register whose value outlives the site. No reference is ever in a vector register.
    pub registers: u32,
}

impl StackMap {
    pub fn registers(self) -> impl Iterator<Item = Reg> {
        crate::registers::each_in(self.registers.into())
    }
}

/// Bytes of the frame that may hold a reference, at the positions `from..to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveRange {
    pub from: u32,
    pub to: u32,
    /// From x29.
    pub offset: u32,
    pub size: u32,
}

impl LiveRange {
    #[inline]
    pub fn covers(&self, map: StackMap) -> bool {
        (self.from..self.to).contains(&map.position)
    }
}
