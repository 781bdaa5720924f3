//! What a host with no `unsafe` cannot break. What must not compile is in the doctests.

use crate::{GUEST, with_rig};
use runtime_core::{Error, ErrorKind, HostPlatform, Options, Runtime};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;

fn start_threads_and_leak_the_context(runtime: &Runtime<'_>) -> Result<i32, Error> {
    let context = runtime.attach()?;
    let started = context.function::<i32, i32>("Guest.Loops::StartThreads")?.call(&context, 2);
    std::mem::forget(context);
    started
}

#[test]
fn a_scope_ends_its_threads_however_it_ends() {
    with_rig(|rig| {
        let ending = |end: fn() -> Result<(), Error>| {
            let meter = rig.meter();
            let work = |runtime: &mut Runtime<'_>| {
                assert_eq!(start_threads_and_leak_the_context(runtime)?, 2);
                end()
            };
            let outcome =
                catch_unwind(AssertUnwindSafe(|| Runtime::scope(&meter, Options::default(), rig.guest, work)));
            // Only the context's record is left, and the rest returns only after the threads have ended.
            assert_eq!(meter.held.swap(0, SeqCst), runtime_core::PAGE_SIZE);
            outcome.ok().map(|result| result.is_ok())
        };
        assert_eq!(ending(|| Ok(())), Some(true));
        assert_eq!(ending(|| Err("failed".into())), Some(false));
        assert_eq!(ending(|| std::panic::resume_unwind(Box::new(()))), None);
    });
}

#[test]
fn a_scope_whose_runtime_was_swapped_out_never_returns() {
    const IS_CHILD: &str = "CILICA_TEST_SWAPS";
    if std::env::var_os(IS_CHILD).is_some() {
        let platform = HostPlatform::default();
        let other = Runtime::new(&platform, Options::default(), &GUEST).unwrap();
        let leak = |runtime: &mut _| {
            std::mem::forget(std::mem::replace(runtime, other));
            Ok(())
        };
        _ = catch_unwind(AssertUnwindSafe(|| Runtime::scope(&platform, Options::default(), &GUEST, leak)));
        return;
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.args(["swapped_out", "--nocapture"]).env(IS_CHILD, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && report.contains("moved out of its scope"), "{report}");
}

runtime_core::plain! {
    /// It fits `Point`, whose fields are two `int`s.
    #[derive(Debug, Default, PartialEq)]
    struct Configured {
        #[cfg(any())]
        absent: bool,
        #[cfg(any())]
        x: f32,
        /// This is the one.
        #[allow(dead_code)]
        #[cfg(not(any()))]
        x: i32,
        y: i32,
    }

    #[cfg(any())]
    struct Either {
        x: i32,
        y: i32,
    }

    #[cfg(not(any()))]
    struct Either {
        x: f32,
        y: f32,
    }
}

#[test]
fn a_plain_struct_is_compared_as_it_was_configured() {
    with_rig(|rig| {
        rig.with_context(&[], |context| {
            let swap = context.function::<Configured, Configured>("Guest.Values::Swap").unwrap();
            assert_eq!(swap.call(context, Configured { x: 1, y: 2 }).unwrap(), Configured { x: 2, y: 1 });
            let mismatch = context.function::<Either, Either>("Guest.Values::Swap").unwrap_err();
            assert_eq!(mismatch.kind(), ErrorKind::WrongSignature);
            context.function::<Either, Either>("Guest.Values::Double").unwrap();
        });
    });
}
