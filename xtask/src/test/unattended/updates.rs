//! Updates on QEMU's Pi, with a flashed card.

use super::board::{Card, ROOF};
use super::require_all;
use crate::test::process::{await_that, run};
use crate::test::runner::Context;
use anyhow::{Result, ensure};
use cilica_wire::{FATAL, REFUSED, STORE_FILE, STORE_OVERHEAD, TIMED_OUT};
use std::fs::{self, File};

const TRIAL: &str = "Updated, on trial";

pub fn is_kept(context: &Context) -> Result<()> {
    let card = Card::flashed(context, "-- flashed wait")?;
    let mut board = card.power_on("")?;
    board.expect_start("flashed", "PowerOn")?;
    board.deploy_until("--keep -- second confirm wait", "second will wait")?;
    board.expect_start("second", TRIAL)?;
    board.reset()?;
    board.expect_start("second", "Reset")
}

pub fn is_rolled_back(context: &Context) -> Result<()> {
    let card = Card::flashed(context, "-- flashed wait")?;
    let mut board = card.power_on("kernel.trial=20")?;
    board.expect_start("flashed", "PowerOn")?;
    board
        .run("deploy", &format!("{ROOF} --keep -- crashing throw"), &[])?
        .expect_status(FATAL)?
        .expect_stderr("rolled back")?;
    board.expect_start("crashing", TRIAL)?;
    board.expect_start("flashed", "RolledBack")?;
    board.expect("reads crash 1: ", "Fatal, True")?;

    // This one passes by running for long enough.
    board.deploy_until("--keep -- second wait", "[the update is confirmed]")?;
    board.expect_start("second", TRIAL)?;
    let outcome = board.run("deploy", &format!("{ROOF} --keep -- hanging feed=1 hang"), &[])?;
    outcome.expect_status(TIMED_OUT)?.expect_stderr("rolled back")?;
    board.expect_start("hanging", TRIAL)?;
    board.expect_start("second", "RolledBack")?;
    drop(board);

    let mut board = card.power_on("")?;
    board.expect_start("second", "PowerOn")?;
    let parts = [
        "(status 134). The update was rolled back",
        "the gutter is full",
        "watchdog (status 124). The update was rolled",
        "Hang",
    ];
    require_all(&board.crashes()?, &parts)
}

/// This catches a hang in a program that has no watchdog.
pub fn must_be_confirmed(context: &Context) -> Result<()> {
    let card = Card::flashed(context, "-X kernel.must_confirm=true -X kernel.trial=5 -- flashed wait")?;
    let mut board = card.power_on("")?;
    board.expect_start("flashed", "PowerOn")?;
    board.run("deploy", &format!("{ROOF} --keep -- hanging hang"), &[])?.expect_status(TIMED_OUT)?;
    board.expect("[the update failed its trial", "rolled back")?;
    board.expect_start("flashed", "RolledBack")?;
    board.expect("reads crash 1: ", "NotConfirmed, True")
}

pub fn is_refused(context: &Context) -> Result<()> {
    let card = Card::blank(context)?;
    let [ours, theirs] = ["ours", "theirs"].map(|name| card.path(name));
    for key in [&ours, &theirs] {
        run(context, "keygen {}", &[key])?.expect_status(0)?;
        run(context, &format!("sign {ROOF} --key {{}} -o {{}}"), &[key, &key.with_extension("img")])?
            .expect_status(0)?;
    }
    let refused = "install=damaged=/ours.img install=truncated=/ours.img install=wrong=/theirs.img install=plain=/program.img \
        install=alien=/alien.img";
    card.flash(&format!("--public-key {{}} -- flashed {refused} wait"), &[&card.path("ours.pub")])?;
    // The interface hash changes, and the header's checksum follows it.
    let mut alien = fs::read(card.path("program.img"))?;
    alien[16] ^= 1;
    let (table, sum) = (u32::from_le_bytes(alien[36..40].try_into()?) as usize, cilica_wire::checksum(&alien[..4096]));
    alien[table..][..4].copy_from_slice(&sum.to_le_bytes());
    fs::write(card.path("alien.img"), alien)?;
    ["ours.img", "theirs.img", "program.img", "alien.img"].into_iter().try_for_each(|name| card.add_file(name))?;
    let boot_partition =
        || Ok::<_, anyhow::Error>(cilica_wire::checksum(&fs::read(card.path("card.img"))?[..128 << 20]));
    let before = boot_partition()?;

    let mut board = card.power_on("")?;
    for (how, cause) in [
        ("damaged", "is damaged: section"),
        ("truncated", "is truncated"),
        ("wrong", "another key"),
        ("plain", "not signed"),
        ("alien", "for another kernel"),
    ] {
        board.expect(&format!("{how}: The update was refused: "), cause)?;
    }
    board.line_after("will wait")?;
    for (words, cause) in
        [("--keep --key {}", "another key"), ("--key {}", "another key"), ("--keep", "not signed"), ("", "not signed")]
    {
        board
            .run("deploy", &format!("{ROOF} {words} -- other"), &[&theirs])?
            .expect_status(REFUSED)?
            .expect_stderr(cause)?;
    }
    ensure!(boot_partition()? == before, "a refused update changed the card");
    board.run("monitor", "--timeout 1", &[])?.expect_status(TIMED_OUT)?;
    board
        .run("deploy", &format!("{ROOF} --key {{}} -- signed"), &[&ours])?
        .expect_status(0)?
        .expect_stdout("Up is signed: Deployed.\n")?;
    drop(board);

    // The program installs its own update, which gets the same arguments.
    let line = fs::read_to_string(card.path("cmdline.txt"))?;
    fs::write(card.path("cmdline.txt"), line.replace(refused, "install=whole=/ours.img restart confirm"))?;
    let mut board = card.power_on("")?;
    board.expect("whole: ", "installed")?;
    board.expect_start("flashed", TRIAL)?;
    board.expect("[the update is ", "confirmed")
}

