//! The `cilica` command.

mod installed;
mod precompile;
mod run;
mod services;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use cilica_launch::error::{At, refusal, report};
use cilica_launch::tools::Tools;
use cilica_launch::{debug, deploy, flash, helper, keys, qemu};
use cilica_pack::{BuildConfiguration, Install, Toolchain};
use clap::{Parser, Subcommand};

use installed::Installed;

/// Builds .NET programs for the Cilica runtime, and runs them on a board.
///
/// A PROGRAM is a .cs, .fs or .il file, a project, a solution or its folder, a built .dll, or a program image.
#[derive(Parser)]
#[command(name = "cilica", version)]
struct Arguments {
    #[command(subcommand)]
    job: Job,
    /// Print the command that would install a missing tool, and stop
    #[arg(long, global = true)]
    no_install: bool,
    /// Compile the program as Debug or Release
    #[arg(short, long, global = true, value_name = "NAME", default_value_t)]
    configuration: BuildConfiguration,
}

#[derive(Subcommand)]
enum Job {
    /// Write a C# project that runs at once, and that an editor and `dotnet build` accept
    New {
        /// The folder to write, which must be empty or absent. The project is named after it
        name: PathBuf,
    },
    /// Run a program, by default this folder's, on an emulated board
    Qemu(qemu::Arguments),
    /// Put the kernel and a program, by default this folder's, on a Raspberry Pi 4's SD card
    Flash(flash::Arguments),
    /// Replace the program on a running board, over its serial port
    Deploy(deploy::Arguments),
    /// Be the console of a running board
    Monitor(deploy::MonitorArguments),
    /// Be a debug adapter for an editor, on standard input and output
    Debug,
    /// Make a pair of keys for signing updates
    Keygen(keys::GenerateArguments),
    /// Write a program's image with a signature, for a card that was flashed with a public key
    Sign(keys::SignArguments),
    /// Build a program's image, or update an image from another release
    Pack {
        program: PathBuf,
        /// The image to write [default: the program's name with .img; an image is updated in place]
        #[arg(short, long, value_name = "IMAGE")]
        output: Option<PathBuf>,
        /// Need no entry point: a host will call the program's methods
        #[arg(long)]
        library: bool,
        #[command(flatten)]
        precompile: precompile::Arguments,
    },
    /// Run a program in the interpreter, on this machine
    Run(run::Arguments),
    /// List the unsupported APIs that a program can reach; the status is 1 if there are any
    Check {
        program: PathBuf,
        /// Need no entry point, and start from every public method
        #[arg(long)]
        library: bool,
        /// After the list, print the chain of calls that reaches each API, and on from there to the cause
        #[arg(long)]
        chains: bool,
    },
    /// Print the path of Cilica.Devices.dll, for an editor or a build of your own to reference
    Devices,
    /// Compile the overlay and bind it to the class library
    Overlay,
    #[command(subcommand, hide = true)]
    Helper(helper::Job),
}

fn main() {
    std::process::exit(
        run(Arguments::parse()).unwrap_or_else(|error| {
            report(&error, error.downcast_ref().is_some_and(cilica_pack::Error::is_refused_input))
        }),
    )
}

/// Gives the exit status.
fn run(Arguments { job, no_install, configuration }: Arguments) -> Result<i32> {
    let install = if no_install { Install::Never } else { Install::Allowed };
    let configuration = if matches!(job, Job::Debug) { BuildConfiguration::Debug } else { configuration };
    let toolchain = &Toolchain::new(install).with_configuration(configuration);
    let installed = Installed { toolchain, tools: Tools::new(cilica_pack::cache_dir(), !no_install) };
    match job {
        Job::New { name } => new(&name),
        Job::Qemu(arguments) => qemu::run(&installed, arguments),
        Job::Flash(arguments) => flash::run(&installed, arguments),
        Job::Deploy(arguments) => deploy::run(&installed, arguments),
        Job::Monitor(arguments) => deploy::monitor(&installed, arguments),
        Job::Debug => debug::run(&installed),
        Job::Keygen(arguments) => keys::generate(arguments),
        Job::Sign(arguments) => keys::sign(&installed, arguments),
        Job::Pack { program, output, library, precompile } => pack(toolchain, &program, output, library, &precompile),
        Job::Run(arguments) => run::run(toolchain, arguments),
        Job::Check { program, library, chains } => check(toolchain, &program, library, chains),
        Job::Devices => print_devices(toolchain),
        Job::Overlay => Ok(toolchain.check_overlay().map(|()| 0)?),
        Job::Helper(job) => job.run().map(|()| 0),
    }
}

