//! A block: 32 KiB of small objects, behind a header of bitmaps.
//!
//! Immix marks whole lines. A block marks the two ends of each object instead, which costs the same whatever the
//! object's size and finds holes exact to the word. So scattered survivors waste no room while they stay where they are.

use super::bitmap::{Bitmap, word_of};
use super::directory::Chunk;
use crate::Object;
use crate::storage::Linked;
use crate::trace::Waiters;
use cilica_interface::layout::{BLOCK_HASHED_LINES, BLOCK_MOVED_HASHES, BLOCK_SHIFT, LINE_SHIFT};
use core::cell::Cell;
use core::iter::successors;
use core::mem::offset_of;
use core::num::NonZeroUsize;
use core::ops::{Deref, Range};
use core::sync::atomic::{AtomicBool, AtomicU32};

pub(crate) const BLOCK_SIZE: usize = 1 << BLOCK_SHIFT;
pub(crate) const LINES: usize = BLOCK_SIZE >> LINE_SHIFT;
const PAYLOAD_START: usize = size_of::<Header>();
/// The last word stays zero, which ends a walk and gives the last object's end a bit.
const PAYLOAD_END: usize = BLOCK_SIZE - 8;
pub(crate) const PAYLOAD_SIZE: usize = PAYLOAD_END - PAYLOAD_START;

/// While marking goes on, the marker alone uses the fields from `live_bytes` to `ends`. The state's lock guards the others.
#[repr(C)]
pub(crate) struct Header {
    pub chunk: Chunk,
    /// The lines in which an object starts whose identity hash has been asked for. Managed code sets them.
    pub hashed: [AtomicBool; LINES],
    /// How many of its objects have their hashes in the table of moved ones. Managed code reads it.
    pub moved_hashes: AtomicU32,

    /// The size of the objects in `ends`.
    pub live_bytes: Cell<usize>,
    /// The dependent handles whose targets lie here and were not marked.
    pub waiters: Waiters,
    /// The link of the list of blocks that the marker must come back to, for its waiters or because it has overflowed.
    pub next_revisited: Cell<Option<Block>>,
    pub is_revisited: Cell<bool>,
    /// It has marked objects that found no room on the mark stack.
    pub overflowed: Cell<bool>,
    /// The starts of marked objects.
    pub marks: Bitmap,
    /// The granule after each marked object that has left the mark stack.
    pub ends: Bitmap,

    /// Places known to hold a class pointer or a zero word: survivors, regions, and what walks have passed.
    pub starts: Bitmap,
    /// The objects whose finalizers are suppressed.
    pub suppressed: Bitmap,
    pub has_suppressed: Cell<bool>,
    /// Its holes were offered for allocation since the last collection, so each starts with a zero word.
    pub open: Cell<bool>,
    /// During an evacuation: its objects move, and `starts` holds their destinations.
    pub is_evacuated: Cell<bool>,
    /// A bit for each line whose objects never move.
    pub pinned: Cell<u64>,
    /// A bit for each line whose objects the evacuation under way must not move.
    pub held: Cell<u64>,
    /// What `live_bytes` was when the last collection ended.
    pub old_bytes: Cell<usize>,
    /// The link of the one queue that it is on.
    next: Cell<Option<Block>>,
}

const _: () = assert!(
    offset_of!(Header, hashed) == BLOCK_HASHED_LINES as usize
        && offset_of!(Header, moved_hashes) == BLOCK_MOVED_HASHES as usize
        && LINES == u64::BITS as usize
);

/// The bit of the line in which `address` lies.
pub(crate) fn line_bit(address: usize) -> u64 {
    1 << word_of(address)
}

/// A block that the heap holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Block(NonZeroUsize);

impl Deref for Block {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        // SAFETY: a block starts with its header, which says what guards each field.
        unsafe { &*(self.address() as *const Header) }
    }
}

impl Linked for Block {
    fn link(&self) -> &Cell<Option<Self>> {
        &self.next
    }
}

impl Block {
    /// # Safety
    /// `address` starts `BLOCK_SIZE` bytes, so aligned, that the heap now owns.
    pub unsafe fn format(address: usize) -> Self {
        // SAFETY: zero is valid for every field of the header.
        unsafe {
            crate::storage::fill(address, address + PAYLOAD_START, 0);
            (address as *mut Chunk).write(Chunk::new(address));
            ((address + PAYLOAD_END) as *mut usize).write(0);
            Self::containing(address)
        }
    }

    /// # Safety
    /// A block starts at `address`.
    #[inline]
    pub unsafe fn at(address: NonZeroUsize) -> Self {
        Self(address)
    }

    /// # Safety
    /// `address` lies in a block.
    #[inline]
    pub unsafe fn containing(address: usize) -> Self {
        // SAFETY: no block starts at zero.
        Self(unsafe { NonZeroUsize::new_unchecked(address & !(BLOCK_SIZE - 1)) })
    }

    #[inline]
    pub fn address(self) -> usize {
        self.0.get()
    }

    pub fn range(self) -> Range<usize> {
        self.address()..self.address() + BLOCK_SIZE
    }