pub fn power_cuts(context: &Context) -> Result<()> {
    let card = Card::flashed(context, "-- flashed wait")?;
    let mut board = card.power_on("")?;
    board.deploy_until("--keep -- old confirm wait", "old will wait")?;
    let store = card.find_store()?;
    let second_slot = store + (fs::metadata(card.path(STORE_FILE))?.len() + STORE_OVERHEAD as u64) / 2;
    let middle = second_slot + (3 << 20);

    // The state changes as the slot is emptied, is written, goes on trial and is confirmed. The board may be a step ahead
    // of the cut, so the state that it left says which program must run.
    for (changes, is_mid_slot, steps) in [
        (0, false, "wait"),
        (1, false, "wait"),
        (1, true, "wait"),
        (2, false, "wait"),
        (3, false, "wait"),
        (4, false, "confirm wait"),
    ] {
        card.write(middle, &[0xA5; 16])?;
        let start = card.sequence(store)?;
        let deploy = board.start("deploy", &format!("{ROOF} --keep -- new {steps}"), &[])?;
        if changes == 0 {
            board.await_more_output()?;
        }
        await_that("the update reached its stage", || {
            Ok((card.sequence(store)? >= start + changes && (!is_mid_slot || card.read(middle)? != [0xA5; 16]))
                .then_some(()))
        })?;
        drop((board, deploy));
        let made = card.sequence(store)? - start;
        board = card.power_on("")?;
        let (name, reason) =
            [("old", "PowerOn"), ("old", "PowerOn"), ("new", TRIAL), ("old", "RolledBack"), ("new", "PowerOn")]
                [made as usize];
        board.expect_start(name, reason)?;
        board.line_after("will wait")?;
    }
    drop(board);

    // The new one's slot decays, and the old one is still in the other.
    card.write(middle, &[0xA5; 16])?;
    let mut board = card.power_on("")?;
    board.expect_start("old", "RolledBack")?;
    board.expect("reads crash ", "Unreadable, True, The update in slot 1 is damaged")
}

/// Such a card has one partition of 63 MiB. `flash --dir` works on a copy of its files, which then go back.
pub fn released_card(context: &Context) -> Result<()> {
    let card = Card::flashed(context, "-- unused")?;
    let released = [
        (
            "config.txt",
            "# Cilica begins: `cargo xtask flash` rewrites these lines\n[all]\nkernel=kernel8.img\n# Cilica ends\n",
        ),
        ("cmdline.txt", "mode=jit env.MINE=1 -- old\n"),
        ("cilica.txt", "mode=jit -- old\n"),
        ("kernel8.img", "the kernel of release 0.1"),
        ("program.img", "its program"),
    ];
    released.into_iter().try_for_each(|(name, text)| fs::write(card.path(name), text))?;
    fs::remove_file(card.path(STORE_FILE))?;
    run(context, &format!("flash {ROOF} --dir {{}} -- flashed wait"), &[&card.path("")])?.expect_status(0)?;
    require_all(
        &fs::read_to_string(card.path("cmdline.txt"))?,
        &["env.MINE=1 kernel.store=true kernel.restart=on_failure --"],
    )?;
    // On the card itself, a larger file would not have fitted.
    File::options().write(true).open(card.path(STORE_FILE))?.set_len((40 << 20) + STORE_OVERHEAD as u64)?;

    File::create(card.path("card.img"))?.set_len(64 << 20)?;
    card.write(
        446,
        &[[0x80, 0xFE, 0xFF, 0xFF], [0x0C, 0xFE, 0xFF, 0xFF], 2048_u32.to_le_bytes(), (63 * 2048_u32).to_le_bytes()]
            .concat(),
    )?;
    card.write(510, &[0x55, 0xAA])?;
    card.mtools(&["mformat", "-i", "card.img@@1M", "-F", "-c", "1", "-T", "129024", "::"])?;
    card.mtools(&["mcopy", "-i", "card.img@@1M", "start4.elf", "kernel8.img", "program.img", STORE_FILE, "::"])?;

    let mut board = card.power_on("")?;
    board.expect_start("flashed", "PowerOn")?;
    board.run("deploy", &format!("{ROOF} --keep -- second"), &[])?.expect_status(0)?.expect_stderr("is confirmed")?;
    drop(board);
    card.power_on("")?.expect_start("second", "PowerOn")
}
