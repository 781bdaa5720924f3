//! Calls into the guest.

use super::rig::{Rig, call, thrown, try_call};
use alloc::string::ToString;
use alloc::vec::Vec;
use core::cell::Cell;
use runtime_core::{ErrorKind, Object, Text};

runtime_core::plain! {
    #[derive(Debug, Default, PartialEq)]
    pub struct Point { pub x: i32, pub y: i32 }

    #[derive(Debug, PartialEq)]
    struct Size { width: f32, height: f32 }

    #[derive(Debug, Default, PartialEq)]
    pub struct Packet { pub kind: u8, pub at: Point, pub samples: [i16; 3], pub scale: f64 }
}

/// Enough calls to reach compiled code.
pub const TURNS: usize = 3;
pub const EAGER: &[&str] = &["jit.call_threshold=2", "jit.background=false"];

pub fn numbers(rig: &Rig) {
    rig.with_context(EAGER, |context| {
        for turn in 1..=TURNS as i32 {
            assert_eq!(call::<i32>(context, "Values::Initialized", ()), 1);
            assert_eq!(call::<i32>(context, "Values::Turn", ()), turn);
            assert_eq!(call::<i32>(context, "Values::Add", (2, -5)), -3);
            assert_eq!(call::<f64>(context, "Values::Add", (0.5, 0.25)), 0.75);
            let all = (-1_i8, 255_u8, -300_i16, 0xffff_u16, -1_i16, u32::MAX, -7_isize, true);
            assert_eq!(call::<i64>(context, "Values::Widen", all), -1 + 255 - 300 + 0xffff - 1 + 0xffff_ffff - 7 + 1);
            assert_eq!(call::<f32>(context, "Values::Mix", (1.5_f32, 4_i64, 0.25, -8)), 4.0);
            assert_eq!(call::<i8>(context, "Values::Negate", 100_i8), -100);
            assert_eq!([4_u64, 5].map(|value| call::<bool>(context, "Values::IsEven", value)), [true, false]);

            assert_eq!(call::<Point>(context, "Values::Swap", Point { x: 1, y: -2 }), Point { x: -2, y: 1 });
            let size = Size { width: 1.5, height: 2.0 };
            assert_eq!(call::<Size>(context, "Values::Double", size), Size { width: 3.0, height: 4.0 });
            let packet = Packet { kind: 1, at: Point { x: 9, y: 0 }, samples: [6, 7, 8], scale: 0.5 };
            let next = Packet { kind: 2, at: Point { x: 9, y: 3 }, samples: [6, 7, 4], scale: 3.0 };
            assert_eq!(call::<Packet>(context, "Values::Next", packet), next);
        }
        let abs = context.function::<i64, i64>("System.Math::Abs").unwrap();
        assert_eq!(abs.call(context, -4).unwrap(), 4);
    });
}

pub fn texts_and_buffers(rig: &Rig) {
    rig.with_context(EAGER, |context| {
        let greet = context.function::<&str, Text>("Guest.Values::Greet").unwrap();
        for turn in 0..TURNS {
            let name = ["𝄞", &turn.to_string()].concat();
            assert_eq!(greet.call(context, &name).unwrap().to_string(), ["Grüß ", &name].concat());
            assert!(call::<Option<Text>>(context, "Values::Greet", None::<&str>).is_none());
            assert_eq!(call::<Text>(context, "Values::Greet", &context.text(7).unwrap()), "Grüß 7");

            let bytes = [1_u8, 2, 3];
            assert_eq!(call::<*const u8>(context, "Values::Address", &bytes[1..]), &raw const bytes[1]);
            let (mut to, from) = ([0; 2], [Point { x: 0, y: 2 }, Point { x: 0, y: 3 }]);
            call::<()>(context, "Values::Scale", (&mut to[..], 10, &from[..]));
            assert_eq!(to, [20, 30]);
            let (point, distance) = (Cell::new(Point { x: 3, y: 4 }), Cell::new(0));
            call::<()>(context, "Values::Move", (&point, &distance));
            assert_eq!((point.get(), distance.get()), (Point { x: 0, y: 4 }, 7));

            let array = call::<Object>(context, "Values::Bytes", 3);
            assert_eq!(array.elements::<u8>().unwrap().collect::<Vec<_>>(), [3, 3, 3]);
            assert!(array.elements::<i8>().is_none());
        }
        assert!(
            thrown(try_call::<Text>(context, "Values::Greet", None::<&str>))
                .starts_with("System.NullReferenceException")
        );
    });
}

