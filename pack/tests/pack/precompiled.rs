//! Images that hold precompiled code.

use std::fs;

use cilica_base::Permanent;
use cilica_metadata::MethodDef;
use cilica_metadata::image::{Image, SectionKind};
use cilica_pack::Precompile;
use cilica_types::{Context, Universe};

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

/// Stored code names operations by their numbers, which the runtime finds by lowering the method again.
#[test]
fn lowering_changes_only_with_the_fingerprint() {
    let mut shape = Vec::new();
    for source in ["language/opcodes.il", "language/loose_typing.il", "mechanisms/jmp_cases.il"] {
        let image = TOOLCHAIN.pack(format!("{}/../tests/programs/{source}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let image = Image::parse(fs::read(image).unwrap().leak()).unwrap();
        let universe = Universe::new(Permanent::leaked(), image, 0).unwrap();
        let main = universe.module(universe.image.main()).unwrap();
        let methods =
            main.assembly.ids::<MethodDef>().map(|row| main.resolve_method(row.into(), Context::EMPTY).unwrap());
        for code in methods.filter(|method| !method.is_open()).map(|method| cilica_lower::lower(method).unwrap()) {
            shape.extend(code.positions.iter().flat_map(|position| position.il_offset.to_le_bytes()));
        }
    }
    let found = (cilica_aot::FINGERPRINT, cilica_base::hash_bytes(&shape));
    let recorded = (3892105048, 3684696307);
    assert_eq!(found, recorded, "if only the second differs, raise `REVISION` in cilica-aot; then record both here");
}
