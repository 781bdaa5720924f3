//! The collectible loaders, and their memory. [`super::unloading`] says when one dies.

use crate::state::Vm;
use cilica_base::{Fallible, Lock, ONE_PAGE, OnceRef, OutOfMemory, PAGE_SIZE, Pages, Permanent};
use cilica_heap::{Handle, HandleKind, Object};
use cilica_types::{Keeper, Loader, LoaderData};
use core::alloc::Layout;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

#[derive(Default)]
pub(crate) struct Loaders {
    /// Only running threads take the lock, so it is free during a stop.
    pub(super) lists: Lock<'static, Lists>,
    pub(super) count: AtomicUsize,
    last_serial: AtomicU64,
    /// The compilations that are queued or under way.
    pub(super) compilations: AtomicUsize,
    /// How many threads are waiting for those to end.
    pub(super) waiters: AtomicUsize,
    /// The present collection must keep every loader.
    pub(super) are_held: AtomicBool,
    /// What the loaders held after the last full collection.
    pub(super) surviving_bytes: AtomicUsize,
}

#[derive(Default)]
pub(super) struct Lists {
    /// Made since the last collection.
    pub young: List,
    pub old: List,
    pub full_collections: u64,
}

#[derive(Default)]
pub(super) struct List(Option<&'static Record>);

/// It lies at the start of its loader's first page.
pub(super) struct Record {
    anchor: Anchor,
    memory: Permanent,
    loader: OnceRef<LoaderData>,
    next: OnceRef<Record>,
}

/// The source of a loader's pages, each of which belongs to the anchor object.
#[derive(Clone, Copy)]
struct Anchor {
    vm: &'static Vm,
    /// A long weak one.
    handle: Handle,
    address: usize,
}

// SAFETY: the blocks are the platform's.
unsafe impl Pages for Anchor {
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        let Vm { memory, platform, heap, .. } = self.vm;
        memory.charge(layout.size()).ok()?;
        let block = platform.allocate(layout).filter(|&block| {
            let start = block.as_ptr() as usize;
            // SAFETY: the block was just taken, and nothing has used it.
            let give_back = |_: &OutOfMemory| unsafe { platform.release(block, layout) };
            heap.owners.add(start..start + layout.size(), self.handle).inspect_err(give_back).is_ok()
        });
        if block.is_none() {
            memory.refund(layout.size());
        }
        block
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        let (vm, start) = (self.vm, block.as_ptr() as usize);
        vm.heap.owners.remove(start..start + layout.size());
        vm.memory.refund(layout.size());
        // SAFETY: the block came from `allocate`, and is not used again.
        unsafe {
            if vm.options.gc_stress {
                block.write_bytes(cilica_heap::POISON as u8, layout.size());
            }
            vm.platform.release(block, layout);
        }
    }
}

impl Keeper for Anchor {
    fn anchor(&self) -> usize {
        self.address
    }

    fn keep(&self, other: &dyn Keeper) -> Fallible<()> {
        // SAFETY: both are anchors, and whoever is using a loader's descriptors keeps it alive.
        unsafe {
            let [own, other] = [self.address, other.anchor()].map(|address| Object::from_address(address));
            own.zip(other).map_or(Ok(()), |(own, other)| self.vm.heap.keep(own, other))
        }
    }
}

/// The object that a collectible loader lives as long as. Its first field is the heap's list of what it keeps.
#[inline]
pub(crate) fn anchor_of(loader: Loader) -> Option<Object> {
    // SAFETY: whoever is using a loader's descriptors keeps it alive.
    unsafe { Object::from_address(loader.anchor()?) }
}

impl Loaders {
    /// Numbers loaders, and whatever else needs a number that is never used again.
    pub fn next_serial(&self) -> u64 {
        self.last_serial.fetch_add(1, Relaxed) + 1
    }

