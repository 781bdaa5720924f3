//! `cargo xtask conformance`: runs a folder of self-checking programs, and reports their failures by cause.

use crate::capture::{Capture, Outcome};
use crate::workspace::Workspace;
use anyhow::Result;
use cilica_launch::Front;
use cilica_launch::error::{At, refusal};
use cilica_launch::kernel::Kernel;
use cilica_launch::options;
use cilica_launch::process::tie_to_this_thread;
use cilica_launch::qemu::Run;
use cilica_metadata::{Assembly, Table};
use clap::Args;
use indicatif::ProgressBar;
use std::collections::BTreeMap;
use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

/// The exit status of a program whose checks have all passed.
const SUCCESS: i32 = 100;

#[derive(Args)]
pub struct Arguments {
    /// Searched, with its subfolders, for .dll, .exe and .il files that have an entry point
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Run each program in this mode; repeatable
    #[arg(long, default_values = ["interp", "jit", "tiered"])]
    mode: Vec<String>,
    /// A runtime option; repeatable
    #[arg(short = 'X', value_name = "KEY=VALUE")]
    runtime: Vec<String>,
    /// Fail a run after this long
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = options::seconds)]
    timeout: Duration,
    /// How many emulators run at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

enum Verdict {
    LeftOut(&'static str),
    /// For each mode, the cause of the failure if there was one.
    Ran(Vec<Option<String>>),
}

struct Suite<'w> {
    workspace: &'w Workspace,
    kernel: Kernel,
    runs: Vec<Run>,
    timeout: Duration,
}

pub fn run(workspace: &Workspace, arguments: Arguments) -> Result<i32> {
    let Arguments { folder, mode: modes, runtime, timeout, jobs } = arguments;
    let mut programs = Vec::new();
    find_programs(&folder, &mut programs)?;
    if programs.is_empty() {
        return Err(refusal(format!("{}: no .dll, .exe or .il file here has an entry point", folder.display())));
    }
    let run_in = |mode: &String| {
        let mut run = Run::from_words("")?;
        (run.options.mode, run.options.runtime, run.timeout) = (Some(mode.clone()), runtime.clone(), Some(timeout));
        run.machine.check(&run.options).map(|()| run)
    };
    let runs = modes.iter().map(run_in).collect::<Result<Vec<_>>>()?;
    let suite = Suite { workspace, kernel: workspace.kernel(Default::default())?, runs, timeout };

    let progress = ProgressBar::new(programs.len() as u64);
    let (queue, verdicts) = (Mutex::new(programs.iter()), Mutex::new(BTreeMap::new()));
    let next = || queue.lock().unwrap().next();
    let work = || -> Result<()> {
        while let Some(program) = next() {
            let (name, verdict) = (program.strip_prefix(&folder)?, suite.judge(program)?);
            if let Verdict::Ran(causes) = &verdict {
                for (mode, cause) in modes.iter().zip(causes).filter_map(|(mode, cause)| Some((mode, cause.as_ref()?)))
                {
                    progress.suspend(|| eprintln!("FAILED {} [{mode}]: {cause}", name.display()));
                }
            }
            verdicts.lock().unwrap().insert(name, verdict);
            progress.inc(1);
        }
        Ok(())
    };
    thread::scope(|scope| {
        let jobs = jobs.or(thread::available_parallelism().ok()).map_or(1, usize::from);
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().expect("a worker panicked"))
    })?;
    progress.finish_and_clear();
    Ok(report(&modes, &verdicts.into_inner().unwrap()))
}

/// A damaged assembly counts as a program, so that it shows in the report. Links to folders are not followed.
fn find_programs(folder: &Path, programs: &mut Vec<PathBuf>) -> Result<()> {
    let mut entries = fs::read_dir(folder).and_then(Iterator::collect::<Result<Vec<_>, _>>).refused_at(folder)?;
    entries.sort_by_key(fs::DirEntry::path);
    for entry in entries {
        let path = entry.path();
        let is_program = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            _ if entry.file_type()?.is_dir() => find_programs(&path, programs).map(|()| false)?,
            Some(kind) if kind == "il" => String::from_utf8_lossy(&fs::read(&path).at(&path)?).contains(".entrypoint"),
            Some(kind) if kind == "dll" || kind == "exe" => {
                Assembly::parse(&fs::read(&path).at(&path)?).map_or(true, |it| it.entry_point().is_some())
            }
            _ => false,
        };
        programs.extend(is_program.then_some(path));
    }
    Ok(())
}

