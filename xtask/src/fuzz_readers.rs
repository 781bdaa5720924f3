//! `cargo xtask fuzz-readers`: coverage-guided fuzzing of the readers of assemblies, images and the serial line.

use crate::workspace::Workspace;
use anyhow::{Context, Result};
use cilica_launch::error::At;
use cilica_launch::kernel;
use cilica_launch::options;
use cilica_launch::process::output_of;
use cilica_launch::process::tie_to_this_thread;
use cilica_metadata::image::format::{HEADER_SIZE, SECTION_ENTRY_SIZE, header, section};
use cilica_metadata::image::{Image, SectionKind};
use clap::Args;
use std::fs;
use std::process::Command;
use std::time::Duration;

const READERS: [&str; 3] = ["assembly", "image", "serial"];
/// The first is the program that the others are loaded into.
const SAMPLES: [&str; 6] = [
    "ladder/c_exceptions_types.cs",
    "language/opcodes.il",
    "language/generics.cs",
    "language/dispatch.cs",
    "language/exceptions.cs",
    "mechanisms/jmp_cases.il",
];
const COMMAND_LINE: &str =
    "mode=jit kernel.cores=2 gc.heap_limit=4m compile_command=MemLimit,*.List::Add,1m~crash -- \"a b\"";
const COVERAGE: &str = "-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares -Coverflow-checks -Copt-level=2";
/// Past these, an input counts as a hang or as runaway memory.
const LIMITS: [&str; 3] = ["-timeout=10", "-rss_limit_mb=1024", "-max_len=65536"];

#[derive(Args)]
pub struct Arguments {
    /// Which to fuzz, one after another
    #[arg(value_parser = READERS, default_values = READERS)]
    readers: Vec<String>,
    /// How long each one runs
    #[arg(long, value_name = "SECONDS", default_value = "600", value_parser = options::seconds)]
    time: Duration,
}

pub fn run(workspace: &Workspace, Arguments { readers, time }: Arguments) -> Result<i32> {
    // With a target named, build scripts do not get the flags.
    let host = output_of(Command::new("rustc").args(["--print", "host-tuple"]))?.trim().to_owned();
    let mut cargo = workspace.cargo(&["build", "--release", "--package=cilica-readers", "--features=engine"]);
    kernel::run_cargo(cargo.args(["--target", &host]).env("RUSTFLAGS", COVERAGE))
        .context("the fuzzer did not build")?;

    let pack = |sample: &str| workspace.dotnet.pack(workspace.root.join("tests/programs").join(sample));
    let paths = SAMPLES.into_iter().map(pack).collect::<Result<Vec<_>, _>>()?;
    let images = paths.iter().map(|path| fs::read(path).at(path)).collect::<Result<Vec<_>>>()?;
    let mut failed = 0;
    for reader in readers {
        let folder = workspace.target().join("fuzz-readers").join(&reader);
        let corpus = folder.join("corpus");
        fs::create_dir_all(&corpus).at(&corpus)?;
        for (index, bytes) in images.iter().enumerate() {
            fs::write(corpus.join(format!("seed-{index}")), seed(&reader, &Image::parse(bytes)?)?).at(&corpus)?;
        }
        let mut fuzzer = Command::new(workspace.target().join(&host).join("release/cilica-readers"));
        fuzzer.current_dir(&folder).env("CILICA_READER", &reader).env("CILICA_IMAGE", &paths[0]);
        tie_to_this_thread(fuzzer.args(LIMITS).arg(format!("-max_total_time={}", time.as_secs().max(1))).arg(&corpus));
        if fuzzer.status()?.success() {
            println!("ok     {reader}");
        } else {
            println!("FAILED {reader}: the input is in {}", folder.display());
            failed += 1;
        }
    }
    Ok(i32::from(failed > 0))
}

fn seed(reader: &str, image: &Image<'_>) -> Result<Vec<u8>> {
    Ok(match reader {
        "assembly" => image.assembly(image.main())?.bytes().to_vec(),
        "image" => without_library(image)?,
        _ => COMMAND_LINE.into(),
    })
}

/// An image that is small enough to mutate: the main assembly stands in for every other.
fn without_library(image: &Image<'_>) -> Result<Vec<u8>> {
    let (main, sections) = (image.section(image.main())?.bytes, 5);
    let symbols = image.find_section(SectionKind::SYMBOLS, image.main()).unwrap_or_default();
    let mut bytes = image.bytes()[..HEADER_SIZE].to_vec();
    bytes.resize(HEADER_SIZE + sections * SECTION_ENTRY_SIZE, 0);
    let mut append = |part: &[u8]| {
        bytes.extend(part);
        [bytes.len() - part.len(), part.len()]
    };
    let (main, symbols, code) = (append(main), append(symbols), append(&[0; 512]));
    let assembly = (SectionKind::ASSEMBLY, main);
    let mut words = vec![
        (header::LENGTH, bytes.len()),
        (header::SECTION_COUNT, sections),
        (header::ASSEMBLY_COUNT, 3),
        (header::MAIN, 2),
    ];
    let directory = [assembly, assembly, assembly, (SectionKind::SYMBOLS, symbols), (SectionKind::PRECOMPILED, code)];
    for (entry, (kind, [offset, length])) in (HEADER_SIZE..).step_by(SECTION_ENTRY_SIZE).zip(directory) {
        let fields = [
            (section::KIND, kind.0 as usize),
            (section::OWNER, 2),
            (section::OFFSET, offset),
            (section::LENGTH, length),
        ];
        words.extend(fields.map(|(field, value)| (entry + field, value)));
    }
    words.into_iter().for_each(|(at, value)| bytes[at..at + 4].copy_from_slice(&(value as u32).to_le_bytes()));
    Ok(bytes)
}
