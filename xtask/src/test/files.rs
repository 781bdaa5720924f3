//! Disks, signals, the clock and entropy, as a user meets them. dosfstools and mtools judge the volumes.

use super::process::run;
#[cfg(unix)]
use super::process::{Process, xtask};
use super::runner::{Context, Test};
use crate::capture::{Capture, Outcome};
use crate::setup;
use anyhow::{Context as _, Result, ensure};
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::options::Board;
use cilica_launch::process::output_of;
use cilica_launch::qemu::Run;
use std::fs::{self, File};
use std::path::Path;
use tempfile::tempdir;

const DISK: &str = "tests/inputs/disk.cs";

pub fn tests(is_full: bool) -> Vec<Test> {
    let mut tests = vec![
        Test::new("files/other-tools", other_tools),
        Test::new("files/no-disk", no_disk),
        Test::new("files/unknown-and-full-disks", bad_disks),
        Test::new("files/every-end-writes-back", ends),
        Test::new("files/clock", clock),
        Test::new("files/entropy", entropy),
        Test::new("files/card-keeps-its-data", card),
    ];
    #[cfg(unix)]
    tests.extend([
        Test::new("files/ctrl-c", ctrl_c),
        Test::new("files/power-cut", power_cut),
        Test::new("files/worker [virt]", |context| worker(context, Board::Virt)),
    ]);
    if is_full {
        #[cfg(unix)]
        tests.push(Test::new("files/worker [pi4]", |context| worker(context, Board::Pi4)));
        tests.push(Test::new("files/csharp-compiler", compiler));
    }
    tests
}

/// Requires that `fsck.vfat` has nothing to say but its summary.
pub fn check_volume(context: &Context, image: &Path) -> Result<()> {
    let report = output_of(setup::peer(context.workspace, "dosfstools", "fsck.vfat")?.arg("-n").arg(image))?;
    ensure!(report.lines().count() == 2, "fsck.vfat found something:\n{report}");
    Ok(())
}

fn mtools(context: &Context, tool: &str, image: &Path, arguments: &[&str]) -> Result<String> {
    let mut mtools = setup::peer(context.workspace, "mtools", "mtools")?;
    mtools.env("LC_ALL", "C.UTF-8").current_dir(image.parent().context("the image is in a folder")?);
    output_of(mtools.args(["-c", tool, "-i"]).arg(image).args(arguments))
}

fn format(context: &Context, image: &Path, bits: &str, kibibytes: u32) -> Result<()> {
    let mut mkfs = setup::peer(context.workspace, "dosfstools", "mkfs.vfat")?;
    output_of(mkfs.args(["-F", bits, "-C"]).arg(image).arg(kibibytes.to_string())).map(drop)
}

/// Runs `disk.cs`. `options` end with `--` and its steps.
fn steps(context: &Context, disk: Option<&Path>, options: &str) -> Result<Outcome> {
    let mut run = Run::from_words(options)?;
    run.machine.disk = disk.map(Path::to_owned);
    run.timeout.get_or_insert(context.hang_timeout);
    let (kernel, image) =
        (context.kernel(WITH_RUNTIME, run.machine.board)?, context.image(&context.workspace.root.join(DISK))?);
    run.capture(context.workspace, &kernel, Some(&image), b"")
}

fn other_tools(context: &Context) -> Result<()> {
    const THEIRS: &str = "Notes de l'été, a name longer than thirteen.txt";
    const OURS: &str = "Größe über alles, and more than thirteen.txt";
    let folder = tempdir()?;
    fs::write(folder.path().join("source"), "from mtools")?;
    for (bits, size) in [("12", 2 << 10), ("16", 32 << 10), ("32", 64 << 10)] {
        let disk = folder.path().join(format!("fat, {bits} é.img"));
        format(context, &disk, bits, size)?;
        mtools(context, "mmd", &disk, &["::Their folder"])?;
        mtools(context, "mcopy", &disk, &["source", &format!("::Their folder/{THEIRS}")])?;
        let words = format!(
            "-- 'move|/their FOLDER|/tree' \"read|/tree/{THEIRS}\" 'write|/tree/{OURS}|from us' 'write|short.txt|x'"
        );
        steps(context, Some(&disk), &words)?.expect_stdout("from mtools\n")?.expect_status(0)?;
        check_volume(context, &disk)?;
        for (path, expected) in [(&*format!("::tree/{OURS}"), "from us"), ("::app/short.txt", "x")] {
            let read = mtools(context, "mtype", &disk, &[path])?;
            ensure!(read == expected, "mtools read {read:?} from {path}");
        }
    }
    Ok(())
}

fn no_disk(context: &Context) -> Result<()> {
    let quiet = steps(context, None, "--env 'A=b c' -- 'write|/tmp/a|x' 'variable|A' 'list|/' 'list|.'")?;
    ensure!(quiet.expect_stdout("b c\n/app /root /tmp /usr\n./disk.dll\n")?.stderr.is_empty(), "{}", quiet.stderr);

    let words = "-X kernel.ram_files=1m -- 'write|disk.dll|hidden' 'read|disk.dll' 'delete|disk.dll' 'list|.' 'fill|big' 'delete|big' 'write|b|c'";
    let noted = steps(context, None, words)?;
    noted
        .expect_stdout("hidden\n\nNo space left on device : '/app/big'\n")?
        .expect_stderr("/app/disk.dll is in RAM, and will be lost")?;
    ensure!(noted.stderr.lines().count() == 1, "{}", noted.stderr);
    Ok(())
}

