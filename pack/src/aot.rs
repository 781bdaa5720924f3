//! The AOT compiler: the JIT's optimizer and back end, run on everything that a program can reach.

mod compile;
pub(crate) mod library;
mod link;
mod names;
mod object;
mod receivers;
mod record;
mod roots;
mod table;

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write as _};
use std::num::NonZero;
use std::path::Path;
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

use crate::error::{About, Error};
use crate::files;
use crate::reach::{self, LOADER_STACK, Reach};
use compile::{Compiler, Failure, Unit};
use object::Object;
use receivers::Receivers;

/// Parts the roots from the record, in the section.
const BEFORE_RECORD: char = '\0';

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
    /// The text that a trial run recorded. Its methods are compiled too, with their profiles.
    pub record: String,
    /// `jit.verify=true`: verifies the IR after every pass and proves each register allocation. Any method that does not
    /// pass is an error. The code is the same, and the image does not record it.
    pub verify: bool,
}

impl Precompile {
    /// How an image's code was compiled, if it has any.
    pub(crate) fn of(image: &Image<'_>) -> Option<Self> {
        let section = Section::parse(image.find_section(SectionKind::PRECOMPILED, image.main())?)?;
        let text = String::from_utf8_lossy(section.bytes(Part::Roots));
        let (roots, record) = text.split_once(BEFORE_RECORD).unwrap_or((&text, ""));
        let (roots, record) = (roots.lines().map(str::to_owned).collect(), record.to_owned());
        Some(Self {
            only: !section.settings.counts,
            jmp_calls: section.settings.jmp_calls,
            roots,
            record,
            verify: false,
        })
    }

    /// Takes the record from a file, which must hold nothing else.
    pub fn read_record(&mut self, path: &Path) -> Result<(), Error> {
        self.record = String::from_utf8(files::read_input(path)?).in_input(path)?;
        match record::lines(&self.record).find_map(Result::err) {
            Some(number) => {
                Err(Error::refused(path, format!("line {number} is not of a record: expected `Type::Method`")))
            }
            None => Ok(()),
        }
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
    let mut compiler = Compiler::new(settings, receivers, options.verify);

    let mut reach = Reach::new(universe);
    roots::add(&mut reach, universe, &options.roots)?;
    let stale = roots::add_recorded(&mut reach, universe, &options.record, &mut compiler);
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
    if stale > 0 {
        gaps += &format!(
            "warning: the program has changed since its trial run, and lacks {stale} of the recorded methods\n"
        );
    }
    // A record is the user's answer to the gaps.
    for gap in reach.gaps(options.only && options.record.is_empty()) {
        writeln!(gaps, "warning: {gap}").expect("a string takes any text");
    }
    let roots = format!("{}{BEFORE_RECORD}{}", options.roots.join("\n"), options.record);
    Ok(Precompiled {
        section: link::link(&[Object::new(&units, &universe.image)], &universe.image, settings, &roots)?,
        gaps,
    })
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
