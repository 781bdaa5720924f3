//! What a call costs in each direction, for `cargo xtask bench`.

use super::rig::Rig;
use core::hint::black_box;

const TURNS: i32 = 100_000;

/// In nanoseconds, the callee's own included.
pub fn costs(rig: &Rig) -> [(&'static str, f64); 4] {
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
    let [once, twice, capturing] =
        ["Guest.Imports::AddOften", "Guest.Imports::AddTwiceAsOften", "Guest.Imports::CountOften"]
            .map(|name| context.function::<i32, i32>(name).unwrap());
    let add = context.function::<(i32, i32), i32>("Guest.Values::Add").unwrap();
    let [once, twice, capturing] = [once, twice, capturing].map(|it| measure(&|| it.call(&context, TURNS).unwrap()));
    [
        ("C# calls a host function of two integers, as a second call in a loop", twice - once),
        ("One turn of a loop that makes one such call", once),
        ("The same, if the closure captures a value", capturing),
        (
            "One turn of a Rust loop that calls a C# method of two integers",
            measure(&|| (0..TURNS).fold(0, |sum, turn| add.call(&context, (sum, turn)).unwrap())),
        ),
    ]
}
