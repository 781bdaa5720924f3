//! What an image holds, and how one from another release is brought up to date.

use cilica_metadata::image::{Image, ImageError, TypeEntry};
use cilica_metadata::{Assembly, ExportedType, FieldRva, MethodDef, TypeDef};

use crate::support::*;

#[test]
fn an_image_holds_only_the_assemblies_that_its_types_need() {
    let image = image_of("hello.cs", HELLO);
    let names = assembly_names(&image);
    assert_eq!(names[..2], ["System.Private.CoreLib", "Cilica.Overlay"]);
    assert!(names.contains(&"System.Console") && names.contains(&"System.Runtime"), "{names:?}");
    assert!(!names.contains(&"System.Linq") && !names.contains(&"System.Private.Uri"), "{names:?}");

    let silent = image_of("silent.il", &il_program(&["mscorlib"], "ldtoken [mscorlib]System.Guid\npop"));
    let silent = assembly_names(&silent);
    assert!(silent.contains(&"mscorlib") && !silent.contains(&"System.Console"), "{silent:?}");
}

#[test]
fn assemblies_that_only_a_string_or_an_attribute_names_are_included() {
    let source = r#"
        Console.Write(Type.GetType("System.Numerics.BigInteger, System.Numerics"));
        [System.Diagnostics.DebuggerTypeProxy(typeof(Uri))] class Marked;"#;
    let image = image_of("named.cs", source);
    let names = assembly_names(&image);
    assert!(names.contains(&"System.Runtime.Numerics") && names.contains(&"System.Private.Uri"), "{names:?}");
}

#[test]
fn the_index_finds_every_top_level_type_and_forwarder() {
    let image = image_of("hello.cs", HELLO);
    let image = Image::parse(&image).unwrap();
    let core = image.assembly(image.find_assembly("system.private.corelib").unwrap()).unwrap();
    let metadata = Assembly::parse(core.bytes()).unwrap();
    for row in metadata.rows::<TypeDef>().filter(|row| metadata.enclosing_type(row.id).is_none()) {
        assert_eq!(core.find_type(row.namespace().unwrap(), row.name().unwrap()), Some(TypeEntry::Defined(row.id.0)));
    }
    for (namespace, name) in [("System", "Objec"), ("", "Object"), ("Syste", "mObject"), ("", "Enumerator")] {
        assert_eq!(core.find_type(namespace, name), None);
    }

    let facade = image.assembly(image.find_assembly("System.Runtime").unwrap()).unwrap();
    let Some(TypeEntry::Forwarded(row)) = facade.find_type("System", "Object") else { panic!("no forwarder") };
    assert_eq!(Assembly::parse(facade.bytes()).unwrap().row(ExportedType(row)).unwrap().name(), Ok("Object"));
}

#[test]
fn stripping_keeps_all_that_the_runtime_reads() {
    let source = "Console.Write(typeof(object).Assembly.Location);";
    let original = std::fs::read(on_stock_dotnet(&Folder::new().write("location.cs", source))).unwrap();
    let image = image_of("hello.cs", HELLO);
    let stripped = Image::parse(&image).unwrap().assembly(Image::CORE_LIBRARY).unwrap().bytes();
    assert!(stripped.len() < original.len() / 2);
    let [original, stripped] = [&original, stripped].map(|file| Assembly::parse(file).unwrap());
    stripped.validate().unwrap();
    // Where the SDK's own runtime is not for linux-x64, there is nothing here to compare with.
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) && original.guid(1) == stripped.guid(1) {
        assert!(original.metadata_bytes() == stripped.metadata_bytes());
        assert!(original.resource_bytes() == stripped.resource_bytes());
        for method in original.ids::<MethodDef>() {
            let [before, after] = [&original, &stripped].map(|it| it.body(method).unwrap().map(|body| body.bytes));
            assert_eq!(before, after);
        }
        for data in original.rows::<FieldRva>() {
            let [before, after] = [&original, &stripped].map(|it| it.pe().bytes_at(data.rva(), 1).unwrap());
            assert_eq!(before, after);
            assert_eq!(stripped.pe().offset_of(after) % 64, data.rva() as usize % 64);
        }
    }
}

