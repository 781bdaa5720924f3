//! `--publish` and `deploy`, as a user types them.

use super::{HAS_ADDRESS, STARTED, STATION, curl, options};
use crate::network::{PATIENCE, free_port};
use crate::test::deploy::start_on_terminal;
use crate::test::process::{Process, await_that, run, xtask};
use crate::test::runner::Context;
use anyhow::{Result, ensure};
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::options::Board;
use cilica_launch::process::output_of;
use cilica_wire::REFUSED;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

const EXAMPLE: &str = "examples/web";
const HINT: &str = "--urls";

fn serve(context: &Context, program: &Path, guest_port: u16, arguments: &str) -> Result<(Process, u16)> {
    let port = free_port()?;
    let words = format!("qemu {{}} --cores 2 --publish {port}:{guest_port} -- {arguments}");
    let mut process = Process::start(xtask(context, &words, &[program])?, "")?;
    process.await_text(STARTED)?;
    process.await_text(HAS_ADDRESS)?;
    Ok((process, port))
}

pub fn template(context: &Context) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let project = folder.path().join("hello");
    let stock = context.workspace.dotnet.stock_command(context.workspace.root.join(STATION))?;
    let mut dotnet = Command::new(stock.get_program());
    dotnet
        .envs(stock.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("DOTNET_CLI_HOME", folder.path());
    output_of(dotnet.args(["new", "web", "--no-restore", "--no-update-check", "--output"]).arg(&project))?;

    let (process, port) = serve(context, &project, 80, "--urls http://*:80")?;
    let reply = curl(context, port, "/", &[]);
    let outcome = process.stop(libc::SIGINT)?;
    ensure!(matches!(reply.as_deref(), Ok("Hello World!")), "curl gave {reply:?}\n{}", outcome.stderr);
    ensure!(!outcome.expect_status(0)?.stderr.contains(HINT), "a hint was given for nothing:\n{}", outcome.stderr);
    Ok(())
}

pub fn refusals(context: &Context) -> Result<()> {
    let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = taken.local_addr()?.port();
    for (words, complaint) in [
        (format!("--publish {port}:80"), "cannot be had"),
        (format!("--publish {port}"), "such as 8080:80"),
        (format!("--board pi4 --publish {port}:80"), "no Ethernet controller"),
        ("-X net.address=nowhere".into(), "nowhere"),
    ] {
        run(context, &format!("qemu {STATION} {words}"), &[])?.expect_status(REFUSED)?.expect_stderr(complaint)?;
    }
    Ok(())
}

pub fn only_on_localhost(context: &Context) -> Result<()> {
    let (mut process, port) = serve(context, Path::new(EXAMPLE), 5000, "")?;
    process.await_text(HINT)?;
    ensure!(curl(context, port, "/", &[]).is_err(), "the guest's localhost was reached from outside");
    process.stop(libc::SIGINT)?.expect_stderr(HINT).map(drop)
}

/// Each example makes a trial run, and then does the same with no interpreter and no JIT.
pub fn recorded_examples(context: &Context) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (record, stats) = (folder.path().join("record.txt"), folder.path().join("stats.json"));
    let with_record = format!("aot.record={}", record.display());
    for program in ["examples/worker", EXAMPLE] {
        for (option, value) in [("--record", &*record), ("-X", Path::new(&with_record))] {
            let port = free_port()?;
            let words =
                format!("qemu {program} --mode aot-only {option} {{}} --stats {{}} --cores 2 --publish {port}:80");
            let mut process =
                Process::start(xtask(context, &(words + " -- --urls http://*:80"), &[value, &stats])?, "")?;
            process.await_text(STARTED)?;
            if program == EXAMPLE {
                process.await_text(HAS_ADDRESS)?;
                await_that("there was a reading", || {
                    Ok(Some(curl(context, port, "/readings", &[])?).filter(|readings| readings.contains("celsius")))
                })?;
                ensure!(curl(context, port, "/", &[])?.contains("°C"), "the page has no reading");
            } else {
                process.await_text("lines from earlier runs")?;
            }
            process.stop(libc::SIGINT)?.expect_status(0)?;
        }
        let counters = std::fs::read_to_string(&stats)?;
        ensure!(counters.contains("\"interp.methods\": 0,") && counters.contains("\"jit.methods\": 0,"), "{counters}");
    }
    Ok(())
}

pub fn example(context: &Context) -> Result<()> {
    let (_process, port) = serve(context, Path::new(EXAMPLE), 80, "--urls http://*:80")?;
    let readings = await_that("there was a reading", || {
        Ok(Some(curl(context, port, "/readings", &[])?).filter(|readings| readings != "[]"))
    })?;
    ensure!(readings.starts_with(r#"[{"time":"2"#) && readings.contains(r#""celsius":"#), "{readings}");
    let page = curl(context, port, "/", &["--include"])?;
    ensure!(page.contains("Content-Type: text/html") && page.contains(" °C</td>"), "{page}");
    Ok(())
}

/// Gives a connection that has been answered, or nothing if the guest refuses it.
fn echoing(port: u16) -> Result<Option<TcpStream>> {
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let mut echo = [0; 4];
    match stream.write_all(b"ping").and_then(|()| stream.read_exact(&mut echo)) {
        Err(error) if is_closed(&error) => Ok(None),
        result => Ok(result.map(|()| Some(stream).filter(|_| &echo == b"ping"))?),
    }
}

fn is_closed(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset | ErrorKind::BrokenPipe)
}

pub fn deploy(context: &Context) -> Result<()> {
    let port = free_port()?;
    let mut qemu = options(&format!("--publish {port}:7"))?.machine.bare(&context.workspace.tools, Some(2))?;
    qemu.arg("-kernel").arg(context.kernel(WITH_RUNTIME, Board::Virt)?.image);
    qemu.arg("-initrd").arg(context.image(&context.workspace.root.join(STATION))?);
    let (_emulator, terminal) = start_on_terminal(qemu)?;

    let mut held = None::<TcpStream>;
    // Each takes the port of the one before, which is still running. The last two have ended, or listen on none.
    for (step, sign, listens) in
        [("", "listening", true), ("", "listening", true), ("idle", "idle", false), ("leave", "leaving", false)]
    {
        let words = format!("deploy {STATION} --board virt --port {{}} -- {step}");
        let mut process = Process::start(xtask(context, &words, &[&terminal])?, "")?;
        process.await_text(sign)?;
        if step == "leave" {
            process.finish()?.expect_status(0)?;
        }
        if let Some(mut old) = held.take() {
            let result = old.read_exact(&mut [0]);
            ensure!(result.as_ref().is_err_and(is_closed), "a connection outlived its program: {result:?}");
        }
        held = if listens { Some(await_that("it echoed", || echoing(port))?) } else { echoing(port)? };
        ensure!(held.is_some() == listens, "a listener outlived its program");
    }
    Ok(())
}
