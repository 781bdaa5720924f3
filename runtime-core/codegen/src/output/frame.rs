//! The layout of a compiled frame.
//!
//! ```text
//! x29 + size    the stack arguments, which this function pops
//!               the original PC, while the frame awaits deoptimization
//!               homes and other slots, the large ones last
//!               spills
//! x29 + 16      the saved registers
//! x29           the caller's x29, and the return address
//!               localloc blocks, then the arguments of a call in progress
//! ```
//!
//! The frame is complete at every site but a [`SiteKind::Prologue`](super::SiteKind::Prologue). A function that does
//! not need it for itself builds it only around the calls of its slow paths, so a walker need not know the difference.

use cilica_a64::Reg;

/// Code may go this far below `ThreadHeader::stack_limit` before it calls a stub: a frame, a leaf's frame below it and
/// the arguments of a call may each take a third unchecked.
pub const UNCHECKED_STACK_BYTES: u32 = 3 * 2048;

/// Offsets count bytes up from x29.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// A multiple of 16. The caller's SP after the return is x29 + `size` + `stack_bytes`.
    pub size: u32,
    /// What the function pops.
    pub stack_bytes: u32,
    /// A bit for each [`Reg::index`] that is saved.
    pub saved: u64,
    /// Present if a site that returns or lands has a frame state. It selects the entry of the shared blob.
    pub original_pc: Option<u32>,
    /// Of the graph's `environment` slot.
    pub environment: Option<u32>,
    /// Blocks from `localloc` may lie between x29 and the callee's frame.
    pub has_localloc: bool,
}

impl Frame {
    pub(crate) const RECORD_BYTES: u32 = 16;

    /// Where the caller's registers are: 8 bytes each, so the low half of a vector register.
    pub fn saved_registers(&self) -> impl Iterator<Item = (Reg, u32)> + use<> {
        crate::registers::each_in(self.saved).zip((Self::RECORD_BYTES..).step_by(8))
    }
}
