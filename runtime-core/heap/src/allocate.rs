//! The slow path of allocation.
//!
//! A thread polls while it pays for memory and while it zeroes it, but never once the object exists, for nothing would
//! keep that alive.

use crate::cycle::Cycle;
use crate::heap::State;
use crate::policy::Need;
use crate::space::{BLOCK_SIZE, Large, LargeSpace, is_large};
use crate::storage::fill;
use crate::{Collection, Heap, Mutators, Object};
use cilica_base::layout::{OBJECT_ALIGNMENT, Region, Shape};
use cilica_base::{Fallible, OutOfMemory};
use cilica_interface::NoGcEnd;
use core::ops::Range;

/// Short enough that it is still in the first-level cache when it is used, and that a walk over it is cheap.
const LARGEST_REGION: usize = 8 * 1024;
/// A thread's regions grow from this, so that many idle threads do not bring on collections that scan all their stacks.
const FIRST_REGION: usize = 256;
/// A thread that has allocated less than this part of the limit, in all its life, may use the reserves.
const BYSTANDER_SHARE: usize = 32;
/// How much of a large object is zeroed, and how many blocks are returned to make room for it, between two polls.
const ZEROED_AT_ONCE: usize = 256 * 1024;
const TRIMMED_AT_ONCE: usize = 32;
/// For an allocation that has failed, evacuation must be able to free this part of the heap.
const LEAST_EVACUATED_SHARE: usize = 128;

#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub region: &'a Region,
    pub shape: &'static Shape,
    pub length: u32,
}

impl Request<'_> {
    fn size(self) -> usize {
        self.shape.size(self.length)
    }

    fn earned_region(self) -> usize {
        (self.region.granted.get() as usize).clamp(FIRST_REGION, LARGEST_REGION)
    }
}

enum Taken {
    Small(Object),
    /// Its pages are not ready.
    Large(Large),
}

impl State<'_> {
    fn grant(&mut self, bytes: usize) {
        self.granted += bytes as u64;
        if bytes > self.policy.allowance && self.policy.no_gc == NoGcEnd::Succeeded {
            self.policy.no_gc = NoGcEnd::AllocationExceeded;
        }
        self.policy.allowance = self.policy.allowance.saturating_sub(bytes);
    }

    fn take_small(&mut self, size: usize, most: usize, need: Need) -> Option<Range<usize>> {
        let room = self.policy.ceiling(need, &self.space).saturating_sub(self.space.held_bytes());
        let range = self.space.small.take((size, most), room, &mut self.space.directory)?;
        self.grant(range.len());
        Some(range)
    }

    fn take_large(&mut self, size: usize, need: Need) -> Option<Large> {
        let fits = self.space.held_bytes() + LargeSpace::footprint(size) <= self.policy.ceiling(need, &self.space);
        fits.then(|| self.space.large.take(size).ok())?.inspect(|_| self.grant(size))
    }

    /// Takes back what `region` has not used.
    pub fn retire(&mut self, region: &Region) {
        let unused = region.cursor.take()..region.limit.take();
        if unused.is_empty() {
            return;
        }
        region.granted.update(|granted| granted - unused.len() as u64);
        self.granted -= unused.len() as u64;
        if self.policy.no_gc == NoGcEnd::Succeeded {
            self.policy.allowance += unused.len();
        }
        // SAFETY: every collection retires every region, so this one was taken since the last.
        unsafe { self.space.small.give_back(unused) };
    }

    /// A small object becomes the first of a new region, of about `wanted` bytes.
    #[inline]
    fn take(&mut self, request: Request<'_>, wanted: usize, need: Need) -> Option<Taken> {
        let (Request { region, shape, length }, size) = (request, request.size());
        if is_large(size) {
            return self.take_large(size, need).map(Taken::Large);
        }
        // A multiple of the size wastes nothing if more of the same follow.
        let range = self.take_small(size, (wanted.next_multiple_of(OBJECT_ALIGNMENT) / size).max(1) * size, need)?;
        self.retire(region);
        region.cursor.set(range.start + size);
        region.limit.set(range.end);
        region.granted.update(|granted| granted + range.len() as u64);
        // SAFETY: the range is zeroed, and its first `size` bytes are in no region.
        Some(Taken::Small(unsafe { Object::initialize(range.start, shape, length) }))
    }

    /// Makes the object, if its pages are `ready`. Otherwise the next collection frees them.
    fn complete(&mut self, large: Large, ready: Fallible<()>, shape: &'static Shape, length: u32) -> Fallible<Object> {
        self.space.large.young.push(large);
        // SAFETY: the pages were taken for this object, and are zeroed.
        ready.map(|()| unsafe { large.initialize(shape, length) })
    }

    pub fn allocate_essential(&mut self, shape: &'static Shape, length: u32) -> Fallible<Object> {
        let size = shape.size(length);
        if !is_large(size) {
            let range = self.take_small(size, size, Need::Essential).ok_or(OutOfMemory)?;
            // SAFETY: the range is zeroed, and has the object's size.
            return Ok(unsafe { Object::initialize(range.start, shape, length) });
        }
        let large = self.take_large(size, Need::Essential).ok_or(OutOfMemory)?;
        let listed = large.list_more(large.range().len(), &mut self.space.directory);
        // SAFETY: the pages are this thread's.
        self.complete(large, listed.map(|bytes| unsafe { fill(bytes.start, bytes.end, 0) }), shape, length)
    }

    pub fn allocate_immortal(&mut self, shape: &'static Shape, length: u32) -> Fallible<Object> {
        self.immortals.reserve_one()?;
        let object = self.allocate_essential(shape, length)?;
        self.space.pin(object);
        self.immortals.push(object)?;
        Ok(object)
    }
}

