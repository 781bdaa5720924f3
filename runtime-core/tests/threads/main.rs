//! What an embedder sees of threads, on a platform that can withhold them and whose clock the test sets.

mod platform;

use cilica_pack::{Install, Toolchain};
use platform::{Supply, TestPlatform};
use runtime_core::{Options, Runtime};
use std::path::Path;
use std::sync::LazyLock;

static IMAGE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/threads/Scenarios.cs");
    std::fs::read(Toolchain::new(Install::Allowed).pack(&source).unwrap_or_else(|error| panic!("{error}"))).unwrap()
});

/// Runs a scenario beside `observe`, and requires that the dropped runtime has returned every page.
fn run(platform: &TestPlatform, scenario: &str, observe: impl FnOnce(&Runtime)) -> i32 {
    let runtime = Runtime::new(platform, Options::default(), &IMAGE).unwrap();
    let status = std::thread::scope(|scope| {
        let main = TestPlatform::main_thread().spawn_scoped(scope, || runtime.run_main(&[scenario])).unwrap();
        observe(&runtime);
        main.join().unwrap()
    });
    drop(runtime);
    assert_eq!(platform.pages.outstanding_bytes(), 0);
    status
}

#[test]
fn without_threads_one_thread_works_and_a_second_throws() {
    let platform = TestPlatform::new(Supply::None);
    assert_eq!(run(&platform, "alone", |_| {}), 0, "{}", platform.output());
    let expected = "locked, timed out, finalized\n\
        PlatformNotSupportedException: The platform has no threads.\n\
        PlatformNotSupportedException: The platform has no threads, and so no thread pool.\n\
        PlatformNotSupportedException: The platform has no threads, so this wait would never end.\n";
    assert_eq!(platform.output(), expected);
}

#[test]
fn a_thread_that_the_platform_refuses_throws_and_can_start_later() {
    let platform = TestPlatform::new(Supply::RefuseAtFirst);
    assert_eq!(run(&platform, "refused", |_| {}), 0, "{}", platform.output());
    assert_eq!(
        platform.output(),
        "OutOfMemoryException: The platform could not start another thread.\nUnstarted\nran\n"
    );
}

#[test]
fn threads_that_spin_sleep_and_read_hold_up_neither_a_collection_nor_the_end() {
    let platform = TestPlatform::new(Supply::Plenty);
    assert_eq!(run(&platform, "busy", |_| platform.release.set(()).unwrap()), 5, "{}", platform.output());
    assert_eq!(platform.output(), "collected\n");
}

#[test]
fn every_stack_can_be_written_while_the_program_runs() {
    let (platform, mut stacks) = (TestPlatform::new(Supply::Plenty), String::new());
    let status = run(&platform, "busy", |runtime| {
        platform.await_lines(1);
        runtime.write_thread_stacks(&mut stacks).unwrap();
        platform.release.set(()).unwrap();
    });
    assert_eq!(status, 5);
    for method in ["Busy", "Spin", "Sleep", "Read"] {
        assert_eq!(stacks.matches(&format!("   at Scenarios.{method}()")).count(), 1, "{method} in:\n{stacks}");
    }
}

/// Each line of the scenario ends a phase, and a second passes after the third. Only a miss reads the clock.
#[test]
fn the_cache_shuts_under_a_burst_and_hits_again_after_it() {
    let platform = TestPlatform::with_still_clock(|lines| if lines < 3 { 0 } else { 1_000_000_000 });
    let mut writes = 0;
    let status = run(&platform, "burst", |runtime| {
        platform.await_lines(4);
        writes = runtime.counters().iter().find(|(name, _)| *name == "supers.cache_writes").unwrap().1;
    });
    assert_eq!((status, platform.output().as_str()), (0, "start\nburst\nshut\nopen\n"));
    // Once shut, the cache keeps the second of the burst's two types, and a third misses every time.
    let updates = cilica_types::SuperCache::THRESHOLD;
    assert_eq!(platform.clock_reads_by_line()[1..], [500 + updates / 2, 1000, 1]);
    assert_eq!(writes, 2 * (updates + 1));
}
