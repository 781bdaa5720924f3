//! Random programs that run between the tiny steps of `gc.stress`, and while objects move. Each object has a number, and a
//! plain graph of numbers says what the program must see.

use crate::world::*;
use cilica_base::layout::Shape;
use cilica_heap::HandleKind::{Pinned, Strong, WeakShort};
use cilica_heap::{Collection, Config, Handle, Object};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;

const NUMBER: usize = 16;
const ELEMENTS: usize = 24;
static NUMBERED: Shape = Shape { base_size: ELEMENTS as u32 + Shape::END_PADDING, ..OBJECTS };

fn number(object: Object) -> usize {
    slot(object, NUMBER).load(Relaxed)
}

#[derive(Default)]
struct Node {
    edges: BTreeMap<usize, usize>,
    hash: Option<i32>,
    pinned_at: Option<usize>,
    /// The dependent handle that it is the target of, and that handle's other object.
    dependent: Option<(Handle, usize)>,
    awaits_finalizer: bool,
}

struct Program<'w, 'p> {
    world: &'w World<'p>,
    random: Random,
    nodes: Vec<Node>,
    strong: Vec<Handle>,
    weak: Vec<(Handle, usize)>,
}

impl Program<'_, '_> {
    fn roots(&self) -> Vec<Object> {
        // SAFETY: the stack holds only live objects.
        let on_stack = |&word: &usize| unsafe { Object::from_address(word) };
        let stack = self.world.stack.borrow();
        stack.iter().filter_map(on_stack).chain(self.strong.iter().filter_map(|handle| handle.target())).collect()
    }

    fn children(&self, object: Object) -> Vec<Object> {
        let node = &self.nodes[number(object)];
        let dependent = node.dependent.map(|(handle, dependent)| {
            assert_eq!(self.world.heap.settle(handle).target(), Some(object));
            (handle.dependent(), dependent)
        });
        let edges = node.edges.iter().map(|(&index, &child)| (get(object, ELEMENTS + 8 * index), child));
        let check = |(child, expected): (Option<Object>, usize)| child.filter(|&it| number(it) == expected).unwrap();
        edges.chain(dependent).map(check).collect()
    }

    /// Checks all that the program can reach.
    fn reachable(&self) -> BTreeMap<usize, Object> {
        let (mut found, mut pending) = (BTreeMap::new(), self.roots());
        while let Some(object) = pending.pop() {
            let node = &self.nodes[number(object)];
            assert!(node.hash.is_none_or(|hash| hash == self.world.heap.identity_hash(object)));
            assert!(node.pinned_at.is_none_or(|address| address == object.address()));
            match found.insert(number(object), object) {
                Some(earlier) => assert_eq!(earlier, object),
                None => pending.extend(self.children(object)),
            }
        }
        found
    }

    fn pick(&mut self) -> Object {
        let mut choices = self.roots();
        loop {
            let object = choices[self.random.below(choices.len())];
            choices = self.children(object);
            if choices.is_empty() || self.random.below(6) == 0 {
                return object;
            }
        }
    }

    fn allocate(&mut self) -> Object {
        let longest = if self.random.below(200) == 0 { 3000 } else { 5 };
        let object = self.world.make(&NUMBERED, 1 + self.random.below(longest) as u32);
        slot(object, NUMBER).store(self.nodes.len(), Relaxed);
        self.nodes.push(Node::default());
        object
    }

    fn store(&mut self, value: Option<Object>) {
        let object = self.pick();
        let index = self.random.below(object.length() as usize);
        self.world.set(object, ELEMENTS + 8 * index, value);
        let edges = &mut self.nodes[number(object)].edges;
        edges.remove(&index);
        edges.extend(value.map(|value| (index, number(value))));
    }

    fn hold(&mut self, object: Object) {
        let index = self.random.below(self.world.stack.borrow().len());
        self.world.stack.borrow_mut()[index] = object.address();
    }

    fn step(&mut self) {
        let (heap, object) = (&self.world.heap, self.pick());
        let node = &mut self.nodes[number(object)];
        match self.random.below(100) {
            0..45 => {
                let new = self.allocate();
                self.store(Some(new));
            }
            45..55 => self.store(Some(object)),
            55..57 => self.store(None),
            57..59 => self.hold(object),
            59..62 => node.hash = node.hash.or(Some(heap.identity_hash(object))),
            62 => {
                heap.pin(object);
                node.pinned_at = Some(object.address());
            }
            63..66 => {
                self.strong.push(heap.new_handle([Strong, Pinned][self.random.below(2)], Some(object)).unwrap());
                if self.strong.len() > 20 {
                    heap.free_handle(self.strong.swap_remove(self.random.below(20)));
                }
            }
            66..70 => self.weak.push((heap.new_handle(WeakShort, Some(object)).unwrap(), number(object))),
            70..76 if !self.weak.is_empty() => {
                let (handle, expected) = self.weak.swap_remove(self.random.below(self.weak.len()));
                match heap.settle(handle).target() {
                    Some(target) => {
                        assert_eq!(number(target), expected);
                        self.store(Some(target));
                    }
                    None => assert!(!self.reachable().contains_key(&expected)),
                }
                heap.free_handle(handle);
            }
            76..80 => {
                let (dependent, target) = (self.allocate(), self.pick());
                let link = || (heap.new_dependent_handle(Some(target), Some(dependent)).unwrap(), number(dependent));
                self.nodes[number(target)].dependent.get_or_insert_with(link);
            }
            80..84 if node.awaits_finalizer => {
                heap.suppress_finalizer(object);
                node.awaits_finalizer = false;
            }
            80..84 => {
                heap.register_finalizer(object).unwrap();
                node.awaits_finalizer = true;
            }
            84 => self.finalize(),
            _ => _ = heap.help(self.world),
        }
    }

