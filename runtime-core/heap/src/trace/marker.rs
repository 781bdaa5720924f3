//! Marking, with an explicit stack.
//!
//! An object is marked when it is found and scanned later. If the stack cannot grow, the object's block is noted
//! instead and all its marked objects are scanned again. Large objects wait on a list through their own headers, and
//! are scanned a slice at a time, so that a long array never floods the stack.

use crate::space::{BLOCK_SIZE, Block, Large, Space};
use crate::storage::PageVec;
use crate::{Object, Owners};
use core::ops::Range;

const SLICE_BYTES: usize = 2048;

pub(crate) struct Marker<'a, 'p> {
    pub space: &'a Space<'p>,
    /// Absent while nothing has an owner.
    owners: Option<&'a Owners<'p>>,
    stack: PageVec<'p, Object>,
    grey_large: Option<Large>,
    overflowed: Option<Block>,
}

impl<'a, 'p> Marker<'a, 'p> {
    pub fn new(space: &'a Space<'p>, owners: &'a Owners<'p>, stack: PageVec<'p, Object>) -> Self {
        Self {
            space,
            owners: Some(owners).filter(|owners| !owners.is_empty()),
            stack,
            grey_large: None,
            overflowed: None,
        }
    }

    pub fn into_stack(self) -> PageVec<'p, Object> {
        self.stack
    }

    /// Marks what `reference` points at, if that is in the heap. [`Marker::drain`] marks the rest.
    #[inline(never)]
    pub fn mark(&mut self, reference: usize) {
        self.visit(reference, None);
    }

    /// Objects mostly point into their own block, which saves the look-up.
    #[inline(always)]
    fn visit(&mut self, reference: usize, likely: Option<Block>) {
        if reference == 0 {
            return;
        }
        let near = likely.filter(|block| block.address() == reference & !(BLOCK_SIZE - 1));
        let Some(block) = near.or_else(|| self.space.small.block_at(reference)) else {
            return self.mark_large(reference);
        };
        if !block.is_marked(reference) {
            // SAFETY: a reference into the heap is the start of an object.
            let object = unsafe { Object::at(reference) };
            let needs_scan = object.may_hold_references();
            block.mark(object);
            if needs_scan && self.stack.push(object).is_err() {
                self.note_overflow(block);
            }
        }
    }

    #[inline(never)]
    fn mark_large(&mut self, reference: usize) {
        let Some(large) = self.space.large.at(reference) else { return self.mark_owner(reference) };
        if !large.marked.replace(true) && large.object().may_hold_references() {
            large.next_grey.set(self.grey_large.replace(large));
        }
    }

    /// For an address at which the heap has no object.
    #[inline]
    pub fn mark_owner(&mut self, address: usize) {
        if let Some(owner) = self.owners.and_then(|owners| owners.owner_of(address)) {
            self.mark(owner.address());
        }
    }

    #[cold]
    fn note_overflow(&mut self, block: Block) {
        if !block.overflowed.replace(true) {
            block.next_overflowed.set(self.overflowed.replace(block));
        }
    }

    #[inline(never)]
    fn drain_stack(&mut self) {
        while let Some(object) = self.stack.pop() {
            // SAFETY: only small objects are pushed.
            let block = Some(unsafe { Block::containing(object.address()) });
            object.each_reference(
                #[inline(always)]
                |_, reference| self.visit(reference, block),
            );
        }
    }

    /// Marks from the marked objects of `block` that overlap `addresses`.
    pub fn scan_block(&mut self, block: Block, addresses: Range<usize>) {
        for object in block.marked_objects_in(addresses.clone()) {
            object.each_reference_near(
                addresses.clone(),
                #[inline(always)]
                |_, reference| self.visit(reference, Some(block)),
            );
        }
        self.drain_stack();
    }

    /// Marks from the part of a large object that lies in `addresses`.
    pub fn scan_large(&mut self, large: Large, addresses: Range<usize>) {
        let object = large.object();
        // No element is scanned by more than two slices.
        let step = SLICE_BYTES.max(object.shape().element_size as usize).max(object.shape().base_size as usize);
        for start in addresses.clone().step_by(step) {
            object.each_reference_near(
                start..addresses.end.min(start + step),
                #[inline(always)]
                |_, reference| self.visit(reference, None),
            );
            self.drain_stack();
        }
    }

    /// Marks everything that marked objects reach.
    pub fn drain(&mut self) {
        self.drain_stack();
        loop {
            if let Some(large) = self.grey_large {
                self.grey_large = large.next_grey.get();
                self.scan_large(large, large.range());
            } else if let Some(block) = self.overflowed {
                self.overflowed = block.next_overflowed.get();
                block.overflowed.set(false);
                self.scan_block(block, block.range());
            } else {
                return;
            }
        }
    }
}
