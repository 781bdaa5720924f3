//! The Pi's card and its devices, on QEMU's model of it. No test touches a real disk: its "device" is a plain file.

use super::process::{Process, run, xtask};
use super::runner::{Context, Test};
use crate::capture::{Capture, Outcome};
use crate::setup;
use crate::workspace::WITH_CHECKS;
use anyhow::{Result, ensure};
use cilica_launch::kernel::{Kernel, WITH_RUNTIME};
use cilica_launch::options::Board;
use cilica_launch::process::output_of;
use cilica_launch::qemu::Run;
use cilica_wire::REFUSED;
use std::fs;
use std::path::Path;
use std::process::Command;
use tempfile::tempdir;

const ECHO: &str = "tests/inputs/echo.cs";

pub fn tests(is_full: bool) -> Vec<Test> {
    let mut tests = vec![
        Test::new("pi/card-image-boots", card_image),
        Test::new("pi/card-sets-variables", card_variables),
        Test::new("pi/card-device", card_device),
        Test::new("pi/panic-in-a-terminal", panic_in_a_terminal),
        Test::new("pi/ram-full-of-garbage", dirty_ram),
        Test::new("pi/blink", blink),
        Test::new("pi/thermometer", thermometer),
        Test::new("pi/devices", devices),
        Test::new("pi/devices-on-virt", devices_on_virt),
    ];
    if is_full {
        tests.extend([Test::new("pi/system-device-gpio", system_device_gpio), Test::new("pi/self-test", self_test)]);
    }
    tests
}

/// Boots as a real Pi would: plain text, no semihosting, and the board's own way to halt.
fn boot_to_terminal(context: &Context, line: &str, files: &[(&str, &Path)], keys: &str) -> Result<Outcome> {
    let mut qemu = Run::from_words("--board pi4")?.machine.bare(&context.workspace.tools, None)?;
    qemu.args(["-serial", "stdio", "-append", &format!("coherent_pool=1M kernel.on_exit=halt {line}")]);
    files.iter().for_each(|(option, path)| _ = qemu.arg(option).arg(path));
    Process::start(qemu, keys)?.finish()
}

/// Copies the files of `card.img` into the folder that holds it.
pub fn unpack_card(context: &Context, folder: &Path) -> Result<()> {
    // mtools reads the partition table, and then the files.
    fs::write(folder.join("mtoolsrc"), "drive p: file=\"card.img\" partition=1\n")?;
    let mtools = |arguments: &[&str]| {
        let mut command = setup::peer(context.workspace, "mtools", "mtools")?;
        output_of(command.env("MTOOLSRC", "mtoolsrc").current_dir(folder).arg("-c").args(arguments))
    };
    let table = mtools(&["mpartition", "-p", "p:"])?;
    let sector: u64 = table.split(' ').skip_while(|&word| word != "-b").nth(1).unwrap_or(&table).parse()?;
    mtools(&["mcopy", "-i", &format!("card.img@@{}", sector * 512), "::*", "."]).map(drop)
}

/// Does what the firmware would with an unpacked card.
pub fn boot_card(context: &Context, folder: &Path, keys: &str) -> Result<Outcome> {
    let [kernel, tree, program] = ["kernel8.img", "bcm2711-rpi-4-b.dtb", "program.img"].map(|name| folder.join(name));
    let line = fs::read_to_string(folder.join("cmdline.txt"))?;
    boot_to_terminal(context, &line, &[("-kernel", &kernel), ("-dtb", &tree), ("-initrd", &program)], keys)
}

