//! Images that hold precompiled code.

use std::fs;

use cilica_metadata::image::{Image, SectionKind};
use cilica_pack::Precompile;

use crate::support::*;

#[test]
fn the_same_input_gives_the_same_bytes_verified_or_not() {
    let plain = TOOLCHAIN.pack(Folder::new().write("twice.cs", HELLO)).unwrap();
    let afresh = |verify| {
        let mut options = Precompile::default();
        options.verify = verify;
        let path = TOOLCHAIN.precompile(&plain, &options).unwrap();
        let bytes = fs::read(&path).unwrap();
        fs::remove_dir_all(path.parent().unwrap()).unwrap();
        bytes
    };
    let (first, second) = (afresh(false), afresh(true));
    let image = Image::parse(&first).unwrap();
    assert!(image.find_section(SectionKind::PRECOMPILED, image.main()).is_some());
    assert!(first == second);
}

#[test]
fn repacking_keeps_the_settings_and_bad_ones_are_refused() {
    let folder = Folder::new();
    folder.write("hello.cs", HELLO);
    succeeded(folder.cilica(&["pack", "hello.cs", "--mode", "aot-only", "-X", "aot.jmp=call", "-o", "old.img"]));
    folder.pack("old.img");
    let settings = TOOLCHAIN.precompiled_with(folder.path("out.img")).unwrap().unwrap();
    assert!(settings.only && settings.jmp_calls);

    assert_fails(folder.cilica(&["pack", "hello.cs", "-X", "aot.jmp=call"]), 2, &["--mode aot"]);
    assert_fails(
        folder.cilica(&["pack", "hello.cs", "--mode", "aot", "-X", "aot.roots=No::Such"]),
        2,
        &["no type `No`"],
    );
}

#[test]
fn a_record_is_read_as_editors_save_it_and_anything_else_is_refused() {
    let folder = Folder::new();
    let read = |text: &str| Precompile::default().read_record(&folder.write("trial é.txt", text));
    read("\u{FEFF}# Two runs\r\nSystem.String::Trim#1\t7\t\r\n\r\n::Join#2\r\n").unwrap();
    let refusal = read("System.String::Trim\n{ \"aot.methods\": 0 }\n").unwrap_err().to_string();
    assert!(refusal.contains("trial é.txt") && refusal.contains("line 2"), "{refusal}");
}
