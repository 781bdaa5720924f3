//! `cilica check`.

use std::path::{Path, PathBuf};

use crate::support::*;

const HOST: &str = r#"
    static class Host {
        [System.Runtime.InteropServices.DllImport("host")] public static extern void Live();
        [System.Runtime.InteropServices.DllImport("host")] public static extern void AlsoLive();
        [System.Runtime.InteropServices.DllImport("host")] public static extern void Dead();
    }"#;

fn unsupported_apis(source: &str) -> Vec<String> {
    let image = TOOLCHAIN.pack(Folder::new().write("checked.cs", source)).unwrap();
    TOOLCHAIN.check(image).unwrap().iter().map(|finding| finding.api().to_owned()).collect()
}

#[test]
fn a_finding_is_one_line_and_its_chain_comes_on_request() {
    let folder = Folder::new();
    folder.write("settings.cs", "Console.Write(Settings.Load());\nstatic class Settings {\n  public static object Load() =>\n    System.Diagnostics.Process.Start(\"x\"); }");
    let summary = "System.Diagnostics.Process.Start, reached from ./settings.cs:line 4, needs the native library libSystem.Native\n";
    let output = folder.cilica(&["check", "settings.cs"]);
    assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stdout)), (Some(1), summary));

    let output = folder.cilica(&["check", "settings.cs", "--chains"]);
    let report = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<_> = report.strip_prefix(summary).expect(&report).trim_start().lines().collect();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        lines[0].starts_with("System.Diagnostics.Process.Start ") && lines[0].ends_with("library libSystem.Native"),
        "{report}"
    );
    assert_eq!(
        lines[1..3],
        ["   called by Settings.Load in ./settings.cs:line 4", "   called by Program.<Main>$ in ./settings.cs:line 1"]
    );
    assert!(lines[3..].iter().all(|line| line.starts_with("   through ") || line.is_empty()), "{report}");
}

#[test]
fn every_way_of_reaching_a_method_counts_and_dead_code_does_not() {
    let source = r#"
        using System.Runtime.CompilerServices;
        using System.Runtime.InteropServices;
        static class Program {
            static async Task Main(string[] args) {
                ((IRun<int>)new Created()).Run(1);
                Action later = () => Host.ByDelegate();
                later();
                Generic<Value>();
                Console.Write(Lazy.Field);
                try { await Task.Yield(); Host.AfterAwait(); } catch (IOException) { Host.InHandler(); }
                if (args.Length == 9) Variable(__arglist(1));
                if (!RuntimeFeature.IsDynamicCodeSupported) Host.Dead();
                if (args.Length == 0 ? !RuntimeFeature.IsDynamicCodeSupported : args[0] == "") Host.AfterJoin();
            }
            static void Generic<T>() where T : IStatic => T.Run();
            static void Variable(__arglist) { }
            static void Uncalled() => Host.Dead();
            [ModuleInitializer] internal static void Start() => Host.InModule();
        }
        interface IRun<T> { void Run(T value); }
        interface IStatic { static abstract void Run(); }
        class Created : IRun<int> { void IRun<int>.Run(int value) => Host.ByInterface(); public virtual void Other() => Host.Dead(); }
        class NeverCreated : IRun<int> { public void Run(int value) => Host.Dead(); }
        struct Value : IStatic { public static void Run() => Host.ByConstraint(); }
        static class Lazy { public static int Field = Host.InInitializer(); }
        static class Host { IMPORTS }"#;
    let live = [
        "AfterAwait",
        "AfterJoin",
        "ByConstraint",
        "ByDelegate",
        "ByInterface",
        "InHandler",
        "InInitializer",
        "InModule",
    ];
    let imports =
        live.iter().chain(&["Dead"]).map(|name| format!("[DllImport(\"host\")] public static extern int {name}();"));
    let expected: Vec<_> = live.iter().map(|name| format!("Host.{name}")).chain(["Program.Variable".into()]).collect();
    assert_eq!(unsupported_apis(&source.replace("IMPORTS", &imports.collect::<String>())), expected);
}

