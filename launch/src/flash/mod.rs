//! `flash`: puts the firmware, the kernel and a program on a Raspberry Pi 4's SD card.

mod card;
mod device;
mod firmware;
mod folder;

use crate::Front;
use crate::error::{At, refusal};
use crate::files::{lock, replace};
use crate::kernel::Kernel;
use crate::options::{Board, RunOptions};
use crate::tools::Tools;
use anyhow::Result;
use cilica_wire::command_line::CommandLine;
use clap::Args;
use std::fs;
use std::path::PathBuf;

const KERNEL: &str = "kernel8.img";
const PROGRAM: &str = "program.img";
const CONFIG: &str = "config.txt";
const COMMAND_LINE: &str = "cmdline.txt";
/// The words that the last flash put in `cmdline.txt`. Any others there are the user's.
const RECORD: &str = "cilica.txt";

/// A name on the boot partition, and its contents.
type BootFile = (&'static str, Vec<u8>);

#[derive(Args)]
pub struct Arguments {
    /// A .cs, .fs or .il file, a project, a solution or its folder, a .dll or a program image
    program: Option<PathBuf>,
    #[command(flatten)]
    destination: Destination,
    /// Erase the device without asking
    #[arg(long, requires = "device")]
    yes: bool,
    /// Take start4.elf, fixup4.dat and bcm2711-rpi-4-b.dtb from this folder, and download nothing
    #[arg(long, value_name = "FOLDER")]
    firmware: Option<PathBuf>,
    #[arg(long, default_value = "pi4", value_parser = ["pi4"])]
    board: String,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
struct Destination {
    /// Write a whole SD card's image to this file
    #[arg(long, value_name = "FILE")]
    image: Option<PathBuf>,
    /// Update a mounted boot partition, keeping its other files and settings
    #[arg(long, value_name = "FOLDER")]
    dir: Option<PathBuf>,
    /// Erase this SD card and write it, on Linux
    #[arg(long)]
    device: Option<PathBuf>,
}

pub fn run(front: &dyn Front, arguments: Arguments) -> Result<i32> {
    let Destination { image, dir, device } = &arguments.destination;
    let line = arguments.options.boot_line(&[])?;
    folder::check_length(&line)?;
    if let Some(file) = image.as_ref().filter(|file| file.exists() && !file.is_file()) {
        return Err(refusal(format!("{}: not a plain file; a disk is written with --device", file.display())));
    }
    if let Some(dir) = dir {
        fs::read_dir(dir).refused_at(dir)?;
    }
    device.as_deref().map(device::Disk::inspect).transpose()?;

    let program = front.image(arguments.program.as_deref(), &arguments.options)?;
    let mut files = match (&arguments.firmware, dir) {
        (Some(folder), _) => firmware::read(folder).map_err(refusal)?,
        (None, Some(dir)) if firmware::read(dir).is_ok() => Vec::new(),
        (None, _) => firmware::obtain(front.tools())?,
    };
    let kernel = front.kernel(Board::Pi4)?;
    files.extend([(KERNEL, fs::read(&kernel.image).at(&kernel.image)?), (PROGRAM, fs::read(&program).at(&program)?)]);
    keep_symbols(front.tools(), &kernel)?;

    if let Some(dir) = dir {
        folder::update(dir, &files, &line)?;
        eprintln!("Updated {}", dir.display());
        return Ok(0);
    }
    files.extend(folder::settings(b"", &CommandLine::default(), &CommandLine::default(), &line)?);
    let card = card::image(&files)?;
    if let Some(file) = image {
        replace(file, &card).map_err(|error| refusal(format!("{error:#}")))?;
        eprintln!("Wrote {} ({} MiB)", file.display(), card.len() >> 20);
    }
    if let Some(device) = device {
        // The build took a while, and the card may have been swapped or mounted since.
        device::Disk::inspect(device)?.write(&card, arguments.yes)?;
    }
    Ok(0)
}

fn keep_symbols(tools: &Tools, kernel: &Kernel) -> Result<()> {
    let copy = Kernel::flashed_elf(tools, kernel.identity()?);
    let _lock = lock(copy.parent().expect("the copy is in the cache"))?;
    replace(&copy, &fs::read(&kernel.elf).at(&kernel.elf)?)
}
