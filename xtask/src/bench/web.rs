//! What Kestrel costs, with the stack and the driver. QEMU counts the instructions, so sleep adds none.

use super::Bench;
use crate::network::http::Connection;
use crate::network::{Guest, free_port};
use anyhow::{Result, ensure};
use cilica_launch::Front;
use cilica_launch::qemu::Run;

const WARM_UP: usize = 20_000;
const REQUESTS: usize = 2_000;
const IDLE_CONNECTIONS: [usize; 2] = [50, 500];
const BULK: usize = 16 << 20;
const BULK_WARM_UP: usize = 10;
/// In megabytes.
const MEMORY_STEP: usize = 4;
const AMPLE_MEMORY: usize = 256;

pub fn measure(bench: &Bench<'_>) -> Result<()> {
    println!("\nweb, in instructions");
    serve(bench, |_| {}, count_instructions)?;

    let serves = |steps: usize| {
        let shrink = |run: &mut Run| {
            (run.machine.memory, run.machine.icount) = (Some((steps * MEMORY_STEP) << 20), false);
        };
        serve(bench, shrink, |_, port| greet(&mut Connection::open(port)?, REQUESTS))
    };
    let steps: Vec<_> = (16 / MEMORY_STEP..=AMPLE_MEMORY / MEMORY_STEP).collect();
    let least = steps.get(steps.partition_point(|&steps| serves(steps).is_err()));
    let least = least.map_or(format!("more than {AMPLE_MEMORY}"), |steps| (steps * MEMORY_STEP).to_string());
    println!("  the least --memory that serves {REQUESTS} requests: {least} MB");
    Ok(())
}

fn serve(
    bench: &Bench,
    adjust: impl FnOnce(&mut Run),
    visit: impl FnOnce(&mut Guest, u16) -> Result<()>,
) -> Result<()> {
    let (workspace, port) = (bench.workspace, free_port()?);
    let mut run = bench.options(&format!("--publish {port}:80 -- --urls http://*:80"))?;
    adjust(&mut run);
    run.machine.check(&run.options)?;
    let kernel = workspace.kernel(run.machine.board)?;
    let image = workspace.image(Some(&workspace.root.join("bench/web")), &run.packing())?;
    Guest::run(workspace, run, &kernel, &image, |guest| {
        guest.await_text("Application started")?;
        guest.await_text("network: the address is")?;
        visit(guest, port)
    })
}

fn greet(connection: &mut Connection, times: usize) -> Result<()> {
    (0..times).try_for_each(|_| {
        ensure!(connection.get("/")? == b"Hello World!", "the greeting differs");
        Ok(())
    })
}

fn count_instructions(guest: &mut Guest, port: u16) -> Result<()> {
    let mut connection = Connection::open(port)?;
    greet(&mut connection, 1)?;
    println!("  from reset to the first reply: {:.0} million", guest.monitor.instructions()? as f64 / 1e6);

    let mut each_of = |units: usize, work: &mut dyn FnMut() -> Result<()>| -> Result<f64> {
        let before = guest.monitor.instructions()?;
        work()?;
        Ok((guest.monitor.instructions()? - before) as f64 / units as f64)
    };
    greet(&mut connection, WARM_UP)?;
    let alone = each_of(REQUESTS, &mut || greet(&mut connection, REQUESTS))?;
    println!("  a plain-text request on a kept connection: {alone:.0}");

    let (mut idle, mut earlier) = (Vec::new(), None);
    for count in IDLE_CONNECTIONS {
        while idle.len() < count {
            let mut another = Connection::open(port)?;
            greet(&mut another, 1)?;
            idle.push(another);
        }
        // Accepting them has made more methods hot, and the compiler must finish with those.
        greet(&mut connection, REQUESTS)?;
        let cost = each_of(REQUESTS, &mut || greet(&mut connection, REQUESTS))?;
        let change = earlier.replace(cost).map(|earlier| format!(" ({:+.1}%)", (cost / earlier - 1.0) * 100.0));
        println!("  the same beside {count} idle connections: {cost:.0}{}", change.unwrap_or_default());
    }
    // They were all still open.
    idle.into_iter().try_for_each(|mut connection| greet(&mut connection, 1))?;

    let body = vec![0; BULK];
    for (direction, is_upload) in [("sent", false), ("received", true)] {
        let mut transfer = || {
            let length = match is_upload {
                true => String::from_utf8(connection.put("/bytes", &body)?)?.parse()?,
                false => connection.get(&format!("/bytes/{BULK}"))?.len(),
            };
            ensure!(length == BULK, "{length} bytes were {direction}");
            Ok(())
        };
        (0..BULK_WARM_UP).try_for_each(|_| transfer())?;
        println!("  a byte {direction} in bulk: {:.2}", each_of(BULK, &mut transfer)?);
    }
    Ok(())
}
