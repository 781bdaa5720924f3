//! The managed heap: a non-moving mark-region collector, with generations by sticky mark bits.
//!
//! It knows an object only through the [`Shape`](cilica_base::layout::Shape) that its first word points at.
//! These invariants hold between collections:
//!
//! 1. **A marked object is old**: it survived a collection. A full collection clears the marks first; a minor one
//!    keeps them, and so stops tracing at old objects.
//! 2. **Every reference from an old object or an old handle to a young object lies on a dirty card.** A collection
//!    leaves no young object, so it may clean any card; afterwards only barriers store references.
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
mod cards;
mod collect;
mod finalization;
mod handles;
mod heap;
mod object;
mod owners;
mod policy;
mod space;
mod storage;
mod trace;
mod verify;

pub use collect::{Collection, Mutators};
pub use handles::{Handle, HandleKind};
pub use heap::{Heap, Statistics};
pub use object::Object;
pub use owners::Owners;
pub use policy::Config;
pub use space::POISON;
pub use trace::Roots;
pub use verify::Corruption;
