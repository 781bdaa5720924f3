//! Runtimes come and go, and memory fails. Each meter checks that it got every byte back.

use super::host_functions::define_basics;
use super::rig::{Meter, Rig, call, thrown, try_call};
use core::sync::atomic::Ordering::SeqCst;
use runtime_core::{Error, ErrorKind, Object};

const WORK: i32 = 100_000 + 5 + 2 + 4;

pub fn many_runtimes(rig: &Rig) {
    let meter = rig.meter();
    for turn in 0..1000 {
        let mut runtime = rig.start(&meter, &[]);
        define_basics(&mut runtime).unwrap();
        let context = runtime.attach().unwrap();
        assert_eq!(call::<i32>(&context, "Imports::Add", (turn, 1)), turn + 1);
        assert_eq!(call::<i32>(&context, "Values::Initialized", ()), 1);
        if turn % if rig.is_thorough { 10 } else { 250 } == 0 {
            assert_eq!(call::<i32>(&context, "Memory::Work", "text"), WORK);
            assert_eq!(call::<i32>(&context, "Loops::StartThreads", 2), 2);
        }
        drop(context);
        drop(runtime);
        assert_eq!(meter.held.load(SeqCst), 0);
    }
}

pub fn two_runtimes(rig: &Rig) {
    let (first_meter, second_meter) = (rig.meter(), rig.meter());
    let (mut first, mut second) = (rig.start(&first_meter, &[]), rig.start(&second_meter, &[]));
    first.define("host", "add", |a: i32, b: i32| a + b).unwrap();
    second.define("host", "add", |a: i32, b: i32| a - b).unwrap();
    let work = |runtime: &runtime_core::Runtime<'_>, sign: i32| {
        let context = runtime.attach().unwrap();
        for turn in 1..=10 {
            assert_eq!(call::<i32>(&context, "Values::Turn", ()), turn);
            assert_eq!(call::<i32>(&context, "Imports::AddOften", 1000), sign * 499_500);
            call::<i32>(&context, "Imports::Collect", ());
        }
        // A shared static would have been initialized twice.
        assert_eq!(call::<i32>(&context, "Values::Initialized", ()), 1);
    };
    rig.beside(|| work(&first, 1), || work(&second, -1));

    let (own, other) = (first.attach().unwrap(), second.attach().unwrap());
    let add = other.function::<(i32, i32), i32>("Guest.Values::Add").unwrap();
    let counter = call::<Object>(&other, "Counter::.ctor", 1);
    assert_eq!(add.call(&own, (1, 2)).unwrap_err().kind(), ErrorKind::Misuse);
    assert!(thrown(try_call::<i32>(&own, "Counter::Read", &counter)).ends_with("an object of another runtime."));
    assert!(own.release(counter.keep().unwrap()).is_err());

    first.terminate();
    assert_eq!(add.call(&other, (1, 2)).unwrap(), 3);
    drop((counter, other));
    drop(second);
    assert_eq!(
        add.call(&rig.start(&second_meter, &[]).attach().unwrap(), (1, 2)).unwrap_err().kind(),
        ErrorKind::Misuse
    );
}

fn load_compile_and_run(rig: &Rig, meter: &Meter<'_>) -> Result<i32, Error> {
    let mut runtime = rig.try_start(meter, &["jit.call_threshold=2", "jit.background=false"])?;
    define_basics(&mut runtime)?;
    let context = runtime.attach()?;
    try_call::<i32>(&context, "Memory::Work", "text")?;
    try_call::<i32>(&context, "Memory::Work", "text")
}

/// Each allocation fails in turn: once alone, and once with all that follow it.
pub fn failing_allocations(rig: &Rig) {
    let meter = rig.meter();
    assert_eq!(load_compile_and_run(rig, &meter).unwrap(), WORK);
    let (count, mut failures) = (meter.allocations.load(SeqCst), 0);
    // The sample has each of the first, which build the runtime.
    let is_chosen = |&first: &usize| rig.is_thorough || first < 16 || first % (count / 24 + 1) == 0;
    for refused in (0..count).filter(is_chosen).flat_map(|first| [first..first + 1, first..usize::MAX]) {
        let mut meter = rig.meter();
        (meter.refused, meter.is_quiet) = (refused.clone(), true);
        match load_compile_and_run(rig, &meter) {
            Ok(result) => assert_eq!(result, WORK, "{refused:?}"),
            Err(error) => {
                let is_wrapped = error.exception_type() == Some("System.TypeInitializationException");
                assert!(
                    error.is_out_of_memory() || is_wrapped || error.exit_status() == Some(134),
                    "{refused:?}: {error}"
                );
                failures += 1;
            }
        }
    }
    assert!(failures >= 16, "only {failures} of {count} allocations mattered");
}
