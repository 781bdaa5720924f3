//! `cargo xtask qemu` as a user meets it: each kind of program, each kind of bad input, and each way to end.

use super::process::{Process, await_that, run, xtask};
use super::runner::{Context, Test};
use crate::capture::Capture;
use anyhow::{Context as _, Result, ensure};
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::options::Board;
use cilica_launch::qemu::Run;
use cilica_wire::{REFUSED, TIMED_OUT};
use std::fs;
use std::path::{Path, PathBuf};
use tempfile::tempdir;

const ECHO: &str = "tests/inputs/echo.cs";
const ENDLESS: &str = "tests/inputs/endless.cs";
const APP: &str = "tests/inputs/two_assemblies/app";
const GREETING: &str = "greeter greets app\n";

/// Each mistake, and what the complaint must name.
const MISTAKES: &[(&str, &str)] = &[
    ("absent.cs", "absent.cs: No such file"),
    ("Cargo.toml", "Cargo.toml: not a program"),
    ("--colours 3", "'--colours'"),
    ("--mode fast", "`fast`"),
    ("--cores 9", "'9'"),
    ("--cores 5 --board pi4", "4 cores"),
    ("--memory 1k", "--memory"),
    ("--timeout soon", "'soon'"),
    ("--log loud", "`loud`"),
    ("-X gc.strss=true", "unknown option `gc.strss`"),
    ("-X gc.heap_limit=lots", "`lots`"),
    ("-X deopt.shared_entries=4097", "from 0 to 4096"),
    ("-X kernel.on_exit=explode", "`explode`"),
    ("--compile-command MemLimit,*.*,1mb", "`1mb`"),
    ("tests/inputs/echo.cs --stats absent/stats.json", "absent/stats.json"),
];

pub fn tests() -> Vec<Test> {
    vec![
        Test::new("qemu/tour", tour),
        Test::new("qemu/source-file", source_file),
        Test::new("qemu/debug-configuration", debug_configuration),
        Test::new("qemu/il-file", il_file),
        Test::new("qemu/project-and-its-assemblies", project),
        Test::new("qemu/image", image),
        Test::new("qemu/precompiled-image", precompiled_image),
        Test::new("qemu/precompiled-jmp", precompiled_jmp),
        Test::new("qemu/compile-error", compile_error),
        Test::new("qemu/mistakes", mistakes),
        Test::new("qemu/logs", logs),
        Test::new("qemu/profile", profile),
        Test::new("qemu/shortest-profile-interval", shortest_profile_interval),
        Test::new("qemu/time-out", time_out),
        Test::new("conformance/report", conformance),
        Test::new("fuzz/a-few-seeds", fuzz),
        #[cfg(unix)]
        Test::new("qemu/no-emulator-outlives-ctrl-c", |context| interrupted(context, libc::SIGINT)),
        #[cfg(unix)]
        Test::new("qemu/no-emulator-outlives-kill", |context| interrupted(context, libc::SIGKILL)),
    ]
}

fn tour(context: &Context) -> Result<()> {
    let stats = tempfile::NamedTempFile::new()?;
    let outcome = run(context, "qemu --stats {}", &[stats.path()])?;
    let stdout = String::from_utf8_lossy(&outcome.expect_status(0)?.stdout);
    ensure!(stdout.contains("78,498 primes"), "the tour printed:\n{stdout}");

    let json = fs::read_to_string(&stats)?;
    let counter =
        |name: &str| json.split(&format!("\"{name}\": ")).nth(1)?.split([',', '\n']).next()?.parse::<u64>().ok();
    let is_positive = |name: &&str| counter(name) > Some(0);
    ensure!(["jit.methods", "jit.osr_entries", "gc.collections", "run.elapsed_ns"].iter().all(is_positive), "{json}");
    ensure!(counter("aot.methods") == Some(0) && json.starts_with('{') && json.ends_with("\n}\n"), "{json}");
    Ok(())
}

/// The file is as Windows saves it, under an awkward name, and the kernel is entered at EL2.
fn source_file(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let path = folder.path().join("écho, again.cs");
    fs::write(
        &path,
        format!("\u{FEFF}{}", fs::read_to_string(context.workspace.root.join(ECHO))?.replace('\n', "\r\n")),
    )?;
    let command = xtask(context, "qemu {} --el2 -- 'two words' '' --mode", &[&path])?;
    let outcome = Process::start(command, "één\r\ntwo")?.finish()?;
    outcome.expect_stdout("two words||--mode\nÉÉN\nTWO\n")?.expect_stderr("end of input\n")?.expect_status(3).map(drop)
}

