//! A `runtimeconfig.json` beside a built assembly.

use crate::support::*;

const FILE: &str = "my app.runtimeconfig.json";

const PROGRAM: &str = r#"
    using System.Globalization;
    foreach (string name in (string[])["Site", "Größe", "Ratio", "List", "Absent"]) Console.Write($"{AppContext.GetData(name)};");
    Console.Write($"{AppContext.TryGetSwitch("Fast", out bool isFast) && isFast};");
    AppContext.SetData("Site", null);
    AppContext.SetSwitch("Fast", false);
    Console.Write($"{AppContext.GetData("Site") is null};{AppContext.TryGetSwitch("Fast", out isFast) && isFast};");
    ThreadPool.GetMinThreads(out int fewest, out _);
    ThreadPool.GetMaxThreads(out int most, out _);
    Console.Write($"{fewest};{most};{ThreadPool.SetMinThreads(1, 1)};");
    Console.Write($"{new CultureInfo("fr-FR").Name};{new ArgumentNullException().Message};");
    Console.Write(System.Text.Json.JsonSerializer.IsReflectionEnabledByDefault);"#;

/// As people save it: with a byte order mark, CRLF and comments.
const SETTINGS: &str = "\u{feff}{\r\n  // Edited on site.\r\n  \"runtimeOptions\": {\r\n\
    \"framework\": { \"name\": \"Microsoft.NETCore.App\", \"version\": \"10.0.0\" }, /* Then ours. */\r\n\
    \"configProperties\": { PROPERTIES }\r\n  }\r\n}\r\n";

fn built(source: &str, properties: &str) -> Folder {
    let folder = Folder::new();
    folder.write("my app.dll", main_assembly(&image_of("configured.cs", source)));
    folder.write(FILE, SETTINGS.replace("PROPERTIES", properties));
    folder
}

#[test]
fn properties_and_switches_act_as_on_stock_dotnet_and_survive_repacking() {
    let properties = r#""Site": "http://roof", "Größe": 12, "Ratio": 0.5, "List": [1, { "é": null }], "Fast": "True",
        "System.Threading.ThreadPool.MinThreads": 3, "System.Threading.ThreadPool.MaxThreads": 5,
        "System.Globalization.PredefinedCulturesOnly": false, "System.Resources.UseSystemResourceKeys": true,
        "System.Text.Json.JsonSerializer.IsReflectionEnabledByDefault": false, "System.GC.Server": false"#;
    let folder = built(PROGRAM, properties);
    let expected = r#"http://roof;12;0.5;[1,{"é":null}];;True;True;False;3;5;False;fr-FR;ArgumentNull_Generic;False"#;
    assert_eq!(on_stock_dotnet(&folder.path("my app.dll")), expected);

    let packing = folder.cilica(&["pack", "my app.dll", "-o", "first.img"]);
    assert_eq!(String::from_utf8_lossy(&packing.stderr), "");
    std::fs::remove_file(folder.path(FILE)).unwrap();
    assert!(folder.pack("first.img") == folder.read("first.img"));
    assert_eq!(succeeded(folder.cilica(&["run", "out.img"])), expected);
}

#[test]
fn a_switch_of_the_library_is_folded() {
    let source = r#"if (System.Text.Json.JsonSerializer.IsReflectionEnabledByDefault) System.Runtime.InteropServices.NativeLibrary.Load("x");"#;
    for is_on in [true, false] {
        let folder =
            built(source, &format!(r#""System.Text.Json.JsonSerializer.IsReflectionEnabledByDefault": {is_on}"#));
        let findings = TOOLCHAIN.check(TOOLCHAIN.pack(folder.path("my app.dll")).unwrap()).unwrap();
        assert_eq!(findings.len(), usize::from(is_on), "{findings:?}");
    }
}

#[test]
fn dynamic_code_can_be_turned_off() {
    let source = r#"
        using System.Runtime.CompilerServices;
        Console.Write($"{RuntimeFeature.IsDynamicCodeSupported} {RuntimeFeature.IsDynamicCodeCompiled} ");
        System.Linq.Expressions.Expression<Func<int, int>> twice = x => x * 2;
        Console.Write($"{twice.Compile()(21)} ");
        try { new System.Reflection.Emit.DynamicMethod("f", null, null); }
        catch (Exception error) { Console.Write(error.GetType()); }"#;
    let folder = built(source, r#""System.Runtime.CompilerServices.RuntimeFeature.IsDynamicCodeSupported": false"#);
    let expected = "False False 42 System.PlatformNotSupportedException";
    assert_eq!(on_stock_dotnet(&folder.path("my app.dll")), expected);
    assert_eq!(succeeded(folder.cilica(&["run", "my app.dll"])), expected);
}

#[test]
fn what_cannot_be_honoured_is_named_at_every_packing() {
    let properties =
        r#""System.GC.Server": true, "System.GC.HeapHardLimit": 1000000, "System.Globalization.Invariant": false"#;
    let folder = built(HELLO, properties);
    for program in ["my app.dll", "my app.dll", "out.img"] {
        let parts = ["warning: ", "`System.GC.Server=true`", "`System.Globalization.Invariant=false`", "gc.heap_limit"];
        assert_fails(folder.cilica(&["pack", program, "-o", "out.img"]), 0, &parts);
    }
}

#[test]
fn a_malformed_file_is_refused() {
    let folder = built(HELLO, "");
    for (text, cause) in [
        ("{ \"runtimeOptions\": {\n oops", "line 2"),
        ("", "expected a JSON object"),
        ("{} /* unfinished", "not valid JSON"),
        (&"[".repeat(100_000), "nesting depth"),
        ("[]", "expected a JSON object"),
        (r#"{ "runtimeOptions": { "configProperties": 3 } }"#, "`configProperties` must be an object"),
    ] {
        folder.write(FILE, text);
        folder.assert_refused("my app.dll", &[FILE, cause]);
    }
}