fn new(folder: &Path) -> Result<i32> {
    cilica_pack::create_project(folder)?;
    let folder = folder.to_string_lossy();
    eprintln!("Wrote {folder}. To run it on an emulated board: cilica qemu {}", shell_words::quote(&folder));
    Ok(0)
}

fn pack(
    toolchain: &Toolchain,
    program: &Path,
    output: Option<PathBuf>,
    library: bool,
    precompile: &precompile::Arguments,
) -> Result<i32> {
    let is_image = cilica_pack::is_image(program);
    let image = match (is_image, library) {
        (true, _) => toolchain.repack(program),
        (false, true) => toolchain.pack_library(program),
        (false, false) => toolchain.pack(program),
    }?;
    let image = precompile.apply(toolchain, program, image)?;
    if precompile.print_cached {
        println!("{}", image.display());
        return Ok(0);
    }
    let source = program.canonicalize().refused_at(program)?;
    let output = output.unwrap_or_else(|| match source.file_name().map(Path::new) {
        _ if is_image => program.to_owned(),
        Some(name) if source.is_file() => name.with_extension("img"),
        folder => folder.unwrap_or(Path::new("program")).with_added_extension("img"),
    });
    if !is_image && output.canonicalize().is_ok_and(|output| output == source) {
        return Err(refusal(format!("{}: the image would overwrite the program", output.display())));
    }
    replace(&output, &image).refused_at(&output)?;
    Ok(0)
}

fn check(toolchain: &Toolchain, program: &Path, library: bool, chains: bool) -> Result<i32> {
    let image = if library { toolchain.pack_library(program) } else { toolchain.pack(program) }?;
    let findings = toolchain.check(image)?;
    let mut report: String = findings.iter().map(|finding| finding.summary() + "\n").collect();
    if chains {
        report.extend(findings.iter().map(|finding| format!("\n{finding}\n")));
    }
    // A reader that has gone, such as `head`, is no failure.
    let _ = io::stdout().write_all(report.as_bytes());
    if !chains && !findings.is_empty() {
        eprintln!("note: --chains shows the calls that lead to each");
    }
    Ok(i32::from(!findings.is_empty()))
}

fn print_devices(toolchain: &Toolchain) -> Result<i32> {
    println!("{}", toolchain.devices_assembly()?.display());
    Ok(0)
}

/// Leaves a regular file either as it was or wholly replaced.
fn replace(output: &Path, image: &Path) -> io::Result<()> {
    let output = output.canonicalize().or_else(|_| std::path::absolute(output))?;
    let Some(folder) = output.parent().filter(|_| output.is_file() || !output.exists()) else {
        return fs::write(&output, fs::read(image)?);
    };
    let scratch = tempfile::NamedTempFile::new_in(folder)?;
    fs::copy(image, &scratch)?;
    Ok(scratch.persist(&output).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every flag of release 0.1. Add to these, and change none.
    const RELEASED: &[&str] = &[
        "pack p",
        "--no-install pack p -o i --library --mode aot-only -X aot.jmp=call -X aot.roots=A::B",
        "pack p --output i --no-install",
        "pack p --print-cached",
        "run p",
        "run p -X seed=1 -X seed=2 --stats s -- a -X",
        "check p",
        "check p --library",
        "devices",
        "overlay",
    ];

    #[test]
    fn no_two_options_clash() {
        <Arguments as clap::CommandFactory>::command().debug_assert();
    }

    #[test]
    fn released_command_lines_are_accepted() {
        let parse = |line: &str| Arguments::try_parse_from(format!("cilica {line}").split(' ')).map(drop);
        RELEASED.iter().for_each(|line| parse(line).unwrap_or_else(|error| panic!("{line}: {error}")));
        assert_eq!(parse("--version").unwrap_err().kind(), clap::error::ErrorKind::DisplayVersion);
    }
}
