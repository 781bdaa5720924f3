//! The heap as the runtime sees it.

use crate::allocate::Request;
use crate::cards::Cards;
use crate::collect::RESTING_STACK;
use crate::finalization::Finalization;
use crate::handles::Handles;
use crate::policy::{Need, Policy};
use crate::space::Space;
use crate::storage::{PageVec, Source};
use crate::{Collection, Config, Corruption, Handle, HandleKind, Mutators, Object, Owners};
use cilica_base::layout::{CardTable, FIELDS_OFFSET, Region, Shape};
use cilica_base::{Fallible, Lock, OutOfMemory, Pages, Threads};
use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Release, SeqCst};

/// Everything that the heap's lock guards.
pub(crate) struct State<'p> {
    pub space: Space<'p>,
    pub cards: Cards<'p>,
    pub handles: Handles<'p>,
    pub finalization: Finalization<'p>,
    pub policy: Policy,
    pub mark_stack: PageVec<'p, Object>,
    pub immortals: PageVec<'p, Object>,
    pub old_immortals: usize,
    /// Covers all the memory that was ever handed out.
    pub bounds: Range<usize>,
    /// The bytes handed out, less those that regions gave back.
    pub granted: u64,
    pub granted_at_last_collection: u64,
    pub collections: u64,
    pub full_collections: u64,
}

// SAFETY: the state owns all that its pointers reach, and its page source is `Sync`.
unsafe impl Send for State<'_> {}

/// Figures for `System.GC`. A thread's region counts as allocated, whole; subtract [`Region::unused_bytes`] to be exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Statistics {
    /// What the last collection left, and what was allocated since.
    pub used_bytes: usize,
    /// What the last collection left.
    pub survived_bytes: usize,
    /// Everything allocated since the heap was created.
    pub allocated_bytes: u64,
    /// The memory of blocks and large objects, which the limit bounds.
    pub held_bytes: usize,
    pub limit_bytes: usize,
    /// Minor and full ones together.
    pub collections: u64,
    pub full_collections: u64,
    pub pending_finalizers: usize,
    pub handles: usize,
}

/// A managed heap. Dropping it returns all its memory; none of its objects or handles may be used after that.
pub struct Heap<'p> {
    state: Lock<'p, State<'p>>,
    cards: CardTable,
    margin: usize,
    pub owners: Owners<'p>,
}

/// A node of the list of objects that an owner keeps: the next node, and an object.
static KEPT: Shape = Shape {
    base_size: FIELDS_OFFSET + 16,
    element_size: 0,
    references: &[FIELDS_OFFSET, FIELDS_OFFSET + 8],
    element_references: &[],
};

impl<'p> Heap<'p> {
    pub fn new(pages: &'p (dyn Pages + Sync), config: Config) -> Fallible<Self> {
        let source = Source(pages);
        let state = State {
            space: Space::new(source),
            cards: Cards::new(source, &config)?,
            handles: Handles::new(source),
            finalization: Finalization::new(source),
            policy: Policy::new(config),
            mark_stack: PageVec::with_capacity(source, RESTING_STACK)?,
            immortals: PageVec::new(source),
            old_immortals: 0,
            bounds: 0..0,
            granted: 0,
            granted_at_last_collection: 0,
            collections: 0,
            full_collections: 0,
        };
        Ok(Self {
            cards: state.cards.table(),
            margin: config.margin(),
            state: Lock::new(state),
            owners: Owners::new(source),
        })
    }

    /// Lets a thread that waits for the heap's lock give up its core.
    pub fn shared_by(mut self, threads: Option<&'p dyn Threads>) -> Self {
        self.state.yield_through(threads);
        self.owners.by_page.yield_through(threads);
        self
    }

    /// The table for the write barrier, which never changes.
    #[inline]
    pub fn cards(&self) -> CardTable {
        self.cards
    }

    /// Allocates a zeroed object, collecting first if it is time to. A shape without elements ignores `length`.
    ///
    /// After a failure near the limit, a reserve opens so that the exception can be created and handled.
    ///
    /// # Safety
    /// `region` is the calling thread's, only this heap fills it, and `mutators` visits it.
    #[inline]
    pub unsafe fn allocate(
        &self,
        region: &Region,
        shape: &'static Shape,
        length: u32,
        mutators: &dyn Mutators,
    ) -> Fallible<Object> {
        // SAFETY: the region is the calling thread's.
        let object = unsafe { Self::allocate_in_region(region, shape, length) };
        object.map_or_else(|| self.allocate_slowly(Request { region, shape, length }, mutators), Ok)
    }