fn card_image(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let card = folder.path().join("card.img");
    run(context, &format!("flash {ECHO} --image {{}} --mode interp -- 'from the' card"), &[&card])?.expect_status(0)?;

    unpack_card(context, folder.path())?;
    let config = fs::read_to_string(folder.path().join("config.txt"))?;
    ensure!(config.contains("\nkernel=kernel8.img\n") && config.contains("\ninitramfs program.img "), "{config}");
    for name in ["start4.elf", "fixup4.dat"] {
        let original = cilica_pack::cache_dir().join("firmware").join(name);
        ensure!(fs::read(folder.path().join(name))? == fs::read(original)?, "{name} changed on the card");
    }

    // The first key arrives before the UART is set up, and is lost.
    let outcome = boot_card(context, folder.path(), "\x7Fhx\x7Fi\r\x04")?;
    // The echo of the keys may come anywhere among the program's own lines.
    let terminal = String::from_utf8_lossy(&outcome.expect_status(0)?.stdout);
    let parts = ["from the|card", "HI\r\n", "end of input\r\n"];
    ensure!(parts.iter().all(|part| terminal.contains(part)), "the terminal shows {terminal:?}");
    Ok(())
}

fn card_variables(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let card = folder.path().join("card.img");
    run(context, "flash tests/inputs/variables.cs --image {} --env 'A=b \"c\" = é'", &[&card])?.expect_status(0)?;
    unpack_card(context, folder.path())?;
    let terminal = String::from_utf8(boot_card(context, folder.path(), "")?.stdout)?;
    ensure!(terminal.contains("A=b \"c\" = é\r\n"), "the terminal shows {terminal:?}");
    Ok(())
}

