//! Two images that release 0.1's `cilica pack` wrote, compressed with zlib.
//!
//! They hold a program of two assemblies with their symbols. It greets its arguments through LINQ, prints a `PinValue`
//! and the trace of an exception, and returns 7. The second was packed with `--mode aot-only`, `aot.jmp=call` and a root.
//!
//! Microsoft's files may not be stored here. So in each assembly that is not the user's, all but the section's header and
//! name was overwritten with zeros, as was all of the precompiled section but its header and roots, and the hashes were
//! computed again. Every other byte, and so every offset and length, is as it was written.

use cilica_metadata::image::{Image, SectionKind};

use crate::support::*;

const OUTPUT: &str = "Grüß A+B
High
   at Greeter.Greet(String name) in ./Greeter.cs:line 3
   at Program.<Main>$(String[] args) in ./Program.cs:line 5
";

fn folder_with(fixture: &str) -> Folder {
    let (folder, compressed) = (Folder::new(), std::fs::read(super::file(fixture)).unwrap());
    folder.write("old.img", miniz_oxide::inflate::decompress_to_vec_zlib(&compressed).unwrap());
    folder
}

/// An assembly's name, its file and its symbols.
type Files<'i> = (&'i str, &'i [u8], Option<&'i [u8]>);

fn users_files(image: &[u8]) -> Vec<Files<'_>> {
    let image = Image::parse_any_interface(image).unwrap();
    let assemblies = (0..image.assembly_count()).map(|index| (index, image.assembly(index).unwrap()));
    assemblies
        .filter(|(_, assembly)| assembly.is_user())
        .map(|(index, assembly)| (assembly.name(), assembly.bytes(), image.find_section(SectionKind::SYMBOLS, index)))
        .collect()
}

fn migrate_and_run(folder: &Folder) {
    let old = folder.read("old.img");
    succeeded(folder.cilica(&["pack", "old.img"]));
    assert!(users_files(&old).len() == 2 && users_files(&old) == users_files(&folder.read("old.img")));

    let output = folder.cilica(&["run", "old.img", "--", "a", "b"]);
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert_eq!((output.status.code(), &*stdout), (Some(7), OUTPUT), "{stderr}");
}

#[test]
fn an_image_migrates_whole_and_runs() {
    migrate_and_run(&folder_with("plain.img.zlib"));
}

#[test]
fn a_precompiled_image_is_compiled_again_with_its_settings() {
    let folder = folder_with("precompiled.img.zlib");
    migrate_and_run(&folder);
    let settings = TOOLCHAIN.precompiled_with(folder.path("old.img")).unwrap().unwrap();
    assert_eq!((settings.only, settings.jmp_calls, settings.roots), (true, true, vec!["Program::*".to_owned()]));
}
