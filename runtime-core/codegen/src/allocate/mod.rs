//! The register allocator.
//!
//! 1. `liveness` finds each value's live ranges, and `bundles` joins a phi with its arguments where they do not overlap.
//! 2. `assign` takes bundles hottest first, and gives each a register that is free over all its ranges. It never evicts:
//!    a bundle that does not fit is split at the cold code, then around loops, then into runs of uses.
//! 3. What is left without a register lives in a spill slot or, for a constant, is made again. An instruction reaches
//!    such an operand through a reload register, so allocation cannot fail.
//! 4. `resolve` adds the moves between the pieces, and stores a value either once where it is defined or wherever it
//!    leaves its register, whichever runs less often.
//!
//! No operand is tied to a register: calls take and give theirs anywhere, with a hint, and the emitter moves them.

mod assign;
mod bundles;
mod check;
#[cfg(test)]
mod fuzz;
mod liveness;
mod occupancy;
mod queue;
mod resolve;

pub use check::check;

use crate::machine::Function;
use cilica_base::{Arena, Fallible};

pub fn allocate(function: &mut Function<'_>, scratch: &Arena<'_>) -> Fallible<()> {
    let ranges = liveness::compute(function, scratch)?;
    let bundles = bundles::Bundles::new(function, ranges, scratch)?;
    let split = assign::assign(function, &bundles, scratch)?;
    resolve::resolve(function, &bundles, split, scratch)
}