fn debug_configuration(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let path = folder.path().join("asserts.cs");
    fs::write(&path, "System.Diagnostics.Debug.Assert(args.Length > 0, \"no arguments\");")?;
    let outcome = run(context, "qemu {} --configuration Debug", &[&path])?;
    outcome.expect_stderr("Assertion failed.\nno arguments")?.expect_status(134).map(drop)
}

fn il_file(context: &Context) -> Result<()> {
    let expected = fs::read(context.workspace.root.join("tests/programs/language/opcodes.expected"))?;
    run(context, "qemu tests/programs/language/opcodes.il", &[])?.expect_stdout(expected)?.expect_status(0).map(drop)
}

fn conformance(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    fs::create_dir(folder.path().join("nested"))?;
    let needs_coreclr = "call valuetype [System.Runtime]System.GCNotificationStatus [System.Runtime]System.GC::WaitForFullGCApproach()  pop";
    for (name, first, status) in [("passes", "", 100), ("wrong", "", 1), ("nested/notice", needs_coreclr, 100)] {
        let header = ".assembly extern System.Runtime {}\n.assembly check {}\n";
        let main = format!(".method static int32 Main() {{ .entrypoint  {first}  ldc.i4 {status}  ret }}\n");
        fs::write(folder.path().join(name).with_extension("il"), header.to_owned() + &main)?;
    }
    let report = "unhandled System.PlatformNotSupportedException: 1\n    nested/notice.il [jit]\n\
        1 left out: they do not pass on stock .NET\njit: 1 passed, 1 failed\n";
    run(context, "conformance {} --mode jit", &[folder.path()])?.expect_stdout(report)?.expect_status(1).map(drop)
}

fn fuzz(context: &Context) -> Result<()> {
    let outcome = run(context, "fuzz --cases 10 --mode jit --mode verify --shrink 0", &[])?;
    let report = String::from_utf8_lossy(&outcome.stdout);
    ensure!(report.ends_with("10 cases in 2 settings, 0 differ\n"), "{report}{}", outcome.stderr);
    Ok(())
}

fn project(context: &Context) -> Result<()> {
    run(context, &format!("qemu {APP}"), &[])?.expect_stdout(GREETING)?.expect_status(0)?;

    let stock = context.workspace.dotnet.stock_command(context.workspace.root.join(APP))?;
    let built = PathBuf::from(stock.get_args().last().context("stock .NET was given no assembly")?);
    let folder = tempdir()?;
    let [app, greeter] = ["app.dll", "greeter.dll"].map(|name| folder.path().join(name));
    let refused = |parts: [&str; 2]| {
        run(context, "qemu {}", &[&app])?
            .expect_status(REFUSED)?
            .expect_stderr(parts[0])?
            .expect_stderr(parts[1])
            .map(drop)
    };
    fs::copy(&built, &app)?;
    refused(["app.dll", "greeter"])?;
    let library = fs::read(built.with_file_name("greeter.dll"))?;
    fs::write(&greeter, &library[..library.len() / 3])?;
    refused(["greeter.dll", "error"])?;
    fs::write(&greeter, &library)?;
    run(context, "qemu {}", &[&app])?.expect_stdout(GREETING)?.expect_status(0)?;
    fs::write(&app, "MZ, but no more than that")?;
    refused(["app.dll", "error"])
}

fn image(context: &Context) -> Result<()> {
    let packed = context.image(&context.workspace.root.join(ECHO))?;
    run(context, "qemu {} -- one", &[&packed])?.expect_stdout("one\n")?.expect_status(1)?;

    let (mut bytes, folder) = (fs::read(&packed)?, tempdir()?);
    let (truncated, damaged) = (folder.path().join("truncated.img"), folder.path().join("damaged.img"));
    fs::write(&truncated, &bytes[..bytes.len() / 2])?;
    bytes[100_000] ^= 1;
    fs::write(&damaged, &bytes)?;
    for (path, name) in [(&truncated, "truncated.img"), (&damaged, "damaged.img")] {
        run(context, "qemu {}", &[path])?.expect_status(REFUSED)?.expect_stderr(name)?.expect_stdout("")?;
    }

    // On a card, no host stands between the file and the kernel.
    let kernel = context.kernel(WITH_RUNTIME, Board::Virt)?;
    for image in [Some(truncated.as_path()), None] {
        let outcome = Run::from_words("--timeout 120")?.capture(context.workspace, &kernel, image, b"")?;
        outcome.expect_status(REFUSED)?.expect_stderr("initrd")?;
    }
    Ok(())
}