impl Cycle<'_, '_> {
    /// Returns empty blocks to the host until a large object fits, or `most_blocks` have gone, which is `Err`.
    fn take_trimming(&mut self, request: Request<'_>, most_blocks: usize) -> Result<Option<Taken>, ()> {
        let state = &mut *self.state;
        let is_hopeless =
            state.space.occupied_bytes() + request.size() > state.policy.ceiling(Need::Ordinary, &state.space);
        for _ in 0..most_blocks {
            let taken = state.take(request, request.size(), Need::Ordinary);
            if taken.is_some() || is_hopeless || !is_large(request.size()) || !state.space.trim_one(0) {
                return Ok(taken);
            }
        }
        Err(())
    }

    /// It has the threads stopped, so that none of them takes the memory that was freed for this request.
    fn take_as_last_resort(&mut self, request: Request<'_>, mutators: &dyn Mutators) -> Option<Taken> {
        self.collect_in_one_stop(mutators);
        let attempt = |cycle: &mut Self| cycle.take_trimming(request, usize::MAX).ok().flatten();
        let taken = attempt(self).or_else(|| {
            self.evacuate((self.state.space.held_bytes() / LEAST_EVACUATED_SHARE).max(BLOCK_SIZE), mutators);
            attempt(self)
        });
        let state = &mut *self.state;
        // The exception is for the threads that filled the heap, and not for one that happens to need a little just then.
        let is_bystander = !is_large(request.size())
            && request.region.granted.get() < (state.policy.config.limit / BYSTANDER_SHARE) as u64;
        let taken = taken.or_else(|| is_bystander.then(|| state.take(request, FIRST_REGION, Need::Essential))?);
        if taken.is_none() {
            state.policy.note_exhaustion(&state.space);
        }
        taken
    }
}

impl Heap<'_> {
    #[inline(never)]
    pub(crate) fn allocate_slowly(&self, request: Request<'_>, mutators: &dyn Mutators) -> Fallible<Object> {
        let (mut state, size) = (self.lock_state(mutators), request.size());
        if size > state.policy.config.limit {
            let state = &mut *state;
            state.policy.note_exhaustion(&state.space);
            return Err(OutOfMemory);
        }
        let taken = if state.policy.allowance != 0 && !state.policy.is_collecting() {
            let wanted = state.policy.allowance.min(request.earned_region());
            state.take(request, wanted, Need::Ordinary)
        } else if let Some(wanted) = mutators.is_urgent().then(|| self.pace.overdraw(size)).flatten() {
            state.take(request, wanted, Need::Ordinary)
        } else {
            // A thread that spins on the lock cannot reach its poll.
            drop(state);
            let paid = self.keep_pace(size, request.earned_region(), mutators);
            state = self.lock_state(mutators);
            let granted = state.granted;
            let taken = state.take(request, paid, Need::Ordinary);
            // A hole may be shorter than what was paid for.
            let used = state.granted.saturating_sub(granted) as usize;
            self.pace.add_credit(state.policy.price(paid.saturating_sub(used.max(size))));
            taken
        };
        drop(state);
        match taken.or_else(|| self.make_room(request, mutators)).ok_or(OutOfMemory)? {
            Taken::Small(object) => Ok(object),
            Taken::Large(large) => self.prepare(large, request, mutators),
        }
    }

    fn take_trimming(&self, request: Request<'_>, mutators: &dyn Mutators) -> Option<Taken> {
        loop {
            if let Ok(taken) = self.with_both_locks(mutators, |cycle| cycle.take_trimming(request, TRIMMED_AT_ONCE)) {
                return taken;
            }
        }
    }

    /// Tries ever more costly means. Only the last of them holds up the other threads.
    #[cold]
    fn make_room(&self, request: Request<'_>, mutators: &dyn Mutators) -> Option<Taken> {
        if let Some(taken) = self.take_trimming(request, mutators) {
            return Some(taken);
        }
        self.state.lock().totals.stalls += 1;
        self.finish(mutators);
        if let Some(taken) = self.take_trimming(request, mutators) {
            return Some(taken);
        }
        self.state.lock().policy.is_exhausted = true;
        self.collect(Collection::Full, mutators);
        self.take_trimming(request, mutators)
            .or_else(|| self.stop(mutators, |cycle| cycle.take_as_last_resort(request, mutators)))
    }

    fn prepare(&self, large: Large, request: Request<'_>, mutators: &dyn Mutators) -> Fallible<Object> {
        let ready = loop {
            let listed = large.list_more(ZEROED_AT_ONCE, &mut self.state.lock().space.directory);
            let Ok(bytes) = listed else { break Err(OutOfMemory) };
            // SAFETY: the pages are this thread's.
            unsafe { fill(bytes.start, bytes.end, 0) };
            if bytes.end == large.range().end {
                break Ok(());
            }
            mutators.poll();
        };
        let object = self.state.lock().complete(large, ready, request.shape, request.length)?;
        request.region.granted.update(|granted| granted + request.size() as u64);
        Ok(object)
    }
}
