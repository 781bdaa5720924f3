//! The checks of the public API, on the build machine's interpreter. `cargo xtask test` runs them on QEMU too.

extern crate alloc;

#[allow(dead_code, unused_imports, reason = "only the emulator can count instructions")]
mod checks;
mod soundness;

use checks::Rig;
use cilica_base::CountingAllocator;
use cilica_metadata::image::Image;
use cilica_pack::{Install, Toolchain};
use runtime_core::{HostPlatform, Options, Runtime, Text};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

fn pack(file: &str) -> Vec<u8> {
    let source = format!("{}/tests/embedding/{file}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read(Toolchain::new(Install::Allowed).pack_library(source).unwrap_or_else(|error| panic!("{error}")))
        .unwrap()
}

static GUEST: LazyLock<Vec<u8>> = LazyLock::new(|| pack("guest.cs"));
static PLUG_IN: LazyLock<Vec<u8>> = LazyLock::new(|| pack("plug_in.cs"));

fn with_rig(check: fn(&Rig)) {
    let (platform, options) = (HostPlatform::default(), Options::default());
    let rig = Rig { platform: &platform, options: &options, guest: &GUEST, plug_in: &PLUG_IN, is_thorough: false };
    HostPlatform::on_stack(16 << 20, || check(&rig)).unwrap();
}

macro_rules! tests {
    ($($name:ident,)*) => {$(
        #[test]
        fn $name() {
            with_rig(checks::$name);
        }
    )*};
}

with_checks!(tests);

fn main_assembly(image: &[u8]) -> &[u8] {
    let image = Image::parse(image).unwrap();
    image.assembly(image.main()).unwrap().bytes()
}

#[test]
fn a_dll_is_a_plug_in_that_brings_no_library() {
    with_rig(|rig| {
        rig.with_context(&[], |context| {
            let plug_in = context.load(main_assembly(rig.plug_in)).unwrap();
            let call = |name| plug_in.function::<(), String>(name)?.call(context, ());
            assert_eq!(call("Plug.In::Describe").unwrap(), "loaded 1");
            assert!(call("Plug.In::Power").unwrap_err().message().contains("'System.Runtime.Numerics'"));
        });
    });
}

#[test]
fn a_truncated_dll_is_refused() {
    with_rig(|rig| {
        rig.with_context(&[], |context| {
            let file = main_assembly(rig.plug_in);
            assert!((0..file.len() / 2).step_by(97).all(|length| context.load(&file[..length]).is_err()));
        });
    });
}

#[test]
fn a_thread_of_the_hosts_own_recurses_as_deep_as_its_stack_allows() {
    let recurse = || {
        let (platform, options) = (HostPlatform::default(), Options::default());
        let rig = Rig { platform: &platform, options: &options, guest: &GUEST, plug_in: &[], is_thorough: false };
        rig.with_context(&[], |context| {
            let recurse = context.function::<i32, i32>("Guest.Memory::Recurse").unwrap();
            assert_eq!(recurse.call(context, DEPTH).unwrap(), DEPTH);
        });
    };
    // Without optimization, an interpreted call takes many kilobytes.
    const DEPTH: i32 = 2000;
    std::thread::Builder::new().stack_size(64 << 20).spawn(recurse).unwrap().join().unwrap();
}

#[test]
fn il_jumps_to_a_host_function() {
    let (platform, image) = (HostPlatform::default(), pack("jump.il"));
    checks::jumps(&Rig {
        platform: &platform,
        options: &Options::default(),
        guest: &image,
        plug_in: &[],
        is_thorough: false,
    });
}

#[test]
fn what_needs_an_absent_service_throws_by_name_and_a_probe_answers() {
    let (platform, image) = (HostPlatform::default(), pack("no_services.cs"));
    let rig =
        Rig { platform: &platform, options: &Options::default(), guest: &image, plug_in: &[], is_thorough: false };
    let check = |context: &runtime_core::Context| {
        let call = |name: &str| context.function::<(), String>(&format!("Bare::{name}")).unwrap().call(context, ());
        for (name, api, service) in [
            ("Read", "System.IO.File.ReadAllText", "files"),
            ("Open", "The constructor of System.IO.FileStream", "files"),
            ("Length", "System.IO.FileInfo.Length", "files"),
            ("Hash", "System.Security.Cryptography.SHA256.HashData", "cryptography"),
            ("Sign", "System.Security.Cryptography.ECDsa.Create", "cryptography"),
            ("Seal", "The constructor of System.Security.Cryptography.AesGcm", "cryptography"),
            ("Compress", "The constructor of System.IO.Compression.GZipStream", "compression"),
            ("Expand", "The constructor of System.IO.Compression.GZipStream", "compression"),
            ("Listen", "The constructor of System.Net.Sockets.Socket", "network"),
        ] {
            let expected = format!(
                "{api} is not supported on this platform. It needs the service 'cilica.{service}', which this host does \
                 not supply."
            );
            let error = call(name).unwrap_err();
            assert_eq!(error.exception_type(), Some("System.PlatformNotSupportedException"));
            assert_eq!(error.message(), expected);
        }
        assert_eq!(call("Probe").unwrap(), "False False False '' UTC 4");
    };
    HostPlatform::on_stack(16 << 20, || rig.with_context(&[], check)).unwrap();
}

/// A host may freeze a thread anywhere. Here that is each time it asks for pages, with whatever locks it then holds.
#[test]
fn reports_wait_for_no_frozen_thread() {
    with_rig(|rig| {
        let (is_watched, is_frozen, reports) = (AtomicBool::new(false), AtomicBool::new(false), AtomicUsize::new(0));
        let freeze = || {
            is_frozen.store(is_watched.load(SeqCst), SeqCst);
            rig.wait_until(|| !is_frozen.load(SeqCst));
        };
        let mut meter = rig.meter();
        (meter.on_allocation, meter.has_threads) = (&freeze, false);
        let mut runtime = rig.start(&meter, &[]);
        checks::define_basics(&mut runtime).unwrap();
        let is_due = || is_frozen.load(SeqCst) || !is_watched.load(SeqCst);
        let report = || {
            while is_watched.load(SeqCst) {
                rig.wait_until(is_due);
                assert!(runtime.counters().get("types.bytes") > Some(0) && runtime.describe_code(0).is_none());
                reports.fetch_add(is_frozen.swap(false, SeqCst).into(), SeqCst);
            }
        };
        is_watched.store(true, SeqCst);
        rig.beside(report, || {
            let context = runtime.attach().unwrap();
            context.function::<&str, i32>("Guest.Memory::Work").unwrap().call(&context, "text").unwrap();
            is_watched.store(false, SeqCst);
        });
        assert!(reports.load(SeqCst) > 10);
    });
}

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

#[test]
fn the_runtime_never_uses_the_global_allocator() {
    with_rig(|rig| {
        let mut meter = rig.meter();
        meter.has_threads = false;
        let before = ALLOCATOR.allocations();
        let mut runtime = Runtime::new(&meter, Options::default(), rig.guest).unwrap();
        checks::define_basics(&mut runtime).unwrap();
        let context = runtime.attach().unwrap();
        context.function::<&str, i32>("Guest.Memory::Work").unwrap().call(&context, "text").unwrap();
        context.function::<(i32, i32), i32>("Guest.Faults::Divide").unwrap().call(&context, (1, 0)).unwrap_err();
        context.load(rig.plug_in).unwrap().function::<(), Text>("Plug.In::Power").unwrap().call(&context, ()).unwrap();
        assert_eq!(ALLOCATOR.allocations(), before);
    });
}
