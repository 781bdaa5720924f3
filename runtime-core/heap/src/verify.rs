//! The heap verifier. It checks that:
//!
//! - every object has a plausible class, lies inside its block or pages, and overlaps no other;
//! - each block's count of live bytes is the size of its black objects;
//! - every reference in an object or a handle is null, outside the heap, or the start of an object;
//! - every reference from a black object or a scanned handle to a white object lies on a dirty or pending card, unless
//!   the handle is weak and on a page that the collection will come back to.

use crate::cards::CARD_SIZE;
use crate::cycle::{Cycle, Phase};
use crate::handles::is_weak;
use crate::space::{BLOCK_SIZE, Block, Use};
use crate::{Heap, Mutators, Object, POISON};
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
                write!(f, "{owner:#x}+{offset} was given the unmarked object {reference:#x} without the write barrier")
            }
        }
    }
}

impl core::error::Error for Corruption {}

impl Heap<'_> {
    pub fn verify(&self, mutators: &dyn Mutators) -> Result<(), Corruption> {
        self.stop(mutators, |cycle| cycle.verify())
    }
}

fn is_black(block: Block, object: Object) -> bool {
    block.is_marked(object.address()) && block.ends.get(object.end())
}

impl Cycle<'_, '_> {
    /// Checks the heap before each collection, and at some of its stops.
    pub fn verify_under_stress(&mut self) {
        let policy = &mut self.state.policy;
        if policy.config.stress.is_some()
            && (!policy.is_collecting() || policy.draw(3) == 0)
            && let Err(corruption) = self.verify()
        {
            let (number, phase) = (self.state.totals.collections + 1, self.collector.phase);
            panic!("the heap is corrupt at collection {number}, in phase {phase:?}: {corruption}");
        }
    }

    fn verify(&mut self) -> Result<(), Corruption> {
        self.finish_sweeping();
        let space = &self.state.space;
        let large = || space.large.all().filter_map(|large| Some((large, large.object()?)));
        // The first walk also records where each young object starts, which the check of references needs.
        for block in space.directory.blocks() {
            let mut black_bytes = 0;
            block.walk(|object| {
                self.check_extent(object, || block.stands_alone(object))?;
                black_bytes += if is_black(block, object) { object.size() } else { 0 };
                Ok(())
            })?;
            if black_bytes != block.live_bytes.get() {
                return Err(Corruption::BadLiveCount { block: block.address() });
            }
        }
        large().try_for_each(|(large, object)| self.check_extent(object, || object.end() <= large.range().end))?;

        for block in space.directory.blocks() {
            let is_scanned = |object| is_black(block, object) && !block.overflowed.get();
            block.walk(|object| self.check_references(object, if is_scanned(object) { object.end() } else { 0 }))?;
        }
        for (large, object) in large() {
            self.check_references(object, if large.is_marked() { large.scanned_end.get() } else { 0 })?;
        }
        for (number, page) in self.state.handles.pages().iter().enumerate() {
            for slot in page.slots() {
                let is_listed = page.is_listed.get() && slot.kind().is_some_and(is_weak);
                let (owner, is_scanned) = (slot.target.as_ptr() as usize, number >= self.state.handles.unscanned);
                for word in [&slot.target, &slot.dependent] {
                    self.check_reference(owner, word.as_ptr() as usize, word.load(Relaxed), is_scanned && !is_listed)?;
                }
            }
        }
        Ok(())
    }

    fn check_extent(&self, object: Object, fits: impl FnOnce() -> bool) -> Result<(), Corruption> {
        // SAFETY: the object's first word is readable, whatever it holds.
        let class = unsafe { object.field::<usize>(0).read() };
        let is_in_heap = self.state.space.index().use_at(class).is_some();
        let plausible = class >= PAGE_SIZE && class.is_multiple_of(align_of::<Shape>()) && !is_in_heap;
        if !plausible || object.shape().base_size < FIELDS_OFFSET {
            return Err(Corruption::BadClass { object: object.address(), class });
        }
        if fits() { Ok(()) } else { Err(Corruption::BadSize { object: object.address(), size: object.size() }) }
    }

    /// The slots below `scanned_end` have been scanned.
    fn check_references(&self, object: Object, scanned_end: usize) -> Result<(), Corruption> {
        let mut outcome = Ok(());
        object.each_reference(|slot, reference| {
            if reference != 0 && outcome.is_ok() {
                outcome = self.check_reference(object.address(), slot, reference, slot < scanned_end);
            }
        });
        outcome
    }

    fn check_reference(&self, owner: usize, slot: usize, reference: usize, is_scanned: bool) -> Result<(), Corruption> {
        let (offset, directory) = (slot - owner, &self.state.space.directory);
        let (is_sound, is_white) = match directory.index.use_at(reference) {
            Some(Use::Block(block)) => (block.has_object_at(reference), !block.is_marked(reference)),
            Some(Use::Large(large)) => (Object::address_or_null(large.object()) == reference, !large.is_marked()),
            Some(Use::Handles) | None => (reference as u64 != POISON, false),
        };
        if !is_sound {
            return Err(Corruption::BadReference { owner, offset, reference });
        }
        let pending = || directory.index.chunk_at(slot).map_or(0, |chunk| chunk.pending.get());
        let is_remembered = || directory.cards.is_dirty(slot) || pending() >> (slot % BLOCK_SIZE / CARD_SIZE) & 1 != 0;
        if is_scanned && is_white && self.collector.phase != Phase::Clearing && !is_remembered() {
            return Err(Corruption::MissedBarrier { owner, offset, reference });
        }
        Ok(())
    }
}
