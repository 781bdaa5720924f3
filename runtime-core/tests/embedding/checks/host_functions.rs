//! Calls out to the host.

use super::calls::{EAGER, Packet, Point, TURNS};
use super::rig::{Rig, call, thrown, try_call};
use alloc::sync::Arc;
use core::cell::Cell;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicI32, AtomicUsize};
use runtime_core::{Context, Error, ErrorKind, Object, Runtime, Text};

/// What `Memory.Work` needs.
pub fn define_basics(runtime: &mut Runtime<'_>) -> Result<(), Error> {
    runtime.define("host", "add", |a: i32, b: i32| a.wrapping_add(b))?;
    runtime.define("host", "length", |text: &str| text.len() as i32)
}

pub fn imports(rig: &Rig) {
    let (meter, calls) = (rig.meter(), Arc::new(AtomicI32::new(0)));
    let mut runtime = rig.start(&meter, EAGER);
    define_basics(&mut runtime).unwrap();
    let counted = calls.clone();
    runtime.define("host", "count", move |sum: i32, _: i32| sum + counted.fetch_add(1, SeqCst)).unwrap();
    runtime
        .define("host", "mix", |a: f32, b: i8, c: f64, d: i64| a * f32::from(b) + (c * (d >> 30) as f64) as f32)
        .unwrap();
    let sum = |a: i32, b: i32, c: i32, d: i32, e: i32, f: i32, g: i32, h: i32| {
        [a, b, c, d, e, f, g, h].iter().fold(0, |digits, &digit| 10 * digits + i64::from(digit))
    };
    runtime.define("host", "sum", sum).unwrap();
    runtime.define("host", "not", |value: bool| !value).unwrap();
    runtime.define("host", "fill", |bytes: &mut [u8], value: u8| bytes.fill(value)).unwrap();
    runtime
        .define("host", "name", |context: &Context, number: i32| context.text(format_args!("#{number}"))?.keep())
        .unwrap();
    let next = |packet: Packet, place: &Cell<Point>| {
        place.set(Point { x: 0, y: packet.kind.into() });
        Packet { kind: packet.kind + 1, samples: [0, 0, -9], ..packet }
    };
    runtime.define("host", "next", next).unwrap();

    let context = runtime.attach().unwrap();
    for _ in 0..TURNS {
        assert_eq!(call::<Text>(&context, "Imports::Numbers", ()), "-3 -1 12345678 False True 7");
        assert_eq!(call::<Text>(&context, "Imports::Texts", ()), "10 10 10 #7");
        assert_eq!(call::<Text>(&context, "Imports::Buffers", ()), "12321 7 -9 0.5 6");
        assert_eq!(call::<i32>(&context, "Imports::Add", (1, 2)), 3);
    }
    assert_eq!(call::<i32>(&context, "Imports::CountOften", 5000), (0..5000).sum());
    drop(context);
    drop(runtime);
    assert_eq!((calls.load(SeqCst), Arc::strong_count(&calls)), (5000, 1));
}

pub fn import_errors(rig: &Rig) {
    let meter = rig.meter();
    let mut runtime = rig.start(&meter, EAGER);
    define_basics(&mut runtime).unwrap();
    assert_eq!(runtime.define("host", "add", || ()).unwrap_err().kind(), ErrorKind::Misuse);
    let check = |value: i32| match value {
        0 => Err(Error::from("no zero")),
        1 => Err(Error::exception("System.ArgumentNullException", format_args!("no {value}"))),
        2 => Err(Error::exception("System.String", "no two")),
        _ => Ok(value),
    };
    runtime.define("host", "check", check).unwrap();

    let context = runtime.attach().unwrap();
    for _ in 0..TURNS {
        assert_eq!(call::<Text>(&context, "Imports::Catch", 5), "5");
        assert_eq!(call::<Text>(&context, "Imports::Catch", 0), "ExternalException: no zero 1");
        assert_eq!(call::<Text>(&context, "Imports::Catch", 1), "ArgumentNullException: no 1 1");
        let refusal = "MissingMethodException: The host cannot throw 'System.String', as it is no exception with a \
                       constructor from a message and an inner exception: no two 1";
        assert_eq!(call::<Text>(&context, "Imports::Catch", 2), refusal);
        assert_eq!(
            thrown(try_call::<i32>(&context, "Imports::Check", 0)),
            "System.Runtime.InteropServices.ExternalException: no zero"
        );
    }
    let failure = |name| thrown(try_call::<()>(&context, name, ()));
    assert!(
        failure("Imports::NoLibrary").starts_with("System.DllNotFoundException: Unable to load shared library 'libc'")
    );
    assert!(
        failure("Imports::Missing")
            .starts_with("System.EntryPointNotFoundException: Unable to find an entry point named 'Missing'")
    );
    let mismatch = thrown(try_call::<i64>(&context, "Imports::WrongTypes", (1_i64, 2_i64)));
    assert!(
        mismatch.contains("MarshalDirectiveException: 'System.Int64 Guest.Imports::WrongTypes(")
            && mismatch.contains("`fn(i32, i32) -> i32`")
    );
    assert_eq!(
        thrown(try_call::<i32>(&context, "Imports::NullText", ())),
        "System.ArgumentException: Argument 1 of a host function is null."
    );

    drop(context);
    runtime.define("host", "Missing", || ()).unwrap();
    call::<()>(&runtime.attach().unwrap(), "Imports::Missing", ());
}

