//! Damaged IL and metadata give code that verifies, or an error. They never panic or hang.

use crate::library::closed;
use crate::{image_of, load, lower_checked};
use cilica_lower::{Op, is_native};
use cilica_metadata::image::Image;
use cilica_metadata::{Assembly, MethodDef};
use cilica_types::Known;
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};
use std::ops::Range;

const STRIDE: usize = 16;

/// Changes one byte in each range that `choose` finds in the core library, and lowers some of its methods.
/// Returns how many of them fail outright, and how many do not.
fn damage_and_lower(seed: [u8; 32], choose: fn(&Assembly<'_>, &[MethodDef]) -> Vec<Range<*const u8>>) -> (u32, u32) {
    let (pristine, mut random) = (image_of("cases.cs"), TestRng::from_seed(RngAlgorithm::ChaCha, &seed));
    let core = Image::parse(&pristine).unwrap().assembly(Image::CORE_LIBRARY).unwrap();
    let core = Assembly::parse(core.bytes()).unwrap();
    let sample: Vec<MethodDef> = core.ids().skip(usize::from(seed[0]) % STRIDE).step_by(STRIDE).collect();
    let mut damaged = pristine.clone();
    for range in choose(&core, &sample) {
        let address = range.start.addr() + random.next_u32() as usize % (range.end.addr() - range.start.addr());
        let byte = &mut damaged[address - pristine.as_ptr().addr()];
        // A near value is often a similar instruction or row, and so gets further than a random one.
        *byte = if random.next_u32() % 2 == 0 { random.next_u32() as u8 } else { *byte ^ 1 << (random.next_u32() % 3) };
    }

    let universe = load(damaged);
    let (mut failed, mut survived) = (0, 0);
    for row in sample {
        let method = universe.core_library().and_then(|core| closed(core, row, universe.known(Known::Int64)?));
        match method.ok().filter(|method| !is_native(method)).and_then(|method| lower_checked(method).ok()) {
            Some(code) if !matches!(code.ops, [Op::Fail(_)]) => survived += 1,
            _ => failed += 1,
        }
    }
    (failed, survived)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 6, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn damaged_bodies(seed: [u8; 32]) {
        let (failed, survived) = damage_and_lower(seed, |core, sample| {
            sample.iter().filter_map(|&row| Some(core.body(row).unwrap()?.bytes.as_ptr_range())).collect()
        });
        prop_assert!(failed > 500 && survived > 200, "{failed} failed and {survived} survived");
    }

    #[test]
    fn damaged_tables_and_heaps(seed: [u8; 32]) {
        let (failed, survived) = damage_and_lower(seed, |core, _| {
            core.metadata_bytes().chunks(400).skip(1).map(<[u8]>::as_ptr_range).collect()
        });
        prop_assert!(failed > 0 && survived > 0, "{failed} failed and {survived} survived");
    }
}
