//! Memory for types, methods and lowered code, which lasts as long as a runtime or, for what can be unloaded, its loader.
//!
//! Its references are typed `'static`, which spares every descriptor a lifetime parameter. The one owner of a
//! [`Permanent`] makes that true by letting none of them outlive it.

use crate::budget::Redirects;
use crate::spare_pages::SparePages;
use crate::{Arena, Budget, Fallible, Lock, OutOfMemory, Pages, Threads};
use core::alloc::Layout;
use core::fmt;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicUsize, Ordering::Relaxed};

struct SharedArena(Arena<'static>);

// SAFETY: the arena's page source is `Sync`, and its own state moves with it.
unsafe impl Send for SharedArena {}

pub struct Permanent {
    arena: Lock<'static, SharedArena>,
    limit: usize,
    /// A copy of the arena's count, for readers that may not wait for its lock.
    held_bytes: AtomicUsize,
    /// What its [parts](Permanent::part_of) hold, which counts against the limit too.
    charged_bytes: AtomicUsize,
    redirects: Redirects,
    for_scratch: SparePages,
    whole: Option<&'static Permanent>,
}

impl Permanent {
    /// # Safety
    /// No reference that this hands out is used after it is dropped.
    pub unsafe fn new(pages: &'static (dyn Pages + Sync)) -> Self {
        let arena = Lock::new(SharedArena(Arena::new(pages)));
        let [held_bytes, charged_bytes] = Default::default();
        Self {
            arena,
            limit: usize::MAX,
            held_bytes,
            charged_bytes,
            redirects: Redirects::default(),
            for_scratch: SparePages::new(pages),
            whole: None,
        }
    }

    /// Makes it use another's scratch memory, and allocate from `spare` first.
    ///
    /// # Safety
    /// Nothing else uses `spare` until this is dropped.
    pub unsafe fn part_of(self, whole: &'static Self, spare: Range<usize>) -> Self {
        // SAFETY: the range is the arena's for as long as it lasts.
        unsafe { self.arena.lock().0.recycle(spare) };
        Self { whole: Some(whole), ..self }
    }

    /// Counts memory that a part takes, unless that would pass the limit.
    pub fn charge(&self, bytes: usize) -> Fallible<()> {
        let room = self.limit.saturating_sub(self.held_bytes.load(Relaxed));
        let add = |charged: usize| Some(charged + bytes).filter(|&total| total <= room);
        self.charged_bytes.fetch_update(Relaxed, Relaxed, add).map(drop).map_err(|_| OutOfMemory)
    }

    pub fn refund(&self, bytes: usize) {
        self.charged_bytes.fetch_sub(bytes, Relaxed);
    }

    pub fn charged_bytes(&self) -> usize {
        self.charged_bytes.load(Relaxed)
    }

    pub fn shared_by(mut self, threads: Option<&'static dyn Threads>) -> Self {
        self.arena.yield_through(threads);
        self.redirects.yield_through(threads);
        self
    }

    /// Makes it hold no more than this of the pages.
    pub fn limited_to(self, limit: Option<usize>) -> Self {
        Self { limit: limit.unwrap_or(usize::MAX), ..self }
    }

    /// One that is never dropped, for tools and tests.
    #[cfg(any(test, feature = "std"))]
    pub fn leaked() -> &'static Self {
        static PAGES: crate::HostPages = crate::HostPages::new();
        // SAFETY: it is never dropped.
        std::boxed::Box::leak(std::boxed::Box::new(unsafe { Self::new(&PAGES) }))
    }

    /// An arena for short-lived work, on the same page source or, inside a compilation, on its budget.
    #[inline]
    pub fn scratch(&self) -> Arena<'_> {
        let whole = self.whole.unwrap_or(self);
        whole.redirects.arena().unwrap_or_else(|| Arena::new(&whole.for_scratch))
    }

    /// While `work` runs, the calling thread's [scratch](Permanent::scratch) arenas take their memory from `budget`.
    ///
    /// # Safety
    /// The thread's stack reaches down to `stack_start`, and `work` drops each scratch arena that it makes.
    pub unsafe fn with_scratch_in<T>(&self, budget: &Budget<'_>, stack_start: usize, work: impl FnOnce() -> T) -> T {
        // SAFETY: the stack reaches down to `stack_start`, and no scratch arena outlives `work`.
        unsafe { self.redirects.during(budget, stack_start, work) }
    }

    /// With its parts'. It takes no lock.
    pub fn held_bytes(&self) -> usize {
        self.held_bytes.load(Relaxed) + self.charged_bytes()
    }

    pub fn allocate(&self, layout: Layout) -> Fallible<NonNull<u8>> {
        let SharedArena(arena) = &*self.arena.lock();
        let block = arena.allocate_within(layout, self.limit - self.charged_bytes());
        self.held_bytes.store(arena.held_bytes(), Relaxed);
        block
    }

    pub fn copy_aligned(&self, bytes: &[u8], alignment: usize) -> Fallible<&'static [u8]> {
        let start = self.allocate(Layout::from_size_align(bytes.len(), alignment).map_err(|_| OutOfMemory)?)?;
        // SAFETY: the block is fresh and fits them; `new`'s contract covers the lifetime.
        unsafe {
            start.as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            Ok(core::slice::from_raw_parts(start.as_ptr(), bytes.len()))
        }
    }

    pub fn alloc<T>(&self, value: T) -> Fallible<&'static mut T> {
        let place = self.allocate(Layout::new::<T>())?.cast::<T>();
        // SAFETY: the place is fresh and fits a `T`; `new`'s contract covers the lifetime.
        unsafe {
            place.write(value);
            Ok(&mut *place.as_ptr())
        }
    }

    /// A failure gives the slice's memory back, so that a load which fails again and again takes no more.
    pub fn try_slice_with<T, E: From<OutOfMemory>>(
        &self,
        len: usize,
        mut element: impl FnMut(usize) -> Result<T, E>,
    ) -> Result<&'static mut [T], E> {
        if len == 0 {
            return Ok(&mut []);
        }
        let start = self.allocate(Layout::array::<T>(len).map_err(|_| OutOfMemory)?)?.cast::<T>();
        for index in 0..len {
            // SAFETY: no reference to the block has been made.
            let value =
                element(index).inspect_err(|_| unsafe { self.give_back(start.cast(), len * size_of::<T>()) })?;
            // SAFETY: the block fits `len` elements.
            unsafe { start.add(index).write(value) };
        }
        // SAFETY: every element was written; `new`'s contract covers the lifetime.
        Ok(unsafe { core::slice::from_raw_parts_mut(start.as_ptr(), len) })
    }

    /// # Safety
    /// The block came from here, and nothing uses it again.
    #[cold]
    unsafe fn give_back(&self, start: NonNull<u8>, size: usize) {
        let start = start.as_ptr() as usize;
        // SAFETY: the block is part of the arena, and free.
        unsafe { self.arena.lock().0.give_back(start..start + size) }
    }

    pub fn slice_with<T>(&self, len: usize, mut element: impl FnMut(usize) -> T) -> Fallible<&'static mut [T]> {
        self.try_slice_with(len, |index| Ok(element(index)))
    }

    pub fn copy<T: Copy>(&self, items: &[T]) -> Fallible<&'static mut [T]> {
        self.slice_with(items.len(), |index| items[index])
    }

    /// Places a copy of `tail` directly after the value that `head` makes from that copy.
    pub fn alloc_with_tail<H, S, T: 'static>(
        &self,
        sources: &[S],
        element: impl Fn(&S) -> T,
        head: impl FnOnce(&'static [T]) -> H,
    ) -> Fallible<&'static H> {
        let layouts = Layout::array::<T>(sources.len()).and_then(|tail| Layout::new::<H>().extend(tail));
        let (layout, offset) = layouts.map_err(|_| OutOfMemory)?;
        let block = self.allocate(layout)?;
        // SAFETY: the block fits the head and, at `offset`, the tail; both are written before they are borrowed.
        unsafe {
            let tail = block.add(offset).cast::<T>().as_ptr();
            sources.iter().enumerate().for_each(|(index, source)| tail.add(index).write(element(source)));
            block.cast::<H>().write(head(core::slice::from_raw_parts(tail, sources.len())));
            Ok(block.cast::<H>().as_ref())
        }
    }

    pub fn format(&self, text: fmt::Arguments<'_>) -> Fallible<&'static str> {
        let scratch = self.scratch();
        let bytes = self.copy(scratch.format(text)?.as_bytes())?;
        // SAFETY: the bytes are a copy of a string.
        Ok(unsafe { core::str::from_utf8_unchecked(bytes) })
    }
}