pub fn objects(rig: &Rig) {
    rig.with_context(EAGER, |context| {
        let step = context.function::<(&Object, i32), i32>("Guest.Counter::Step").unwrap();
        let (plain, doubling) =
            (call::<Object>(context, "Counter::.ctor", 10), call::<Object>(context, "Counter::Doubling", ()));
        assert_eq!(doubling.type_name().to_string(), "Guest.Counter+Twice");
        for turn in 1..=TURNS as i32 {
            call::<i32>(context, "Imports::Collect", ());
            assert_eq!(
                [&plain, &doubling].map(|counter| step.call(context, (counter, 1)).unwrap()),
                [10 + turn, 2 * turn]
            );
        }

        let adder = call::<Object>(context, "Counter::Adder", 5);
        assert_eq!(context.method::<_, i32>(&adder, "Invoke").unwrap().call(context, (&adder, 2)).unwrap(), 7);
        let boxed = call::<Object>(context, "Counter::Box", 42);
        let to_string = context.method::<&Object, Text>(&boxed, "ToString").unwrap();
        assert_eq!(to_string.call(context, &boxed).unwrap(), "42");

        assert!(thrown(to_string.call(context, &adder)).starts_with("System.InvalidCastException"));
        assert!(thrown(try_call::<i32>(context, "Counter::Read", &adder)).starts_with("System.InvalidCastException"));
        let on_null = try_call::<i32>(context, "Counter::Step", (None::<&Object>, 1));
        assert!(thrown(on_null).starts_with("System.NullReferenceException"));

        let watched: Vec<_> = (0..50).map(|_| call::<Object>(context, "Memory::Watched", ())).collect();
        let kept: Vec<_> = watched.iter().map(|object| object.keep().unwrap()).collect();
        assert!(context.restore(&kept[0]).unwrap() == watched[0] && watched[0] != plain);
        drop(watched);
        assert_eq!(call::<i32>(context, "Memory::Survivors", ()), 50);
        kept.into_iter().for_each(|kept| context.release(kept).unwrap());
        // The scan of a stack is conservative, so a stale word may keep a few.
        assert!(call::<i32>(context, "Memory::Survivors", ()) < 5);
    });
}

pub fn wrong_look_ups(rig: &Rig) {
    runtime_core::plain! {
        struct Floats { x: f32, y: f32 }
        struct Longer { x: i32, y: i32, z: i32 }
    }
    rig.with_context(&[], |context| {
        for name in ["Add", "Guest.Values::Subtract", "Guest.Nothing::Add", "Guest.Values, Other::Add", "::", "[::x"] {
            assert_eq!(context.function::<(), ()>(name).unwrap_err().kind(), ErrorKind::NotFound, "{name}");
        }
        let error = context.function::<(i32, u32), i32>("Guest.Values::Add").unwrap_err();
        let expected = "no Guest.Values::Add takes `(i32, u32)` and returns `i32`. There is:
  System.Int32 Guest.Values::Add(System.Int32, System.Int32)
  System.Double Guest.Values::Add(System.Double, System.Double)";
        assert_eq!((error.kind(), error.message()), (ErrorKind::WrongSignature, expected));
        for error in [
            context.function::<(i32, i32), ()>("Guest.Values::Add").unwrap_err(),
            context.function::<(i32, bool), i32>("Guest.Values::Add").unwrap_err(),
            context.function::<i32, i32>("Guest.Values::Add").unwrap_err(),
            context.function::<Floats, Point>("Guest.Values::Swap").unwrap_err(),
            context.function::<Point, Longer>("Guest.Values::Swap").unwrap_err(),
            context.function::<i64, Point>("Guest.Values::Swap").unwrap_err(),
            context.function::<(&[i32], i32, &[Point]), ()>("Guest.Values::Scale").unwrap_err(),
            context.function::<i32, i32>("Guest.Counter::Step").unwrap_err(),
            context.function::<(), Object>("System.TimeProvider::.ctor").unwrap_err(),
        ] {
            assert_eq!(error.kind(), ErrorKind::WrongSignature, "{error}");
        }
    });
}

pub fn exceptions(rig: &Rig) {
    rig.with_context(EAGER, |context| {
        for _ in 0..TURNS {
            let error = try_call::<i32>(context, "Faults::Divide", (1, 0)).unwrap_err();
            assert_eq!(thrown::<()>(Err(error)), "System.DivideByZeroException: Attempted to divide by zero.");
            let frames: Vec<_> = error.trace().lines().map(|line| line.split('(').next().unwrap()).collect();
            assert_eq!(frames, ["   at Guest.Faults.Quotient", "   at Guest.Faults.Divide"]);
            assert_eq!(call::<i32>(context, "Faults::Divide", (6, 3)), 3);
        }

        let long = try_call::<()>(context, "Faults::Throw", 5000).unwrap_err();
        assert!(long.message().ends_with("éé...") && long.trace().contains("Guest.Faults.Throw"));
        let exception = context.exception(&long).unwrap();
        assert_eq!(call_message(context, &exception).utf16().len(), 5000);

        assert_eq!(thrown(try_call::<()>(context, "Faults::ThrowRudely", ())), "Guest.Faults+Rude: stored");
        assert!(context.exception(&long).is_none());
        let wrapped = try_call::<i32>(context, "Faults::UseBroken", ()).unwrap_err().to_string();
        assert!(
            wrapped.starts_with("System.TypeInitializationException")
                && wrapped.contains("\n ---> System.FormatException: the cause\n")
        );

        assert_eq!(try_call::<()>(context, "Faults::Exit", 9).unwrap_err().exit_status(), Some(9));
        assert_eq!(try_call::<i32>(context, "Values::Add", (1, 2)).unwrap_err().exit_status(), Some(9));
    });
}

fn call_message<'r>(context: &runtime_core::Context<'r>, exception: &Object<'_>) -> Text<'r> {
    context.method::<_, Text>(exception, "get_Message").unwrap().call(context, exception).unwrap()
}
