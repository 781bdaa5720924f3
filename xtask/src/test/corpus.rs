//! The programs of `tests/programs`, run in each mode and stress setting and compared with stock .NET's output.

use super::Arguments;
use super::declarations::{Assertion, Declarations};
use super::runner::{Context, Test};
use crate::capture::Capture;
use crate::precompile;
use crate::workspace::Workspace;
use anyhow::{Result, ensure};
use cilica_launch::error::At;
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::qemu::Run;
use clap::builder::PossibleValuesParser;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

struct Setting {
    name: &'static str,
    options: &'static str,
    /// What shows that the setting took effect.
    counters: &'static str,
    /// The quick run takes about one program in this many.
    sample: u32,
}

#[rustfmt::skip]
const SETTINGS: &[Setting] = &[
    Setting { name: "tiered", sample: 1, options: "", counters: "interp.methods > 0" },
    Setting { name: "interp", sample: 12, options: "--mode interp", counters: "jit.methods == 0" },
    Setting { name: "jit", sample: 6, options: "--mode jit", counters: "interp.methods == 0, jit.methods > 0" },
    Setting { name: "gc-stress", sample: 20, options: "-X gc.stress=true", counters: "gc.collections > 0" },
    Setting { name: "jit-gc-stress", sample: 20, options: "--mode jit -X gc.stress=true", counters: "interp.methods == 0, gc.collections > 0" },
    Setting { name: "deopt-stress", sample: 20, options: "--mode jit -X deopt.stress=true -X jit.verify=true", counters: "deopt.frames_shared > 0, jit.bailouts.invalid == 0" },
    Setting { name: "all-stress", sample: 22, options: "-X deopt.stress=true -X gc.stress=true -X jit.call_threshold=2 -X jit.loop_threshold=16 -X aot.library=false", counters: "deopt.frames_shared > 0, gc.collections > 0" },
    Setting { name: "own-stubs", sample: 30, options: "--mode jit -X deopt.stress=true -X deopt.shared_entries=0", counters: "deopt.frames_shared == 0, deopt.frames_own_stub > 0" },
    Setting { name: "budget-256k", sample: 30, options: "--mode jit --compile-command MemLimit,*.*,256k", counters: "jit.arena_peak_bytes <= 262144, jit.methods > 0" },
    Setting { name: "budget-64k", sample: 30, options: "--mode jit --compile-command MemLimit,*.*,64k", counters: "jit.arena_peak_bytes <= 65536, jit.methods > 0" },
    Setting { name: "budget-4k", sample: 30, options: "--mode jit --compile-command MemLimit,*.*,4k", counters: "jit.arena_peak_bytes <= 4096, jit.budget_stops > 0" },
    Setting { name: "aot", sample: 30, options: "--mode aot", counters: "aot.methods > 0" },
    Setting { name: "aot-only", sample: 24, options: "--mode aot-only", counters: "aot.methods > 0, jit.methods == 0, interp.methods == 0" },
    Setting { name: "aot-only-gc-stress", sample: 40, options: "--mode aot-only -X gc.stress=true", counters: "aot.methods > 0, gc.collections > 0" },
    Setting { name: "one-core", sample: 24, options: "--cores 1", counters: "threads.cores_used <= 1" },
    Setting { name: "pi4", sample: 24, options: "--board pi4", counters: "" },
    Setting { name: "pi4-aot-only", sample: 40, options: "--board pi4 --mode aot-only", counters: "aot.methods > 0, jit.methods == 0, interp.methods == 0" },
];

/// These programs reach so much of the library that the quick run takes them in its first setting only.
const SLOW: [&str; 7] = ["/apps/", "/services/", "/library/", "/projects/", "/ladder/f", "/ladder/g", "/supers"];

/// Even the full run leaves those programs out of these, which only combine what other settings have tried.
const FOR_SMALL_PROGRAMS: [&str; 2] = ["jit-gc-stress", "own-stubs"];

/// With this option the program makes a trial run first, and is packed with its record.
const AFTER_TRIAL: &str = "aot.record=trial";

pub fn setting_names() -> PossibleValuesParser {
    SETTINGS.iter().map(|setting| setting.name).collect::<Vec<_>>().into()
}

#[derive(Clone)]
pub struct Program {
    pub name: String,
    path: PathBuf,
    declared: Declarations,
}

