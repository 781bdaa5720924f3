//! Each refusal has status 2, and names the file and the cause.

use cilica_metadata::{Assembly, TypeDef};

use crate::support::*;

#[test]
fn what_is_no_program() {
    let folder = Folder::new();
    for name in ["gone.cs", "gone.dll", "gone.img", "gone.csproj", "gone"] {
        folder.assert_refused(name, &[name, "No such file"]);
    }
    folder.write("notes.txt", "text");
    folder.assert_refused("notes.txt", &["notes.txt", "not a program"]);
    folder.assert_refused(".", &["holds no .csproj"]);
    folder.write("two/a.csproj", "");
    folder.write("two/b.fsproj", "");
    folder.assert_refused("two", &["several projects", "a.csproj", "b.fsproj"]);
    std::fs::File::create(folder.path("huge.dll")).unwrap().set_len((1 << 30) + 1).unwrap();
    folder.assert_refused("huge.dll", &["huge.dll", "limit of 1 GiB"]);
    assert_fails(folder.cilica(&["pack", "--frobnicate"]), 2, &["--frobnicate"]);
}

#[test]
fn sources_that_do_not_compile() {
    let folder = Folder::new();
    folder.write("src/my file.cs", "int x = 1;\nConsole.WriteLine(y);\n");
    folder.assert_refused("src/my file.cs", &["does not compile", "\nsrc/my file.cs(2,19): error CS0103"]);
    folder.write("src/empty.cs", "");
    folder.assert_refused("src/empty.cs", &["src/empty.cs", "CS5001"]);
    folder.write("src/wrong.fs", "let x: int = \"text\"\n");
    folder.assert_refused("src/wrong.fs", &["\nsrc/wrong.fs(1,14): error FS0001"]);
    folder.write("src/wrong.il", il_program(&[], "frobnicate"));
    folder.assert_refused("src/wrong.il", &["src/wrong.il", "syntax error"]);
}

#[test]
fn assemblies_that_are_truncated_or_damaged() {
    let folder = Folder::new();
    let image = image_of("hello.cs", HELLO);
    let file = main_assembly(&image);
    folder.write("text.dll", "not a PE file");
    folder.assert_refused("text.dll", &["text.dll", "not a .NET assembly"]);
    folder.write("half.dll", &file[..file.len() / 2]);
    folder.assert_refused("half.dll", &["half.dll", "truncated"]);

    let mut damaged = file.to_vec();
    damaged[Assembly::parse(file).unwrap().row(TypeDef(2)).unwrap().file_range(TypeDef::first_method)].fill(0x7f);
    folder.write("damaged.dll", damaged);
    folder.assert_refused("damaged.dll", &["damaged.dll", "damaged: the MethodDef table has no row 32639"]);
}

#[test]
fn references_that_are_missing_or_wrong() {
    let folder = Folder::new();
    let source = folder.write("app.il", il_program(&["Sensors"], "ldtoken [Sensors]Probe\npop"));
    folder.assert_refused("app.il", &["app.il", "missing reference", "Sensors.dll"]);

    std::fs::copy(TOOLCHAIN.stock_command(source).unwrap().get_args().last().unwrap(), folder.path("App.dll")).unwrap();
    folder.assert_refused("App.dll", &["App.dll", "missing reference", "Sensors.dll"]);
    folder.write("Sensors.dll", "MZ");
    folder.assert_refused("App.dll", &["Sensors.dll", "truncated"]);
    folder.write("Sensors.dll", library_of("Parts.cs", "public class Part;"));
    folder.assert_refused("App.dll", &["Sensors.dll", "holds the assembly `Parts`"]);

    folder.write("future.il", il_program(&["System.Runtime"], "").replacen("{}", "{ .ver 11:0:0:0 }", 1));
    folder.assert_refused("future.il", &["future.il", "built for .NET 11"]);
    folder.write("System.Linq.cs", HELLO);
    folder.assert_refused("System.Linq.cs", &["System.Linq.cs", "rename"]);
}

#[test]
fn a_library_is_packed_only_on_request() {
    let folder = Folder::new();
    folder.write("Parts.dll", library_of("Parts.cs", "public class Part;"));
    folder.assert_refused("Parts.dll", &["Parts.dll", "no entry point"]);
    succeeded(folder.cilica(&["pack", "--library", "Parts.dll"]));
    assert_eq!(assembly_names(&folder.read("Parts.img")).last(), Some(&"Parts"));
}

#[test]
fn images_that_are_truncated_or_damaged() {
    let folder = Folder::new();
    let image = image_of("hello.cs", HELLO);
    let flipped = |offset: usize| [&image[..offset], &[!image[offset]], &image[offset + 1..]].concat();
    for (bytes, cause) in [
        (Vec::new(), "not a program image"),
        (flipped(0), "not a program image"),
        (image[..10].to_vec(), "truncated"),
        (image[..image.len() - 1].to_vec(), "truncated"),
        (flipped(8), "format version 254"),
        (flipped(16), "header does not match its hash"),
        (flipped(80), "header does not match its hash"),
        (flipped(image.len() / 2), "section does not match its hash"),
        (flipped(4095), "does not match its checksums"),
    ] {
        let path = folder.write("bad.img", &bytes);
        folder.assert_refused("bad.img", &["bad.img", cause]);
        assert!(TOOLCHAIN.pack(path).unwrap_err().to_string().contains(cause));
        assert_fails(folder.cilica(&["pack", "bad.img"]), 2, &[cause]);
        assert!(folder.read("bad.img") == bytes);
    }
}

#[test]
fn an_output_that_cannot_be_written() {
    let folder = Folder::new();
    folder.write("hello.cs", HELLO);
    assert_fails(folder.cilica(&["pack", "hello.cs", "-o", "./hello.cs"]), 2, &["would overwrite"]);
    assert_eq!(folder.read("hello.cs"), HELLO.as_bytes());
    assert_fails(folder.cilica(&["pack", "hello.cs", "-o", "gone/hello.img"]), 2, &["gone/hello.img", "No such file"]);
}
