//! Threads that share a heap.

use crate::world::*;
use cilica_base::layout::Region;
use cilica_heap::{Config, Heap, Mutators, Roots};
use std::cell::RefCell;
use std::sync::{RwLock, RwLockReadGuard};

const THREADS: usize = 4;

/// A thread runs while it holds `running` for reading.
#[derive(Default)]
struct Shared {
    running: RwLock<()>,
    regions: [Region; THREADS],
}

// SAFETY: a region is touched by its running thread, or by one that has stopped all others.
unsafe impl Sync for Shared {}

struct Thread<'s>(&'s Shared, RefCell<Option<RwLockReadGuard<'s, ()>>>);

// SAFETY: the write lock stops the others, and each thread's objects hang from an immortal one when it polls.
unsafe impl Mutators for Thread<'_> {
    fn while_stopped(&self, work: &mut dyn FnMut()) {
        self.1.take();
        let exclusive = self.0.running.write().unwrap();
        work();
        self.1.replace(Some(std::sync::RwLockWriteGuard::downgrade(exclusive)));
    }

    fn poll(&self) {
        self.1.take();
        self.1.replace(self.0.running.read().ok());
    }

    fn each_region(&self, visit: &mut dyn FnMut(&Region)) {
        self.0.regions.iter().for_each(visit);
    }

    fn scan_roots(&self, _: &mut Roots<'_, '_>) {}
}

#[test]
fn each_thread_keeps_its_own_objects() {
    let (pages, shared) = (TestPages::new(), Shared::default());
    let heap = Heap::new(&pages, Config { stress: Some(1), ..config(true) }).unwrap();
    std::thread::scope(|scope| {
        for number in 0..THREADS {
            let (heap, shared) = (&heap, &shared);
            scope.spawn(move || {
                let thread = Thread(shared, None.into());
                let table = heap.allocate_immortal(&OBJECTS, 50).unwrap();
                for index in 0..20_000 {
                    thread.poll();
                    let (offset, length) = (16 + index % 50 * 8, (number * 50 + index % 50) as u32);
                    assert_eq!(get(table, offset).map(|it| it.length()), (index >= 50).then_some(length));
                    // SAFETY: the region is this thread's.
                    let object = unsafe { heap.allocate(&shared.regions[number], &BYTES, length, &thread) };
                    heap.store(slot(table, offset), object.ok());
                }
            });
        }
    });
    assert!(heap.statistics().totals.collections > 100);
}
