//! Marking, a bounded amount at a time, while the program runs.
//!
//! An object is *white* until it is found, *grey* while it waits to be scanned, and then *black*. A grey small object is
//! on the mark stack; if that cannot grow, its block is noted instead and all its marked objects are scanned again. A
//! grey large object waits on a list through its own header, and is scanned a slice at a time.

use super::dependents::Dependents;
use super::stack::MarkStack;
use crate::space::{BLOCK_SIZE, Block, ChunkRef, Index, Large, Use};
use crate::storage::{PageVec, Source};
use crate::{Budget, Object, Owners};
use cilica_base::Fallible;
use core::num::NonZeroUsize;
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const SLICE_BYTES: usize = 2048;

pub(crate) struct Marker<'p> {
    pub index: Index,
    stack: MarkStack<'p>,
    grey_large: Option<Large>,
    revisited: Option<Block>,
    /// The chunks with cards to scan.
    pub(super) pending: Option<ChunkRef>,
    /// Where in the summary the next search begins.
    pub(super) summary_cursor: usize,
    pub dependents: Dependents<'p>,
    /// See [`Roots`](super::Roots).
    pub(super) ending_at_a_root: PageVec<'p, Object>,
}

impl<'p> Marker<'p> {
    pub fn new(source: Source<'p>, index: Index) -> Fallible<Self> {
        Ok(Self {
            index,
            stack: MarkStack::new(source)?,
            grey_large: None,
            revisited: None,
            pending: None,
            summary_cursor: 0,
            dependents: Dependents::new(source),
            ending_at_a_root: PageVec::new(source),
        })
    }

    pub fn has_work(&self) -> bool {
        !self.stack.is_empty() || self.grey_large.is_some() || self.revisited.is_some() || self.pending.is_some()
    }

    /// Makes what `reference` points at grey, if that is in the heap and white.
    #[inline(never)]
    pub fn mark(&mut self, reference: usize, owners: &Owners<'_>) {
        self.visit(self.index, reference, owners);
    }

    #[inline(always)]
    fn visit(&mut self, index: Index, reference: usize, owners: &Owners<'_>) {
        self.find(index, reference, owners, Self::push);
    }

    /// Marks what `reference` points at, and gives it to `push` if it is small and was white.
    #[inline(always)]
    fn find(&mut self, index: Index, reference: usize, owners: &Owners<'_>, push: impl FnOnce(&mut Self, Object)) {
        match NonZeroUsize::new(reference & !(BLOCK_SIZE - 1)).map(|chunk| index.first_block_at(chunk)) {
            Some(Some(block)) => self.mark_small(block, reference, push),
            None if reference == 0 => {}
            _ => self.mark_elsewhere(reference, owners),
        }
    }

    #[inline(always)]
    fn mark_small(&mut self, block: Block, reference: usize, push: impl FnOnce(&mut Self, Object)) {
        if !block.is_marked(reference) {
            block.marks.set(reference);
            // SAFETY: a reference into the heap is the start of an object.
            push(self, unsafe { Object::at(reference) });
        }
    }

    #[inline(always)]
    fn push(&mut self, object: Object) {
        if self.stack.push(object).is_err() {
            self.overflow(object);
        }
    }

    #[cold]
    #[inline(never)]
    fn mark_elsewhere(&mut self, reference: usize, owners: &Owners<'_>) {
        match self.index.use_at(reference) {
            Some(Use::Block(block)) => self.mark_small(block, reference, Self::push),
            Some(Use::Large(large)) if !large.is_marked() => {
                large.marked.store(true, Relaxed);
                large.scanned_end.set(large.start());
                large.next_grey.set(self.grey_large.replace(large));
            }
            Some(_) => {}
            None => self.mark_owner(reference, owners),
        }
    }

    /// For an address at which the heap has no object.
    #[inline]
    pub fn mark_owner(&mut self, address: usize, owners: &Owners<'_>) {
        if !owners.is_empty()
            && let Some(owner) = owners.owner_of(address)
        {
            self.mark(owner.address(), owners);
        }
    }

    #[cold]
    #[inline(never)]
    fn overflow(&mut self, object: Object) {
        // SAFETY: only small objects are pushed.
        let block = unsafe { Block::containing(object.address()) };
        block.mark_end(object);
        block.overflowed.set(true);
        self.revisit(block);
    }

    #[cold]
    #[inline(never)]
    fn revisit(&mut self, block: Block) {
        if !block.is_revisited.replace(true) {
            block.next_revisited.set(self.revisited.replace(block));
        }
    }