fn bad_disks(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let [unknown, small] = ["unknown.img", "small.img"].map(|name| folder.path().join(name));
    let photographs = b"photographs ".repeat(100_000);
    fs::write(&unknown, &photographs)?;
    let outcome = steps(context, Some(&unknown), "-- 'write|a|b' 'write|/tmp/a|b'")?;
    outcome.expect_stdout("Input/output error : '/app/a'\n")?.expect_stderr("it holds no FAT volume")?;
    ensure!(fs::read(&unknown)? == photographs, "a volume of another kind was changed");

    format(context, &small, "12", 1 << 10)?;
    let outcome =
        steps(context, Some(&small), "-- 'write|kept|safe' 'fill|big' 'delete|big' 'write|more|room' 'read|kept'")?;
    outcome.expect_stdout("No space left on device : '/app/big'\nsafe\n")?;
    check_volume(context, &small)
}

fn ends(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let disk = folder.path().join("disk.img");
    steps(context, Some(&disk), "-- 'leave|/a|crashed' crash")?.expect_status(cilica_wire::FATAL)?;
    check_volume(context, &disk)?;
    steps(context, Some(&disk), "--timeout 6 -- 'churn|/b'")?.expect_status(cilica_wire::TIMED_OUT)?;
    check_volume(context, &disk)?;
    ensure!(mtools(context, "mtype", &disk, &["::a"])? == "crashed", "the open file was lost");
    Ok(())
}

fn clock(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let disk = folder.path().join("disk.img");
    steps(context, Some(&disk), "-- 'clock|2077' year")?.expect_stdout("2077\n")?;
    steps(context, Some(&disk), "--board pi4 -- year 'clock|2070'")?.expect_stdout("2077\n")?;
    steps(context, Some(&disk), "-- year")?.expect_stdout("2070\n")?;
    check_volume(context, &disk)
}

/// What a program prints on a machine whose firmware gives no entropy.
pub fn without_seed(context: &Context, program: &str, words: &str) -> Result<String> {
    let (kernel, image) =
        (context.kernel(WITH_RUNTIME, Board::Virt)?, context.image(&context.workspace.root.join(program))?);
    let run = Run::from_words(words)?;
    let mut qemu = run.machine.command(&context.workspace.tools, &kernel, Some(&image), &run.options)?;
    qemu.args(["-M", "dtb-randomness=off"]);
    let (_emulator, mut link) = cilica_launch::qemu::Emulator::with_pipes(qemu)?;
    let mut output = Vec::new();
    cilica_launch::console::Console::new(&kernel.elf, std::io::empty(), &mut output, std::io::sink())
        .attend(&mut link, Some(context.hang_timeout))?;
    Ok(String::from_utf8(output)?)
}

fn entropy(context: &Context) -> Result<()> {
    let on_pi = || Ok::<_, anyhow::Error>(steps(context, None, "--board pi4 -- random")?.stdout);
    let (first, second) = (on_pi()?, on_pi()?);
    ensure!(first.len() == 35 && first != second, "two boots gave {first:?} and {second:?}");

    for (words, expected) in [("", "This machine has no source of entropy"), ("--attach virtio-rng-device", "4 ")] {
        let output = without_seed(context, DISK, &format!("{words} -- random guid"))?;
        ensure!(output.starts_with(expected) && output.ends_with("\n4\n"), "with `{words}` it printed {output:?}");
    }
    Ok(())
}

fn card(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let card = folder.path().join("card.img");
    let flash =
        |more: &str| run(context, &format!("flash {DISK} --image {{}} {more}"), &[&card])?.expect_status(0).map(drop);
    let boot_partition = || Ok::<_, anyhow::Error>(cilica_wire::checksum(&fs::read(&card)?[..32 << 20]));
    flash("")?;
    let before = boot_partition()?;
    steps(context, Some(&card), "--board pi4 -- 'write|/config.txt|ours'")?.expect_stdout("")?;
    ensure!(boot_partition()? == before, "the program's write touched the boot partition");
    flash("--env A=b")?;
    steps(context, Some(&card), "--board pi4 -- 'read|/config.txt'")?.expect_stdout("ours\n")?;
    flash("--erase-data")?;
    steps(context, Some(&card), "--board pi4 -- 'read|/config.txt'")?
        .expect_stdout("Could not find file '/config.txt'.\n")?;

    // A card of release 0.1 has the boot partition alone.
    let mut file = File::options().write(true).open(&card)?;
    std::io::Seek::seek(&mut file, std::io::SeekFrom::Start(462))?;
    std::io::Write::write_all(&mut file, &[0; 16])?;
    let before = boot_partition()?;
    steps(context, Some(&card), "--board pi4 -- 'write|/config.txt|ours'")?.expect_stderr("will be lost at reset")?;
    ensure!(boot_partition()? == before, "the program's write touched the boot partition");
    Ok(())
}

