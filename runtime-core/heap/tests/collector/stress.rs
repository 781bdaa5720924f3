//! `gc.stress`.

use crate::world::*;
use cilica_heap::{Collection, Config, POISON};

fn stressed(config: Config) -> Config {
    Config { stress: Some(1), ..config }
}

fn collections_after(nodes: usize, config: Config) -> u64 {
    let pages = TestPages::new();
    let world = World::new(&pages, config);
    let table = world.rooted(&OBJECTS, 16);
    (0..nodes).for_each(|index| world.set(table, 16 + index % 16 * 8, Some(world.make(&NODE, 0))));
    assert_eq!(world.collect(Collection::Full), table.size() + 16 * 24);
    world.heap.statistics().totals.collections
}

#[test]
fn short_programs_are_collected_often_and_long_ones_stay_affordable() {
    for config in [false, true].map(config).map(stressed) {
        assert!(collections_after(100, config) > 10);
        assert!((300..1000).contains(&collections_after(500_000, config)));
    }
}

#[test]
fn the_seed_decides_where_collections_fall() {
    let counts = [1, 1, 2].map(|seed| collections_after(5000, Config { stress: Some(seed), ..config(true) }));
    assert!(counts[0] == counts[1] && counts[0] != counts[2], "{counts:?}");
}

#[test]
fn freed_memory_is_poisoned() {
    in_both_modes(stressed, |world| {
        world.rooted(&NODE, 0);
        let dead = world.make(&BYTES, 64).field::<u64>(32);
        world.collect(Collection::Minor);
        // SAFETY: the heap still holds the block.
        assert_eq!(unsafe { dead.read() }, POISON);
    });
}

#[test]
#[should_panic(expected = "where no object starts")]
fn a_reference_that_no_root_covered_is_reported() {
    in_both_modes(stressed, |world| {
        let (owner, lost) = (world.rooted(&NODE, 0), world.make(&NODE, 0));
        world.collect(Collection::Full);
        world.set(owner, 8, Some(lost));
        world.collect(Collection::Full);
    });
}