/// Each source file in a folder of `tests/programs`, and each project folder there.
pub fn programs(workspace: &Workspace) -> Result<Vec<Program>> {
    let list =
        |folder: &PathBuf| fs::read_dir(folder).at(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>();
    let tests = workspace.root.join("tests");
    let mut programs = Vec::new();
    for group in list(&tests.join("programs"))?.iter().filter(|path| path.is_dir()) {
        for path in list(group)? {
            let is_source =
                path.extension().is_some_and(|extension| ["cs", "fs", "il"].iter().any(|kind| extension == *kind));
            if is_source || path.is_dir() {
                let declares = |file: &PathBuf| {
                    file.to_string_lossy().ends_with("proj") || file.file_stem().is_some_and(|stem| stem == "Program")
                };
                let files =
                    if is_source { vec![path.clone()] } else { list(&path)?.into_iter().filter(declares).collect() };
                let texts = files.iter().map(|file| fs::read_to_string(file).at(file)).collect::<Result<Vec<_>>>()?;
                let source = texts.join("\n");
                let is_setting = |name: &str| SETTINGS.iter().any(|setting| setting.name == name);
                let declared = Declarations::read(&source, is_setting).at(&path)?;
                let name = path.strip_prefix(&tests)?.with_extension("").display().to_string();
                programs.push(Program { name, path, declared });
            }
        }
    }
    programs.sort_by(|first, second| first.name.cmp(&second.name));
    Ok(programs)
}

pub fn tests(programs: &[Program], arguments: &Arguments) -> Vec<Test> {
    let mut tests = Vec::new();
    for program in programs {
        let names = |list: &[String], setting: &Setting| list.iter().any(|name| name == setting.name);
        let is_slow = SLOW.iter().any(|part| program.name.contains(part));
        // By name, so that a new program changes no other's sample.
        let is_sampled = |setting: &Setting| {
            let draw = cilica_wire::checksum(format!("{} {}", setting.name, program.name).as_bytes());
            setting.sample == 1 || draw.is_multiple_of(setting.sample) && !is_slow
        };
        let is_chosen = |setting: &&Setting| match &arguments.mode[..] {
            _ if names(&program.declared.skipped, setting) => false,
            // One run shows the gap.
            _ if program.declared.gap.is_some() && setting.name.contains("aot-only") && setting.name != "aot-only" => {
                false
            }
            _ if !program.declared.only.is_empty() && !names(&program.declared.only, setting) => false,
            [] if is_slow && FOR_SMALL_PROGRAMS.contains(&setting.name) => false,
            [] => arguments.full || is_sampled(setting) || names(&program.declared.always, setting),
            chosen => names(chosen, setting),
        };
        for setting in SETTINGS.iter().filter(is_chosen) {
            let counters = Assertion::list(setting.counters).expect("the table of settings is well formed");
            tests.push(program.test(setting.name, setting.options, counters));
        }
        if arguments.mode.is_empty() {
            tests.extend(
                program
                    .declared
                    .runs
                    .iter()
                    .chain(program.declared.long_runs.iter().filter(|_| arguments.full))
                    .map(|(options, counters)| program.test(options, options, counters.clone())),
            );
        }
    }
    tests
}

impl Program {
    pub fn skips(&self, setting: &str) -> bool {
        self.declared.skipped.iter().any(|skipped| skipped == setting)
    }

    pub fn test(&self, label: &str, options: &str, counters: Vec<Assertion>) -> Test {
        let (program, words) = (self.clone(), format!("{} {options}", self.declared.options));
        let mut test =
            Test::new(format!("{} [{label}]", self.name), move |context| program.check(context, &words, &counters));
        test.program = Some(self.path.clone());
        test
    }

    fn check(&self, context: &Context, options: &str, counters: &[Assertion]) -> Result<()> {
        let Declarations { arguments, input, status, stderr, .. } = &self.declared;
        let mut run = Run::from_words(options)?;
        run.timeout.get_or_insert(context.hang_timeout);
        // Whatever a program calls its disk, it gets a new one.
        let folder = tempfile::tempdir()?;
        run.machine.disk = run.machine.disk.map(|name| folder.path().join(name));
        run.options.arguments.extend(arguments.iter().cloned());
        let (kernel, image) = (context.kernel(WITH_RUNTIME, run.machine.board)?, context.image(&self.path)?);
        let mut packing = run.packing();
        let is_recorded = packing.runtime.iter().any(|option| option == AFTER_TRIAL);
        if is_recorded {
            let (mut trial, file) = (run.clone(), folder.path().join("trial record.txt"));
            trial.options.make_trial()?;
            trial.machine.disk = trial.machine.disk.map(|disk| disk.with_extension("trial"));
            fs::write(&file, trial.capture(context.workspace, &kernel, Some(&image), input.as_bytes())?.record)
                .at(&file)?;
            packing.runtime.retain(|option| option != AFTER_TRIAL);
            packing.runtime.push(format!("aot.record={}", file.display()));
        }
        packing.runtime.push("jit.verify=true".into());
        let prepared = precompile::prepare(context.workspace, image, &packing, Stdio::piped())?;
        let mut outcome = run.capture(context.workspace, &kernel, Some(&prepared.image), input.as_bytes())?;
        outcome.stderr += &prepared.warnings;

        if let Some(gap) =
            self.declared.gap.as_ref().filter(|_| run.options.mode.as_deref() == Some("aot-only") && !is_recorded)
        {
            ensure!(prepared.warnings.contains(gap), "the compiler did not report `{gap}`:\n{}", prepared.warnings);
            return outcome
                .expect_status(cilica_wire::FATAL)?
                .expect_stderr("was not compiled ahead of time")
                .map(drop);
        }
        let expected = self.path.with_extension("expected");
        outcome.expect_stdout(fs::read(&expected).at(&expected)?)?.expect_status(*status)?;
        stderr.iter().try_for_each(|part| outcome.expect_stderr(part).map(drop))?;
        run.machine.disk.iter().try_for_each(|disk| super::files::check_volume(context, disk))?;
        counters.iter().try_for_each(|assertion| assertion.check(&outcome))
    }

    pub fn bless(&self, workspace: &Workspace) -> Result<()> {
        let input = super::process::file_holding(&self.declared.input)?;
        let output =
            workspace.dotnet.stock_command(&self.path)?.args(&self.declared.arguments).stdin(input).output()?;
        // Stock .NET aborts where we end with status 134.
        let status = output.status.code().unwrap_or(cilica_wire::FATAL);
        let stderr = String::from_utf8_lossy(&output.stderr);
        ensure!(status == self.declared.status, "{} ends with status {status} on stock .NET:\n{stderr}", self.name);
        let expected = self.path.with_extension("expected");
        println!("{}", expected.display());
        fs::write(&expected, output.stdout).at(&expected)
    }
}