    pub fn payload(self) -> Range<usize> {
        self.address() + PAYLOAD_START..self.address() + PAYLOAD_END
    }

    #[inline]
    pub fn is_marked(self, address: usize) -> bool {
        self.marks.get(address)
    }

    /// Completes the mark of an object.
    #[inline]
    pub fn mark_end(self, object: Object) {
        self.mark_end_by_size(object, object.size());
    }

    #[inline]
    pub fn mark_end_by_size(self, object: Object, size: usize) {
        self.ends.set(object.address() + size);
        self.live_bytes.update(|bytes| bytes + size);
    }

    pub fn clear_marks(self) {
        if self.live_bytes.replace(0) != 0 {
            self.marks.clear();
            self.ends.clear();
        }
    }

    /// Forgets the objects that are not marked.
    pub fn keep_only_marked(self) {
        self.open.set(false);
        self.waiters.forget();
        if self.live_bytes.get() != 0 {
            self.starts.copy_from(&self.marks);
        } else {
            self.starts.clear();
            // SAFETY: managed code sets the flags only for objects that it holds, and the block has none.
            unsafe { self.hashed.as_ptr().cast_mut().write_bytes(0, LINES) };
        }
        if self.has_suppressed.get() {
            self.suppressed.intersect(&self.marks);
            self.has_suppressed.set(self.live_bytes.get() != 0);
        }
        let unused = crate::set_bits(self.pinned.get()).filter(|&line| self.marks.0[line].get() == 0);
        unused.for_each(|line| self.pinned.update(|lines| lines & !(1 << line)));
    }

    pub fn note_region_start(self, address: usize) {
        self.starts.set(address);
    }

    /// The ranges between marked objects, in order.
    pub fn holes(self) -> impl Iterator<Item = Range<usize>> {
        let after = move |from| self.ends.first_outside(&self.marks, from, PAYLOAD_END);
        let hole_at = move |start| start..self.marks.first_in(start, PAYLOAD_END).unwrap_or(PAYLOAD_END);
        let first = if self.marks.get(PAYLOAD_START) { after(PAYLOAD_START) } else { Some(PAYLOAD_START) };
        successors(first.map(hole_at), move |hole| after(hole.end).map(hole_at))
            .map(move |hole| self.address() + hole.start..self.address() + hole.end)
    }

    /// The marked objects that overlap `addresses`, a part of this block.
    #[inline]
    pub fn marked_objects_in(self, addresses: Range<usize>) -> impl Iterator<Item = Object> {
        let (from, to) = (addresses.start - self.address(), addresses.end - self.address());
        // SAFETY: a mark is the start of an object.
        let object_at = move |offset| unsafe { Object::at(self.address() + offset) };
        let straddling = self.marks.last_up_to(from).filter(|&offset| object_at(offset).end() > addresses.start);
        let first = straddling.or_else(|| self.marks.first_in(from, to));
        successors(first, move |offset| self.marks.first_in(offset + 8, to)).map(object_at)
    }

    /// # Safety
    /// `address` holds a class pointer or a zero word.
    unsafe fn object_or_gap(address: usize) -> Option<Object> {
        // SAFETY: the word is readable, and starts an object unless it is zero.
        unsafe { ((address as *const usize).read() != 0).then(|| Object::at(address)) }
    }

    /// The object that covers `address`, a place in this block. No walk is made twice: each records its starts.
    pub fn object_covering(self, address: usize) -> Option<Object> {
        let mut start = self.address() + self.starts.last_up_to(address)?;
        loop {
            // SAFETY: this is a known start, or it follows an object in an open block.
            let object = unsafe { Self::object_or_gap(start) }?;
            start = object.end();
            if address < start {
                return Some(object);
            }
            if !self.open.get() {
                return None;
            }
            self.starts.set(start);
        }
    }

    /// Visits every object, young or old. `check` must refuse one whose size cannot be trusted.
    pub fn walk<E>(self, mut check: impl FnMut(Object) -> Result<(), E>) -> Result<(), E> {
        let mut from = PAYLOAD_START;
        while let Some(offset) = self.starts.first_in(from, PAYLOAD_END) {
            from = offset + 8;
            // SAFETY: this is a known start.
            if let Some(object) = unsafe { Self::object_or_gap(self.address() + offset) } {
                check(object)?;
                if self.open.get() {
                    self.starts.set(object.end());
                }
            }
        }
        Ok(())
    }

    /// Whether an object starts at `address`. Young ones are known only after [`Block::walk`].
    pub fn has_object_at(self, address: usize) -> bool {
        // SAFETY: it is read only if it is a known start.
        address.is_multiple_of(8) && self.starts.get(address) && unsafe { Self::object_or_gap(address) }.is_some()
    }

    /// Whether no other object or region is known to start inside `object`.
    pub fn stands_alone(self, object: Object) -> bool {
        let offset = object.address() - self.address();
        object.end() <= self.payload().end && self.starts.first_in(offset + 8, offset + object.size()).is_none()
    }
}
