//! What the heap has at each address.
//!
//! The address space is cut into *chunks* of a block's size. A chunk is a block, or has pages of large objects and
//! handles, or is not the heap's. The directory has one chain for each group of cards, of the chunks that share that
//! group. So a dirty card leads to its objects, and on a machine whose memory is contiguous a chain has one chunk.
//!
//! The marker reads the directory without the state's lock. A chunk is therefore added with a releasing store, and is
//! removed only under the collector's lock too.

use super::{BLOCK_SIZE, Block, Large};
use crate::Object;
use crate::cards::{CARD_SIZE, CARDS_IN_A_GROUP, CLEAN, Cards};
use crate::storage::{Pool, Source, fill};
use cilica_base::layout::CardTable;
use cilica_base::{Fallible, PAGE_SIZE};
use core::cell::Cell;
use core::num::NonZeroUsize;
use core::ops::{Deref, Range};
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicUsize};

const PAGES_IN_A_CHUNK: usize = BLOCK_SIZE / PAGE_SIZE;
/// Covers 16 GiB.
const MOST_CARDS: usize = 32 << 20;
/// Stands for a page of handles, where a large object's address would be.
const HANDLES: usize = 1;

/// It starts a block, or a [`Pages`] record. Only a block's lies at its own address.
#[repr(C)]
pub(crate) struct Chunk {
    pub address: usize,
    next_in_chain: AtomicPtr<Chunk>,
    /// A bit for each card that a stop has cleaned, and that the marker has yet to scan.
    pub pending: Cell<u64>,
    pub next_pending: Cell<Option<ChunkRef>>,
}

#[repr(C)]
struct Pages {
    chunk: Chunk,
    /// Zero, [`HANDLES`], or a large object's header.
    uses: [AtomicUsize; PAGES_IN_A_CHUNK],
}

/// What a page of the heap holds.
#[derive(Clone, Copy)]
pub(crate) enum Use {
    Block(Block),
    Large(Large),
    Handles,
}

/// A chunk that is in the directory.
#[derive(Clone, Copy)]
pub(crate) struct ChunkRef(NonNull<Chunk>);

impl Chunk {
    pub fn new(address: usize) -> Self {
        Self { address, next_in_chain: AtomicPtr::default(), pending: Cell::new(0), next_pending: Cell::new(None) }
    }
}

impl Deref for ChunkRef {
    type Target = Chunk;

    fn deref(&self) -> &Chunk {
        // SAFETY: a chunk is removed only under both locks, and when no card of it is pending.
        unsafe { self.0.as_ref() }
    }
}

impl ChunkRef {
    pub fn block(self) -> Option<Block> {
        // SAFETY: only a block starts with its own chunk.
        (self.0.as_ptr() as usize == self.address).then(|| unsafe { Block::containing(self.address) })
    }

    fn uses(&self) -> &[AtomicUsize; PAGES_IN_A_CHUNK] {
        debug_assert!(self.block().is_none());
        // SAFETY: any other chunk starts such a record.
        unsafe { &self.0.cast::<Pages>().as_ref().uses }
    }

    pub fn use_at(self, address: usize) -> Option<Use> {
        self.block().map(Use::Block).or_else(|| match self.uses()[address % BLOCK_SIZE / PAGE_SIZE].load(Acquire) {
            0 => None,
            HANDLES => Some(Use::Handles),
            // SAFETY: a large object's pages leave the directory before it is freed.
            header => Some(Use::Large(unsafe { Large::at(header) })),
        })
    }
}

/// Reads the directory. Its user holds either lock.
#[derive(Clone, Copy)]
pub(crate) struct Index {
    chains: NonNull<AtomicPtr<Chunk>>,
    mask: usize,
}

impl Index {
    #[inline]
    fn head(&self, group: usize) -> &AtomicPtr<Chunk> {
        // SAFETY: the mask keeps it inside the table, which outlives every copy of this.
        unsafe { self.chains.add(group & self.mask).as_ref() }
    }

    pub fn chain(self, group: usize) -> impl Iterator<Item = ChunkRef> {
        let follow = |link: &AtomicPtr<Chunk>| NonNull::new(link.load(Acquire)).map(ChunkRef);
        core::iter::successors(follow(self.head(group)), move |chunk| follow(&chunk.next_in_chain))
    }

    pub fn chunk_at(self, address: usize) -> Option<ChunkRef> {
        self.chain(address / BLOCK_SIZE).find(|chunk| chunk.address == address & !(BLOCK_SIZE - 1))
    }

    /// The block that starts at `chunk`, if there is one and it is the first of its chain.
    #[inline(always)]
    pub fn first_block_at(self, chunk: NonZeroUsize) -> Option<Block> {
        let head = self.head(chunk.get() / BLOCK_SIZE).load(Relaxed) as usize;
        // SAFETY: only a block starts with its own chunk.
        (head == chunk.get()).then(|| unsafe { Block::at(chunk) })
    }

    pub fn use_at(self, address: usize) -> Option<Use> {
        self.chunk_at(address)?.use_at(address)
    }

    pub fn block_at(self, address: usize) -> Option<Block> {
        self.chunk_at(address)?.block()
    }

    /// Only during a stop.
    pub fn object_covering(self, address: usize) -> Option<Object> {
        match self.use_at(address)? {
            Use::Block(block) => block.object_covering(address),
            Use::Large(large) => large.object().filter(|it| (it.address()..it.end()).contains(&address)),
            Use::Handles => None,
        }
    }