#[cfg(unix)]
fn ctrl_c(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let disk = folder.path().join("disk.img");
    let mut process = Process::start(
        xtask(context, &format!("qemu {DISK} --disk {{}} -- listen 'leave|/a|kept' wait"), &[&disk])?,
        "",
    )?;
    process.await_text("waiting")?;
    process.signal(libc::SIGINT);
    process.await_text("not yet")?;
    process.stop(libc::SIGINT)?.expect_status(130)?;
    ensure!(mtools(context, "mtype", &disk, &["::a"])? == "kept", "the open file was lost");
    check_volume(context, &disk)
}

/// The unit tests of `cilica-files` cut the power at every sector. This cuts it under the real kernel.
#[cfg(unix)]
fn power_cut(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let disk = folder.path().join("disk.img");
    for (words, sign) in [("'leave|/a|never flushed' wait", "waited"), ("'churn|/b'", "churned")] {
        let mut process =
            Process::start(xtask(context, &format!("qemu {DISK} --disk {{}} -- {words}"), &[&disk])?, "")?;
        process.await_text(sign)?;
        process.stop(libc::SIGKILL)?;
        // QEMU dies a moment after its parent, and holds a lock on the file until then.
        super::process::await_that("QEMU had gone", || Ok(steps(context, Some(&disk), "").ok()))?;
    }
    steps(context, Some(&disk), "-- 'read|/a' 'whole|/b'")?.expect_stdout("never flushed\nTrue\n")?;
    check_volume(context, &disk)
}

#[cfg(unix)]
fn worker(context: &Context, board: Board) -> Result<()> {
    let folder = tempdir()?;
    let disk = folder.path().join("disk.img");
    let mut lines = 0;
    for _ in 0..2 {
        let words = format!("qemu examples/worker --board {board} --disk {{}} --env TZ=Asia/Kolkata");
        let mut process = Process::start(xtask(context, &words, &[&disk])?, "")?;
        process.await_text(&format!("/app/logs/heartbeat.log has {lines} lines"))?;
        process.await_text("Still here")?;
        process.signal(libc::SIGINT);
        process.await_text("Application is shutting down")?;
        process.finish()?.expect_status(0)?;
        let log = mtools(context, "mtype", &disk, &["::app/logs/heartbeat.log"])?;
        ensure!(log.contains(" +05:30 Still here\n") && log.ends_with(" +05:30 Stopped\n"), "the log is {log:?}");
        lines = log.lines().count();
    }
    check_volume(context, &disk)
}

/// The SDK's own `csc.dll` compiles the tour on the board, to the bytes that it writes on stock .NET.
fn compiler(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let (work, disk) = (folder.path(), folder.path().join("disk.img"));
    let stock = context.workspace.dotnet.stock_command(context.workspace.root.join(DISK))?;
    let dotnet = Path::new(stock.get_program());
    let newest = |folder: &str| {
        fs::read_dir(dotnet.with_file_name(folder))?
            .flatten()
            .map(|it| it.path())
            .filter(|it| it.to_string_lossy().contains("/10.0."))
            .max()
            .context("the SDK is not whole")
    };
    let (csc, references) =
        (newest("sdk")?.join("Roslyn/bincore/csc.dll"), newest("packs/Microsoft.NETCore.App.Ref")?.join("ref/net10.0"));

    let mut arguments =
        ["-nologo", "-noconfig", "-nostdlib", "-deterministic", "-optimize", "-out:tour.dll", "tour.cs"]
            .map(String::from)
            .to_vec();
    let usings = "using System; using System.Collections.Generic; using System.Linq; using System.Threading;\n";
    fs::write(
        work.join("tour.cs"),
        usings.to_owned() + &fs::read_to_string(context.workspace.root.join("examples/tour.cs"))?,
    )?;
    cilica_launch::disk::prepare(&disk)?;
    mtools(context, "mmd", &disk, &["::app"])?;
    mtools(context, "mcopy", &disk, &["tour.cs", "::app"])?;
    for name in ["Runtime", "Console", "Linq", "Collections", "Runtime.InteropServices", "Threading", "Memory"]
        .map(|name| format!("System.{name}.dll"))
    {
        fs::copy(references.join(&name), work.join(&name))?;
        mtools(context, "mcopy", &disk, &[&name, "::app"])?;
        arguments.push(format!("-r:{name}"));
    }
    let mut on_stock = std::process::Command::new(dotnet);
    on_stock.envs(stock.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(work);
    output_of(on_stock.arg(&csc).args(&arguments))?;

    run(context, &format!("qemu {{}} --disk {{}} -- {}", arguments.join(" ")), &[&csc, &disk])?
        .expect_stdout("")?
        .expect_status(0)?;
    mtools(context, "mcopy", &disk, &["::app/tour.dll", "ours.dll"])?;
    ensure!(fs::read(work.join("ours.dll"))? == fs::read(work.join("tour.dll"))?, "the board's assembly differs");
    check_volume(context, &disk)
}