    /// A zeroed object, if the region has room for it.
    ///
    /// # Safety
    /// `region` is the calling thread's, and only a heap fills it.
    #[inline(always)]
    pub unsafe fn allocate_in_region(region: &Region, shape: &'static Shape, length: u32) -> Option<Object> {
        let (start, size) = (region.cursor.get(), shape.size(length));
        if size > region.unused_bytes() {
            return None;
        }
        region.cursor.set(start + size);
        // SAFETY: a region is zeroed, and these bytes have just left it.
        Some(unsafe { Object::initialize(start, shape, length) })
    }

    #[inline(never)]
    fn allocate_slowly(&self, request: Request<'_>, mutators: &dyn Mutators) -> Fallible<Object> {
        let mut guard = self.state.lock();
        let state = &mut *guard;
        if request.shape.size(request.length) > state.policy.config.limit {
            state.policy.note_exhaustion(&state.space);
            return Err(OutOfMemory);
        }
        if state.policy.allowance != 0
            && let Some(object) = state.try_allocate(request, Need::Ordinary)
        {
            return Ok(object);
        }
        // A thread that spins on the lock cannot reach its poll.
        drop(guard);
        let mut outcome = Err(OutOfMemory);
        mutators
            .while_stopped(&mut || outcome = self.state.lock().collect_and_allocate(request, mutators, &self.owners));
        outcome
    }

    /// Allocates, in the last of the reserves and without collecting, what the runtime cannot do without.
    pub fn allocate_essential(&self, shape: &'static Shape, length: u32) -> Fallible<Object> {
        self.state.lock().allocate_essential(shape, length)
    }

    /// Opens the reserve, if the heap is nearly full, because something else has run out of memory.
    pub fn note_exhaustion(&self) {
        let state = &mut *self.state.lock();
        state.policy.note_exhaustion(&state.space);
    }

    /// Makes a full collection, and returns to the host every page that is then unused.
    pub fn shrink(&self, mutators: &dyn Mutators) {
        mutators.while_stopped(&mut || {
            let state = &mut *self.state.lock();
            state.collect(Collection::Full, true, mutators, &self.owners);
            state.space.small.trim(0);
        });
    }

    /// How much of the host's memory the heap leaves free, where the host can tell.
    pub fn margin(&self) -> usize {
        self.margin
    }

    /// Allocates a zeroed object that never dies. This never collects, so it may be called under any lock.
    pub fn allocate_immortal(&self, shape: &'static Shape, length: u32) -> Fallible<Object> {
        self.state.lock().allocate_immortal(shape, length)
    }

    /// As [`Heap::allocate_immortal`], for an object that lives as long as `owner` does.
    ///
    /// # Safety
    /// As for [`Heap::keep`].
    pub unsafe fn allocate_kept(&self, owner: Object, shape: &'static Shape, length: u32) -> Fallible<Object> {
        let state = &mut *self.state.lock();
        let object = state.allocate_essential(shape, length)?;
        // SAFETY: the owner has the list.
        unsafe { self.add_kept(state, owner, object) }.map(|()| object)
    }

    /// Makes `owner` refer to `object`. This never collects.
    ///
    /// # Safety
    /// The owner's first field is a reference that only this heap uses, and no collection can free either object now.
    pub unsafe fn keep(&self, owner: Object, object: Object) -> Fallible<()> {
        // SAFETY: the owner has the list.
        unsafe { self.add_kept(&mut self.state.lock(), owner, object) }
    }

    /// # Safety
    /// As for [`Heap::keep`].
    unsafe fn add_kept(&self, state: &mut State<'p>, owner: Object, object: Object) -> Fallible<()> {
        let node = state.allocate_essential(&KEPT, 0)?;
        // SAFETY: both have a reference as their first field, and the node is new. The lock keeps collections away.
        unsafe {
            let head = AtomicUsize::from_ptr(owner.field(FIELDS_OFFSET as usize));
            node.field::<[usize; 2]>(FIELDS_OFFSET as usize).write([head.load(SeqCst), object.address()]);
            self.store(head, Some(node));
        }
        Ok(())
    }

