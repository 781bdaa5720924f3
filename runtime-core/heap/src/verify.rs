//! The heap verifier. It checks that:
//!
//! - every object has a plausible class, lies inside its block or pages, and overlaps no other;
//! - each block's count of live bytes is the size of its marked objects;
//! - every reference in an object or a handle is null, outside the heap, or the start of an object;
//! - with generations, every reference from an old object or a handle to a young object lies on a dirty card.

use crate::heap::State;
use crate::{Object, POISON};
use cilica_base::PAGE_SIZE;
use cilica_base::layout::{FIELDS_OFFSET, Shape};
use core::fmt;
use core::sync::atomic::Ordering::Relaxed;

/// What the verifier found wrong. An `owner` is the address of an object or of a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Corruption {
    BadClass { object: usize, class: usize },
    BadSize { object: usize, size: usize },
    BadLiveCount { block: usize },
    BadReference { owner: usize, offset: usize, reference: usize },
    MissedBarrier { owner: usize, offset: usize, reference: usize },
}

impl fmt::Display for Corruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BadClass { object, class } => write!(f, "the object at {object:#x} has {class:#x} for a class"),
            Self::BadSize { object, size } => {
                write!(f, "the object at {object:#x}, of {size} bytes, runs into its neighbour")
            }
            Self::BadLiveCount { block } => write!(f, "the marks of the block at {block:#x} disagree with its count"),
            Self::BadReference { owner, offset, reference } => {
                write!(f, "{owner:#x}+{offset} holds {reference:#x}, where no object starts")
            }
            Self::MissedBarrier { owner, offset, reference } => {
                write!(f, "{owner:#x}+{offset} was given the young object {reference:#x} without the write barrier")
            }
        }
    }
}

impl core::error::Error for Corruption {}

impl State<'_> {
    pub fn verify(&self) -> Result<(), Corruption> {
        let (blocks, large) = (self.space.small.blocks(), self.space.large.all());
        // The first walk also records where each young object starts, which the check of references needs.
        for &block in blocks {
            let mut marked_bytes = 0;
            block.walk(|object| {
                self.check_extent(object, || block.stands_alone(object))?;
                marked_bytes += if block.is_marked(object.address()) { object.size() } else { 0 };
                Ok(())
            })?;
            if marked_bytes != block.live_bytes.get() {
                return Err(Corruption::BadLiveCount { block: block.address() });
            }
        }
        large.iter().try_for_each(|it| self.check_extent(it.object(), || it.object().end() <= it.range().end))?;

        for &block in blocks {
            block.walk(|object| self.check_references(object, block.is_marked(object.address())))?;
        }
        large.iter().try_for_each(|large| self.check_references(large.object(), large.marked.get()))?;
        self.handles.all_slots().try_for_each(|slot| {
            let owner = slot.target.as_ptr() as usize;
            [&slot.target, &slot.dependent]
                .into_iter()
                .try_for_each(|word| self.check_reference(owner, word.as_ptr() as usize, word.load(Relaxed), true))
        })
    }

    fn check_extent(&self, object: Object, fits: impl FnOnce() -> bool) -> Result<(), Corruption> {
        // SAFETY: the object's first word is readable, whatever it holds.
        let class = unsafe { object.field::<usize>(0).read() };
        let plausible = class >= PAGE_SIZE && class.is_multiple_of(align_of::<Shape>()) && !self.space.contains(class);
        if !plausible || object.shape().base_size < FIELDS_OFFSET {
            return Err(Corruption::BadClass { object: object.address(), class });
        }
        if fits() { Ok(()) } else { Err(Corruption::BadSize { object: object.address(), size: object.size() }) }
    }

    fn check_references(&self, object: Object, old: bool) -> Result<(), Corruption> {
        let mut outcome = Ok(());
        object.each_reference(|slot, reference| {
            if reference != 0 && outcome.is_ok() {
                outcome = self.check_reference(object.address(), slot, reference, old);
            }
        });
        outcome
    }

    fn check_reference(&self, owner: usize, slot: usize, reference: usize, old: bool) -> Result<(), Corruption> {
        let offset = slot - owner;
        let (sound, young) = if let Some(block) = self.space.small.block_at(reference) {
            (block.has_object_at(reference), !block.is_marked(reference))
        } else if let Some(large) = self.space.large.at(reference) {
            (large.object().address() == reference, !large.marked.get())
        } else {
            (reference as u64 != POISON, false)
        };
        if !sound {
            return Err(Corruption::BadReference { owner, offset, reference });
        }
        if old && young && self.policy.config.generational && !self.cards.is_dirty(slot) {
            return Err(Corruption::MissedBarrier { owner, offset, reference });
        }
        Ok(())
    }
}
