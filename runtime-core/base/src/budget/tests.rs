use super::ArenaKind::{Code, Ir, Scratch};
use super::*;
use crate::{HostPages, Map};
use proptest::prelude::*;
use std::{format, vec, vec::Vec};

/// Allocates in, and drops, the arenas that `steps` name, checking the accounting after each step.
fn exercise(budget: &Budget<'_>, steps: &[(usize, Option<usize>)], check: impl Fn()) {
    let mut arenas = ArenaKind::ALL.map(|kind| (budget.arena(kind), Vec::<(*const [u8], u8)>::new()));
    let mut most = 0;
    for (number, &(index, length)) in steps.iter().enumerate() {
        budget.enter_phase(["a", "b", "c"][number % 3]);
        match length.map(|length| arenas[index].0.filled(length, number as u8).map(|slice| &raw const *slice)) {
            Some(Ok(slice)) => arenas[index].1.push((slice, number as u8)),
            Some(Err(OutOfMemory)) => assert_eq!(budget.refusal().unwrap().cause, Cause::Limit),
            None => arenas[index] = (budget.arena(ArenaKind::ALL[index]), Vec::new()),
        }
        assert_eq!(budget.held_bytes(), arenas.iter().map(|(arena, _)| arena.held_bytes()).sum::<usize>());
        most = most.max(budget.held_bytes());
        check();
    }
    for &(slice, byte) in arenas.iter().flat_map(|(_, slices)| slices) {
        // SAFETY: the slice's arena is still alive.
        assert!(unsafe { &*slice }.iter().all(|&found| found == byte));
    }
    drop(arenas);
    let peak = budget.peak();
    assert_eq!((budget.held_bytes(), peak.total()), (0, most));
    assert_eq!(ArenaKind::ALL.map(|kind| peak.of_kind(kind)).iter().sum::<usize>(), most);
    assert_eq!(peak.phases().map(|(_, bytes)| bytes).sum::<usize>(), most);
    assert!(most <= budget.limit().unwrap());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_accounting_is_exact_and_the_limit_holds(
        limit in 0..100_000usize,
        steps in prop::collection::vec((0..5usize, prop::option::weighted(0.8, prop_oneof![0..600usize, 0..9000usize])), 0..60),
    ) {
        let pages = HostPages::new();
        let within_limit = || assert!(pages.outstanding_bytes() <= limit.next_multiple_of(PAGE_SIZE));
        exercise(&Budget::new(&pages, Some(limit)), &steps, within_limit);
        prop_assert_eq!(pages.outstanding_bytes(), 0);

        let mut buffer = vec![MaybeUninit::uninit(); limit + 1];
        let budget = Budget::in_buffer(&mut buffer[1..], None);
        exercise(&budget, &steps, || ());
        prop_assert!(limit < 64 || budget.pool.take((limit - 32).next_multiple_of(GRAIN)).is_ok(), "the pieces rejoin");
    }
}

#[test]
fn five_arenas_share_one_page_and_use_most_of_it() {
    let pages = HostPages::new();
    let budget = Budget::new(&pages, Some(4096));
    let arenas = ArenaKind::ALL.map(|kind| budget.arena(kind));
    let granted = arenas.iter().cycle().take_while(|arena| arena.alloc([0_u64; 2]).is_ok()).count();
    assert!(granted * 16 > 3000, "{granted}");
    assert_eq!(pages.outstanding_bytes(), 4096);
}

#[test]
fn the_limit_is_exact_and_a_refusal_is_final() {
    let pages = HostPages::new();
    let budget = Budget::new(&pages, Some(10_000));
    assert!(budget.arena(Ir).filled(9976, 0_u8).is_ok());
    assert_eq!((budget.peak().total(), budget.remaining()), (10_000, 10_000));
    assert!(budget.arena(Ir).filled(9977, 0_u8).is_err());
    assert!(budget.arena(Code).alloc(0).is_err());
    assert_eq!(budget.refusal().map(|it| (it.kind, it.requested)), Some((Ir, 10_016)));
}

#[test]
fn the_peak_keeps_its_make_up() {
    let pages = HostPages::new();
    let budget = Budget::new(&pages, None);
    let graph = budget.arena(Ir);
    for (phase, scratch_bytes) in [("build", 1000), ("gvn", 3048), ("emit", 2000)] {
        graph.enter_phase(phase);
        graph.alloc(0).unwrap();
        graph.sibling(Scratch).filled(scratch_bytes, 0_u8).unwrap();
    }
    let expected = "  by arena: ir=512 scratch=3072 lir=0 registers=0 code=0\n  by phase: build=512 gvn=3072";
    assert_eq!(format!("{}", budget.peak()), expected);
}

#[test]
fn surplus_phases_share_an_entry_but_a_refusal_names_its_own() {
    let pages = HostPages::new();
    let budget = Budget::new(&pages, Some(1024));
    (0..40).for_each(|number| budget.enter_phase(format!("p{number}").leak()));
    let arena = budget.arena(Ir);
    assert!(arena.alloc(0).is_ok() && arena.filled(1024, 0).is_err());
    let refusal = budget.refusal().unwrap();
    assert_eq!((refusal.phase, refusal.usage.phases().collect::<Vec<_>>()), ("p39", vec![("other", 256)]));
}

#[test]
fn each_allocation_can_be_failed_in_turn() {
    let work = |budget: &Budget<'_>| -> Fallible<()> {
        let arena = budget.arena(Ir);
        let (mut list, mut map) = (crate::Vec::new(&arena), Map::new(&arena));
        (0..10).try_for_each(|key| map.insert(key, arena.alloc(key)?).and(list.push(key)))
    };
    let pages = HostPages::new();
    let failures = (0..).take_while(|&number| {
        let budget = Budget::new(&pages, None).failing_at(number);
        let failed = work(&budget).is_err();
        assert_eq!(budget.refusal().map(|refusal| refusal.cause), failed.then_some(Cause::Injected));
        assert_eq!(pages.outstanding_bytes(), 0);
        failed
    });
    // Ten values, lists of 4, 8 and 16, and maps of 8 and 16.
    assert_eq!(failures.count(), 15);
}

#[test]
fn growing_vectors_keep_their_contents_when_their_old_storage_is_reused() {
    let pages = HostPages::new();
    let budget = Budget::new(&pages, None);
    let arena = budget.arena(Ir);
    let mut lists = [(); 3].map(|()| crate::Vec::new(&arena));
    let values: Vec<&usize> = (0..3000)
        .map(|number| lists[number % 3].push(number).and(arena.alloc(number)).map(|value| &*value).unwrap())
        .collect();
    assert!((0..3000).all(|number| lists[number % 3][number / 3] == number && *values[number] == number));
}