impl Suite<'_> {
    fn judge(&self, program: &Path) -> Result<Verdict> {
        if !self.passes_on_stock(program)? {
            return Ok(Verdict::LeftOut("they do not pass on stock .NET"));
        }
        let image = match self.workspace.dotnet.pack(program) {
            Ok(image) => image,
            Err(error) if error.is_refused_input() => {
                let cause = error.to_string().replace(&format!("{}: ", program.display()), "");
                return Ok(Verdict::Ran(vec![Some(cause); self.runs.len()]));
            }
            Err(error) => return Err(error.into()),
        };
        let attempt = |run: &Run| match run.capture(self.workspace, &self.kernel, Some(&image), &[]) {
            Ok(outcome) => cause_of_failure(&outcome),
            Err(error) => Some(format!("{error:#}")),
        };
        let causes: Vec<_> = self.runs.iter().map(attempt).collect();
        let needs_library = causes.iter().all(Option::is_some) && imports_native_code(&fs::read(&image).at(&image)?);
        // The cache would keep gigabytes of images that are used once. It makes again whatever is missing.
        _ = image.parent().map(fs::remove_dir_all);
        Ok(if needs_library { Verdict::LeftOut("they need a native library") } else { Verdict::Ran(causes) })
    }

    fn passes_on_stock(&self, program: &Path) -> Result<bool> {
        let mut command = match self.workspace.dotnet.stock_command(program) {
            Err(error) if error.is_refused_input() => return Ok(false),
            other => other?,
        };
        tie_to_this_thread(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()));
        let (mut child, start) = (command.spawn()?, Instant::now());
        while child.try_wait()?.is_none() && start.elapsed() < self.timeout {
            thread::sleep(Duration::from_millis(10));
        }
        child.kill()?;
        Ok(child.wait()?.code() == Some(SUCCESS))
    }
}

fn imports_native_code(image: &[u8]) -> bool {
    let main = cilica_metadata::image::Image::parse(image).and_then(|image| image.assembly(image.main()));
    main.is_ok_and(|main| Assembly::parse(main.bytes()).is_ok_and(|main| main.row_count(Table::ImplMap) > 0))
}

/// Short enough that failures of one kind share it.
fn cause_of_failure(outcome: &Outcome) -> Option<String> {
    let first_line = outcome.stderr.lines().next().unwrap_or_default();
    Some(match (outcome.status, first_line.strip_prefix("Unhandled exception. ")) {
        (SUCCESS, _) => return None,
        (cilica_wire::TIMED_OUT, _) => "timed out".into(),
        (cilica_wire::FATAL, Some(exception)) => {
            format!("unhandled {}", exception.split(':').next().unwrap_or_default())
        }
        (cilica_wire::FATAL, None) => first_line.into(),
        (status, _) => format!("ended with status {status}"),
    })
}

/// Prints the score, and gives the exit status.
fn report(modes: &[String], verdicts: &BTreeMap<&Path, Verdict>) -> i32 {
    let (mut left_out, mut failures) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, Vec<_>>::new());
    for (name, verdict) in verdicts {
        match verdict {
            Verdict::LeftOut(reason) => *left_out.entry(reason).or_default() += 1,
            Verdict::Ran(causes) => {
                for (mode, cause) in modes.iter().zip(causes).filter_map(|(mode, cause)| Some((mode, cause.as_ref()?)))
                {
                    failures.entry(cause).or_default().push((name, mode));
                }
            }
        }
    }
    for (cause, runs) in &failures {
        println!("{cause}: {}", runs.len());
        runs.iter().for_each(|(name, mode)| println!("    {} [{mode}]", name.display()));
    }
    left_out.iter().for_each(|(reason, count)| println!("{count} left out: {reason}"));
    let ran = verdicts.len() - left_out.values().sum::<usize>();
    for mode in modes {
        let failed = failures.values().flatten().filter(|(_, other)| *other == mode).count();
        println!("{mode}: {} passed, {failed} failed", ran - failed);
    }
    i32::from(!failures.is_empty())
}