fn card_device(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let [disk, lsblk] = ["disk", "lsblk"].map(|name| folder.path().join(name));
    for name in ["start4.elf", "fixup4.dat", "bcm2711-rpi-4-b.dtb"] {
        fs::write(folder.path().join(name), name)?;
    }
    fs::write(&disk, "the user's photographs")?;
    let script = r#"echo "PATH=card TYPE=disk SIZE=8000000000 MODEL='Card Reader' MOUNTPOINT='$MOUNTED_AT' RM=1 RO=0""#;
    // A file that this process had open for writing could be busy in another test's fork.
    output_of(Command::new("sh").args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$2""#, "-", script]).arg(&lsblk))?;
    output_of(Command::new("chmod").arg("+x").arg(&lsblk))?;

    let flash = |mount_point: &str, answer: &str| {
        let mut command =
            xtask(context, &format!("flash {ECHO} --device {{}} --firmware {{}}"), &[&disk, folder.path()])?;
        let path = std::env::var_os("PATH").unwrap_or_default();
        let path = std::env::join_paths([folder.path().to_owned()].into_iter().chain(std::env::split_paths(&path)))?;
        command.env("PATH", path).env("MOUNTED_AT", mount_point);
        Process::start(command, answer)?.finish()
    };
    flash("/boot", "yes\n")?.expect_status(REFUSED)?.expect_stderr("mounted at /boot")?;
    flash("", "no\n")?.expect_status(REFUSED)?.expect_stderr("Card Reader, 7.45 GiB")?;
    flash("", "")?.expect_status(REFUSED)?;
    ensure!(fs::read(&disk)? == b"the user's photographs", "a refused write changed the disk");
    flash("", "yes\n")?.expect_status(0)?.expect_stderr("verified")?;
    ensure!(fs::read(&disk)?[510..512] == [0x55, 0xAA], "the disk has no partition table");
    Ok(())
}

fn panic_in_a_terminal(context: &Context) -> Result<()> {
    let kernel = context.kernel(WITH_CHECKS, Board::Pi4)?;
    let outcome = boot_to_terminal(context, "kernel.log=debug -- panic", &[("-kernel", &kernel.image)], "")?;
    let terminal = String::from_utf8(outcome.expect_status(0)?.stdout.clone())?;
    ensure!(terminal.contains("no check is named panic\r\n   at kernel code (0x"), "the terminal shows {terminal:?}");
    Ok(())
}

/// QEMU's RAM starts as zeros. Garbage after the kernel's image covers its `.bss`, and the pages that it hands out first.
fn dirty_ram(context: &Context) -> Result<()> {
    let (clean, dirty) = (context.kernel(WITH_RUNTIME, Board::Pi4)?, tempfile::NamedTempFile::new()?);
    fs::write(&dirty, [fs::read(&clean.image)?, vec![0xA5; 96 << 20]].concat())?;
    let program = context.workspace.root.join("tests/programs/ladder/e_threads.cs");
    let (kernel, image) = (Kernel { image: dirty.path().into(), ..clean }, context.image(&program)?);
    let outcome =
        Run::from_words("--board pi4 --timeout 300")?.capture(context.workspace, &kernel, Some(&image), b"")?;
    outcome.expect_stdout(fs::read(program.with_extension("expected"))?)?.expect_status(0).map(drop)
}

fn blink(context: &Context) -> Result<()> {
    let outcome = run(context, "qemu examples/blink.cs --board pi4 --log debug -- 1", &[])?;
    // That is the highest rate that QEMU's firmware reports.
    outcome.expect_stderr("the cores run at 700 MHz")?;
    outcome.expect_stdout("GPIO 17 is High\nGPIO 17 is Low\n")?.expect_status(0).map(drop)
}

/// A TMP105 starts with an upper limit of 80 °C, and QEMU's starts at 0 °C.
fn thermometer(context: &Context) -> Result<()> {
    let outcome =
        run(context, "qemu examples/thermometer.cs --board pi4 --attach tmp105,address=0x48,bus=i2c-bus.1", &[])?;
    outcome.expect_stdout("0.00 °C; the alarm is set for 80.00 °C\n")?.expect_status(0).map(drop)
}

fn system_device_gpio(context: &Context) -> Result<()> {
    let expected = "Output of 58: True, then False\nthe alarm is set for 80 °C\nthe alarm is set for 80 °C\nSPI bus 0\n\
        QEMU's Raspberry Pi 4 has no PWM.\n";
    for mode in ["interp", "jit", "aot-only"] {
        let words =
            format!("qemu tests/inputs/iot/app --board pi4 --mode {mode} --attach tmp105,address=0x48,bus=i2c-bus.1");
        run(context, &words, &[])?.expect_stdout(expected)?.expect_status(0)?;
    }
    Ok(())
}

/// QEMU's Pi has no wires, no Ethernet, and neither PWM nor another UART. Without `--disk` it has no card.
/// Its timer ticks in whole nanoseconds, and so is 3% fast at 54 MHz.
fn self_test(context: &Context) -> Result<()> {
    let folder = tempdir()?;
    let disk = folder.path().join("card.img");
    for (words, status, end) in [
        ("--disk {}", 7, "\nFailed: clock, ethernet, pins, edges, spi, uart, pwm.\n"),
        ("--disk {} --icount -- clock card", 0, "the last run's was whole\nEverything passed.\n"),
        ("--cores 2 -- cores card", 2, "\nFailed: cores, card.\n"),
    ] {
        let outcome = run(context, &format!("qemu examples/selftest.cs --board pi4 {words}"), &[&disk])?;
        let report = String::from_utf8_lossy(&outcome.stdout);
        ensure!(
            report.ends_with(end) && outcome.status == status,
            "the status was {}, after:\n{report}{}",
            outcome.status,
            outcome.stderr
        );
    }
    Ok(())
}

fn devices(context: &Context) -> Result<()> {
    let expected = "pins: High High, then Low High; Output\nclosed pin: InvalidOperationException\n\
        absent sensor: IOException\n";
    run(context, "qemu tests/inputs/pins.cs --board pi4 --timeout 200 -- pi4", &[])?
        .expect_stdout(expected.to_owned() + ON_BOTH)?
        .expect_status(0)
        .map(drop)
}

fn devices_on_virt(context: &Context) -> Result<()> {
    let expected =
        ["pins", "closed pin", "absent sensor"].map(|name| format!("{name}: PlatformNotSupportedException\n"));
    run(context, "qemu tests/inputs/pins.cs --timeout 200 -- virt", &[])?
        .expect_stdout(expected.concat() + ON_BOTH)?
        .expect_status(0)
        .map(drop)
}

const ON_BOTH: &str = "null page: PlatformNotSupportedException\nconsole's interrupt: InvalidOperationException\n\
    quiet interrupt: False\nraised interrupt: True\n";