    /// Whether `reference` is to an object of this heap that has no mark.
    pub fn is_unmarked(self, reference: usize) -> bool {
        match self.use_at(reference) {
            Some(Use::Block(block)) => !block.is_marked(reference),
            Some(Use::Large(large)) => !large.is_marked(),
            Some(Use::Handles) | None => false,
        }
    }
}

pub(crate) struct Directory<'p> {
    pub index: Index,
    pub cards: Cards,
    /// Covers all the memory that was ever in it.
    pub bounds: Range<usize>,
    records: Pool<'p, Pages>,
    source: Source<'p>,
    /// The chains, the summary and the cards, in that order.
    tables: Range<usize>,
}

impl<'p> Directory<'p> {
    pub fn new(source: Source<'p>, memory_size: usize) -> Fallible<Self> {
        let cards = (memory_size / CARD_SIZE).clamp(PAGE_SIZE, MOST_CARDS).next_power_of_two();
        let groups = cards / CARDS_IN_A_GROUP;
        let before_cards = (groups * size_of::<usize>() + groups).next_multiple_of(PAGE_SIZE);
        let start = source.take(before_cards + cards)?;
        let base = start + before_cards;
        // SAFETY: the pages are fresh, and not null.
        let chains = unsafe {
            fill(start, start + groups * size_of::<usize>(), 0);
            fill(base - groups, base, CLEAN);
            NonNull::new_unchecked(start as *mut _)
        };
        Ok(Self {
            index: Index { chains, mask: groups - 1 },
            cards: Cards(CardTable { base, mask: cards - 1 }),
            bounds: 0..0,
            records: Pool::new(source),
            source,
            tables: start..base + cards,
        })
    }

    /// The groups that may have a chain, each once. Both ends are multiples of eight.
    pub fn groups(&self) -> Range<usize> {
        let first = (self.bounds.start / BLOCK_SIZE) & !7;
        first..self.bounds.end.div_ceil(BLOCK_SIZE).next_multiple_of(8).min(first + self.index.mask + 1)
    }

    /// In the order of their addresses, unless those wrap around the table.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + use<> {
        let index = self.index;
        self.groups().flat_map(move |group| index.chain(group)).filter_map(ChunkRef::block)
    }

    fn insert(&mut self, chunk: ChunkRef) {
        let (group, end) = (chunk.address / BLOCK_SIZE, chunk.address + BLOCK_SIZE);
        let lowest = if self.bounds.is_empty() { chunk.address } else { self.bounds.start.min(chunk.address) };
        self.bounds = lowest..self.bounds.end.max(end);
        let head = self.index.head(group);
        chunk.next_in_chain.store(head.load(Relaxed), Relaxed);
        if head.load(Relaxed).is_null() {
            self.cards.initialize(group);
        }
        head.store(chunk.0.as_ptr(), Release);
    }

    fn unlink(&mut self, chunk: ChunkRef) {
        debug_assert_eq!(chunk.pending.get(), 0);
        let group = chunk.address / BLOCK_SIZE;
        let before = self.index.chain(group).find(|it| it.next_in_chain.load(Relaxed) == chunk.0.as_ptr());
        let link = before.as_ref().map_or(self.index.head(group), |before| &before.next_in_chain);
        link.store(chunk.next_in_chain.load(Relaxed), Relaxed);
    }

    pub fn add_block(&mut self, block: Block) {
        self.insert(ChunkRef(NonNull::from(&*block).cast()));
    }

    /// The caller holds both locks.
    pub fn remove_block(&mut self, block: Block) {
        self.unlink(ChunkRef(NonNull::from(&*block).cast()));
    }

    /// Gives pages that lie in one chunk to a large object, or else to handles.
    pub fn add_pages(&mut self, pages: Range<usize>, large: Option<Large>) -> Fallible<()> {
        let chunk = match self.index.chunk_at(pages.start) {
            Some(chunk) => chunk,
            None => {
                let record = Pages { chunk: Chunk::new(pages.start & !(BLOCK_SIZE - 1)), uses: Default::default() };
                let chunk = ChunkRef(self.records.add(record)?.cast());
                self.insert(chunk);
                chunk
            }
        };
        Self::assign(chunk, pages, large.map_or(HANDLES, |large| large.range().start));
        Ok(())
    }

    /// Undoes [`Directory::add_pages`]. The caller holds both locks.
    pub fn remove_pages(&mut self, pages: Range<usize>) {
        let chunk = self.index.chunk_at(pages.start).expect("the pages were added");
        Self::assign(chunk, pages, 0);
        if chunk.uses().iter().all(|page| page.load(Relaxed) == 0) {
            self.unlink(chunk);
            // SAFETY: the record has left its chain.
            unsafe { self.records.remove(chunk.0.cast()) };
        }
    }

    fn assign(chunk: ChunkRef, pages: Range<usize>, word: usize) {
        let uses = &chunk.uses()[pages.start % BLOCK_SIZE / PAGE_SIZE..][..pages.len() / PAGE_SIZE];
        uses.iter().for_each(|page| page.store(word, Release));
    }
}

impl Drop for Directory<'_> {
    fn drop(&mut self) {
        // SAFETY: no barrier runs once the heap is dropped.
        unsafe { self.source.give_back(self.tables.start, self.tables.len()) };
    }
}