    /// Takes back the rest of the region of a thread that ends.
    ///
    /// # Safety
    /// As for [`Heap::allocate`].
    pub unsafe fn retire(&self, region: &Region) {
        self.state.lock().retire(region);
    }

    pub fn collect(&self, collection: Collection, mutators: &dyn Mutators) {
        mutators.while_stopped(&mut || self.state.lock().collect(collection, false, mutators, &self.owners));
    }

    pub fn verify(&self, mutators: &dyn Mutators) -> Result<(), Corruption> {
        let mut outcome = Ok(());
        mutators.while_stopped(&mut || outcome = self.state.lock().verify());
        outcome
    }

    /// Whether `object` has survived a collection.
    pub fn is_old(&self, object: Object) -> bool {
        !self.state.lock().space.is_unmarked(object.address())
    }

    pub fn statistics(&self) -> Statistics {
        let state = self.state.lock();
        Statistics {
            used_bytes: state.space.old_bytes() + (state.granted - state.granted_at_last_collection) as usize,
            survived_bytes: state.space.old_bytes(),
            allocated_bytes: state.granted,
            held_bytes: state.space.held_bytes(),
            limit_bytes: state.policy.config.limit,
            collections: state.collections,
            full_collections: state.full_collections,
            pending_finalizers: state.finalization.due_count(),
            handles: state.handles.count,
        }
    }

    pub fn new_handle(&self, kind: HandleKind, target: Option<Object>) -> Fallible<Handle> {
        self.new_handle_to(kind, target, None)
    }

    pub fn new_dependent_handle(&self, target: Option<Object>, dependent: Option<Object>) -> Fallible<Handle> {
        self.new_handle_to(HandleKind::Dependent, target, dependent)
    }

    fn new_handle_to(&self, kind: HandleKind, target: Option<Object>, dependent: Option<Object>) -> Fallible<Handle> {
        let state = &mut *self.state.lock();
        let handle = state.handles.take(kind, &state.cards, self.margin)?;
        self.set_target(handle, target);
        self.set_dependent(handle, dependent);
        Ok(handle)
    }

    pub fn set_target(&self, handle: Handle, target: Option<Object>) {
        self.store(&handle.slot().target, target);
    }

    /// Only for a dependent handle.
    pub fn set_dependent(&self, handle: Handle, dependent: Option<Object>) {
        self.store(&handle.slot().dependent, dependent);
    }

    /// Sets the target if it is `expected`, and returns what it was.
    pub fn exchange_target(&self, handle: Handle, expected: Option<Object>, new: Option<Object>) -> Option<Object> {
        let [expected, new] = [expected, new].map(Object::address_or_null);
        let (Ok(previous) | Err(previous)) = handle.slot().target.compare_exchange(expected, new, SeqCst, SeqCst);
        // SAFETY: the table is this heap's, and the slot held null or a live object.
        unsafe {
            self.cards.mark(handle.address());
            Object::from_address(previous)
        }
    }

    /// Stores a reference as both tiers must: with release ordering, and through the write barrier.
    #[inline]
    pub fn store(&self, slot: &AtomicUsize, value: Option<Object>) {
        slot.store(Object::address_or_null(value), Release);
        // SAFETY: the table is this heap's.
        unsafe { self.cards.mark(slot.as_ptr() as usize) };
    }

    pub fn free_handle(&self, handle: Handle) {
        self.state.lock().handles.free(handle);
    }

    /// Asks for `object` to be finalized: at its allocation, and for `GC.ReRegisterForFinalize`.
    pub fn register_finalizer(&self, object: Object) -> Fallible<()> {
        self.state.lock().finalization.register(object)
    }

    pub fn suppress_finalizer(&self, object: Object) {
        self.state.lock().finalization.suppress(object);
    }

    /// Takes an unreachable object whose finalizer is due. From here on the caller keeps it alive.
    pub fn next_finalizable(&self) -> Option<Object> {
        self.state.lock().finalization.next_due()
    }
}
