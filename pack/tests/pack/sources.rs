//! Programs of one file, as people save them.

use cilica_metadata::image::{Image, SectionKind};
use cilica_metadata::{Assembly, MethodDef, Symbols};

use crate::support::*;

const IL_HELLO: &str = "ldstr \"héllo 42\"\ncall void [mscorlib]System.Console::WriteLine(string)";

/// Packs the file, then runs the assembly that the image holds.
fn output_of(name: &str, contents: impl AsRef<[u8]>) -> String {
    let folder = Folder::new();
    folder.write(name, contents);
    let image = folder.pack(&format!("./{name}"));
    let image = Image::parse(&image).unwrap();
    let users = (0..image.assembly_count()).map(|index| image.assembly(index).unwrap()).filter(|it| it.is_user());
    let paths: Vec<_> = users.map(|user| folder.write(&format!("bin/{}.dll", user.name()), user.bytes())).collect();
    on_stock_dotnet(&paths[0])
}

#[test]
fn byte_order_marks_line_endings_and_odd_paths_change_nothing() {
    let sources = [
        ("cs", HELLO.to_owned()),
        ("fs", "printfn \"héllo %d\" (6 * 7)\n".into()),
        ("il", il_program(&["mscorlib"], IL_HELLO)),
    ];
    for (extension, source) in sources {
        let name = format!("mes données, v=2/-été \"1\"; @a,b $x.{extension}");
        assert_eq!(output_of(&name, format!("\u{feff}{}", source.replace('\n', "\r\n"))), "héllo 42\n", "{extension}");
    }
}

#[test]
fn csharp_may_be_utf16_or_a_script_or_in_capitals() {
    let utf16: Vec<_> = format!("\u{feff}{HELLO}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(output_of("HELLO.CS", utf16), "héllo 42\n");
    assert_eq!(output_of("script.cs", format!("#!/usr/bin/env dotnet\n{HELLO}")), "héllo 42\n");
}

#[test]
fn a_lone_file_has_implicit_usings_unsafe_code_and_the_source_generators() {
    let source = r#"
        using System.Text.RegularExpressions;
        unsafe { int* cell = stackalloc int[] { new List<int> { 1, 2 }.Sum() }; Console.Write(*cell); }
        Console.Write(Patterns.Digits().Match("a45b"));
        #if NET10_0_OR_GREATER && !DEBUG
        Console.Write(6);
        #endif
        partial class Patterns { [GeneratedRegex("[0-9]+")] public static partial Regex Digits(); }"#;
    assert_eq!(output_of("features.cs", source), "3456");
}

#[test]
fn an_edit_is_never_served_from_the_cache() {
    let folder = Folder::new();
    for digit in ["1", "2", "1"] {
        assert_eq!(on_stock_dotnet(&folder.write("edited.cs", format!("Console.Write({digit});"))), digit);
    }
}

#[test]
fn a_batch_keeps_its_order_and_survives_a_failure() {
    let folder = Folder::new();
    let fresh = format!("// {:?}\n{HELLO}", folder.path(""));
    let programs = [folder.write("one.cs", &fresh), folder.write("two.cs", "oops"), folder.write("three.cs", &fresh)];
    let [one, two, three] = TOOLCHAIN.pack_all(&programs).try_into().unwrap();
    assert!(two.unwrap_err().to_string().contains("two.cs(1,5): error CS"));
    for (image, name) in [(one, "one"), (three, "three")] {
        assert_eq!(assembly_names(&std::fs::read(image.unwrap()).unwrap()).last(), Some(&name));
    }
}

#[test]
fn processes_that_pack_one_new_program_at_once_agree() {
    let folder = Folder::new();
    folder.write("shared.cs", format!("// {:?}\n{HELLO}", folder.path("")));
    let outputs = ["a.img", "b.img", "c.img"];
    for mut child in outputs.map(|output| folder.command(&["pack", "shared.cs", "-o", output]).spawn().unwrap()) {
        assert!(child.wait().unwrap().success());
    }
    assert!(outputs.iter().all(|output| folder.read(output) == folder.pack("shared.cs")));
}

#[test]
fn symbols_give_the_file_and_line_of_each_statement() {
    let source = "Console.Write(1);\n\nfor (int i = 0; i < args.Length; i++)\n    Console.Write(i);\n\
                  #line 70 \"other/generated.cs\"\nConsole.Write(3);\n";
    let image = image_of("lines.cs", source);
    let image = Image::parse(&image).unwrap();
    let assembly = Assembly::parse(image.assembly(image.main()).unwrap().bytes()).unwrap();
    let symbols = Symbols::parse(image.find_section(SectionKind::SYMBOLS, image.main()).unwrap()).unwrap();
    let main = assembly.entry_point().unwrap();
    let offsets = 0..assembly.body(main).unwrap().unwrap().code.len() as u32;
    let mut lines: Vec<_> =
        offsets.map(|at| symbols.locate(main, at).unwrap()).map(|it| format!("{}:{}", it.file, it.line)).collect();
    lines.dedup();
    assert_eq!(lines, ["./lines.cs:1", "./lines.cs:3", "./lines.cs:4", "./lines.cs:3", "./other/generated.cs:70"]);
    assert!(symbols.locate(MethodDef(99), 0).is_none());
}

#[test]
fn the_debug_configuration_defines_debug() {
    let folder = Folder::new();
    folder.write("app.cs", "#if DEBUG\nConsole.Write(1);\n#endif\n#if RELEASE\nConsole.Write(2);\n#endif\n");
    assert_eq!(succeeded(folder.cilica(&["run", "app.cs", "--configuration", "debug"])), "1");
    assert_eq!(succeeded(folder.cilica(&["run", "app.cs"])), "2");
    assert_fails(folder.cilica(&["run", "app.cs", "-c", "Fast"]), 2, &["Fast", "Debug or Release"]);
}
