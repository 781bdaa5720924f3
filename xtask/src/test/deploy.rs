//! `deploy` and `monitor`, over pseudo-terminals to QEMU's Pi.

use super::process::{Process, await_that, run, text_of, xtask};
use super::runner::{Context, Test};
use crate::capture::{Capture, Outcome};
use anyhow::{Context as _, Result, ensure};
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::options::Board;
use cilica_launch::qemu::{Emulator, Run};
use cilica_wire::{BAUD_RATE, REFUSED, TIMED_OUT};
use serialport::{SerialPort, TTYPort};
use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::Duration;
use tempfile::{NamedTempFile, TempDir};

pub fn tests(is_full: bool) -> Vec<Test> {
    let mut tests = vec![
        Test::new("deploy/replaces-running-programs", replaces),
        Test::new("deploy/survives-a-bad-line", bad_line),
        Test::new("deploy/absent-port", |context| {
            let outcome = run(context, "monitor --port {}", &[&TempDir::new()?.path().join("no-such-port")])?;
            outcome.expect_status(REFUSED)?.expect_stderr("no-such-port").map(drop)
        }),
    ];
    if is_full {
        tests.push(Test::new("deploy/worker-over-one-line", worker));
        tests.push(Test::new("deploy/old-program-runs-meanwhile", slow_line));
    }
    tests
}

/// Starts QEMU with its serial port on a pseudo-terminal, and gives that.
pub fn start_on_terminal(qemu: Command) -> Result<(Emulator, PathBuf)> {
    start_on_terminal_with(qemu, "")
}

/// `options` are more of the character device's, each after a comma.
pub fn start_on_terminal_with(mut qemu: Command, options: &str) -> Result<(Emulator, PathBuf)> {
    let announcements = NamedTempFile::new()?;
    qemu.args(["-chardev", &format!("pty,id=uart{options}"), "-serial", "chardev:uart"])
        .stdout(announcements.reopen()?);
    let emulator = Emulator::start(qemu)?;
    let port = await_that("QEMU named its terminal", || {
        Ok(text_of(&announcements)?
            .split_inclusive(' ')
            .find_map(|word| word.strip_suffix(' ').filter(|word| word.starts_with("/dev/")).map(PathBuf::from)))
    })?;
    Ok((emulator, port))
}

/// A Pi that runs the endless program, with its serial port on a pseudo-terminal.
struct Pi {
    _emulator: Emulator,
    port: PathBuf,
    source: String,
    folder: TempDir,
}

impl Pi {
    fn boot(context: &Context) -> Result<Self> {
        let program = context.workspace.root.join("tests/inputs/endless.cs");
        let mut qemu = Run::from_words("--board pi4")?.machine.bare(&context.workspace.tools, None)?;
        qemu.arg("-kernel")
            .arg(context.kernel(WITH_RUNTIME, Board::Pi4)?.image)
            .arg("-initrd")
            .arg(context.image(&program)?);
        let (emulator, port) = start_on_terminal(qemu)?;
        Ok(Self { _emulator: emulator, port, source: fs::read_to_string(program)?, folder: TempDir::new()? })
    }

    /// Starts to deploy the endless program, changed to print `text`. With an argument, it ends.
    fn deploy(&self, context: &Context, port: &Path, text: &str, options: &str) -> Result<Process> {
        let path = self.folder.path().join("endless.cs");
        fs::write(&path, self.source.replace("version 1", text))?;
        Process::start(xtask(context, &format!("deploy {{}} --port {{}} {options}"), &[&path, port])?, "")
    }
}

/// The number before `unit` in deploy's summary.
pub fn reported(outcome: &Outcome, unit: &str) -> Result<usize> {
    let (before, _) = outcome.stderr.split_once(unit).with_context(|| format!("no summary in:\n{}", outcome.stderr))?;
    Ok(before.split_whitespace().last().unwrap_or_default().parse()?)
}

fn replaces(context: &Context) -> Result<()> {
    let pi = Pi::boot(context)?;
    for (text, mode) in [("version 2", "tiered"), ("version 3", "jit"), ("version 4", "interp")] {
        let mut process = pi.deploy(context, &pi.port, text, &format!("--mode {mode}"))?;
        process.await_text(text)?;
        let sent = reported(&process.stop(libc::SIGINT)?, " bytes for")?;
        ensure!(sent <= 16 * 1024, "a one-line edit sent {sent} bytes");
    }
    run(context, "monitor --port {} --timeout 1", &[&pi.port])?.expect_status(TIMED_OUT)?.expect_stderr("Spin")?;
    run(context, "monitor --port {}", &[&pi.port])?.expect_status(0)?.expect_stderr("has ended")?;

    let outcome = run(context, "deploy tests/inputs/variables.cs --port {} --env 'A=b \"c\" = é'", &[&pi.port])?;
    outcome.expect_stdout("A=b \"c\" = é\n")?.expect_status(0)?;

    // This one needs more of the class library than the board has, and uses its whole console.
    let command = xtask(context, "deploy tests/programs/ladder/d_linq.cs --port {}", &[&pi.port])?;
    let expected = fs::read(context.workspace.root.join("tests/programs/ladder/d_linq.expected"))?;
    Process::start(command, "")?.finish()?.expect_stdout(expected)?.expect_status(0)?;
    let command = xtask(context, "deploy tests/inputs/echo.cs --port {} --log info -- a b", &[&pi.port])?;
    let outcome = Process::start(command, "typed\n")?.finish()?;
    outcome.expect_stdout("a|b\nTYPED\n")?.expect_stderr("INFO starting an image")?.expect_status(2).map(drop)
}