/// A library is asked for a function at its first call, and again only if it had none.
pub fn libraries(rig: &Rig) {
    let (meter, questions) = (rig.meter(), Arc::new(AtomicUsize::new(0)));
    let mut runtime = rig.start(&meter, EAGER);
    let counted = questions.clone();
    let defined = runtime.define_library("host", move |name, binder| {
        counted.fetch_add(1, SeqCst);
        match name {
            "add" => binder.bind(|a: i32, b: i32| a + b),
            "check" => Err(Error::from("out of order")),
            _ => Ok(()),
        }
    });
    defined.unwrap();
    assert_eq!(runtime.define_library("host", |_, _| Ok(())).unwrap_err().kind(), ErrorKind::Misuse);
    runtime.define("host", "count", |sum: i32, _: i32| sum + 1).unwrap();

    let context = runtime.attach().unwrap();
    assert_eq!((call::<i32>(&context, "Imports::CountOften", 3), questions.load(SeqCst)), (3, 0));
    (0..TURNS).for_each(|_| assert_eq!(call::<i32>(&context, "Imports::Add", (1, 2)), 3));
    assert!(thrown(try_call::<i64>(&context, "Imports::WrongTypes", (1_i64, 2_i64))).contains("MarshalDirective"));
    assert_eq!(questions.load(SeqCst), 1);
    assert_eq!(call::<Text>(&context, "Imports::Catch", 5), "ExternalException: out of order 1");
    let failure = |name| thrown(try_call::<()>(&context, name, ()));
    assert!(failure("Imports::Missing").starts_with("System.EntryPointNotFoundException"));
    assert!(failure("Imports::NoLibrary").starts_with("System.DllNotFoundException"));
    drop(context);
    drop(runtime);
    assert_eq!(Arc::strong_count(&questions), 1);
}

/// No two parameters alias against Rust's rules, and none can write what the guest passed as read-only.
pub fn aliases(rig: &Rig) {
    let meter = rig.meter();
    let mut runtime = rig.start(&meter, EAGER);
    define_basics(&mut runtime).unwrap();
    let copy = |from: &[u8], to: &mut [u8]| to[..from.len()].copy_from_slice(from);
    runtime.define("host", "swap_slices", |a: &mut [u8], b: &mut [u8]| a.swap_with_slice(b)).unwrap();
    runtime.define("host", "copy", copy).unwrap();
    runtime.define("host", "equal", |a: &[u8], b: &[u8]| a == b).unwrap();
    runtime.define("host", "swap_cells", |a: &Cell<u8>, b: &Cell<u8>| a.swap(b)).unwrap();
    runtime.define("host", "total", |bytes: &[u8], total: &Cell<u8>| total.set(bytes.iter().sum())).unwrap();
    runtime.define("host", "spell", move |to: &mut [u8], text: &str| copy(text.as_bytes(), to)).unwrap();
    runtime.define("host", "clear_part", |_: Object, part: &mut [u8]| part.fill(0)).unwrap();
    runtime.define("host", "area", |corner: Point| corner.x * corner.y).unwrap();

    let context = runtime.attach().unwrap();
    let attempt = |choice: i32| try_call::<Text>(&context, "Aliases::Try", choice);
    for _ in 0..TURNS {
        for (choice, bytes) in (0..).zip(["3012", "1230", "1212", "1231", "1230", "5230", "8230"]) {
            assert_eq!(attempt(choice).unwrap(), bytes, "case {choice}");
        }
        assert_eq!(attempt(16).unwrap(), "0000");
        for choice in (7..=11).chain([17]) {
            let refusal = "System.ArgumentException: Arguments 1 and 2 of a host function overlap, and it may write to \
                           one of them.";
            assert_eq!(thrown(attempt(choice)), refusal, "case {choice}");
        }
        assert!(thrown(attempt(12)).contains("Arguments 1 and 3 "));
        for refusal in (13..=15).map(|choice| thrown(attempt(choice))) {
            assert!(
                refusal.contains("MarshalDirectiveException") && refusal.contains("An `in` parameter"),
                "{refusal}"
            );
        }
    }
}

