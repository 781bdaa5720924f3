//! `debug`, driven by the scenarios of `tests/debugger`, and dumps of a program that hangs.

use super::deploy::{start_on_terminal, with_cable};
use super::process::{Process, await_that, run, xtask};
use super::runner::{Context, Test};
use crate::capture::Capture;
use crate::setup;
use anyhow::{Context as _, Result, bail, ensure};
use cilica_debug::{List, Member, Place, Request, Root, SUCCEEDED, ThreadInfo, VERSION, Writer};
use cilica_launch::console::{Link, Waited};
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::options::Board;
use cilica_launch::qemu::{Emulator, Run};
use cilica_wire::{Message, REFUSED, Received};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

const PROGRAM: &str = "tests/debugger/Inspected.cs";
const QUICK: &[&str] = &["variables", "bodies", "steps", "exceptions", "damage", "hot-loop"];
const LONG: &[&str] = &[
    "library",
    "hot-loop-speed",
    "steps-on-a-pi",
    "steps-in-jit",
    "bodies-under-stress",
    "exceptions-under-stress",
    "variables-under-stress",
];

pub fn tests(is_full: bool) -> Vec<Test> {
    let names = QUICK.iter().chain(LONG.iter().filter(|_| is_full));
    let launched = |name| Test::new(format!("debugger/{name}"), move |context| scenario(context, name, &[]));
    let mut tests: Vec<_> = names.copied().map(launched).collect();
    tests.push(Test::new("debugger/attach", attach));
    tests.push(Test::new("debugger/dump", |context| dump(context, &release_image(context)?)));
    if is_full {
        tests.extend([
            Test::new("debugger/dump-of-a-debug-build", |context| dump(context, &debug_image(context)?)),
            Test::new("debugger/attach-to-release", attach_to_release),
            Test::new("debugger/turned-off", turned_off),
            Test::new("debugger/random-requests", random_requests),
        ]);
    }
    tests
}

/// What a scenario prints is a figure that it has measured.
fn scenario(context: &Context, name: &str, variables: &[(&str, &Path)]) -> Result<()> {
    let mut node = setup::debug_client(context.workspace, "scenarios.js")?;
    node.arg(name).envs(variables.iter().copied());
    let outcome = Process::start(node, "")?.finish()?;
    print!("{}", String::from_utf8_lossy(&outcome.expect_status(0)?.stdout));
    Ok(())
}

fn debug_image(context: &Context) -> Result<PathBuf> {
    Ok(context.workspace.debug_toolchain().pack(context.workspace.root.join(PROGRAM))?)
}

fn release_image(context: &Context) -> Result<PathBuf> {
    context.image(&context.workspace.root.join(PROGRAM))
}

/// A board on a pseudo-terminal, whose program has been running for a while.
fn boot(context: &Context, image: &Path, line: &str) -> Result<(Emulator, PathBuf)> {
    let mut qemu = Run::from_words("")?.machine.bare(&context.workspace.tools, None)?;
    qemu.arg("-kernel").arg(context.kernel(WITH_RUNTIME, Board::Virt)?.image);
    qemu.arg("-initrd").arg(image).args(["-append", line]);
    let (emulator, port) = start_on_terminal(qemu)?;
    await_ticks(context, &port).map(|()| (emulator, port))
}

fn await_ticks(context: &Context, port: &Path) -> Result<()> {
    Process::start(xtask(context, "monitor --board virt --port {}", &[port])?, "")?.await_text("0 fifth")
}

fn attach(context: &Context) -> Result<()> {
    let ((_emulator, board), tap) = (boot(context, &debug_image(context)?, "-- ticks")?, NamedTempFile::new()?);
    with_cable(&board, |cable, port| {
        _ = cable.tap.set(tap.reopen()?);
        scenario(context, "attach", &[("PORT", port), ("TAP", tap.path())])?;
        // The last debugger has died at a breakpoint.
        await_ticks(context, port)
    })
}

fn attach_to_release(context: &Context) -> Result<()> {
    let (_emulator, port) = boot(context, &release_image(context)?, "-- ticks")?;
    scenario(context, "attach-to-release", &[("PORT", &port)])?;
    await_ticks(context, &port)
}

fn turned_off(context: &Context) -> Result<()> {
    let folder = tempfile::tempdir()?;
    run(context, &format!("flash {PROGRAM} --no-debug --no-deploy --dir {{}} -- ticks"), &[folder.path()])?
        .expect_status(0)?;
    let line = std::fs::read_to_string(folder.path().join("cmdline.txt"))?;
    let (_emulator, port) = boot(context, &folder.path().join("program.img"), line.trim())?;
    scenario(context, "refused", &[("PORT", &port)])?;
    for command in ["monitor --stacks", "deploy tests/inputs/echo.cs"] {
        let outcome = run(context, &format!("{command} --board virt --port {{}}"), &[&port])?;
        outcome.expect_status(REFUSED)?.expect_stderr("turned off")?;
    }
    await_ticks(context, &port)
}

