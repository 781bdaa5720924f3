//! The heap as the runtime sees it.

use crate::allocate::Request;
use crate::cycle::{Collector, Cycle};
use crate::finalization::Finalization;
use crate::handles::Handles;
use crate::pacing::Pace;
use crate::policy::Policy;
use crate::space::{Large, Space, Use, hash_of_address};
use crate::statistics::Reports;
use crate::storage::{PageVec, Source};
use crate::trace::Marker;
use crate::{Config, Handle, HandleKind, Mutators, Object, Owners, Report, Statistics, Totals};
use cilica_base::layout::{CardTable, FIELDS_OFFSET, Region, Shape};
use cilica_base::{Fallible, Lock, Pages, Threads};
use cilica_interface::CollectionKind;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Release, SeqCst};

/// Everything that the state's lock guards.
pub(crate) struct State<'p> {
    pub space: Space<'p>,
    pub handles: Handles<'p>,
    pub finalization: Finalization<'p>,
    pub policy: Policy,
    pub immortals: PageVec<'p, Object>,
    pub marked_immortals: usize,
    /// A full collection has cleared marks, and has not set them all again.
    pub is_unmarking: bool,
    /// The bytes handed out, less those that regions gave back.
    pub granted: u64,
    pub granted_at_last_collection: u64,
    /// What the last collection to have been swept left.
    pub survived: usize,
    /// How many collections have begun, and the numbers of the last one of any kind and the last full one to have ended.
    pub begun: u64,
    pub last_ended: [u64; 2],
    pub reports: Reports,
    pub totals: Totals,
}

// SAFETY: the state owns all that its pointers reach, and its page source is `Sync`.
unsafe impl Send for State<'_> {}

impl State<'_> {
    pub fn young_bytes(&self) -> usize {
        (self.granted - self.granted_at_last_collection) as usize
    }

    pub fn report_sizes(&mut self) {
        let report = self.reports.current();
        report.survived_bytes = self.survived;
        (report.occupied_bytes, report.held_bytes) = (self.space.occupied_bytes(), self.space.held_bytes());
    }
}

