//! The AOT compiler: the JIT's optimizer and back end, run on everything that a program can reach.

mod compile;
mod link;
mod receivers;
mod roots;
mod table;

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write as _};
use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use cilica_aot::{Part, Section, Settings};
use cilica_base::HostPages;
use cilica_codegen::Target;
use cilica_jit::ir::Address;
use cilica_lower::Symbol;
use cilica_metadata::image::{Image, SectionKind};
use cilica_types::DynamicCode;

use crate::reach::{self, LOADER_STACK, Reach};
use compile::{Compiler, Failure, Unit};
use receivers::Receivers;

/// How to compile a program ahead of time. The default is for `mode=aot`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Precompile {
    /// For `mode=aot-only`: the code does not count its entries and loops, and gaps are reported.
    pub only: bool,
    /// `aot.jmp=call`: a `jmp` calls its target and returns, and so keeps a frame.
    pub jmp_calls: bool,
    /// Methods to compile although no call reaches them, such as ``Shop.Box`1[System.Int32]::*``.
    pub roots: Vec<String>,
    /// `jit.verify=true`: verifies the IR after every pass and proves each register allocation. Any method that does not
    /// pass is an error. The code is the same, and the image does not record it.
    pub verify: bool,
}

impl Precompile {
    /// How an image's code was compiled, if it has any.
    pub(crate) fn of(image: &Image<'_>) -> Option<Self> {
        let section = Section::parse(image.find_section(SectionKind::PRECOMPILED, image.main())?)?;
        let roots = String::from_utf8_lossy(section.bytes(Part::Roots)).lines().map(str::to_owned).collect();
        Some(Self { only: !section.settings.counts, jmp_calls: section.settings.jmp_calls, roots, verify: false })
    }
}

pub(crate) struct Precompiled {
    pub section: Vec<u8>,
    /// What `aot-only` cannot run, for the user.
    pub gaps: String,
}

/// The same image and options give the same bytes.
pub(crate) fn precompile(image: Vec<u8>, options: &Precompile) -> Result<Precompiled, String> {
    let universe = reach::load(image)?;
    if !options.only {
        universe.set_dynamic_code(DynamicCode::Compiled);
        universe.keep_dynamic_code_unfolded();
        // A method that needs a missing assembly is left to the runtime, where the program may supply that.
        universe.ask_for_assemblies();
    }
    let settings = Settings { counts: !options.only, jmp_calls: options.jmp_calls };
    let receivers = options.only.then(|| Receivers::of_program(universe).unwrap_or_default());
    let compiler = Compiler::new(settings, receivers, options.verify);

    let mut reach = Reach::new(universe);
    roots::add(&mut reach, universe, &options.roots)?;
    let mut units = Vec::new();
    // Each wave is compiled in parallel and followed in order, so that the result does not depend on timing.
    while let wave @ [_, ..] = &reach.take_wave()[..] {
        show_progress(format_args!("Compiling ahead of time: {} of {} methods", units.len(), units.len() + wave.len()));
        for (&method, unit) in wave.iter().zip(in_parallel(wave, |&method, pages| compiler.compile(method, pages))) {
            match unit {
                Ok(unit) => {
                    follow(&mut reach, &unit);
                    units.push(unit);
                }
                Err(Failure::Gap(cause)) => reach.note_failure(method, &cause),
                Err(Failure::Invalid(fault)) => {
                    return Err(format!("the compiler failed its own checks on {method}: {fault}"));
                }
            }
        }
    }
    show_progress(format_args!(""));

    let mut gaps = String::new();
    for gap in reach.gaps(options.only) {
        writeln!(gaps, "warning: {gap}").expect("a string takes any text");
    }
    Ok(Precompiled { section: link::link(&units, settings, &options.roots.join("\n"))?, gaps })
}

fn follow(reach: &mut Reach, unit: &Unit) {
    let named = unit.relocations.iter().filter_map(|relocation| match relocation.target {
        Target::Table(Address::Symbol(Symbol::Method(method))) => Some(method),
        _ => None,
    });
    reach.follow_compiled(unit.method, named, unit.scopes.iter().map(|scope| scope.code));
}

fn in_parallel<T: Sync>(
    items: &[T],
    work: impl Fn(&T, &HostPages) -> Result<Unit, Failure> + Sync,
) -> Vec<Result<Unit, Failure>> {
    let (results, next): (Vec<_>, _) = (items.iter().map(|_| OnceLock::new()).collect(), AtomicUsize::new(0));
    let worker = || {
        let pages = HostPages::new();
        let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for index in turns.take_while(|&index| index < items.len()) {
            results[index].get_or_init(|| work(&items[index], &pages));
        }
    };
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(items.len()) {
            thread::Builder::new().stack_size(LOADER_STACK).spawn_scoped(scope, worker).expect("a thread starts");
        }
    });
    results.into_iter().map(|result| result.into_inner().expect("each item had its turn")).collect()
}

/// Replaces the terminal's last line.
fn show_progress(text: std::fmt::Arguments<'_>) {
    if io::stderr().is_terminal() {
        let _ = write!(io::stderr(), "\r\x1b[K{text}");
    }
}