    fn finalize(&mut self) {
        let reachable = self.reachable();
        while let Some(dead) = self.world.heap.next_finalizable() {
            assert!(std::mem::take(&mut self.nodes[number(dead)].awaits_finalizer));
            assert!(!reachable.contains_key(&number(dead)));
            self.children(dead);
        }
    }
}

#[test]
fn the_program_sees_no_collection() {
    let mut totals = [0; 3];
    for seed in 0..12 {
        let pages = TestPages::new();
        let memory_size = if seed % 3 == 0 { 0 } else { 256 * MIB };
        let world = World::new(&pages, Config { memory_size, stress: Some(seed), ..config(seed % 4 != 0) });
        let random = Random(seed.into());
        let mut program = Program { world: &world, random, nodes: Vec::new(), strong: Vec::new(), weak: Vec::new() };
        for _ in 0..12 {
            let root = program.allocate();
            world.stack.borrow_mut().push(root.address());
        }
        (0..4000).for_each(|_| program.step());
        for _ in 0..2 {
            world.collect(Collection::Full);
            program.finalize();
        }
        let reachable = program.reachable();
        let live: usize = reachable.values().map(|object| object.size()).sum();
        assert_eq!(world.collect(Collection::Full), live);
        let awaited: BTreeSet<_> = (0..program.nodes.len()).filter(|&it| program.nodes[it].awaits_finalizer).collect();
        assert!(awaited.iter().all(|number| reachable.contains_key(number)));
        let statistics = world.heap.statistics();
        let figures = [
            world.stops.get() - statistics.totals.collections,
            statistics.totals.collections,
            statistics.totals.evacuated_bytes,
        ];
        totals.iter_mut().zip(figures).for_each(|(total, figure)| *total += figure);
    }
    assert!(totals[0] > 1000 && totals[1] > 500 && totals[2] > 100_000, "{totals:?}");
}

/// A tree of `2^depth - 1` nodes, which hangs from `parent` while it is built.
fn grow(world: &World<'_>, parent: Object, offset: usize, depth: u32) {
    let node = world.make(&NODE, 0);
    world.set(parent, offset, Some(node));
    [8, 16].into_iter().filter(|_| depth > 1).for_each(|offset| grow(world, node, offset, depth - 1));
}

#[test]
fn old_objects_are_replaced_with_no_long_stop_in_twice_their_size() {
    let pages = TestPages::new();
    let world = World::new(&pages, config(true));
    let (table, mut random) = (world.rooted(&OBJECTS, 400), Random(1));
    (0..400).for_each(|index| grow(&world, table, 16 + 8 * index, 10));
    let live = world.collect(Collection::Full);
    let before = world.heap.statistics().totals.full_collections;
    (0..800).for_each(|_| grow(&world, table, 16 + 8 * random.below(400), 10));
    let statistics = world.heap.statistics();
    assert!(
        statistics.totals.full_collections >= before + 2 && statistics.totals.peak_bytes <= 2 * live,
        "{statistics:?}"
    );
    assert_eq!((statistics.totals.long_stops, statistics.totals.stalls), (0, 0));
}

#[test]
fn a_program_that_writes_faster_than_marking_is_slowed_and_not_stopped_for_longer() {
    const SLOTS: usize = 200_000;
    let pages = TestPages::new();
    let world = World::new(&pages, config(true));
    let (table, mut random) = (world.rooted(&OBJECTS, SLOTS as u32), Random(1));
    (0..SLOTS).for_each(|_| world.set(table, 16 + 8 * random.below(SLOTS), Some(world.make(&NODE, 0))));
    let statistics = world.heap.statistics();
    assert!(
        statistics.totals.collections > 2 && statistics.totals.throttles > 0 && statistics.totals.long_stops == 0,
        "{statistics:?}"
    );
}

#[test]
fn a_chain_of_dependent_handles_is_followed_with_memory_and_without() {
    for grants in [usize::MAX, 0] {
        let pages = TestPages::new();
        let world = World::new(&pages, config(true));
        let keys: Vec<_> =
            (0..600).map(|index| world.rooted(&OBJECTS, if index % 100 == 0 { 2000 } else { 1 })).collect();
        for index in (0..599).map(|index| index * 7 % 599) {
            world.heap.new_dependent_handle(Some(keys[index]), Some(keys[index + 1])).unwrap();
        }
        world.stack.borrow_mut().truncate(1);
        pages.grants_left.store(grants, Relaxed);
        assert_eq!(world.collect(Collection::Full), keys.iter().map(|key| key.size()).sum::<usize>());
        world.stack.take();
        assert_eq!(world.collect(Collection::Full), 0);
    }
}
