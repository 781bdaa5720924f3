//! A block: 32 KiB of small objects, behind a header of bitmaps.
//!
//! Immix marks whole lines. A block marks the two ends of each object instead, which costs the same whatever the
//! object's size and finds holes exact to the word. A collector that never moves needs that: scattered survivors
//! would otherwise hold every line.

use super::bitmap::Bitmap;
use crate::Object;
use core::cell::Cell;
use core::iter::successors;
use core::num::NonZeroUsize;
use core::ops::{Deref, Range};

pub(crate) const BLOCK_SIZE: usize = 32 * 1024;
const PAYLOAD_START: usize = size_of::<Header>();
/// The last word stays zero, which ends a walk and gives the last object's end a bit.
const PAYLOAD_END: usize = BLOCK_SIZE - 8;
pub(crate) const PAYLOAD_SIZE: usize = PAYLOAD_END - PAYLOAD_START;

#[repr(C)]
pub(crate) struct Header {
    /// The starts of marked objects.
    marks: Bitmap,
    /// The granule after each marked object.
    ends: Bitmap,
    /// Places known to hold a class pointer or a zero word: survivors, regions, and what walks have passed.
    starts: Bitmap,
    /// The size of the marked objects.
    pub live_bytes: Cell<usize>,
    /// What `live_bytes` was when the last collection ended.
    pub old_bytes: Cell<usize>,
    /// Its place in the list of all blocks.
    pub index: Cell<usize>,
    /// The link of the one allocation list that it is on.
    pub next: Cell<Option<Block>>,
    /// The link of the list of blocks whose cards need cleaning.
    pub next_dirty: Cell<Option<Block>>,
    /// The link of the list of blocks with marked objects that found no room on the mark stack.
    pub next_overflowed: Cell<Option<Block>>,
    pub overflowed: Cell<bool>,
    /// Its holes were offered for allocation since the last collection, so each starts with a zero word.
    pub open: Cell<bool>,
}

/// A block that the heap holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Block(NonZeroUsize);

impl Deref for Block {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        // SAFETY: a block starts with its header, which the heap's lock guards.
        unsafe { &*(self.address() as *const Header) }
    }
}

impl Block {
    /// # Safety
    /// `address` starts `BLOCK_SIZE` bytes, so aligned, that the heap now owns.
    pub unsafe fn format(address: usize) -> Self {
        // SAFETY: zero is valid for every field of the header.
        unsafe {
            crate::storage::fill(address, address + PAYLOAD_START, 0);
            ((address + PAYLOAD_END) as *mut usize).write(0);
            Self::containing(address)
        }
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

    #[inline]
    pub fn mark(self, object: Object) {
        self.marks.set(object.address());
        let size = object.size();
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
        if self.live_bytes.get() != 0 { self.starts.copy_from(&self.marks) } else { self.starts.clear() }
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

/// Blocks linked through `next`, first in, first out.
#[derive(Default)]
pub(crate) struct BlockQueue {
    ends: Option<(Block, Block)>,
    len: usize,
}

impl BlockQueue {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, block: Block) {
        block.next.set(None);
        let first = self.ends.map_or(block, |(first, last)| {
            last.next.set(Some(block));
            first
        });
        self.ends = Some((first, block));
        self.len += 1;
    }

    pub fn pop(&mut self) -> Option<Block> {
        let (first, last) = self.ends?;
        self.ends = first.next.get().map(|next| (next, last));
        self.len -= 1;
        Some(first)
    }
}
