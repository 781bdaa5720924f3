//! The slow path of allocation.

use crate::heap::State;
use crate::policy::Need;
use crate::space::LARGEST_SMALL_OBJECT;
use crate::{Collection, Mutators, Object, Owners};
use cilica_base::layout::{OBJECT_ALIGNMENT, Region, Shape};
use cilica_base::{Fallible, OutOfMemory};
use core::ops::Range;

/// Short enough that it is still in the first-level cache when it is used, and that a walk over it is cheap.
const LARGEST_REGION: usize = 8 * 1024;
/// A thread's regions grow from this, so that many idle threads do not bring on collections that scan all their stacks.
const FIRST_REGION: usize = 256;
/// A thread that has allocated less than this part of the limit, in all its life, may use the reserves.
const BYSTANDER_SHARE: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub region: &'a Region,
    pub shape: &'static Shape,
    pub length: u32,
}

impl<'p> State<'p> {
    fn take(&mut self, size: usize, most: usize, need: Need) -> Option<Range<usize>> {
        let ceiling = self.policy.ceiling(need, &self.space);
        let range = self.space.take(size, most, ceiling, &self.cards)?;
        let lowest = if self.bounds.is_empty() { range.start } else { self.bounds.start.min(range.start) };
        self.bounds = lowest..self.bounds.end.max(range.end);
        self.granted += range.len() as u64;
        self.policy.allowance = self.policy.allowance.saturating_sub(range.len());
        Some(range)
    }

    /// Takes back what `region` has not used.
    pub fn retire(&mut self, region: &Region) {
        let unused = region.cursor.take()..region.limit.take();
        region.granted.update(|granted| granted - unused.len() as u64);
        self.granted -= unused.len() as u64;
        // SAFETY: every collection retires every region, so this one was taken since the last.
        unsafe { self.space.small.give_back(unused) };
    }

    /// Allocates without collecting. A small object becomes the first of a new region.
    pub fn try_allocate(&mut self, Request { region, shape, length }: Request<'_>, need: Need) -> Option<Object> {
        let size = shape.size(length);
        let earned = (region.granted.get() as usize).clamp(FIRST_REGION, LARGEST_REGION);
        // A multiple of the size wastes nothing if more of the same follow.
        let wanted = self.policy.allowance.min(earned).next_multiple_of(OBJECT_ALIGNMENT);
        let range = self.take(size, (wanted / size).max(1) * size, need)?;
        if size <= LARGEST_SMALL_OBJECT {
            self.retire(region);
            region.cursor.set(range.start + size);
            region.limit.set(range.end);
        }
        region.granted.update(|granted| granted + range.len() as u64);
        // SAFETY: the range is zeroed, and its first `size` bytes are in no region.
        Some(unsafe { Object::initialize(range.start, shape, length) })
    }

    /// Runs while the threads are stopped, so that none of them takes the memory that was freed for this request.
    pub fn collect_and_allocate(
        &mut self,
        request: Request<'_>,
        mutators: &dyn Mutators,
        owners: &Owners<'p>,
    ) -> Fallible<Object> {
        if self.policy.allowance == 0 {
            self.collect(self.policy.next_collection, false, mutators, owners);
        }
        if let Some(object) = self.try_allocate(request, Need::Ordinary) {
            return Ok(object);
        }
        self.collect(Collection::Full, true, mutators, owners);
        // The exception is for the threads that filled the heap, and not for one that happens to need a little just then.
        let is_bystander = request.shape.size(request.length) <= LARGEST_SMALL_OBJECT
            && request.region.granted.get() < (self.policy.config.limit / BYSTANDER_SHARE) as u64;
        self.try_allocate(request, if is_bystander { Need::Essential } else { Need::Ordinary }).ok_or_else(|| {
            self.policy.note_exhaustion(&self.space);
            OutOfMemory
        })
    }

    pub fn allocate_essential(&mut self, shape: &'static Shape, length: u32) -> Fallible<Object> {
        let size = shape.size(length);
        let range = self.take(size, size, Need::Essential).ok_or(OutOfMemory)?;
        // SAFETY: the range is zeroed, and has the object's size.
        Ok(unsafe { Object::initialize(range.start, shape, length) })
    }

    pub fn allocate_immortal(&mut self, shape: &'static Shape, length: u32) -> Fallible<Object> {
        self.immortals.reserve_one()?;
        let object = self.allocate_essential(shape, length)?;
        self.immortals.push(object)?;
        Ok(object)
    }
}
