//! Growth, the limit, and a host that refuses.

use crate::world::*;
use cilica_base::Fallible;
use cilica_heap::Collection::Full;
use cilica_heap::{Config, HandleKind, Heap};
use std::convert::identity;
use std::sync::atomic::Ordering::Relaxed;

#[test]
fn garbage_does_not_grow_the_heap_and_every_byte_is_counted() {
    in_both_modes(identity, |world| {
        (0..20_000).for_each(|index| _ = world.make(&BYTES, [8, 984, 4984, 9984][index % 4]));
        let (statistics, total) = (world.heap.statistics(), 5000 * (24 + 1000 + 5000 + 10_000));
        assert!(statistics.held_bytes < 8 * MIB, "{statistics:?}");
        assert_eq!(world.region.allocated_bytes(), total);
        assert_eq!(statistics.allocated_bytes - world.region.unused_bytes() as u64, total);
        world.collect(Full);
        assert_eq!(world.heap.statistics().used_bytes, 0);
    });
}

#[test]
fn a_first_object_takes_one_block_and_three_pages_of_a_small_machine() {
    let pages = TestPages::new();
    let world = World::new(&pages, Config { memory_size: 2 * MIB, ..config(true) });
    world.make(&NODE, 0);
    assert_eq!(pages.outstanding_bytes(), 32 * 1024 + 3 * 4096);
}

#[test]
fn a_full_heap_has_room_for_the_exception_and_recovers() {
    let limit = 2 * MIB;
    in_both_modes(
        |config| Config { limit, ..config },
        |world| {
            assert!(world.try_make(&ENTRIES, u32::MAX).is_err());
            for length in [1, 300, 20_000, 1] {
                let head = world.rooted(&NODE, 0);
                while let Ok(link) = world.try_make(&OBJECTS, length) {
                    world.set(link, 16, get(head, 8));
                    world.set(head, 8, Some(link));
                }
                assert!(world.heap.statistics().survived_bytes > limit * 3 / 4);
                (0..100).for_each(|_| _ = world.rooted(&BYTES, 1000));
                assert!(world.heap.statistics().held_bytes <= limit);
                world.stack.take();
                world.make(&BYTES, MIB as u32);
            }
        },
    );
}

/// Replaces random objects, keeping half of the limit live, with sizes up to each phase's `largest` in turn.
fn churn(phases: &[usize]) {
    const SLOTS: usize = 20_000;
    let limit = 4 * MIB;
    in_both_modes(
        |config| Config { limit, ..config },
        |world| {
            let table = world.rooted(&OBJECTS, SLOTS as u32);
            let (mut random, mut live, mut used) = (Random(7), table.size(), 0);
            while world.region.allocated_bytes() < 100 * limit as u64 {
                let largest = phases[world.region.allocated_bytes() as usize / (10 * limit) % phases.len()];
                let scale = largest >> random.below(largest.ilog2() as usize - 6);
                let object = world.try_make(&BYTES, random.below(scale) as u32);
                let object = object.unwrap_or_else(|_| panic!("{:?}", world.heap.statistics()));
                world.set(table, 16 + used * 8, Some(object));
                (live, used) = (live + object.size(), used + 1);
                while live > limit / 2 {
                    let victim = 16 + random.below(used) * 8;
                    live -= get(table, victim).unwrap().size();
                    used -= 1;
                    world.set(table, victim, get(table, 16 + used * 8));
                    world.set(table, 16 + used * 8, None);
                }
            }
            assert_eq!(world.collect(Full), live);
        },
    );
}

#[test]
fn mixed_sizes_churn_through_a_hundred_limits() {
    [8, 16, 64, 256].into_iter().for_each(|largest| churn(&[largest * 1024]));
}

#[test]
fn sizes_may_change_from_phase_to_phase() {
    churn(&[2048, 8192]);
}

#[test]
fn four_fifths_of_the_limit_can_be_live_after_any_burst() {
    let limit = 8 * MIB;
    let pages = TestPages::new();
    let world = World::new(&pages, Config { limit, ..config(true) });
    let head = world.rooted(&NODE, 0);
    let mut live = head.size();
    // Each burst fills the heap, and then all but one in so many of its objects die.
    for (size, survivor) in
        [(32, 1000), (16_000, 50), (200, 3), (3000, 10), (48, 2), (100_000, 20), (1000, 7), (7000, 1)]
    {
        let mut count = 0;
        while live + size <= limit / 5 * 4 {
            let link = world.try_make(&OBJECTS, (size as u32 - 16) / 8);
            let link = link.unwrap_or_else(|_| panic!("{size}: {:?}", world.heap.statistics()));
            let list = if count % survivor == 0 { 8 } else { 16 };
            world.set(link, 16, get(head, list));
            world.set(head, list, Some(link));
            (live, count) = (live + size, count + 1);
        }
        world.set(head, 16, None);
        live = world.collect(Full);
    }
    assert!(world.heap.statistics().totals.evacuations >= 3);
}

#[test]
fn the_gaps_between_scattered_small_survivors_are_reused() {
    let limit = MIB;
    in_both_modes(
        |config| Config { limit, ..config },
        |world| {
            let slots = limit / 2 / 32;
            let (table, mut random) = (world.rooted(&OBJECTS, slots as u32), Random(3));
            for _ in 0..10 * limit / 24 {
                world.set(table, 16 + random.below(slots) * 8, Some(world.make(&NODE, 0)));
            }
            assert_eq!(world.collect(Full), 16 + limit / 2);
        },
    );
}

#[test]
fn the_host_may_refuse_from_any_request_on() {
    fn program(world: &World<'_>) -> Fallible<()> {
        let statics = world.heap.allocate_immortal(&NODE, 0)?;
        for index in 0..600 {
            let object = world.try_make(&OBJECTS, if index % 100 == 0 { 2000 } else { 20 })?;
            world.set(object, 16, get(statics, 8));
            world.set(statics, 8, Some(object));
            world.heap.new_handle(HandleKind::Strong, Some(object))?;
            world.heap.register_finalizer(object)?;
        }
        Ok(())
    }
    let finished_with = (0..100).find(|&grants| {
        let pages = TestPages::new();
        pages.grants_left.store(grants, Relaxed);
        Heap::new(&pages, config(true)).is_ok_and(|heap| {
            let world = World::around(heap, &pages);
            let outcome = program(&world);
            world.collect(Full);
            outcome.is_ok()
        })
    });
    assert!(finished_with > Some(20), "{finished_with:?}");
}