#[test]
fn an_edit_changes_only_the_users_sections() {
    let [before, after] = [HELLO, &HELLO.replace('6', "5")].map(|source| image_of("hello.cs", source));
    let [before, after] = [&before, &after].map(|bytes| Image::parse(bytes).unwrap());
    for index in 0..before.section_count() {
        let [old, new] = [before, after].map(|image| image.section(index).unwrap());
        assert_eq!(old.hash == new.hash, old.owner != before.main());
        assert_eq!(new.offset % 4096, 0);
    }
}

/// An image as release 0.1 wrote it, with only as much class library as the format demands. Never edit this.
fn version_1_image(user_file: &[u8]) -> Vec<u8> {
    let words = |words: &[usize]| words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect::<Vec<_>>();
    let assemblies = [("System.Private.CoreLib", 0, &[][..]), ("Cilica.Overlay", 0, &[]), ("hello", 1, user_file)];
    let (mut image, mut directory) = (Vec::new(), Vec::new());
    for (index, (name, flags, file)) in assemblies.into_iter().enumerate() {
        let mut section = [&words(&[flags, 36, name.len(), 0, 0, 0, 0, 64, file.len()]), name.as_bytes()].concat();
        section.resize(64, 0);
        section.extend(file);
        image.resize(4096 * (index + 1), 0);
        directory.extend(words(&[1, index, image.len(), section.len()]));
        directory.extend(blake3::hash(&section).as_bytes());
        image.extend(section);
    }
    let header = [&b"CILICA\r\n"[..], &words(&[1, image.len(), 0x0bad, 0xcafe, 3, 3, 2, 0])].concat();
    let hash = blake3::hash(&[&header[..], &directory].concat());
    let start = [&header[..], hash.as_bytes(), &directory].concat();
    image[..start.len()].copy_from_slice(&start);
    image
}

#[test]
fn an_image_of_another_release_is_refused_until_it_is_repacked() {
    let folder = Folder::new();
    let user_file = main_assembly(&image_of("hello.cs", HELLO)).to_vec();
    let old = folder.write("old.img", version_1_image(&user_file));
    assert_eq!(Image::parse(&folder.read("old.img")).err(), Some(ImageError::Interface));
    let refusal = TOOLCHAIN.pack(&old).unwrap_err();
    assert!(refusal.is_refused_input() && refusal.to_string().contains("cilica pack OLD_IMAGE"), "{refusal}");

    succeeded(folder.cilica(&["pack", "old.img"]));
    folder.write("hello.dll", user_file);
    assert!(folder.read("old.img") == folder.pack("hello.dll"));
    assert_eq!(TOOLCHAIN.pack(&old).unwrap(), old);
}

#[test]
fn repacking_a_current_image_changes_nothing() {
    let folder = Folder::new();
    let image = image_of("hello.cs", HELLO);
    folder.write("any name", &image);
    assert!(folder.pack("any name") == image);
}

#[test]
fn a_dll_brings_the_neighbours_that_it_needs_and_no_others() {
    let folder = Folder::new();
    folder.write("Parts.dll", library_of("Parts.cs", "public class Part;"));
    folder.write("Plugin.dll", library_of("Plugin.cs", "public class Plugin;"));
    folder.write("Unused.dll", "damaged, and never opened");
    folder.write("System.Runtime.dll", "a private copy of the class library is passed over");
    let source = il_program(&["parts"], "ldtoken [parts]Part\npop\nldstr \"Plugin\"\npop");
    folder.write("App.il", source);
    folder.write("App.dll", assemble_ignoring_references(&folder.path("App.il")));
    let image = folder.pack("App.dll");
    assert!(assembly_names(&image).ends_with(&["App", "Parts", "Plugin"]));
}

fn assemble_ignoring_references(source: &std::path::Path) -> Vec<u8> {
    std::fs::read(TOOLCHAIN.stock_command(source).unwrap().get_args().last().unwrap()).unwrap()
}
