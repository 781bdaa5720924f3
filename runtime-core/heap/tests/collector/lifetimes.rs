//! What keeps an object alive.

use crate::world::*;
use cilica_base::layout::Shape;
use cilica_heap::Collection::{Full, Minor};
use cilica_heap::{Corruption, HandleKind};
use std::convert::identity;
use std::sync::atomic::Ordering::Relaxed;

#[test]
fn a_pointer_past_the_end_keeps_the_memory_but_a_neighbour_keeps_no_weak_handle() {
    in_both_modes(identity, |world| {
        let array = world.make(&BYTES, 8);
        let neighbour = world.rooted(&NODE, 0);
        assert_eq!(neighbour.address(), array.address() + array.size());
        let weak = world.heap.new_handle(HandleKind::WeakShort, Some(array)).unwrap();
        assert_eq!(world.collect(Full), 24 + 24);
        assert_eq!(weak.target(), None);
    });
}

#[test]
fn a_neighbour_keeps_no_object_with_references_but_the_end_of_its_elements_does() {
    static PADDED: Shape = Shape { base_size: 16 + Shape::END_PADDING, ..OBJECTS };
    in_both_modes(identity, |world| {
        let (dead, neighbour) = (world.make(&NODE, 0), world.rooted(&NODE, 0));
        assert_eq!(neighbour.address(), dead.address() + dead.size());
        let array = world.make(&PADDED, 1);
        world.set(array, 16, Some(world.make(&BYTES, 1000)));
        world.stack.borrow_mut().push(array.address() + 16 + 8);
        assert_eq!(world.collect(Full), 24 + 32 + 1016);
    });
}

#[test]
fn a_pointer_past_the_last_page_of_a_large_object_keeps_it() {
    in_both_modes(identity, |world| {
        let probe = world.make(&BYTES, 11_000);
        let array = world.make(&BYTES, (3 * 4096 - probe.address() % 4096 - 16) as u32);
        let end = array.address() + array.size();
        assert_eq!(end % 4096, 0);
        world.stack.borrow_mut().push(end);
        assert_eq!(world.collect(Minor), array.size());
    });
}

#[test]
fn a_long_list_is_marked_without_recursion() {
    in_both_modes(identity, |world| {
        let head = world.rooted(&NODE, 0);
        for _ in 0..200_000 {
            let node = world.make(&NODE, 0);
            world.set(node, 8, get(head, 8));
            world.set(head, 8, Some(node));
        }
        assert_eq!(world.collect(Full), 200_001 * 24);
    });
}

#[test]
fn marking_finishes_when_its_stack_cannot_grow() {
    in_both_modes(identity, |world| {
        let mut array = world.rooted(&OBJECTS, 1000);
        for _ in 0..8 {
            for index in 0..999 {
                let node = world.make(&NODE, 0);
                world.set(array, 16 + index * 8, Some(node));
                world.set(node, 16, Some(world.make(&EMPTY, 0)));
                world.make(&NODE, 0);
            }
            let next = world.make(&OBJECTS, 1000);
            world.set(std::mem::replace(&mut array, next), 16 + 999 * 8, Some(next));
        }
        world.pages.grants_left.store(0, Relaxed);
        for collection in [Minor, Full] {
            assert_eq!(world.collect(collection), 9 * 8016 + 8 * 999 * 32);
        }
    });
}

#[test]
fn a_finalizer_runs_once_for_each_registration() {
    in_both_modes(identity, |world| {
        let finalized = || {
            world.collect(Full);
            std::iter::from_fn(|| world.heap.next_finalizable()).count()
        };
        let object = world.make(&NODE, 0);
        let [short, long] = [HandleKind::WeakShort, HandleKind::WeakLong]
            .map(|kind| world.heap.new_handle(kind, Some(object)).unwrap());
        (0..2).for_each(|_| world.heap.register_finalizer(object).unwrap());
        assert_eq!((finalized(), short.target(), long.target()), (2, None, Some(object)));

        world.heap.register_finalizer(object).unwrap();
        world.collect(Full);
        world.heap.suppress_finalizer(object);
        assert_eq!((finalized(), finalized(), long.target()), (0, 0, None));
    });
}

#[test]
fn a_minor_collection_keeps_old_garbage_and_what_a_bulk_copy_stored() {
    let pages = TestPages::new();
    let world = World::new(&pages, config(true));
    let array = world.rooted(&OBJECTS, 5000);
    world.collect(Minor);
    let young: Vec<_> = (0..300).map(|_| world.make(&NODE, 0)).collect();
    assert!(world.heap.is_old(array) && !world.heap.is_old(young[0]));
    // SAFETY: the elements lie inside the array, and the table is this heap's.
    unsafe {
        std::ptr::copy_nonoverlapping(young.as_ptr(), array.field(4000), 300);
        world.heap.cards().mark_range(array.address() + 4000, 300 * 8);
    }
    world.stack.take();
    assert_eq!(world.collect(Minor), array.size() + 300 * 24);
    assert_eq!(world.collect(Full), 0);
}

#[test]
fn the_verifier_names_each_fault() {
    let pages = TestPages::new();
    let world = World::new(&pages, config(true));
    let (old, bytes) = (world.rooted(&NODE, 0), world.rooted(&BYTES, 8));
    world.rooted(&NODE, 0);
    world.collect(Full);
    let (owner, young) = (old.address(), world.make(&NODE, 0).address());
    for (object, offset, word, fault) in [
        (old, 8, young, Corruption::MissedBarrier { owner, offset: 8, reference: young }),
        (old, 16, owner + 8, Corruption::BadReference { owner, offset: 16, reference: owner + 8 }),
        (old, 0, 12, Corruption::BadClass { object: owner, class: 12 }),
        (bytes, 8, 16, Corruption::BadSize { object: bytes.address(), size: 32 }),
        (bytes, 8, 0, Corruption::BadLiveCount { block: owner & !0x7FFF }),
    ] {
        let place = slot(object, offset);
        let sound = place.swap(word, Relaxed);
        assert_eq!(world.heap.verify(&world), Err(fault));
        place.store(sound, Relaxed);
    }
}
