//! The working memory of one compilation, under a hard limit.
//!
//! Arenas take their chunks from a [`Budget`], which charges each to its arena's kind and to the current phase. It
//! refuses the chunk that would pass the limit, so the limit is never overshot, and it refuses every chunk after that,
//! so a pass that overlooks a refusal cannot hide it.

mod pool;
mod redirect;
#[cfg(test)]
mod tests;
mod usage;

pub(crate) use redirect::Redirects;
pub use usage::{ArenaKind, Cause, Refusal, Usage};

use crate::{Arena, Fallible, OutOfMemory, PAGE_SIZE, Pages};
use core::cell::{Cell, RefCell};
use core::mem::MaybeUninit;
use core::ptr::NonNull;
use pool::{GRAIN, Pool};
use usage::{Ledger, MAX_PHASES};

pub(crate) struct Grant {
    pub start: NonNull<u8>,
    pub size: usize,
    pub phase: u8,
}

/// ```
/// # use cilica_base::{ArenaKind, Budget};
/// let mut buffer = [core::mem::MaybeUninit::uninit(); 8192];
/// let budget = Budget::in_buffer(&mut buffer, Some(4096));
/// budget.enter_phase("build");
/// let arena = budget.arena(ArenaKind::Ir);
/// assert!(arena.filled(3000, 0_u8).is_ok());
/// assert!(arena.filled(3000, 0_u8).is_err());
/// assert_eq!(budget.refusal().unwrap().phase, "build");
/// ```
pub struct Budget<'p> {
    pool: Pool<'p>,
    limit: Option<usize>,
    ledger: RefCell<Ledger>,
    nodes: Cell<usize>,
    grants: Cell<usize>,
    doomed_grant: Option<usize>,
}

impl<'p> Budget<'p> {
    /// Never holds more of `pages` than the limit, rounded up to a page.
    pub fn new(pages: &'p dyn Pages, limit: Option<usize>) -> Self {
        Self::with_pool(Pool::on_pages(pages, limit.map_or(usize::MAX, |limit| limit.div_ceil(PAGE_SIZE))), limit)
    }

    /// Uses no memory but `buffer`, whose size is a limit too.
    pub fn in_buffer(buffer: &'p mut [MaybeUninit<u8>], limit: Option<usize>) -> Self {
        let limit = limit.unwrap_or(usize::MAX).min(buffer.len());
        Self::with_pool(Pool::in_buffer(buffer), Some(limit))
    }

    fn with_pool(pool: Pool<'p>, limit: Option<usize>) -> Self {
        Self { pool, limit, ledger: RefCell::new(Ledger::new()), nodes: 0.into(), grants: 0.into(), doomed_grant: None }
    }

    /// For tests of recovery: makes every allocation a chunk of its own, and refuses the one with this number,
    /// counted from zero.
    pub fn failing_at(self, allocation: usize) -> Self {
        Self { doomed_grant: Some(allocation), ..self }
    }

    /// An arena whose bytes are refunded as soon as it is dropped.
    pub fn arena(&self, kind: ArenaKind) -> Arena<'_> {
        Arena::charged_to(self, kind)
    }

    /// Charges the chunks taken from now on to `name`. A phase may be entered again.
    pub fn enter_phase(&self, name: &'static str) {
        self.ledger.borrow_mut().enter_phase(name);
    }

    pub fn limit(&self) -> Option<usize> {
        self.limit
    }

    /// How many more bytes the arenas may take; close to `usize::MAX` if there is no limit.
    pub fn remaining(&self) -> usize {
        let ledger = self.ledger.borrow();
        if ledger.refused.is_some() { 0 } else { self.limit.unwrap_or(usize::MAX) - ledger.now.total }
    }

    /// The bytes that the arenas hold now.
    pub fn held_bytes(&self) -> usize {
        self.ledger.borrow().now.total
    }

    /// What the arenas held when they held most.
    pub fn peak(&self) -> Usage {
        self.ledger.borrow().peak()
    }

    /// The first refusal, if there was one.
    pub fn refusal(&self) -> Option<Refusal> {
        self.ledger.borrow().refusal(self.limit)
    }

    /// Records the size of the graph, for statistics. The largest counts.
    pub fn set_nodes(&self, nodes: usize) {
        self.nodes.update(|most| most.max(nodes));
    }

    pub fn nodes(&self) -> usize {
        self.nodes.get()
    }

    pub(crate) fn counts_each_allocation(&self) -> bool {
        self.doomed_grant.is_some()
    }

    /// Takes a chunk of about `wanted` bytes. Near the limit it takes less, so that other arenas may have the rest.
    pub(crate) fn take(&self, kind: ArenaKind, needed: usize, wanted: usize) -> Fallible<Grant> {
        let (remaining, needed) = (self.remaining(), needed.next_multiple_of(GRAIN));
        let generous = self.pool.natural_size(needed.max(wanted.min(remaining / 4)));
        let doomed = self.doomed_grant == Some(self.grants.replace(self.grants.get() + 1));
        let mut sizes = [generous, needed].into_iter().filter(|&size| size <= remaining && !doomed);

        let mut ledger = self.ledger.borrow_mut();
        let mut cause = if doomed { Cause::Injected } else { Cause::Limit };
        let chunk = sizes.find_map(|size| self.pool.take(size).map_err(|why| cause = why).ok().zip(Some(size)));
        let Some((start, size)) = chunk else {
            ledger.refuse(cause, kind, needed);
            return Err(OutOfMemory);
        };
        const { assert!(MAX_PHASES <= u8::MAX as usize) };
        Ok(Grant { start, size, phase: ledger.charge(kind, size) as u8 })
    }

    /// # Safety
    /// `take` gave this grant for this kind, and its memory is not used again.
    pub(crate) unsafe fn give_back(&self, kind: ArenaKind, Grant { start, size, phase }: Grant) {
        self.ledger.borrow_mut().refund(kind, phase.into(), size);
        // SAFETY: the grant came from this pool, and is not used again.
        unsafe { self.pool.give_back(start, size) };
    }
}
