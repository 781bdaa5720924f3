//! `flash`: puts the firmware, the kernel and a program on a Raspberry Pi 4's SD card.

mod card;
mod device;
mod firmware;
mod folder;
mod store;

use crate::Front;
use crate::error::{At, refusal};
use crate::files::{lock, replace, replace_with};
use crate::kernel::Kernel;
use crate::options::has_section;
use crate::options::{Board, RunOptions};
use crate::tools::Tools;
use anyhow::Result;
use card::Card;
use cilica_metadata::image::SectionKind;
use cilica_wire::command_line::CommandLine;
use clap::Args;
use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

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
    /// Write the device without asking
    #[arg(long, requires = "device")]
    yes: bool,
    /// Make a new data partition, in place of one that the card has
    #[arg(long, conflicts_with = "dir")]
    erase_data: bool,
    /// Take start4.elf, fixup4.dat and bcm2711-rpi-4-b.dtb from this folder, and download nothing
    #[arg(long, value_name = "FOLDER")]
    firmware: Option<PathBuf>,
    /// Have the card take only updates that are signed with the private key of this public one
    #[arg(long, value_name = "FILE")]
    public_key: Option<PathBuf>,
    /// Have the board refuse `deploy`
    #[arg(long)]
    no_deploy: bool,
    /// Have the board refuse a debugger, and `monitor --stacks`
    #[arg(long)]
    no_debug: bool,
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
    /// Write this SD card, on Linux. All on it is lost, but for the data partition of an earlier flash
    #[arg(long)]
    device: Option<PathBuf>,
}

fn program_size(files: &[BootFile]) -> u64 {
    files.iter().find(|(name, _)| *name == PROGRAM).map_or(0, |(_, bytes)| bytes.len() as u64)
}

pub fn run(front: &dyn Front, arguments: Arguments) -> Result<i32> {
    let Destination { image, dir, device } = &arguments.destination;
    let key = arguments.public_key.as_deref().map(crate::keys::public_key_option).transpose()?;
    let refusals =
        [arguments.no_deploy.then_some("kernel.deploy=false"), arguments.no_debug.then_some("kernel.debug=false")];
    let own = key.as_deref().into_iter().chain(refusals.into_iter().flatten()).chain(folder::DEFAULTS);
    let line = arguments.options.boot_line(&Vec::from_iter(own))?;
    folder::check_length(&line)?;
    if let Some(file) = image.as_ref().filter(|file| file.exists() && !file.is_file()) {
        return Err(refusal(format!("{}: not a plain file; a disk is written with --device", file.display())));
    }
    if let Some(dir) = dir {
        fs::read_dir(dir).refused_at(dir)?;
    }
    device.as_deref().map(device::Disk::inspect).transpose()?;

    // An image goes on the card as it is.
    let prefers_library = !arguments.program.as_deref().is_some_and(|path| has_section(path, SectionKind::ASSEMBLY));
    let program =
        front.image(arguments.program.as_deref(), &RunOptions { prefers_library, ..arguments.options.clone() })?;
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
    if let Some(file) = image {
        write_image(file, &files, arguments.erase_data).map_err(|error| refusal(format!("{error:#}")))?;
    }
    if let Some(device) = device {
        // The build took a while, and the card may have been swapped or mounted since.
        device::Disk::inspect(device)?.write(&files, arguments.erase_data, arguments.yes)?;
    }
    Ok(0)
}

fn write_image(path: &Path, files: &[BootFile], erases_data: bool) -> Result<()> {
    let old = File::open(path).ok().filter(|_| !erases_data);
    if let Some((data, size)) = old.and_then(|old| Some((card::data_partition(&old)?, old.metadata().ok()?.len()))) {
        let card = Card::new(files, Some(size), Some(data)).at(path)?;
        let mut file = File::options().write(true).open(path).at(path)?;
        card.parts()
            .try_for_each(|(at, bytes)| file.seek(SeekFrom::Start(at)).and_then(|_| file.write_all(bytes)))
            .at(path)?;
        file.sync_all().at(path)?;
        eprintln!("Updated {}, and kept its data partition", path.display());
        return Ok(());
    }
    let card = Card::new(files, None, None)?;
    replace_with(path, |file| {
        file.set_len(card.size)?;
        card.regions.iter().try_for_each(|(start, region)| region.write_to_new_file(file, *start))
    })?;
    eprintln!("Wrote {} ({} MiB)", path.display(), card.size >> 20);
    Ok(())
}

fn keep_symbols(tools: &Tools, kernel: &Kernel) -> Result<()> {
    let copy = Kernel::flashed_elf(tools, kernel.identity()?);
    let _lock = lock(copy.parent().expect("the copy is in the cache"))?;
    replace(&copy, &fs::read(&kernel.elf).at(&kernel.elf)?)
}
