//! One thread, its roots and some classes.

use cilica_base::layout::{Region, Shape};
use cilica_base::{Fallible, HostPages, Pages};
use cilica_heap::{Collection, Config, Heap, Mutators, Object, Roots};
use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub const MIB: usize = 1 << 20;

pub static EMPTY: Shape = Shape { base_size: 8, element_size: 0, references: &[], element_references: &[] };
pub static NODE: Shape = Shape { base_size: 24, element_size: 0, references: &[8, 16], element_references: &[] };
pub static BYTES: Shape = Shape { base_size: 16, element_size: 1, references: &[], element_references: &[] };
pub static OBJECTS: Shape = Shape { base_size: 16, element_size: 8, references: &[], element_references: &[0] };
pub static ENTRIES: Shape = Shape { base_size: 16, element_size: 24, references: &[], element_references: &[0, 16] };
pub static HUGE: Shape = Shape { base_size: 9000, element_size: 0, references: &[8, 8992], element_references: &[] };

/// Gives a set number of blocks, full of rubbish, and checks at the end that all came back.
pub struct TestPages {
    host: HostPages,
    pub grants_left: AtomicUsize,
}

impl TestPages {
    pub fn new() -> Self {
        Self { host: HostPages::new(), grants_left: usize::MAX.into() }
    }

    pub fn outstanding_bytes(&self) -> usize {
        self.host.outstanding_bytes()
    }
}

// SAFETY: the blocks are those of `HostPages`.
unsafe impl Pages for TestPages {
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        self.grants_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).ok()?;
        // SAFETY: the block is fresh.
        self.host.allocate(layout).inspect(|block| unsafe { block.write_bytes(0xA5, layout.size()) })
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the block came from the inner pages, with this layout.
        unsafe { self.host.release(block, layout) }
    }
}

impl Drop for TestPages {
    fn drop(&mut self) {
        assert!(std::thread::panicking() || self.outstanding_bytes() == 0, "pages were lost");
    }
}

pub fn config(generational: bool) -> Config {
    Config { memory_size: 256 * MIB, limit: 128 * MIB, generational, stress: None }
}

/// Runs `test` without generations, then with them.
pub fn in_both_modes(adjust: impl Fn(Config) -> Config, test: impl Fn(&World<'_>)) {
    for generational in [false, true] {
        test(&World::new(&TestPages::new(), adjust(config(generational))));
    }
}

pub struct World<'p> {
    pub heap: Heap<'p>,
    pub pages: &'p TestPages,
    pub region: Region,
    pub stack: RefCell<Vec<usize>>,
    pub stops: Cell<u64>,
}

// SAFETY: there is one thread, and the tests keep in `stack` what they will use again.
unsafe impl Mutators for World<'_> {
    fn while_stopped(&self, work: &mut dyn FnMut()) {
        self.stops.update(|stops| stops + 1);
        work();
    }

    fn poll(&self) {}

    fn each_region(&self, visit: &mut dyn FnMut(&Region)) {
        visit(&self.region);
    }

    fn scan_roots(&self, roots: &mut Roots<'_, '_>) {
        let words = self.stack.borrow().as_ptr_range();
        // SAFETY: the range is the vector's.
        unsafe { roots.range(words.start as usize..words.end as usize) };
    }
}

impl<'p> World<'p> {
    pub fn new(pages: &'p TestPages, config: Config) -> Self {
        Self::around(Heap::new(pages, config).unwrap(), pages)
    }

    pub fn around(heap: Heap<'p>, pages: &'p TestPages) -> Self {
        Self { heap, pages, region: Region::default(), stack: RefCell::default(), stops: Cell::new(0) }
    }

    pub fn try_make(&self, shape: &'static Shape, length: u32) -> Fallible<Object> {
        // SAFETY: the region is this world's.
        unsafe { self.heap.allocate(&self.region, shape, length, self) }
    }

    pub fn make(&self, shape: &'static Shape, length: u32) -> Object {
        self.try_make(shape, length).unwrap()
    }

    pub fn rooted(&self, shape: &'static Shape, length: u32) -> Object {
        let object = self.make(shape, length);
        self.stack.borrow_mut().push(object.address());
        object
    }

    pub fn set(&self, object: Object, offset: usize, value: Option<Object>) {
        self.heap.store(slot(object, offset), value);
    }

    /// Returns the bytes that survived.
    pub fn collect(&self, collection: Collection) -> usize {
        self.heap.collect(collection, self);
        assert_eq!(self.heap.verify(self), Ok(()));
        self.heap.statistics().survived_bytes
    }
}

pub fn slot(object: Object, offset: usize) -> &'static AtomicUsize {
    assert!(offset + 8 <= object.size());
    // SAFETY: the word is inside the object.
    unsafe { AtomicUsize::from_ptr(object.field(offset)) }
}

pub fn get(object: Object, offset: usize) -> Option<Object> {
    // SAFETY: the tests read only reference fields with this.
    unsafe { Object::from_address(slot(object, offset).load(Relaxed)) }
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound
    }
}