fn precompiled_image(context: &Context) -> Result<()> {
    let (plain, options) =
        (context.image(&context.workspace.root.join(ECHO))?, Run::from_words("--mode aot-only")?.options);
    let image = crate::precompile::prepare(context.workspace, plain, &options, std::process::Stdio::piped())?.image;
    run(context, "qemu {} --mode aot-only -- one", &[&image])?.expect_stdout("one\n")?.expect_status(1)?;
    let conflicting = run(context, "qemu {} --mode aot-only -X aot.jmp=call", &[&image])?;
    conflicting.expect_status(REFUSED)?.expect_stderr("`aot.jmp`").map(drop)
}

/// The corpus shows that this cycle ends with the default, `tail`.
fn precompiled_jmp(context: &Context) -> Result<()> {
    let cycle = context.workspace.root.join("tests/programs/mechanisms/jmp_cycle.il");
    let outcome = run(context, "qemu {} --mode aot-only -X aot.jmp=call -X threads.stack_limit=256k", &[&cycle])?;
    outcome.expect_status(cilica_wire::FATAL)?.expect_stderr("Stack overflow").map(drop)
}

fn compile_error(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let path = folder.path().join("broken.cs");
    fs::write(&path, "Console.WriteLine(missing);")?;
    let outcome = run(context, "qemu {}", &[&path])?;
    outcome.expect_status(REFUSED)?.expect_stderr("broken.cs(1,19): error CS0103")?.expect_stdout("").map(drop)
}

fn mistakes(context: &Context) -> Result<()> {
    MISTAKES.iter().try_for_each(|(words, complaint)| {
        run(context, &format!("qemu {words}"), &[])?.expect_status(REFUSED)?.expect_stderr(complaint).map(drop)
    })
}

fn logs(context: &Context) -> Result<()> {
    let debug = run(context, &format!("qemu {ECHO} --log debug -- one"), &[])?;
    debug.expect_stdout("one\n")?.expect_stderr("DEBUG booted virt")?.expect_stderr("ended with status 1")?;
    let info = run(context, &format!("qemu {ECHO} --log info"), &[])?;
    ensure!(!info.expect_stderr("INFO")?.stderr.contains("DEBUG"), "`--log info` printed:\n{}", info.stderr);
    Ok(())
}

fn profile(context: &Context) -> Result<()> {
    let graph = tempfile::NamedTempFile::new()?;
    let outcome = run(context, "qemu bench/workloads --icount --cores 1 --profile {} -- fib", &[graph.path()])?;
    let hottest = outcome.expect_status(0)?.stderr.lines().skip_while(|line| !line.contains("samples")).nth(2);
    ensure!(hottest.is_some_and(|line| line.contains("Fib")), "the profile is:\n{}", outcome.stderr);
    let svg = fs::read_to_string(&graph)?;
    ensure!(svg.contains("<svg") && svg.contains("Fib") && svg.contains("cilica_jit"), "the graph lacks a tier");
    Ok(())
}

fn shortest_profile_interval(context: &Context) -> Result<()> {
    ["", "--icount"].iter().try_for_each(|clock| {
        let outcome =
            run(context, &format!("qemu {ECHO} {clock} --cores 1 --timeout 200 -X kernel.profile=1 -- x"), &[])?;
        outcome.expect_stdout("x\n")?.expect_status(1).map(drop)
    })
}

/// Starts an endless program, and finds the file that tells of its emulator's state.
fn endless(context: &Context, options: &str) -> Result<(Process, PathBuf)> {
    let mut process = Process::start(xtask(context, &format!("qemu {ENDLESS} {options}"), &[])?, "")?;
    process.await_text("version 1")?;
    let is_its_emulator = |status: &PathBuf| {
        let text = fs::read_to_string(status).unwrap_or_default();
        text.starts_with("Name:\tqemu-system") && text.contains(&format!("\nPPid:\t{}\n", process.id()))
    };
    let status = fs::read_dir("/proc")?.flatten().map(|entry| entry.path().join("status")).find(is_its_emulator);
    Ok((process, status.context("xtask has no emulator")?))
}

fn await_end(status: &Path) -> Result<()> {
    let has_ended = || fs::read_to_string(status).map_or(true, |text| text.contains("State:\tZ"));
    await_that("the emulator ended", || Ok(has_ended().then_some(())))
}

fn time_out(context: &Context) -> Result<()> {
    let (process, emulator) = endless(context, "--timeout 8")?;
    process.finish()?.expect_status(TIMED_OUT)?.expect_stderr("did not end within 8s")?.expect_stderr("Spin")?;
    await_end(&emulator)
}

/// Only xtask gets the signal, which is harder than a terminal's Ctrl-C to the whole group.
#[cfg(unix)]
fn interrupted(context: &Context, signal: i32) -> Result<()> {
    let (process, emulator) = endless(context, "")?;
    process.stop(signal)?.expect_status(128 + signal)?;
    await_end(&emulator)
}