    /// Call this on a running thread, before a compilation is queued or begun. If it gives true, nothing is unloaded
    /// until [`Loaders::end_compilation`]. Otherwise a thread is waiting to unload, and the compilation must wait for that.
    #[cfg_attr(not(compiled_code), expect(dead_code))]
    pub fn begin_compilation(&self) -> bool {
        let may_begin = self.waiters.load(SeqCst) == 0;
        self.compilations.fetch_add(may_begin.into(), SeqCst);
        may_begin
    }

    #[cfg_attr(not(compiled_code), expect(dead_code))]
    pub fn end_compilation(&self) {
        self.compilations.fetch_sub(1, SeqCst);
    }
}

impl List {
    pub fn push(&mut self, record: &'static Record) {
        match self.0.replace(record) {
            Some(next) => record.next.replace(next),
            None => record.next.clear(),
        }
    }

    pub fn pop(&mut self) -> Option<&'static Record> {
        self.0.inspect(|record| self.0 = record.next.get())
    }

    pub fn iter(&self) -> impl Iterator<Item = &'static Record> + Clone + use<> {
        core::iter::successors(self.0, |record| record.next.get())
    }
}

impl Record {
    pub fn loader(&self) -> Loader {
        self.loader.get().expect("a record is listed once it has its loader")
    }

    /// Only in the stop in which a collection's marking ends.
    pub fn has_survived(&self) -> bool {
        self.anchor.vm.heap.settle(self.anchor.handle).target().is_some()
    }

    /// Only while marking goes on. `None` once a collection has found the loader dead.
    pub fn anchor(&self) -> Option<Object> {
        self.anchor.handle.target()
    }

    /// # Safety
    /// The record is in no list, and nothing in its loader's memory is used again.
    pub unsafe fn release(record: NonNull<Self>) {
        // SAFETY: the record is at the start of a page that came from its anchor.
        unsafe {
            let anchor = record.as_ref().anchor;
            record.drop_in_place();
            anchor.release(record.cast(), ONE_PAGE);
            anchor.vm.heap.free_handle(anchor.handle);
        }
    }
}

/// The calling thread is running.
///
/// # Safety
/// `object` is new, and its first field is a reference that nothing else uses.
pub(crate) unsafe fn create_loader(vm: &'static Vm, object: Object) -> Fallible<Loader> {
    vm.heap.pin(object);
    let anchor =
        Anchor { vm, handle: vm.heap.new_handle(HandleKind::WeakLong, Some(object))?, address: object.address() };
    let page = anchor.allocate(ONE_PAGE).ok_or(OutOfMemory).inspect_err(|_| vm.heap.free_handle(anchor.handle))?;
    let (place, start) = (page.cast::<Record>(), page.as_ptr() as usize);
    // SAFETY: the page is fresh, and lasts until the record is released. The anchor is in place before it is borrowed.
    let record = unsafe {
        let (record, spare) = (place.as_ptr(), start + size_of::<Record>()..start + PAGE_SIZE);
        (&raw mut (*record).anchor).write(anchor);
        let memory = Permanent::new(&(*record).anchor).shared_by(vm.platform.threads()).part_of(vm.memory, spare);
        (&raw mut (*record).memory).write(memory);
        (&raw mut (*record).loader).write(OnceRef::new());
        (&raw mut (*record).next).write(OnceRef::new());
        &*record
    };
    let loader = LoaderData::collectible(&record.memory, vm.loaders.next_serial(), &record.anchor);
    // SAFETY: nothing else has seen the record.
    record.loader.set(loader.inspect_err(|_| unsafe { Record::release(place) })?);
    vm.loaders.lists.lock().young.push(record);
    vm.loaders.count.fetch_add(1, Relaxed);
    Ok(record.loader())
}

/// # Safety
/// The runtime is being dropped, and no descriptor is used again.
pub(crate) unsafe fn release_loaders(vm: &Vm) {
    let lists = &mut *vm.loaders.lists.lock();
    while let Some(record) = lists.young.pop().or_else(|| lists.old.pop()) {
        // SAFETY: it has left its list.
        unsafe { Record::release(record.into()) };
    }
}
