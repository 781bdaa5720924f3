//! A board that nobody attends: damaged images, restarts, the watchdog, crash records and updates.

mod board;
mod updates;

use super::process::run;
use super::runner::{Context, Test};
use crate::capture::Capture;
use anyhow::{Result, ensure};
use board::{Card, ROOF};
use cilica_launch::kernel::WITH_RUNTIME;
use cilica_launch::options::Board;
use cilica_launch::qemu::Run;
use cilica_metadata::image::Image;
use cilica_wire::{REFUSED, TIMED_OUT};
use std::fs;

pub fn tests(is_full: bool) -> Vec<Test> {
    let mut tests =
        vec![Test::new("unattended/damaged-image", damaged_image), Test::new("unattended/watchdog", watchdog)];
    if is_full {
        tests.extend([
            Test::new("unattended/restarts", restarts),
            Test::new("unattended/resets", resets),
            Test::new("unattended/fatal-error-in-the-kernel", fatal_error),
            Test::new("unattended/damaged-card-is-mended", damaged_card),
            Test::new("unattended/update-is-kept", updates::is_kept),
            Test::new("unattended/update-is-rolled-back", updates::is_rolled_back),
            Test::new("unattended/update-must-be-confirmed", updates::must_be_confirmed),
            Test::new("unattended/update-is-refused", updates::is_refused),
            Test::new("unattended/power-cuts", updates::power_cuts),
            Test::new("unattended/released-card", updates::released_card),
        ]);
    }
    tests
}

fn require_all(text: &str, parts: &[&str]) -> Result<()> {
    let missing: Vec<_> = parts.iter().filter(|&&part| !text.contains(part)).collect();
    ensure!(missing.is_empty(), "this lacks {missing:?}:\n{text}");
    Ok(())
}

/// The commands refuse such an image themselves, so it goes past them.
fn damaged_image(context: &Context) -> Result<()> {
    let whole = fs::read(context.image(&context.workspace.root.join(ROOF))?)?;
    let (image, file) = (Image::parse(&whole)?, tempfile::NamedTempFile::new()?);
    let main = image.section(image.main())?.offset + 1000;
    for (offset, part) in
        [(main, "the assembly roof,"), (1 << 20, "the assembly System.Private.CoreLib,"), (90, "its header")]
    {
        fs::write(&file, [&whole[..offset], &[whole[offset] ^ 4], &whole[offset + 1..]].concat())?;
        let kernel = context.kernel(WITH_RUNTIME, Board::Virt)?;
        let outcome = Run::from_words("-- name")?.capture(context.workspace, &kernel, Some(file.path()), b"")?;
        outcome.expect_status(REFUSED)?.expect_stdout("")?.expect_stderr("is damaged")?.expect_stderr(part)?;
    }

    // This part is checked when it is first needed.
    let plain = context.image(&context.workspace.root.join("tests/programs/ladder/g2_json_reflect.cs"))?;
    let mut bytes = fs::read(context.workspace.dotnet.add_precompiled_library(plain)?)?;
    let last = bytes.len() - 5000;
    bytes[last] ^= 4;
    fs::write(&file, bytes)?;
    let kernel = context.kernel(WITH_RUNTIME, Board::Virt)?;
    let outcome = Run::from_words("")?.capture(context.workspace, &kernel, Some(file.path()), b"")?;
    outcome.expect_status(REFUSED)?.expect_stderr("is damaged")?.expect_stderr("the precompiled code of").map(drop)
}

fn damaged_card(context: &Context) -> Result<()> {
    let card = Card::flashed(context, "-- flashed")?;
    let mut image = fs::read(card.path("program.img"))?;
    image[1 << 20] ^= 1;
    fs::write(card.path("program.img"), image)?;
    let mut board = card.power_on("")?;
    board.expect("the image is damaged: ", "System.Private.CoreLib")?;
    let outcome = board.run("deploy", &format!("{ROOF} -- mended"), &[])?;
    require_all(&String::from_utf8_lossy(&outcome.expect_status(0)?.stdout), &["Up is mended: Deployed."])?;
    let sent = super::deploy::reported(&outcome, " bytes for")?;
    ensure!(sent < 64 << 10, "one damaged byte took {sent} to mend");
    Ok(())
}

/// Under `--icount` a busy host cannot make the program late. It feeds for longer than the watchdog's period.
fn watchdog(context: &Context) -> Result<()> {
    let outcome = run(context, &format!("qemu {ROOF} --icount -- a feed=30 unwatch feed=1 wait"), &[])?;
    outcome.expect_stdout("Up is a: PowerOn.\na will feed=30\na will unwatch\na will feed=1\na will wait\n")?;
    outcome
        .expect_status(TIMED_OUT)?
        .expect_stderr("did not feed the watchdog")?
        .expect_stderr("roof.cs:line")
        .map(drop)
}

fn restarts(context: &Context) -> Result<()> {
    let card = Card::flashed(context, "-- flashed throw")?;
    let mut board = card.power_on("kernel.date=1800000000")?;
    board.expect_start("flashed", "PowerOn")?;
    for (number, delay) in [(1, "1 s]"), (2, "2 s]"), (3, "4 s]")] {
        board.expect("[the program starts again in ", delay)?;
        board.expect_start("flashed", "Crashed")?;
        board.expect(&format!("reads crash {number}: "), "Fatal, False, Unhandled exception. System.InvalidOp")?;
    }
    board.deploy_until("-- mended wait", "mended will wait")?;
    drop(board);

    let mut board = card.power_on("")?;
    board.expect_start("flashed", "PowerOn")?;
    let parts = [
        "Crash 1 at 2027-01-15T08:0",
        " into roof (",
        "(status 134)",
        "flashed will throw",
        "the gutter is full",
        "roof.cs:line",
    ];
    require_all(&board.crashes()?, &parts)?;
    board.run("monitor", "", &[])?.expect_stderr("Crash 2 at 2027")?.expect_stderr("  Trace:").map(drop)
}

fn resets(context: &Context) -> Result<()> {
    let card = Card::flashed(context, "-- flashed feed=1 hang")?;
    // QEMU's watchdog resets the board as soon as it is armed, as a real one would under a kernel that had hung.
    let mut board = card.power_on("kernel.hardware_watchdog=true")?;
    board.expect_start("flashed", "PowerOn")?;
    board.expect_start("flashed", "Reset")?;
    board.expect("reads crash 1: ", "Reset")?;
    drop(board);

    let mut board = card.power_on("kernel.on_exit=reset")?;
    board.expect("[the board resets in ", "10 s]")?;
    board.expect_start("flashed", "Watchdog")?;
    board.expect("[the board resets in ", "10 s]")?;
    board.deploy_until("-- mended wait", "mended will wait")?;
    require_all(
        &board.crashes()?,
        &["the board was reset or lost power", "flashed will feed=1", "did not feed", "Hang"],
    )
}

fn fatal_error(context: &Context) -> Result<()> {
    let card = Card::flashed(context, "-- flashed fault wait")?;
    let mut board = card.power_on("")?;
    board.expect_start("flashed", "PowerOn")?;
    board.expect_start("flashed", "Crashed")?;
    board.expect("reads crash 1: ", "Kernel, False, Fatal error in the kernel: write to")
}