fn dump(context: &Context, image: &Path) -> Result<()> {
    let source = std::fs::read_to_string(context.workspace.root.join(PROGRAM))?;
    let line = |mark: &str| source.lines().take_while(|line| !line.ends_with(&format!("// @{mark}"))).count() + 1;
    let chain = format!(
        "Suspended async methods:\n   waits for System.Threading.SemaphoreSlim+TaskNode\n   \
         at async Plant.Program.Inner in ./Inspected.cs:line {}\n   at async Plant.Program.Outer in ./Inspected.cs:line {}\n",
        line("inner"),
        line("outer"),
    );
    let expected = [
        &*chain,
        "Main thread:\n",
        "\"left\":\n   waits for a Lock, which is held by Thread # \"right\"\n",
        "\"right\":\n   waits to lock an object of type Plant.Machine, which is held by Thread # \"left\"\n",
        "\"late\":\n   waits for a Mutex, which is held by Thread # \"left\"\n",
        "\"joiner\":\n   waits for the end of Thread # \"left\"\n",
        "Deadlock: Thread # \"left\" waits for Thread # \"right\", which waits for Thread # \"left\".\n",
    ];
    let (_emulator, port) = boot(context, image, "-- stuck")?;
    let stacks = |options: &str| -> Result<String> {
        let outcome = run(context, &format!("monitor --stacks --port {{}} {options}"), &[&port])?;
        let text = String::from_utf8_lossy(&outcome.expect_status(0)?.stdout).into_owned();
        Ok(Vec::from_iter(text.split("Thread ").map(|rest| rest.trim_start_matches(char::is_numeric))).join("Thread #"))
    };
    let (mut attempts, mut text) = (0..50, String::new());
    await_that("every thread was stuck", || {
        text = stacks("")?;
        let missing = expected.iter().find(|part| !text.contains(**part));
        ensure!(attempts.next().is_some(), "the dump lacks {missing:?}:\n{text}");
        Ok(missing.is_none().then_some(()))
    })?;
    ensure!(text.matches("Deadlock").count() == 1 && !text.contains("at Cilica."), "{text}");
    ensure!(stacks("--all-frames")?.contains("at Cilica.Hooks.RunMain"), "the runtime's frames were not shown");
    await_ticks(context, &port)
}

/// Gives the next message that `pick` wants.
fn next<T>(link: &mut Link, pick: impl Fn(Message) -> Option<T>) -> Result<T> {
    let waited = link.wait(Some(Instant::now() + Duration::from_secs(300)), |received| match received {
        Received::Message(Message::Exit { status }) => bail!("the program ended with status {status}"),
        Received::Message(message) => Ok(pick(message)),
        _ => Ok(None),
    });
    if let Waited::Got(found) = waited? { Ok(found) } else { bail!("the board fell silent") }
}

/// Requests that are well formed but name anything, and bytes that are no request, all sent to a paused program.
fn random_requests(context: &Context) -> Result<()> {
    let (kernel, image) = (context.kernel(WITH_RUNTIME, Board::Virt)?, debug_image(context)?);
    let (_emulator, mut link) = Run::from_words("-- stuck")?.start(&context.workspace.tools, &kernel, Some(&image))?;
    let tick = |link: &mut Link| {
        next(link, |it| matches!(it, Message::Output { bytes } if bytes.starts_with(b"tick")).then_some(()))
    };
    let mut ids = 1..;
    let mut send = |link: &mut Link, request: &[u8]| {
        let id = ids.next().context("there are no more ids")?;
        link.sender.send(Message::Debug { id, request });
        next(link, |it| if let Message::Done { bytes, .. } = it { Some(bytes.to_vec()) } else { None })
    };
    tick(&mut link)?;
    for request in [Request::Attach { version: VERSION, patience_ms: None }, Request::Pause] {
        ensure!(send(&mut link, &encoded([request]))? == [SUCCEEDED], "{request:?} was refused");
    }
    let threads = send(&mut link, &encoded([Request::Threads { from: 0 }]))?;
    let threads: Vec<_> =
        List::<ThreadInfo>::new(&threads[1..]).context("the threads are damaged")?.map(|it| it.id).collect();
    let (mut random, mut values) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..1000 {
        let mut place = || {
            let mut member = || match random.u8(..3) {
                0 => Member::Field { owner: random.u32(..30), row: random.u32(..40) },
                1 => Member::Element { index: random.u32(..) >> random.u32(..32) },
                _ => Member::Dimension { index: random.u32(..3) },
            };
            let path = [member(), member()];
            let (path, thread) =
                (encoded(path.into_iter().take(random.usize(..3))), threads[random.usize(..threads.len())]);
            let root = match random.u8(..4) {
                0 => Root::Object { object: random.u32(..30) },
                1 => Root::Static { owner: random.u32(..30), row: random.u32(..40), thread },
                _ => Root::Variable { thread, frame: random.u32(..12), index: random.u32(..8) },
            };
            encoded([Place { root, path: List::new(&path).expect("they were just encoded") }])
        };
        let places = Vec::from_iter((0..20).flat_map(|_| place()));
        let reply = send(&mut link, &encoded([Request::Read { places: List::new(&places).context("no places")? }]))?;
        let read = List::<cilica_debug::Value>::new(&reply[1..]).context("the values are damaged")?;
        values += read.filter(|value| !matches!(value, cilica_debug::Value::Unreadable { .. })).count();
        // These kinds change nothing, whatever follows.
        let kind = [2, 6, 9, 10, 11, 12, 14, 15, 16, 17, 200][random.usize(..11)];
        let noise: Vec<_> = (0..random.usize(..5)).map(|_| random.u8(..) >> random.u8(..8)).collect();
        send(&mut link, &[&[kind], &noise[..]].concat())?;
    }
    ensure!(values > 100, "only {values} of the places could be read");
    send(&mut link, &encoded([Request::Detach]))?;
    tick(&mut link)
}

fn encoded<'a, T: cilica_debug::Encoded<'a>>(items: impl IntoIterator<Item = T>) -> Vec<u8> {
    let mut buffer = [0; cilica_debug::MAX_MESSAGE];
    let mut out = Writer::new(&mut buffer);
    items.into_iter().for_each(|item| out.push(&item).expect("it fits a message"));
    out.bytes().into()
}
