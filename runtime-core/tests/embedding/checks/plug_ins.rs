//! Assemblies that arrive while the guest runs.

use super::rig::{Rig, call, counter, try_call};
use alloc::string::ToString;
use runtime_core::{Context, Error, ErrorKind, Object, Text};

pub fn plug_ins(rig: &Rig) {
    const TURNS: i32 = 20_000;
    let meter = rig.meter();
    let mut runtime = rig.start(&meter, &["jit.background=false"]);
    let swap = |context: &Context, turn: i32| -> Result<(), Error> {
        if turn == TURNS - 10 {
            let clock = context.load(rig.plug_in)?.function::<(), Object>("Plug.In::.ctor")?.call(context, ())?;
            try_call::<()>(context, "Clocks::Use", &clock)?;
        }
        Ok(())
    };
    runtime.define("host", "swap", swap).unwrap();
    let context = runtime.attach().unwrap();

    // The loop has been compiled for the one clock that there was, and is waiting for the host when another comes.
    assert_eq!(call::<i64>(&context, "Clocks::Now", ()), 1);
    assert_eq!(call::<i64>(&context, "Clocks::Sum", TURNS), i64::from(TURNS) - 10 + 10 * 1000);
    let patched = counter(&runtime, "deopt.frames_shared") + counter(&runtime, "deopt.frames_own_stub");
    assert_eq!(patched > 0, counter(&runtime, "jit.methods") > 0);

    // Each load has statics of its own.
    let again = context.load(rig.plug_in).unwrap();
    assert_eq!(again.name(), "plug_in");
    assert_eq!(again.function::<(), Text>("Plug.In::Describe").unwrap().call(&context, ()).unwrap(), "loaded 1");
    assert_eq!(call::<Text>(&context, "Clocks::Load", rig.plug_in), "loaded 1");
    let power = context.function::<(), Text>("Plug.In::Power").unwrap().call(&context, ()).unwrap();
    assert_eq!(power.to_string(), (1_u128 << 70).to_string());

    let before = counter(&runtime, "types.bytes");
    for damaged in [&[][..], b"MZ", &rig.plug_in[..1000], &rig.plug_in[1..]] {
        assert_eq!(context.load(damaged).unwrap_err().kind(), ErrorKind::BadImage);
    }
    assert!(counter(&runtime, "types.bytes") <= before + (64 << 10));
    let error = try_call::<Text>(&context, "Clocks::Load", &b"no assembly"[..]).unwrap_err();
    assert_eq!(error.exception_type(), Some("System.BadImageFormatException"));
}

pub fn unloaded_plug_ins(rig: &Rig) {
    const TURNS: i32 = 20_000;
    let meter = rig.meter();
    let mut runtime = rig.start(&meter, &["jit.background=false"]);
    runtime.define("host", "swap", |_: &Context, _: i32| -> Result<(), Error> { Ok(()) }).unwrap();
    let context = runtime.attach().unwrap();
    let own = context.function::<(), Object>("Guest.Clocks+Own::.ctor").unwrap().call(&context, ()).unwrap();

    let mut held = [0; 4];
    for held in &mut held {
        let plug_in = context.load_collectible(rig.plug_in).unwrap();
        assert_eq!(plug_in.name(), "plug_in");
        let describe = plug_in.function::<(), Text>("Plug.In::Describe").unwrap();
        assert_eq!(describe.call(&context, ()).unwrap(), "loaded 1");

        // The guest's loop is compiled with the plug-in's clock inlined.
        let clock = plug_in.function::<(), Object>("Plug.In::.ctor").unwrap().call(&context, ()).unwrap();
        call::<()>(&context, "Clocks::Use", &clock);
        assert_eq!(call::<i64>(&context, "Clocks::Sum", TURNS), i64::from(TURNS) * 1000);
        call::<()>(&context, "Clocks::Use", &own);
        drop(clock);

        assert!(plug_in.unload(&context).unwrap());
        assert_eq!(describe.call(&context, ()).unwrap_err().kind(), ErrorKind::Misuse);
        assert_eq!(call::<i64>(&context, "Clocks::Sum", 10), 10);
        *held = counter(&runtime, "types.bytes");
    }
    assert_eq!(counter(&runtime, "unload.loaders"), 4);
    assert!(held[3] <= held[1] + (64 << 10), "{held:?}");

    // One object keeps all of it, and its functions go on working.
    let plug_in = context.load_collectible(rig.plug_in).unwrap();
    let describe = plug_in.function::<(), Text>("Plug.In::Describe").unwrap();
    let clock = plug_in.function::<(), Object>("Plug.In::.ctor").unwrap().call(&context, ()).unwrap();
    assert!(!plug_in.unload(&context).unwrap());
    assert_eq!(describe.call(&context, ()).unwrap(), "loaded 1");
    assert_eq!(clock.type_name().to_string(), "Plug.In");
    assert_eq!(context.load_collectible(b"MZ").unwrap_err().kind(), ErrorKind::BadImage);
}