#[test]
fn native_libraries_are_found() {
    let source = r#"
        System.Security.Cryptography.Shake128.HashData(new byte[1], 1);
        new System.IO.Pipes.AnonymousPipeServerStream();
        new System.Reflection.Emit.DynamicMethod("f", null, null);
        Console.Write(Path.Combine("a", "b"));"#;
    let found = unsupported_apis(source);
    for api in ["Shake128.HashData", "AnonymousPipeServerStream..ctor"] {
        assert!(found.iter().any(|found| found.ends_with(api)), "{found:?}");
    }
    assert!(
        !found.iter().any(|api| ["Path", "MemoryStream", "Console", "Emit"].iter().any(|fine| api.contains(fine))),
        "{found:?}"
    );
}

#[test]
fn hardware_tests_fold_as_they_do_in_the_runtime() {
    let source = r#"
        using System.Runtime.Intrinsics;
        if (Vector128.IsHardwareAccelerated) Host.Live(); else Host.Dead();
        if (System.Numerics.Vector.IsHardwareAccelerated) Host.AlsoLive();
        if (Vector256.IsHardwareAccelerated || System.Runtime.Intrinsics.Arm.AdvSimd.Arm64.IsSupported) Host.Dead();
        Console.Write(System.Net.Quic.QuicListener.IsSupported);"#;
    assert_eq!(unsupported_apis(&(source.to_owned() + HOST)), ["Host.AlsoLive", "Host.Live"]);
}

#[test]
fn generic_code_is_checked_as_it_is_instantiated() {
    let source = r#"
        Store<int>();
        static void Store<T>() { if (typeof(T) == typeof(int)) Host.Live(); else Host.Dead(); }"#;
    assert_eq!(unsupported_apis(&(source.to_owned() + HOST)), ["Host.Live"]);
}

#[test]
fn a_library_is_checked_from_its_public_methods() {
    let source = r#"
        public interface IOwn { static abstract int Size { get; } }
        public struct Own : IOwn { public static int Size => 1; }
        public class Box<T> where T : System.Numerics.INumber<T> {
            public void Drop<U>(T value) where U : IOwn { Console.Write(value + value); Console.Write(U.Size); Host.Live(); }
            void Hidden() => Host.Dead();
        }"#;
    let image = TOOLCHAIN.pack_library(Folder::new().write("library.cs", source.to_owned() + HOST)).unwrap();
    let findings = TOOLCHAIN.check(image).unwrap();
    assert_eq!(Vec::from_iter(findings.iter().map(|finding| finding.api())), ["Host.Live"]);
}

fn corpus(group: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/programs").join(group);
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| ["cs", "fs", "il"].iter().any(|kind| path.extension().is_some_and(|it| it == *kind))).collect()
}

fn assert_quiet(programs: &[PathBuf]) {
    assert!(!programs.is_empty());
    for (program, image) in programs.iter().zip(TOOLCHAIN.pack_all(programs)) {
        if let Some(finding) = TOOLCHAIN.check(image.unwrap()).unwrap().first() {
            panic!("{}: {finding}", program.display());
        }
    }
}

#[test]
fn the_ladder_is_quiet() {
    assert_quiet(&corpus("ladder"));
}

#[test]
fn what_the_services_supply_is_no_finding() {
    let source = r#"
        File.WriteAllText("x", $"{new FileInfo("x") { IsReadOnly = false }.Length} {File.ReadAllText("y")}");
        using var packed = new System.IO.Compression.ZLibStream(File.Create("z"), System.IO.Compression.CompressionMode.Compress);
        packed.Write(System.Security.Cryptography.SHA256.HashData(new byte[1]));"#;
    assert_eq!(unsupported_apis(source), [""; 0]);
}

/// The projects are left out: their third-party libraries do hold calls to code generation.
#[test]
#[ignore = "long"]
fn the_rest_of_the_corpus_is_quiet() {
    assert_quiet(&["apps", "language", "mechanisms", "reports"].map(corpus).concat());
}
