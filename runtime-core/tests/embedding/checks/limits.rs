//! A greedy guest meets each limit.

use super::host_functions::define_basics;
use super::rig::{Rig, call, counter, try_call};
use alloc::{format, vec};
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::SeqCst;

pub fn limits(rig: &Rig) {
    let mut meter = rig.meter();
    meter.is_quiet = true;
    {
        let runtime = rig.start(&meter, &["gc.heap_limit=4m", "threads.limit=3", "jit.background=false"]);
        let context = runtime.attach().unwrap();
        assert_eq!(
            try_call::<()>(&context, "Memory::Hoard", ()).unwrap_err().exception_type(),
            Some("System.OutOfMemoryException")
        );
        assert!(meter.held.load(SeqCst) < 16 << 20);
        // The runtime's own threads count too.
        assert!((2..=3).contains(&call::<i32>(&context, "Loops::StartThreads", 10)));
    }
    for (limit, outcome) in [("threads.stack_limit=1g", Ok(1000)), ("threads.stack_limit=2k", Err(Some(134)))] {
        let runtime = rig.start(&meter, &[limit]);
        let result = runtime.attach().and_then(|context| try_call::<i32>(&context, "Memory::Recurse", 1000));
        assert_eq!(result.map_err(|error| error.exit_status()), outcome);
    }
    {
        let runtime = rig.start(&meter, &["types.limit=512k"]);
        let context = runtime.attach().unwrap();
        assert_eq!(call::<i32>(&context, "Memory::Instantiate", 3), 3);
        let error = try_call::<i32>(&context, "Memory::Instantiate", 1000).unwrap_err();
        assert!(error.is_out_of_memory() || error.exit_status() == Some(134), "{error}");
        assert!(counter(&runtime, "types.bytes") <= 512 << 10);
    }
    let mut runtime = rig.start(&meter, &["jit.code_cache=64k", "jit.call_threshold=1", "jit.background=false"]);
    runtime.define("host", "check", |value: i32| if value == 0 { Err("zero") } else { Ok(value) }).unwrap();
    call::<runtime_core::Text>(&runtime.attach().unwrap(), "Imports::Catch", 0);
    assert!(counter(&runtime, "jit.code_cache_bytes") <= 64 << 10);
}

/// With a buffer, compiling asks the platform for less, and `MemStat` can be read at any time.
pub fn compile_memory(rig: &Rig) {
    const SIZE: usize = 96 << 10;
    let run = |has_buffer: bool| {
        let (meter, mut buffer) = (rig.meter(), vec![MaybeUninit::uninit(); SIZE]);
        let mut runtime =
            rig.start(&meter, &["compile_command=MemStat,Guest.*::*", "jit.call_threshold=1", "jit.background=false"]);
        define_basics(&mut runtime).unwrap();
        if has_buffer {
            runtime.set_compile_buffer(&mut buffer);
        }
        assert_eq!(runtime.compile_statistics().iter().count(), 0);
        call::<i32>(&runtime.attach().unwrap(), "Memory::Work", "text");

        let (statistics, compiled) = (runtime.compile_statistics(), counter(&runtime, "jit.methods"));
        let has_work = statistics.iter().any(|row| row.method() == "Guest.Memory::Work" && row.succeeded());
        assert_eq!(has_work, compiled > 0, "{statistics}");
        assert!(statistics.iter().is_sorted_by_key(|row| core::cmp::Reverse(row.peak_bytes())));
        assert!(!has_buffer || counter(&runtime, "jit.arena_peak_bytes") <= SIZE as u64);
        (meter.allocations.load(SeqCst), compiled as usize)
    };
    let ((with, _), (without, compiled)) = (run(true), run(false));
    assert!(
        with + compiled / 2 <= without,
        "{with} allocations with a buffer, and {without} for {compiled} methods without"
    );
    buffer_serves_all_of_a_compilation(rig);
}

/// Working memory is what comes back, and none may: not for lowering a callee, loading a type or matching a name.
fn buffer_serves_all_of_a_compilation(rig: &Rig) {
    let (meter, mut buffer) = (rig.meter(), vec![MaybeUninit::uninit(); 96 << 10]);
    let options = ["mode=tiered", "jit.call_threshold=2", "jit.background=false", "compile_command=MemLimit,*.*,1m"];
    let mut runtime = rig.start(&meter, &options);
    runtime.set_compile_buffer(&mut buffer);
    let context = runtime.attach().unwrap();
    let inlines = context.function::<bool, i32>("Guest.Memory::Inlines").unwrap();
    let call_and_count = || {
        assert_eq!(inlines.call(&context, false).unwrap(), 0);
        (counter(&runtime, "jit.methods"), counter(&runtime, "lower.methods"), meter.releases.load(SeqCst))
    };
    let ((compiled, lowered, released), after) = (call_and_count(), call_and_count());
    let has_compiler = rig.platform.code_memory().is_some();
    assert_eq!((after.0 > compiled, after.1 > lowered, after.2), (has_compiler, has_compiler, released));
}

/// Each round's messages take several KiB, which would show if they were kept.
pub fn failed_look_ups(rig: &Rig) {
    let meter = rig.meter();
    let runtime = rig.start(&meter, &[]);
    let context = runtime.attach().unwrap();
    let fail = |round: u32| {
        for name in [
            format!("Guest.N{round:04000}::Add"),
            format!("Guest.Values+N{round:04000}::Add"),
            format!("Guest.Values, N{round:04000}::Add"),
        ] {
            assert!(
                context.function::<(), ()>(&name).unwrap_err().message().starts_with("Could not load type 'Guest.")
            );
        }
        assert!(call::<i32>(&context, "Refusals::MessageLength", ()) > 4000);
    };
    fail(0);
    let before = counter(&runtime, "types.bytes");
    (1..200).for_each(fail);
    let growth = counter(&runtime, "types.bytes") - before;
    assert!(growth < 512 << 10, "{growth} bytes were kept");
}
