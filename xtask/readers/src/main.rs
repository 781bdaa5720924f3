//! `CILICA_READER` names the reader, and `CILICA_IMAGE` the program that assemblies are loaded into.

#![no_main]

use std::sync::LazyLock;

static READER: LazyLock<String> = LazyLock::new(|| std::env::var("CILICA_READER").expect("xtask names the reader"));
static IMAGE: LazyLock<Vec<u8>> =
    LazyLock::new(|| std::fs::read(std::env::var_os("CILICA_IMAGE").expect("xtask names it")).expect("xtask packs it"));

libfuzzer_sys::fuzz_target!(|input: &[u8]| match &**READER {
    "assembly" => cilica_readers::assembly(&IMAGE, input),
    "image" => cilica_readers::image(input),
    "serial" => cilica_readers::serial(input),
    other => panic!("no reader is `{other}`"),
});
