//! Seeded damage to real files: every outcome is a result or a refusal, never a panic.

use std::sync::LazyLock;

use cilica_metadata::image::{Image, SectionKind};
use cilica_metadata::{Assembly, MethodDef, Symbols};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::support::*;

const SOURCE: &str = r#"
    try { Console.WriteLine(new Box<int>(6).Map(x => x * 7)); } finally { Console.Write(new byte[] { 1, 2, 3, 4 }); }
    record Box<T>(T Value) { public Box<R> Map<R>(Func<T, R> f) => new(f(Value)); }"#;

static IMAGE: LazyLock<Vec<u8>> = LazyLock::new(|| image_of("mutant.cs", SOURCE));

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn edits() -> impl Strategy<Value = Vec<(Index, u8)>> {
    prop::collection::vec((any::<Index>(), prop_oneof![Just(0), Just(0xff), any::<u8>()]), 1..6)
}

fn apply(edits: &[(Index, u8)], bytes: &mut [u8]) {
    edits.iter().for_each(|(at, value)| *at.get_mut(bytes) = *value);
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn a_mutated_assembly_is_packed_whole_or_refused(edits in edits()) {
        let mut file = main_assembly(&IMAGE).to_vec();
        let assembly = Assembly::parse(&file).unwrap();
        let metadata_end = assembly.pe().offset_of(assembly.metadata_bytes()) + assembly.metadata_bytes().len();
        apply(&edits, &mut file[..metadata_end]);
        match TOOLCHAIN.pack(Folder::new().write("mutant.dll", &file)) {
            Ok(image) => {
                let bytes = std::fs::read(&image).unwrap();
                // Nothing else will ask the cache for this.
                std::fs::remove_dir_all(image.parent().unwrap()).unwrap();
                prop_assert!(main_assembly(&bytes) == file);
            }
            Err(error) => prop_assert!(error.is_refused_input() && error.to_string().contains("mutant.dll"), "{error}"),
        }
    }

    #[test]
    fn a_mutated_image_is_refused(edits in edits(), length in 72..8192usize) {
        let mut bytes = IMAGE.clone();
        apply(&edits, &mut bytes[..length]);
        let is_intact = bytes == *IMAGE;
        prop_assert_eq!(TOOLCHAIN.pack(Folder::new().write("mutant.img", bytes)).is_ok(), is_intact);
    }
}

proptest! {
    #![proptest_config(config(500))]

    /// The runtime checks no hashes, so its reader meets the damage itself.
    #[test]
    fn the_reader_stays_inside_a_mutated_image(header in edits(), index in edits()) {
        let mut bytes = IMAGE.clone();
        apply(&header, &mut bytes[24..400]);
        apply(&index, &mut bytes[4096..4096 + 80]);
        let Ok(image) = Image::parse(&bytes) else { return Ok(()) };
        prop_assert!(image.find_assembly("Absent").is_none());
        image.find_section(SectionKind::SYMBOLS, image.main());
        for assembly in (0..image.assembly_count()).filter_map(|index| image.assembly(index).ok()) {
            prop_assert!(assembly.find_type("No", "Such").is_none());
            assembly.override_of(1000);
        }
    }

    #[test]
    fn mutated_symbols_give_a_bounded_name_or_none(edits in edits(), offset in 0..40u32) {
        let image = Image::parse(&IMAGE).unwrap();
        let mut pdb = image.find_section(SectionKind::SYMBOLS, image.main()).unwrap().to_vec();
        apply(&edits, &mut pdb[..1500]);
        let Ok(symbols) = Symbols::parse(&pdb) else { return Ok(()) };
        for found in (0..30).filter_map(|method| symbols.locate(MethodDef(method), offset)) {
            prop_assert!(found.file.to_string().len() <= 4096);
        }
    }
}