/// A managed heap. Dropping it returns all its memory; none of its objects or handles may be used after that.
pub struct Heap<'p> {
    pub(crate) collector: Lock<'p, Collector<'p>>,
    pub(crate) state: Lock<'p, State<'p>>,
    pub(crate) pace: Pace,
    pub(crate) stress: Option<u32>,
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
            space: Space::new(source, &config)?,
            handles: Handles::new(source),
            finalization: Finalization::new(source),
            policy: Policy::new(config),
            immortals: PageVec::new(source),
            marked_immortals: 0,
            is_unmarking: false,
            granted: 0,
            granted_at_last_collection: 0,
            survived: 0,
            begun: 0,
            last_ended: [0; 2],
            reports: Reports::default(),
            totals: Totals::default(),
        };
        Ok(Self {
            collector: Lock::new(Collector::new(Marker::new(source, state.space.index())?)),
            pace: Pace::default(),
            stress: config.stress,
            cards: state.space.directory.cards.0,
            margin: config.margin(),
            state: Lock::new(state),
            owners: Owners::new(source),
        })
    }

    pub(crate) fn state_of<T>(&self, read: impl FnOnce(&State<'p>) -> T) -> T {
        read(&self.state.lock())
    }

    /// Lets a thread that waits for the heap's lock give up its core.
    pub fn shared_by(mut self, threads: Option<&'p dyn Threads>) -> Self {
        self.collector.yield_through(threads);
        self.state.yield_through(threads);
        self.owners.by_page.yield_through(threads);
        self
    }

    /// The table for the write barrier, which never changes.
    #[inline]
    pub fn cards(&self) -> CardTable {
        self.cards
    }

    /// Allocates a zeroed object, after its share of any collection. A shape without elements ignores `length`.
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

    /// Allocates, in the last of the reserves and without collecting, what the runtime cannot do without.
    pub fn allocate_essential(&self, shape: &'static Shape, length: u32) -> Fallible<Object> {
        self.state.lock().allocate_essential(shape, length)
    }

    /// Opens the reserve, if the heap is nearly full, because something else has run out of memory.
    pub fn note_exhaustion(&self) {
        let state = &mut *self.state.lock();
        state.policy.note_exhaustion(&state.space);
    }

    /// How much of the host's memory the heap leaves free, where the host can tell.
    pub fn margin(&self) -> usize {
        self.margin
    }

    /// Allocates a zeroed object that never dies or moves. This never collects, so it may be called under any lock.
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

    /// Makes `owner` refer to `object`, and pins that. This never collects.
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
        state.space.pin(object);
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

    /// Keeps an object where it is for the rest of its life.
    pub fn pin(&self, object: Object) {
        self.state.lock().space.pin(object);
    }

    /// Reads a reference that never changes and pins its object, for a thread that a stop would not wait for.
    ///
    /// # Safety
    /// The slot is in an object that is alive and pinned, and holds null or a reference.
    pub unsafe fn pin_referent(&self, slot: &AtomicUsize) -> Option<Object> {
        let state = self.state.lock();
        // SAFETY: the slot keeps its object alive, and the lock keeps evacuation away.
        unsafe { Object::from_address(slot.load(Acquire)) }.inspect(|&object| state.space.pin(object))
    }

    /// Visits every object that has not been found dead. Every thread that uses the heap must be stopped, and `visit` must
    /// not use it.
    pub fn each_object(&self, mut visit: impl FnMut(Object)) {
        let (collector, state) = (&mut *self.collector.lock(), &mut *self.state.lock());
        Cycle { collector, state, owners: &self.owners }.finish_sweeping();
        for block in state.space.directory.blocks() {
            let Ok(()) = block.walk::<core::convert::Infallible>(|object| {
                visit(object);
                Ok(())
            });
        }
        state.space.large.all().filter_map(Large::object).for_each(visit);
    }

    /// A positive hash that stays the same when the object moves.
    pub fn identity_hash(&self, object: Object) -> i32 {
        let (space, address) = (&self.state.lock().space, object.address());
        space
            .index()
            .block_at(address)
            .map_or(hash_of_address(address), |block| space.small.hashes.hash(block, address))
    }

    /// Whether `object` has survived a collection. During a full one, that is so of some that are about to.
    pub fn is_old(&self, object: Object) -> bool {
        let (state, address) = (self.state.lock(), object.address());
        match state.space.index().use_at(address) {
            Some(Use::Block(block)) if state.is_unmarking => block.old_bytes.get() != 0 && block.starts.get(address),
            Some(Use::Large(large)) if state.is_unmarking => large.scanned_end.get() != 0,
            _ => !state.space.index().is_unmarked(address),
        }
    }

    pub fn statistics(&self) -> Statistics {
        let state = self.state.lock();
        Statistics {
            used_bytes: state.survived + state.young_bytes(),
            survived_bytes: state.survived,
            allocated_bytes: state.granted,
            held_bytes: state.space.held_bytes(),
            limit_bytes: state.policy.config.limit,
            pending_finalizers: state.finalization.due_count(),
            handles: state.handles.count,
            totals: state.totals,
        }
    }

    pub fn report(&self, kind: CollectionKind) -> Report {
        self.state.lock().reports.last(kind)
    }

    /// Adds a stop's length to the report of its collection.
    pub fn note_pause(&self, nanoseconds: u64) {
        self.state.lock().reports.current().pause_ns += nanoseconds;
    }

    pub fn new_handle(&self, kind: HandleKind, target: Option<Object>) -> Fallible<Handle> {
        self.new_handle_to(kind, target, None)
    }

    pub fn new_dependent_handle(&self, target: Option<Object>, dependent: Option<Object>) -> Fallible<Handle> {
        self.new_handle_to(HandleKind::Dependent, target, dependent)
    }

    fn new_handle_to(&self, kind: HandleKind, target: Option<Object>, dependent: Option<Object>) -> Fallible<Handle> {
        let state = &mut *self.state.lock();
        let handle = state.handles.take(kind, &mut state.space.directory, self.margin)?;
        self.store(&handle.slot().target, target);
        self.store(&handle.slot().dependent, dependent);
        Ok(handle)
    }

    /// Clears a weak handle if the collection under way has found its target dead. It may then be used until the next stop.
    pub fn settle(&self, handle: Handle) -> Handle {
        self.state_of(|state| handle.slot().settle(state.space.index()));
        handle
    }

    /// Only for a dependent handle.
    pub fn set_dependent(&self, handle: Handle, dependent: Option<Object>) {
        self.store(&self.settle(handle).slot().dependent, dependent);
    }

    /// Sets the target if it is `expected`, and returns what it was.
    pub fn exchange_target(&self, handle: Handle, expected: Option<Object>, new: Option<Object>) -> Option<Object> {
        self.settle(handle);
        let [expected, new] = [expected, new].map(Object::address_or_null);
        let (Ok(previous) | Err(previous)) = handle.slot().target.compare_exchange(expected, new, SeqCst, SeqCst);
        // SAFETY: the table is this heap's, and the slot held null or a live object.
        unsafe {
            self.cards.mark(handle.address());
            Object::from_address(previous)
        }
    }

    /// As [`Heap::store`], for a thread that a stop would not wait for. Neither object can move.
    pub fn store_while_blocked(&self, slot: &AtomicUsize, value: Option<Object>) {
        self.state_of(|_| self.store(slot, value));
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
        let state = &mut *self.state.lock();
        state.finalization.register(object, &state.space)
    }

    pub fn suppress_finalizer(&self, object: Object) {
        self.state.lock().space.replace_suppressed(object, true);
    }

    /// Takes an unreachable object whose finalizer is due. From here on the caller keeps it alive.
    pub fn next_finalizable(&self) -> Option<Object> {
        let state = &mut *self.state.lock();
        state.finalization.next_due(&state.space)
    }
}