/// A set that keeps one permanent value for each key, so that equal values have equal addresses.
pub struct Interner<T: 'static> {
    table: Lock<'static, Slots<T>>,
}

struct Slots<T: 'static> {
    slots: &'static mut [Slot<T>],
    len: usize,
}

#[repr(C, packed(4))]
struct Slot<T: 'static> {
    hash: u32,
    value: Option<&'static T>,
}

impl<T> Slots<T> {
    fn probe(&self, hash: u32, matches: impl Fn(&T) -> bool) -> Result<&'static T, usize> {
        let mask = self.slots.len().checked_sub(1).ok_or(0_usize)?;
        let mut index = (hash ^ hash >> 15) as usize & mask;
        while let Some(value) = self.slots[index].value {
            if self.slots[index].hash == hash && matches(value) {
                return Ok(value);
            }
            index = (index + 1) & mask;
        }
        Err(index)
    }

    fn place(&mut self, hash: u32, value: &'static T) {
        if let Err(free) = self.probe(hash, |_| false) {
            self.slots[free] = Slot { hash, value: Some(value) };
        }
    }
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { table: Lock::new(Slots { slots: &mut [], len: 0 }) }
    }
}

impl<T> Interner<T> {
    pub fn find(&self, hash: u32, matches: impl Fn(&T) -> bool) -> Option<&'static T> {
        self.table.lock().probe(hash, matches).ok()
    }

    /// `visit` must not use this set.
    pub fn for_each(&self, visit: impl FnMut(&'static T)) {
        self.table.lock().slots.iter().filter_map(|slot| slot.value).for_each(visit);
    }

    /// `create` runs outside the lock, so it may intern other values.
    pub fn intern<E: From<OutOfMemory>>(
        &self,
        memory: &Permanent,
        hash: u32,
        matches: impl Fn(&T) -> bool,
        create: impl FnOnce() -> Result<T, E>,
    ) -> Result<&'static T, E> {
        if let Some(found) = self.find(hash, &matches) {
            return Ok(found);
        }
        let value = &*memory.alloc(create()?)?;
        let mut table = self.table.lock();
        let free = match table.probe(hash, &matches) {
            Ok(winner) => return Ok(winner),
            Err(free) => free,
        };
        if (table.len + 1) * 3 > table.slots.len() * 2 {
            // Every program fills the small sizes as it starts, so those are passed over quickly.
            let factor = if table.slots.len() < 1024 { 4 } else { 2 };
            let smallest = if memory.whole.is_some() { 4 } else { 64 };
            let empty = |_| Slot { hash: 0, value: None };
            let larger = memory.slice_with((table.slots.len() * factor).max(smallest), empty)?;
            let old = core::mem::replace(&mut table.slots, larger);
            old.iter().filter_map(|slot| Some((slot.hash, slot.value?))).for_each(|(hash, it)| table.place(hash, it));
            if let size @ 1.. = size_of_val(old) {
                // SAFETY: an interner always uses the same memory, and only the holder of its lock reads its slots.
                unsafe { memory.give_back(NonNull::from(old).cast(), size) };
            }
            table.place(hash, value);
        } else {
            table.slots[free] = Slot { hash, value: Some(value) };
        }
        table.len += 1;
        Ok(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slice_that_fails_takes_no_memory() {
        let memory = Permanent::leaked();
        for len in [100, 100_000] {
            let fail = || {
                assert!(memory.try_slice_with(len, |index| (index < 50).then_some(index).ok_or(OutOfMemory)).is_err())
            };
            fail();
            let held = memory.held_bytes();
            (0..1000).for_each(|_| fail());
            assert_eq!(memory.held_bytes(), held);
        }
    }
}
