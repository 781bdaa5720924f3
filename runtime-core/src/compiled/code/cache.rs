//! The code cache: chunks of the platform's code memory, handed out by the cache line.

use super::function::Function;
use cilica_base::{CodeMemory, OnceRef, PAGE_SIZE, Permanent};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

pub(crate) const GRANULE: usize = 64;
const FIRST_CHUNK: usize = 128 << 10;
const LARGEST_CHUNK: usize = 8 << 20;
/// Stands for the owner of a granule that is in use and is no function's, or none's yet.
const RESERVED: *mut Function = core::ptr::dangling_mut();

/// Each chunk knows the owner of every granule, so an address leads to its function with no search and no lock.
struct Chunk {
    start: usize,
    owners: &'static [AtomicPtr<Function>],
    /// The search for space starts here.
    cursor: AtomicUsize,
    next: OnceRef<Chunk>,
}

impl Chunk {
    fn size(&self) -> usize {
        self.owners.len() * GRANULE
    }

    fn take(&self, granules: usize) -> Option<usize> {
        let mut first = self.cursor.load(Relaxed);
        loop {
            let run = self.owners.get(first..first + granules)?;
            match run.iter().rposition(|owner| !owner.load(Relaxed).is_null()) {
                Some(taken) => first += taken + 1,
                None => {
                    run.iter().for_each(|owner| owner.store(RESERVED, Relaxed));
                    self.cursor.store(first + granules, Relaxed);
                    return Some(self.start + first * GRANULE);
                }
            }
        }
    }
}

/// Whoever changes them holds [`crate::compiled::Jit::registry`].
#[derive(Default)]
pub(crate) struct Chunks(OnceRef<Chunk>);

impl Chunks {
    fn iter(&self) -> impl Iterator<Item = &'static Chunk> + use<> {
        core::iter::successors(self.0.get(), |chunk| chunk.next.get())
    }

    #[inline]
    fn chunk_at(&self, address: usize) -> Option<(&'static Chunk, usize)> {
        let chunk = self.iter().find(|chunk| address.wrapping_sub(chunk.start) < chunk.size())?;
        Some((chunk, (address - chunk.start) / GRANULE))
    }

    #[inline]
    pub fn function_at(&self, address: usize) -> Option<&'static Function> {
        let (chunk, granule) = self.chunk_at(address)?;
        let owner = Some(chunk.owners[granule].load(Acquire)).filter(|&owner| owner != RESERVED)?;
        // SAFETY: a function gives up its granules before it is freed.
        unsafe { owner.as_ref() }
    }

    /// Every function that has not been freed.
    pub fn functions(&self) -> impl Iterator<Item = &'static Function> {
        self.iter().flat_map(move |chunk| {
            let (mut address, end) = (chunk.start, chunk.start + chunk.size());
            core::iter::from_fn(move || {
                let function = (address..end).step_by(GRANULE).find_map(|granule| self.function_at(granule))?;
                address = function.start.get() + function.size.next_multiple_of(GRANULE);
                Some(function)
            })
        })
    }

    /// The bytes reserved from the platform.
    pub fn size(&self) -> usize {
        self.iter().map(Chunk::size).sum()
    }

    /// Finds space in the chunks that there are.
    pub fn take(&self, size: usize) -> Option<usize> {
        self.iter().find_map(|chunk| chunk.take(size.div_ceil(GRANULE)))
    }

    /// Adds a chunk with room for `size` bytes, unless that would pass `limit` in all.
    pub fn grow(&self, code: &dyn CodeMemory, memory: &Permanent, size: usize, limit: usize) -> Option<()> {
        let (held, needed) = (self.size(), size.next_multiple_of(PAGE_SIZE));
        let room = limit.checked_sub(held)? / PAGE_SIZE * PAGE_SIZE;
        let size = Some(held.clamp(FIRST_CHUNK, LARGEST_CHUNK).max(needed).min(room)).filter(|&size| size >= needed)?;
        let start = code.reserve(size)?;
        let chunk = memory.slice_with(size / GRANULE, |_| AtomicPtr::default()).and_then(|owners| {
            memory.alloc(Chunk { start, owners, cursor: AtomicUsize::new(0), next: OnceRef::new() })
        });
        let Ok(chunk) = chunk else {
            // SAFETY: it was just reserved, and holds no code.
            unsafe { code.release(start, size) };
            return None;
        };
        self.iter().last().map_or(&self.0, |last| &last.next).set(chunk);
        Some(())
    }

    /// Gives taken space to its function or, with `None`, frees it.
    pub fn assign(&self, start: usize, size: usize, owner: Option<&'static Function>) {
        let (chunk, first) = self.chunk_at(start).expect("the space was taken from a chunk");
        let pointer = owner.map_or(core::ptr::null(), core::ptr::from_ref).cast_mut();
        chunk.owners[first..first + size.div_ceil(GRANULE)].iter().for_each(|granule| granule.store(pointer, Release));
        if owner.is_none() {
            chunk.cursor.fetch_min(first, Relaxed);
        }
    }

    /// # Safety
    /// The chunks came from `code`, and are not used again.
    pub unsafe fn release(&self, code: &dyn CodeMemory) {
        // SAFETY: each chunk is one reservation from `code`, and nothing runs in it any more.
        self.iter().for_each(|chunk| unsafe { code.release(chunk.start, chunk.size()) });
    }
}
