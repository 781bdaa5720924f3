//! The managed heap: an incremental mark-region collector, with generations by sticky mark bits.
//!
//! It knows an object only through the [`Shape`](cilica_base::layout::Shape) that its first word points at. The module
//! `cycle` gives the phases of a collection and says why they are sound while the program runs; `pacing` says who does
//! the work; and `evacuate` is the only one that moves objects. These invariants hold between collections:
//!
//! 1. **A marked object is old**: it survived a collection. A full collection clears the marks first; a minor one
//!    keeps them, and so stops tracing at old objects.
//! 2. **Every reference from an old object or a handle to a young object lies on a dirty card.**
//! 3. **Any address resolves to its object, or to none**, though allocation records nothing. A block knows where its
//!    survivors and its regions start; a region's objects are contiguous; and free memory that follows an object
//!    starts with a zero word, where a class pointer would be.
//! 4. **A reference that points into the heap points at the start of an object that has not been freed.** That holds
//!    for unreachable objects too, so a stale word on a stack may safely bring one back.
//!
//! A collection allocates nothing that it cannot do without, so it never fails.

#![no_std]

#[cfg(test)]
extern crate std;

mod allocate;
mod budget;
mod cards;
mod control;
mod cycle;
mod evacuate;
mod finalization;
mod handles;
mod heap;
mod mutators;
mod object;
mod owners;
mod pacing;
mod policy;
mod space;
mod statistics;
mod storage;
mod trace;
mod verify;

use budget::Budget;
pub use cycle::Collection;
pub use handles::{Handle, HandleKind};
pub use heap::Heap;
pub use mutators::Mutators;
pub use object::Object;
pub use owners::Owners;
pub use policy::Config;
pub use space::POISON;
pub use statistics::{Report, Statistics, Totals};
pub use trace::{Roots, ScanStamp};
pub use verify::Corruption;

/// The numbers of a word's bits that are set, from the lowest.
fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    core::iter::from_fn(move || {
        let lowest = core::num::NonZeroU64::new(word)?.trailing_zeros();
        word &= word - 1;
        Some(lowest as usize)
    })
}