    #[inline(never)]
    fn drain_stack(&mut self, budget: &mut Budget, owners: &Owners<'_>) {
        let (index, mut left) = (self.index, *budget);
        // The top of the stack stays in a register.
        let mut top = None;
        while !left.is_spent()
            && let Some(object) = top.take().or_else(|| self.stack.pop())
        {
            let mut visit = |this: &mut Self, slot: &AtomicUsize| {
                this.find(index, slot.load(Relaxed), owners, |this, found| {
                    top.replace(found).into_iter().for_each(|below| this.push(below));
                });
            };
            let shape = object.shape();
            // Each arm knows enough of the shape to find the size quickly.
            if shape.element_size == 0 {
                self.blacken(object, shape.size(0));
            } else if shape.element_size as usize == size_of::<usize>() && !shape.element_references.is_empty() {
                let (length, start) = (object.length(), object.field(shape.elements_offset() as usize));
                self.blacken(object, shape.size(length));
                left.spend(length as usize);
                // SAFETY: each element is one reference.
                for element in unsafe { core::slice::from_raw_parts(start, length as usize) } {
                    visit(self, element);
                }
            } else {
                self.blacken(object, object.size());
                if !shape.element_references.is_empty() {
                    left.spend(self.scan_elements(object, owners));
                }
            }
            left.spend(1 + shape.references.len());
            for &offset in shape.references {
                // SAFETY: the shape lists slots inside the object.
                visit(self, unsafe { AtomicUsize::from_ptr(object.field(offset as usize)) });
            }
        }
        top.into_iter().for_each(|object| self.push(object));
        *budget = left;
    }

    /// For an object that has left the mark stack.
    #[inline(always)]
    fn blacken(&mut self, object: Object, size: usize) {
        // SAFETY: only small objects are pushed.
        let block = unsafe { Block::containing(object.address()) };
        block.mark_end_by_size(object, size);
        if !block.waiters.is_empty() {
            self.revisit(block);
        }
    }

    /// Gives the number of references.
    #[inline(never)]
    fn scan_elements(&mut self, object: Object, owners: &Owners<'_>) -> usize {
        let (index, length) = (self.index, object.length() as usize);
        object.each_element_reference(
            0..length,
            #[inline(always)]
            |_, reference| self.visit(index, reference, owners),
        );
        length * object.shape().element_references.len()
    }

    /// Marks from the part of an object that lies in `addresses`.
    #[inline(always)]
    pub(super) fn scan_part(&mut self, object: Object, addresses: Range<usize>, owners: &Owners<'_>) {
        let index = self.index;
        object.each_reference_near(
            addresses,
            #[inline(always)]
            |_, reference| self.visit(index, reference, owners),
        );
    }

    /// Marks from the marked objects of `block` that overlap `addresses`.
    pub(super) fn scan_block(&mut self, block: Block, addresses: Range<usize>, owners: &Owners<'_>) {
        for object in block.marked_objects_in(addresses.clone()) {
            self.scan_part(object, addresses.clone(), owners);
        }
    }

    fn scan_slice(&mut self, large: Large, budget: &mut Budget, owners: &Owners<'_>) {
        // SAFETY: only a reference marks a large object.
        let (object, start) = (unsafe { Object::at(large.start()) }, large.scanned_end.get());
        // No element is scanned by more than two slices.
        let step = SLICE_BYTES.max(object.shape().element_size as usize).max(object.shape().base_size as usize);
        let has_more = !object.shape().element_references.is_empty() && start + step < object.end();
        large.scanned_end.set(if has_more { start + step } else { object.end() });
        if !has_more {
            self.grey_large = large.next_grey.get();
            self.release_waiters(&large.waiters, budget, owners);
        }
        budget.spend(if object.may_hold_references() { step / size_of::<usize>() } else { 1 });
        self.scan_part(object, start..start + step, owners);
    }

    /// Scans grey objects and pending cards, until there are none or the budget is spent.
    pub fn drain(&mut self, budget: &mut Budget, owners: &Owners<'_>) {
        while !budget.is_spent() {
            if !self.stack.is_empty() {
                self.drain_stack(budget, owners);
            } else if let Some(large) = self.grey_large {
                self.scan_slice(large, budget, owners);
            } else if let Some(chunk) = self.pending {
                self.scan_pending_cards(chunk, budget, owners);
            } else if let Some(block) = self.revisited {
                self.revisited = block.next_revisited.get();
                block.is_revisited.set(false);
                self.release_waiters(&block.waiters, budget, owners);
                if block.overflowed.take() {
                    budget.spend(BLOCK_SIZE / size_of::<usize>());
                    self.scan_block(block, block.range(), owners);
                }
            } else {
                return;
            }
        }
    }

    /// Keeps the memory of one object that a root ends at. Returns false if none was left.
    pub fn keep_one_ending_at_a_root(&mut self) -> bool {
        let Some(object) = self.ending_at_a_root.pop() else {
            self.stack.release_spare();
            return false;
        };
        match self.index.use_at(object.address()) {
            Some(Use::Block(block)) if !block.marks.replace(object.address(), true) => block.mark_end(object),
            Some(Use::Large(large)) => {
                large.marked.store(true, Relaxed);
                large.scanned_end.set(object.end());
            }
            _ => {}
        }
        true
    }
}
