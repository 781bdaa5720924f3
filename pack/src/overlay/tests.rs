use std::fs;

use cilica_metadata::{MethodDef, TypeDef, flags};

use super::*;
use crate::names::{describe_method, full_name};
use crate::{Install, Toolchain};

const ATTRIBUTE: &str = r#"
    global using System;
    global using Cilica;
    namespace Cilica;
    [AttributeUsage(AttributeTargets.All, AllowMultiple = true)]
    sealed class OverridesAttribute : Attribute
    {
        public OverridesAttribute(Type target) { }
        public OverridesAttribute(string target) { }
    }"#;

fn build(toolchain: &Toolchain, source: &str) -> Result<Overlay> {
    Overlay::from_sources(toolchain.compiler(None)?, toolchain.library()?, &[("A.cs", ATTRIBUTE), ("B.cs", source)])
}

fn targets(toolchain: &Toolchain, overlay: &Overlay, name: &str) -> Vec<String> {
    let file = files::read(&toolchain.library().unwrap().stripped(name)).unwrap();
    let assembly = Assembly::parse(&file).unwrap();
    let bindings = overlay.bindings(name).unwrap();
    let rows = bindings.as_chunks().0.iter().step_by(2).map(|&row| MethodDef(u32::from_le_bytes(row)));
    let mut targets: Vec<_> = rows.map(|row| describe_method(&assembly, row).unwrap()).collect();
    targets.sort();
    targets
}

#[test]
fn overrides_bind_by_name_and_signature() {
    let source = r#"
        extern alias System_Console;
        [Overrides(typeof(Math))] static class A { public static int Abs(int value) => Helper(); static int Helper() => 0; }
        [Overrides(typeof(Guid))] static class B { public static int GetHashCode(ref Guid self) => self._a; }
        [Overrides(typeof(System.Collections.Generic.List<>))]
        static class C<T>
        {
            public static void Add(System.Collections.Generic.List<T> self, T item) => self._size++;
            public static void Constructor(object self, int capacity) { }
            [Overrides("System.Collections.IList.get_IsFixedSize")] public static bool Fixed(object self) => true;
        }
        [Overrides(typeof(System_Console::System.Console))] static class D { public static int BufferWidth => 80; }
        [Overrides("System.SR")] static class E { public static string GetResourceString(string key) => key; }"#;
    let toolchain = Toolchain::new(Install::Allowed);
    let overlay = build(&toolchain, source).unwrap();
    let resources = "static System.String System.SR::GetResourceString(System.String)";
    assert_eq!(
        targets(&toolchain, &overlay, CORE_LIBRARY),
        [
            "System.Boolean System.Collections.Generic.List`1::System.Collections.IList.get_IsFixedSize()",
            "System.Int32 System.Guid::GetHashCode()",
            "System.Void System.Collections.Generic.List`1::.ctor(System.Int32)",
            "System.Void System.Collections.Generic.List`1::Add(!0)",
            "static System.Int32 System.Math::Abs(System.Int32)",
            resources,
        ]
    );
    let width = "static System.Int32 System.Console::get_BufferWidth()";
    assert_eq!(targets(&toolchain, &overlay, "System.Console"), [width, resources]);
}

#[test]
fn an_override_that_matches_nothing_or_has_a_rival_fails_the_build() {
    let source = r#"
        [Overrides(typeof(Math))] static class A { public static long Abs(int value) => 0; public static int Sign(int value) => 0; }
        [Overrides(typeof(Math))] static class B { public static int Sign(int value) => 1; }
        [Overrides(typeof(Guid))] static class C { public static int GetHashCode(Guid self) => 0; }
        [Overrides("System.Gone")] static class D { public static void Run() { } }"#;
    let message = build(&Toolchain::new(Install::Allowed), source).err().unwrap().to_string();
    for fault in [
        "`static System.Int64 A::Abs(System.Int32)` overrides nothing",
        "the library has `static System.Int32 System.Math::Abs(System.Int32)`",
        "both override `static System.Int32 System.Math::Sign(System.Int32)`",
        "C::GetHashCode(System.Guid)` overrides nothing",
        "D::Run()` overrides nothing",
    ] {
        assert!(message.contains(fault), "{message}");
    }
}

#[test]
fn a_warning_fails_the_build() {
    let error = build(&Toolchain::new(Install::Allowed), "static class A { static string Text() => null; }").err();
    assert!(error.unwrap().to_string().contains("B.cs(1,42): error CS8603"));
}

/// The methods that cross between the overlay and the runtime, and the enums whose values do.
fn interface_of(overlay: &Assembly<'_>) -> cilica_metadata::Result<Vec<String>> {
    let mut lines = Vec::new();
    for ty in overlay.rows::<TypeDef>().filter(|row| row.namespace() == Ok("Cilica")) {
        if matches!(ty.name()?, "Native" | "Intrinsics" | "Hooks") {
            for method in overlay.methods_of(ty.id)? {
                if overlay.row(method)?.flags() & flags::method::ACCESS_MASK == flags::method::PUBLIC {
                    lines.push(describe_method(overlay, method)?.replace("System.", ""));
                }
            }
        } else if overlay.type_is(ty.extends()?, "System", "Enum") {
            for field in overlay.fields_of(ty.id)? {
                let Some(constant) = overlay.constant_of(field.into()) else { continue };
                let value = constant.value()?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
                lines.push(format!("{}::{} = {value}", full_name(overlay, ty.id.into())?, overlay.row(field)?.name()?));
            }
        }
    }
    lines.sort();
    Ok(lines)
}

/// Images carry the hash of this record, so a stale record would let a runtime run an image that does not fit it.
#[test]
fn the_recorded_interface_is_the_overlays() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../runtime-core/metadata/src/image/interface.txt");
    let recorded = fs::read_to_string(&path).unwrap();
    let file = fs::read(Toolchain::new(Install::Allowed).overlay().unwrap().assembly()).unwrap();
    let comments = recorded.lines().filter(|line| line.starts_with('#')).map(str::to_owned);
    let lines = comments.chain(interface_of(&Assembly::parse(&file).unwrap()).unwrap());
    let current: String = lines.map(|line| line + "\n").collect();
    if current != recorded {
        fs::write(&path, current).unwrap();
        panic!("the interface has changed, and {} is now up to date: commit it", path.display());
    }
}
