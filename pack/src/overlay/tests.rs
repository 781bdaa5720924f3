use cilica_metadata::MethodDef;

use super::*;
use crate::names::describe_method;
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

#[test]
fn a_hook_that_disagrees_with_the_interface_fails_the_build() {
    let toolchain = Toolchain::new(Install::Allowed);
    let spoil = |text: &str| text.replace("partial void RunThread(nint handle)", "partial void RunThread(int handle)");
    let texts: Vec<_> = SOURCES.iter().map(|(_, text)| spoil(text)).chain([interface::source()]).collect();
    let names = SOURCES.iter().map(|&(name, _)| name).chain([interface::FILE_NAME]);
    let sources: Vec<_> = names.zip(texts.iter().map(String::as_str)).collect();
    let result = Overlay::from_sources(toolchain.compiler(None).unwrap(), toolchain.library().unwrap(), &sources);
    let message = result.err().unwrap().to_string();
    assert!(message.contains("Hooks.RunThread(nint)"), "{message}");
}