pub fn callbacks(rig: &Rig) {
    let meter = rig.meter();
    let mut runtime = rig.start(&meter, EAGER);
    let apply = |context: &Context, function: Object, value: i32| {
        context.method::<_, i32>(&function, "Invoke")?.call(context, (&function, value))
    };
    runtime.define("host", "apply", apply).unwrap();
    let call_back = |context: &Context, divisor: i32| {
        try_call::<i32>(context, "Imports::Collect", ())?;
        try_call::<i32>(context, "Faults::Divide", (0, divisor))
    };
    runtime.define("host", "call_back", call_back).unwrap();

    let context = runtime.attach().unwrap();
    for _ in 0..TURNS {
        assert_eq!(call::<i32>(&context, "Imports::Nested", 4), 5 + (1..=4).sum::<i32>());
        assert!(call::<bool>(&context, "Imports::KeepsIdentity", ()));
        let error = try_call::<i32>(&context, "Imports::DivideInHost", 0).unwrap_err();
        assert!(error.trace().contains("Faults.Quotient") && error.trace().contains("Imports.DivideInHost"), "{error}");
    }
}

/// Another thread collects while one is in the host, and while one has a context that it does not use.
pub fn blocking_import(rig: &Rig) {
    // The threads raise it in turn, so neither can miss the value that it waits for.
    let (meter, stage) = (rig.meter(), AtomicUsize::new(0));
    let mut runtime = rig.start(&meter, EAGER);
    let wait = || {
        let own = stage.fetch_add(1, SeqCst);
        rig.wait_until(|| stage.load(SeqCst) == own + 2);
    };
    runtime.define("host", "wait", wait).unwrap();
    define_basics(&mut runtime).unwrap();
    let (_idle, context) = (runtime.attach().unwrap(), runtime.attach().unwrap());
    let collect = || {
        let context = runtime.attach().unwrap();
        for turn in 0..=TURNS {
            rig.wait_until(|| stage.load(SeqCst) == 2 * turn + 1);
            let collections = if turn == TURNS { 30 } else { 1 };
            (0..collections).for_each(|_| _ = call::<i32>(&context, "Imports::Collect", ()));
            stage.fetch_add(1, SeqCst);
        }
    };
    rig.beside(collect, || {
        (0..TURNS).for_each(|_| call::<()>(&context, "Imports::Wait", ()));
        // The stops now meet this thread on its way out and in.
        let own = stage.fetch_add(1, SeqCst);
        while stage.load(SeqCst) != own + 2 {
            assert_eq!(call::<i32>(&context, "Imports::AddOften", 100), 4950);
        }
    });
}

/// The rig's guest is `jump.il`.
pub fn jumps(rig: &Rig) {
    let meter = rig.meter();
    let mut runtime = rig.start(&meter, EAGER);
    define_basics(&mut runtime).unwrap();
    let divide =
        |a: i32, b: i32| a.checked_div(b).ok_or_else(|| Error::exception("System.DivideByZeroException", "in Rust"));
    runtime.define("host", "divide", divide).unwrap();
    let context = runtime.attach().unwrap();
    for _ in 0..TURNS {
        assert_eq!(call::<i32>(&context, "Jumps::ToDivide", (12, 4)), 3);
        assert_eq!(call::<i32>(&context, "Jumps::Swapped", (4, 12)), 3);
        assert_eq!(call::<i32>(&context, "Jumps::ToLength", "four"), 4);
        assert_eq!([4, 0].map(|divisor| call::<i32>(&context, "Jumps::Caught", (12, divisor))), [3, -1]);
        assert_eq!(
            thrown(try_call::<i32>(&context, "Jumps::ToDivide", (1, 0))),
            "System.DivideByZeroException: in Rust"
        );
    }
}
