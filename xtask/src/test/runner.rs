//! Runs tests side by side, and keeps the score.

use crate::capture::Outcome;
use crate::workspace::Workspace;
use anyhow::{Result, anyhow, ensure};
use cilica_launch::error::At;
use cilica_launch::kernel::Kernel;
use cilica_launch::options::Board;
use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

type Memo<K, V, E> = Mutex<HashMap<K, Result<V, E>>>;
type Check = dyn Fn(&Context) -> Result<()> + Sync;

pub struct Test {
    pub name: String,
    /// A program to pack beforehand, with the others.
    pub program: Option<PathBuf>,
    check: Box<Check>,
}

impl Test {
    pub fn new(name: impl Into<String>, check: impl Fn(&Context) -> Result<()> + Sync + 'static) -> Self {
        Self { name: name.into(), program: None, check: Box::new(check) }
    }
}

/// What tests share. Each kernel is built once, when it is first needed.
pub struct Context<'w> {
    pub workspace: &'w Workspace,
    /// How long a program of the corpus may run.
    pub hang_timeout: Duration,
    kernels: Memo<(&'static str, Board), Kernel, String>,
    images: Memo<PathBuf, PathBuf, cilica_pack::Error>,
}

impl<'w> Context<'w> {
    pub fn new(workspace: &'w Workspace, hang_timeout: Duration) -> Self {
        Self { workspace, hang_timeout, kernels: Mutex::default(), images: Mutex::default() }
    }

    pub fn kernel(&self, binary: &'static str, board: Board) -> Result<Kernel> {
        let build = || self.workspace.build_kernel(binary, board).map_err(|error| format!("{error:#}"));
        self.kernels
            .lock()
            .unwrap()
            .entry((binary, board))
            .or_insert_with(build)
            .clone()
            .map_err(|error| anyhow!(error))
    }

    pub fn image(&self, program: &Path) -> Result<PathBuf> {
        // The cache drops old images, which a long run can outlast.
        let packed = self.images.lock().unwrap().get(program).cloned().transpose()?.filter(|image| image.exists());
        Ok(packed.map_or_else(|| self.workspace.dotnet.pack(program), Ok)?)
    }

    fn pack(&self, tests: &[Test]) {
        let programs: HashSet<_> = tests.iter().filter_map(|test| test.program.clone()).collect();
        let programs = Vec::from_iter(programs);
        let images = self.workspace.dotnet.pack_all(&programs);
        self.images.lock().unwrap().extend(programs.into_iter().zip(images));
    }

    /// A number that changes with anything that could change the result of a program's run.
    fn fingerprint(&self, program: &Path) -> Result<u32> {
        let kernel = self.kernel(cilica_launch::kernel::WITH_RUNTIME, Board::Virt)?;
        let stamp = fs::read(kernel.stamp())?;
        let sources = [program, &program.with_extension("expected")].map(|path| fs::read(path).unwrap_or_default());
        let image = self.image(program)?.into_os_string().into_encoded_bytes();
        Ok(cilica_wire::checksum(&[stamp, image, sources.concat()].concat()))
    }
}

#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    failed: Vec<String>,
}

impl Tally {
    pub fn record(&mut self, name: &str, time: Duration, result: Result<()>) {
        println!("{} {name} ({:.1} s)", if result.is_ok() { "ok    " } else { "FAILED" }, time.as_secs_f64());
        match result {
            Ok(()) => self.passed += 1,
            Err(error) => {
                format!("{error:#}").lines().for_each(|line| println!("       {line}"));
                self.failed.push(name.to_owned());
            }
        }
    }

    /// Prints the score, and gives the exit status.
    pub fn finish(self) -> i32 {
        println!();
        self.failed.iter().for_each(|name| println!("FAILED {name}"));
        println!("{} passed, {} failed", self.passed, self.failed.len());
        i32::from(!self.failed.is_empty())
    }
}

/// With `resumes`, programs' passes go into a journal, which lasts until a run has passed everything.
pub fn run(context: &Context, tests: &[Test], jobs: usize, resumes: bool, tally: &mut Tally) -> Result<()> {
    context.pack(tests);
    let path = context.workspace.target().join("full-test-journal");
    let earlier = if resumes { fs::read_to_string(&path).unwrap_or_default() } else { String::new() };
    let earlier: HashSet<_> = earlier.lines().collect();
    let journal = resumes.then(|| File::options().create(true).append(true).open(&path)).transpose().at(&path)?;

    let (queue, shared_tally) = (Mutex::new(tests.iter()), Mutex::new(&mut *tally));
    let next = || queue.lock().unwrap().next();
    let work = || {
        while let Some(test) = next() {
            let fingerprint = test.program.as_ref().filter(|_| resumes).and_then(|path| context.fingerprint(path).ok());
            let entry = fingerprint.map(|fingerprint| format!("{fingerprint:08x} {}", test.name));
            if entry.as_ref().is_some_and(|entry| earlier.contains(&**entry)) {
                shared_tally.lock().unwrap().record(
                    &format!("{}, in an earlier run", test.name),
                    Duration::ZERO,
                    Ok(()),
                );
                continue;
            }
            let start = Instant::now();
            let result = (test.check)(context);
            if let (Ok(()), Some(entry), Some(mut journal)) = (&result, entry, journal.as_ref()) {
                // An entry that is lost only costs its run again.
                _ = journal.write_all(format!("{entry}\n").as_bytes());
            }
            shared_tally.lock().unwrap().record(&test.name, start.elapsed(), result);
        }
    };
    thread::scope(|scope| (0..jobs).for_each(|_| _ = scope.spawn(work)));
    if resumes && tally.failed.is_empty() {
        fs::remove_file(&path).at(&path)?;
    }
    Ok(())
}

impl Outcome {
    pub fn expect_status(&self, status: i32) -> Result<&Self> {
        ensure!(self.status == status, "the status was {}, not {status}{}", self.status, self.evidence());
        Ok(self)
    }

    pub fn expect_stderr(&self, part: &str) -> Result<&Self> {
        ensure!(self.stderr.contains(part), "standard error lacks `{part}`{}", self.evidence());
        Ok(self)
    }

    pub fn expect_stdout(&self, expected: impl AsRef<[u8]>) -> Result<&Self> {
        let lines = |bytes| <[u8]>::split_inclusive(bytes, |&byte| byte == b'\n').map(Some).chain([None]);
        let mut pairs = lines(expected.as_ref()).zip(lines(&self.stdout)).enumerate();
        let Some((index, (expected, found))) = pairs.find(|(_, (expected, found))| expected != found) else {
            return Ok(self);
        };
        let [expected, found] = [expected, found].map(|line| match line {
            Some(line) => format!("{:?}", String::from_utf8_lossy(&line[..line.len().min(300)])),
            None => "the end of the output".into(),
        });
        Err(anyhow!("line {} differs\nexpected: {expected}\n   found: {found}{}", index + 1, self.evidence()))
    }

    fn evidence(&self) -> String {
        self.stderr.lines().take(100).map(|line| format!("\n| {line}")).collect()
    }
}