fn worker(context: &Context) -> Result<()> {
    let (pi, copy) = (Pi::boot(context)?, TempDir::new()?);
    for name in ["Program.cs", "appsettings.json", "worker.csproj"] {
        fs::copy(context.workspace.root.join("examples/worker").join(name), copy.path().join(name))?;
    }
    let source = fs::read_to_string(copy.path().join("Program.cs"))?;
    let edited = source.replacen(
        "HostApplicationBuilder",
        "Console.WriteLine($\"edited, with {args.Length} arguments\");\nHostApplicationBuilder",
        1,
    );
    for (source, text, most) in [(&source, "Application started", 4_000_000), (&edited, "edited, with 0", 16 << 10)] {
        fs::write(copy.path().join("Program.cs"), source)?;
        let mut process = Process::start(xtask(context, "deploy {} --port {}", &[copy.path(), &pi.port])?, "")?;
        process.await_text(text)?;
        let sent = reported(&process.stop(libc::SIGINT)?, " bytes for")?;
        ensure!(sent <= most, "it sent {sent} bytes, and may send {most}");
    }
    Ok(())
}

/// What a cable does to the bytes that it carries.
#[derive(Default)]
pub struct Cable {
    /// Gets a copy of all that goes either way.
    pub tap: OnceLock<File>,
    /// From this many bytes towards the board on, nothing more gets there. Zero means never.
    cut_at: AtomicUsize,
    carried: AtomicUsize,
    is_noisy: AtomicBool,
    /// Nothing gets through while the host's end is set to a higher rate than the usual.
    is_slow: AtomicBool,
    is_unplugged: AtomicBool,
}

impl Cable {
    /// Drops one byte in each `period`, and changes another, while the cable is noisy.
    fn carry(&self, mut from: TTYPort, mut to: TTYPort, period: usize, is_towards_board: bool) {
        let (mut buffer, mut position) = ([0; 4096], 0);
        while !self.is_unplugged.load(SeqCst) {
            let count = match from.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::TimedOut => continue,
                result => result.unwrap_or(0),
            };
            if is_towards_board && self.is_slow.load(SeqCst) && from.baud_rate().is_ok_and(|rate| rate > BAUD_RATE) {
                continue;
            }
            _ = self.tap.get().map(|mut tap| tap.write_all(&buffer[..count]));
            let pass = |&byte: &u8| {
                position += 1;
                let cut_at = self.cut_at.load(SeqCst);
                if is_towards_board && cut_at > 0 && self.carried.fetch_add(1, SeqCst) >= cut_at {
                    return None;
                }
                match position % period {
                    0 if self.is_noisy.load(SeqCst) => None,
                    phase if phase == period / 2 && self.is_noisy.load(SeqCst) => Some(byte ^ 0x10),
                    _ => Some(byte),
                }
            };
            _ = to.write_all(&buffer[..count].iter().filter_map(pass).collect::<Vec<_>>());
        }
    }
}

/// Lends `test` the host's end of a cable to a board's port.
pub fn with_cable(board: &Path, test: impl FnOnce(&Cable, &Path) -> Result<()>) -> Result<()> {
    let timeout = Duration::from_millis(200);
    let board = serialport::new(board.to_string_lossy(), BAUD_RATE).timeout(timeout).open_native()?;
    let (host, terminal) = TTYPort::pair()?;
    let port = PathBuf::from(terminal.name().context("the pseudo-terminal has no name")?);
    let (cable, ends) = (Cable::default(), (host.try_clone_native()?, board.try_clone_native()?));
    thread::scope(|scope| {
        scope.spawn(|| cable.carry(ends.0, ends.1, 601, true));
        scope.spawn(|| cable.carry(board, host, 1103, false));
        let result = test(&cable, &port);
        cable.is_unplugged.store(true, SeqCst);
        result
    })
}

fn bad_line(context: &Context) -> Result<()> {
    let pi = Pi::boot(context)?;
    with_cable(&pi.port, |cable, port| {
        cable.cut_at.store(400, SeqCst);
        let cut = pi.deploy(context, port, "version 2", "")?;
        await_that("the transfer was cut", || Ok((cable.carried.load(SeqCst) > 400).then_some(())))?;
        cut.stop(libc::SIGINT)?.expect_stdout("")?;
        cable.cut_at.store(0, SeqCst);

        // The program's own output is not sent again, so the noise ends with the transfer.
        cable.is_noisy.store(true, SeqCst);
        let mut process = pi.deploy(context, port, "version 3", "")?;
        process.await_text("retries")?;
        cable.is_noisy.store(false, SeqCst);
        process.await_text("version 3")?;
        let retries = reported(&process.stop(libc::SIGINT)?, " retries")?;
        ensure!(retries >= 2, "the noise caused only {retries} retries");
        Ok(())
    })
}

fn slow_line(context: &Context) -> Result<()> {
    let pi = Pi::boot(context)?;
    with_cable(&pi.port, |cable, port| {
        let linq =
            |options| run(context, &format!("deploy tests/programs/ladder/d_linq.cs --port {{}} {options}"), &[port]);
        cable.cut_at.store(5000, SeqCst);
        linq("--timeout 5")?.expect_status(TIMED_OUT)?.expect_stderr("Sending ")?.expect_stderr("keeps its program")?;
        cable.cut_at.store(0, SeqCst);
        run(context, "monitor --port {} --timeout 1", &[port])?.expect_status(TIMED_OUT)?.expect_stderr("Spin")?;

        cable.is_slow.store(true, SeqCst);
        let outcome = linq("")?;
        outcome.expect_stderr("does not work at the higher baud rate")?.expect_status(0)?;
        outcome.expect_stdout(fs::read(context.workspace.root.join("tests/programs/ladder/d_linq.expected"))?).map(drop)
    })
}
