//! Stacks, which have many addresses and only the memory that they use.
//!
//! Each lies at the top of one or more slots of 1 GiB, and the rest of those is its guard.

use super::Memory;
use super::page_table::{self, Access, Mapping};
use core::ops::Range;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use runtime_core::{INITIAL_STACK, PAGE_SIZE};

const WINDOW: usize = 1 << 46;
const SLOT_SIZE: usize = 1 << 30;
pub(super) const SLOTS: usize = 1 << 16;
const LEAST_GUARD: usize = 64 << 20;

pub struct Stack {
    slots: Range<usize>,
    size: usize,
    /// The lowest address that has memory. It changes only under the memory's lock.
    committed: AtomicUsize,
}

impl Stack {
    /// Only the top [`INITIAL_STACK`] bytes have memory at first.
    pub fn new(size: usize) -> Option<Self> {
        let size = size.checked_next_multiple_of(PAGE_SIZE)?;
        let count = size.checked_add(LEAST_GUARD)?.div_ceil(SLOT_SIZE);
        let first = Memory::with(|memory| memory.stack_slots.take(count, 1))?;
        let end = WINDOW + (first + count) * SLOT_SIZE;
        let stack = Self { slots: first..first + count, size, committed: AtomicUsize::new(end) };
        stack.commit(end).then_some(stack)
    }

    pub fn bounds(&self) -> Range<usize> {
        let end = WINDOW + self.slots.end * SLOT_SIZE;
        end - self.size..end
    }

    /// The part that has memory.
    pub fn committed(&self) -> Range<usize> {
        self.committed.load(Relaxed)..self.bounds().end
    }

    /// The addresses that a thread which overflows the stack would touch.
    pub fn guard(&self) -> Range<usize> {
        WINDOW + self.slots.start * SLOT_SIZE..self.committed().start
    }

    /// Makes the stack's memory start at `lowest`, or as near as its size and its first memory allow. It changes nothing
    /// if there is not enough. Only the stack's own thread may ask, and it must be above `lowest`.
    pub fn commit(&self, lowest: usize) -> bool {
        let bounds = self.bounds();
        let wanted = (lowest / PAGE_SIZE * PAGE_SIZE).min(bounds.end - INITIAL_STACK).max(bounds.start);
        Memory::with(|memory| {
            let before = self.committed().start;
            let has_grown = self.grow(memory, wanted).is_some();
            self.shrink(memory, if has_grown { wanted } else { before });
            has_grown
        })
    }

    /// Takes long runs of pages while there are any, and then shorter ones.
    fn grow(&self, memory: &mut Memory, lowest: usize) -> Option<()> {
        let mut longest = usize::MAX;
        while let missing @ 1.. = self.committed().start.saturating_sub(lowest) {
            let length = missing.min(longest);
            let Some(block) = memory.take(length, PAGE_SIZE) else {
                longest = Some(length / 2 / PAGE_SIZE * PAGE_SIZE).filter(|&half| half != 0)?;
                continue;
            };
            let addresses = self.committed().start - length..self.committed().start;
            let start = addresses.start;
            if memory
                .map(Mapping { addresses, physical: block.start, access: Access::Data, is_permanent: false })
                .is_none()
            {
                memory.give(&block);
                return None;
            }
            self.committed.store(start, Relaxed);
        }
        Some(())
    }

    fn shrink(&self, memory: &mut Memory, lowest: usize) {
        let unused = self.committed().start..lowest;
        if unused.is_empty() {
            return;
        }
        self.committed.store(lowest, Relaxed);
        let mut run: Option<Range<usize>> = None;
        let gather = |page| match &mut run {
            Some(run) if run.end == page => run.end += PAGE_SIZE,
            _ => run.replace(page..page + PAGE_SIZE).iter().for_each(|finished| memory.give(finished)),
        };
        // SAFETY: the lock is held, so nobody takes the pages before they are unmapped, and no frame lies in them.
        unsafe { page_table::unmap_each(unused, gather) };
        run.iter().for_each(|last| memory.give(last));
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        Memory::with(|memory| {
            self.shrink(memory, self.bounds().end);
            memory.stack_slots.insert(self.slots.clone());
        });
    }
}
