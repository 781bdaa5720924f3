//! What a call costs in each direction, for `cargo xtask bench`.

use super::rig::Rig;
use core::hint::black_box;

const TURNS: i32 = 100_000;

/// The nanoseconds of one turn of each loop, with the loop's own and the callee's.
pub fn costs(rig: &Rig) -> [(&'static str, f64); 3] {
    let (meter, step) = (rig.meter(), black_box(1));
    let mut runtime = rig.start(&meter, &["jit.background=false"]);
    runtime.define("host", "add", |a: i32, b: i32| a.wrapping_add(b)).unwrap();
    runtime.define("host", "count", move |a: i32, b: i32| a.wrapping_add(b * step)).unwrap();
    let context = runtime.attach().unwrap();
    let measure = |work: &dyn Fn() -> i32| {
        let mut once = || {
            let start = rig.platform.monotonic_ns();
            assert_eq!(work(), (0..TURNS).fold(0, i32::wrapping_add));
            (rig.platform.monotonic_ns() - start) as f64 / f64::from(TURNS)
        };
        // The first runs compile.
        core::iter::repeat_with(&mut once).nth(2).unwrap()
    };
    let [often, capturing] = ["Guest.Imports::AddOften", "Guest.Imports::CountOften"]
        .map(|name| context.function::<i32, i32>(name).unwrap());
    let add = context.function::<(i32, i32), i32>("Guest.Values::Add").unwrap();
    [
        ("C# calls a host function of two integers", measure(&|| often.call(&context, TURNS).unwrap())),
        ("The same, if the closure captures a value", measure(&|| capturing.call(&context, TURNS).unwrap())),
        (
            "Rust calls a C# method of two integers",
            measure(&|| (0..TURNS).fold(0, |sum, turn| add.call(&context, (sum, turn)).unwrap())),
        ),
    ]
}
