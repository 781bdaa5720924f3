//! Random programs, run on the heap and on a plain graph that says exactly what each collection must keep.

use crate::world::*;
use cilica_base::layout::Shape;
use cilica_heap::HandleKind::{self, *};
use cilica_heap::{Collection, Config, Handle, Object};
use proptest::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;

type Set = BTreeSet<Object>;

struct Node {
    size: usize,
    old: bool,
    /// What was stored at each offset; all else is still zero.
    words: BTreeMap<usize, usize>,
    edges: BTreeMap<usize, Object>,
}

struct Model<'w, 'p> {
    world: &'w World<'p>,
    generational: bool,
    random: Random,
    nodes: BTreeMap<Object, Node>,
    immortals: Set,
    handles: Vec<(Handle, HandleKind, Option<Object>, Option<Object>)>,
    /// With whether each is suppressed.
    finalizable: BTreeMap<Object, bool>,
    due: Set,
}

impl Model<'_, '_> {
    fn pick(&mut self) -> Option<Object> {
        let index = self.random.below(self.nodes.len() + 1);
        self.nodes.keys().nth(index).copied()
    }

    fn allocate(&mut self) {
        let shapes: [&'static Shape; 9] = [&EMPTY, &NODE, &NODE, &NODE, &BYTES, &OBJECTS, &OBJECTS, &ENTRIES, &HUGE];
        let shape = shapes[self.random.below(shapes.len())];
        let longest = [4, 4, 40, 1200][self.random.below(4)];
        let length = self.random.below(longest) as u32;
        let object = if self.random.below(50) == 0 {
            let immortal = self.world.heap.allocate_immortal(shape, length).unwrap();
            self.immortals.insert(immortal);
            immortal
        } else {
            self.world.make(shape, length)
        };
        let mut words = BTreeMap::from([(0, std::ptr::from_ref(shape) as usize)]);
        words.extend((shape.element_size != 0).then_some((8, length as usize)));
        let node = Node { size: shape.size(length), old: false, words, edges: BTreeMap::new() };
        assert!(self.nodes.insert(object, node).is_none());
        self.check_contents(object);
    }

    fn store(&mut self) -> Option<()> {
        let (object, value) = (self.pick()?, self.pick());
        let shape = object.shape();
        let offset = if shape.element_size == 0 {
            *shape.references.get(self.random.below(2))? as usize
        } else {
            let element = self.random.below(std::num::NonZero::new(object.length())?.get() as usize);
            16 + element * shape.element_size as usize + *shape.element_references.get(self.random.below(2))? as usize
        };
        self.world.set(object, offset, value);
        let node = self.nodes.get_mut(&object)?;
        node.edges.remove(&offset);
        node.edges.extend(value.map(|value| (offset, value)));
        if value.is_none() {
            let foreign = [0, 8, 0x1001, usize::MAX - 7, std::ptr::from_ref(&NODE) as usize][self.random.below(5)];
            slot(object, offset).store(foreign, Relaxed);
        }
        node.words.insert(offset, slot(object, offset).load(Relaxed));
        Some(())
    }

    fn step(&mut self) -> Option<()> {
        let (heap, stack) = (&self.world.heap, &self.world.stack);
        match self.random.below(100) {
            0..35 => self.allocate(),
            35..70 => self.store()?,
            70..77 => {
                let object = self.pick()?;
                let size = object.size();
                let offset = [0, size, self.random.below(size), self.random.below(20_000)][self.random.below(4)];
                stack.borrow_mut().push(object.address() + offset);
            }
            77..82 => {
                let index = self.random.below(stack.borrow().len().checked_sub(1)? + 1);
                stack.borrow_mut().swap_remove(index);
            }
            82..87 => {
                let kind = [WeakShort, WeakLong, Strong, Pinned, Dependent, Dependent][self.random.below(6)];
                let (target, dependent) = (self.pick(), self.pick().filter(|_| kind == Dependent));
                let handle = heap.new_handle(kind, target).unwrap();
                heap.set_dependent(handle, dependent);
                self.handles.push((handle, kind, target, dependent));
            }
            87..90 => {
                let index = self.random.below(self.handles.len().checked_sub(1)? + 1);
                if self.random.below(2) == 0 {
                    heap.free_handle(self.handles.swap_remove(index).0);
                } else {
                    let new = self.pick();
                    let (handle, _, target, _) = &mut self.handles[index];
                    assert_eq!(heap.exchange_target(*handle, *target, new), std::mem::replace(target, new));
                }
            }
            90..94 => {
                let object = self.pick().filter(|object| !self.due.contains(object))?;
                let suppress = self.finalizable.get(&object) == Some(&false);
                if suppress {
                    heap.suppress_finalizer(object)
                } else {
                    heap.register_finalizer(object).unwrap()
                }
                self.finalizable.insert(object, suppress);
            }
            94 => {
                let finalized: Set = std::iter::from_fn(|| heap.next_finalizable()).collect();
                assert_eq!(finalized, std::mem::take(&mut self.due));
            }
            95 => assert_eq!(heap.verify(self.world), Ok(())),
            96 => self.collect(Collection::Full),
            _ => self.collect(Collection::Minor),
        }
        Some(())
    }

    fn covering(&self, address: usize) -> Option<Object> {
        self.nodes.iter().find(|(it, node)| (it.address()..it.address() + node.size).contains(&address)).map(|it| *it.0)
    }

    fn close(&self, live: &mut Set, through_dependents: bool) {
        let mut before = 0;
        while std::mem::replace(&mut before, live.len()) != live.len() {
            let edges = live.iter().flat_map(|object| self.nodes[object].edges.values().copied());
            let handles =
                self.handles.iter().filter(|it| through_dependents && it.2.is_some_and(|it| live.contains(&it)));
            live.extend(edges.chain(handles.filter_map(|it| it.3)).collect::<Vec<_>>());
        }
    }

    fn clear_dead(&mut self, live: &Set, kinds: &[HandleKind]) {
        for (_, kind, target, dependent) in &mut self.handles {
            if kinds.contains(kind) && !target.is_some_and(|target| live.contains(&target)) {
                (*target, *dependent) = (None, None);
            }
        }
    }

    fn collect(&mut self, collection: Collection) {
        let stack = self.world.stack.borrow().clone();
        let keeps_old = self.generational && collection == Collection::Minor;
        let mut live: Set = self.nodes.iter().filter(|it| keeps_old && it.1.old).map(|it| *it.0).collect();
        live.extend(stack.iter().filter_map(|&word| self.covering(word)));
        live.extend(self.immortals.iter().chain(&self.due));
        live.extend(self.handles.iter().filter(|it| matches!(it.1, Strong | Pinned)).filter_map(|it| it.2));
        self.close(&mut live, true);
        self.clear_dead(&live, &[WeakShort]);
        let unreachable = self.finalizable.extract_if(.., |object, _| !live.contains(object));
        self.due.extend(unreachable.filter(|(_, suppressed)| !suppressed).map(|(object, _)| object));
        live.extend(&self.due);
        self.close(&mut live, true);
        self.clear_dead(&live, &[WeakLong, Dependent]);
        let is_plain =
            |object: &Object| object.shape().references.is_empty() && object.shape().element_references.is_empty();
        live.extend(stack.iter().filter_map(|&word| self.covering(word - 1)).filter(is_plain));
        self.close(&mut live, false);

        self.nodes.retain(|object, _| live.contains(object));
        self.nodes.values_mut().for_each(|node| node.old = true);
        assert_eq!(self.world.collect(collection), self.nodes.values().map(|node| node.size).sum::<usize>());
        assert_eq!(self.world.heap.statistics().pending_finalizers, self.due.len());
        self.nodes.keys().for_each(|&object| self.check_contents(object));
        for &(handle, _, target, dependent) in &self.handles {
            assert_eq!((handle.target(), handle.dependent()), (target, dependent));
        }
    }

    fn check_contents(&self, object: Object) {
        let node = &self.nodes[&object];
        let mut expected = vec![0; node.size / 8];
        node.words.iter().for_each(|(offset, &word)| expected[offset / 8] = word);
        // SAFETY: the model says that the object is alive.
        assert!(unsafe { std::slice::from_raw_parts(object.field::<usize>(0), expected.len()) } == expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    })]

    #[test]
    fn each_collection_keeps_exactly_what_the_model_does(seed: u64, generational: bool, cards_are_shared: bool) {
        let pages = TestPages::new();
        let memory_size = if cards_are_shared { 0 } else { 256 * MIB };
        let world = World::new(&pages, Config { memory_size, ..config(generational) });
        let mut model = Model {
            world: &world,
            generational,
            random: Random(seed),
            nodes: BTreeMap::new(),
            immortals: Set::new(),
            handles: Vec::new(),
            finalizable: BTreeMap::new(),
            due: Set::new(),
        };
        (0..1500).for_each(|_| _ = model.step());
        prop_assert!(world.heap.statistics().totals.collections > 20);
    }
}
