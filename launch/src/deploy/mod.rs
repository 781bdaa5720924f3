//! `deploy` and `monitor`: a running board, over its serial port.

mod plan;
mod transfer;

use crate::Front;
use crate::console::{Console, Link, StatsFile, Waited};
use crate::error::{At, refusal};
use crate::kernel::Kernel;
use crate::options::{self, Board, RunOptions};
use anyhow::{Context, Result, bail};
use cilica_wire::{LogLevel, MAX_PAYLOAD, Message, Received};
use clap::Args;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const BAUD_RATE: u32 = 115_200;
const ATTACH_ATTEMPTS: usize = 20;
const CLOSED: &str = "the serial port closed";

#[derive(Args)]
pub struct Arguments {
    /// A .cs, .fs or .il file, a project, a solution or its folder, a .dll or a program image
    program: PathBuf,
    #[command(flatten)]
    session: Session,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Args)]
pub struct MonitorArguments {
    #[command(flatten)]
    session: Session,
    /// Print logs from this level up: debug, info, warn, error or off
    #[arg(long, value_name = "LEVEL", default_value = "off")]
    log: LogLevel,
}

#[derive(Args)]
struct Session {
    /// The board's serial port, such as /dev/ttyUSB0
    #[arg(long)]
    port: PathBuf,
    /// The board, whose kernel is built for its symbols if this machine did not flash it
    #[arg(long, value_enum, default_value_t = Board::Pi4)]
    board: Board,
    /// Stop the program after this long, with status 124
    #[arg(long, value_name = "SECONDS", value_parser = options::seconds)]
    timeout: Option<Duration>,
    /// Write the counters to a file, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
}

pub fn run(front: &dyn Front, Arguments { program, session, options }: Arguments) -> Result<i32> {
    let mut line = options.command_line()?;
    if options.cores.is_some() || line.options.iter().any(|option| cilica_wire::KernelOptions::claims(option)) {
        return Err(refusal("the kernel takes --cores and its other options only as it boots: give them to `flash`"));
    }
    line.options.push(crate::options::date());
    let line = line.to_string();
    if line.len() > MAX_PAYLOAD {
        return Err(refusal(format!("the options and arguments take more than {MAX_PAYLOAD} bytes")));
    }
    let path = front.image(Some(&program), &options)?;
    let image = std::fs::read(&path).at(&path)?;

    session.serve(front, options.log, |link, console, _| transfer::send(link, console, &image, &line))
}

pub fn monitor(front: &dyn Front, MonitorArguments { session, log }: MonitorArguments) -> Result<i32> {
    session.serve(front, log, |_, _, is_running| {
        if !is_running {
            eprintln!("The board's program has ended. `deploy` starts another.");
        }
        Ok((!is_running).then_some(0))
    })
}

impl Session {
    /// Attaches, calls `prepare`, and is the console from then on unless that gives a status.
    fn serve(
        &self,
        front: &dyn Front,
        log: LogLevel,
        prepare: impl FnOnce(&mut Link, &mut Console, bool) -> Result<Option<i32>>,
    ) -> Result<i32> {
        let stats = self.stats.as_deref().map(StatsFile::create).transpose()?;
        let mut link = open(&self.port).refused_at(&self.port)?;
        let (identity, is_running) = attach(&mut link, log).at(&self.port)?;
        let mut console = Console::inherited(front, &self.symbols(front, identity)?, log)?;
        let status = match prepare(&mut link, &mut console, is_running)? {
            Some(status) => status,
            None => console.attend(&mut link, self.timeout)?.context(CLOSED)?,
        };
        stats.map(|file| file.write(&console.counters)).transpose()?;
        Ok(status)
    }

    fn symbols(&self, front: &dyn Front, identity: u32) -> Result<PathBuf> {
        if let Some(elf) = Some(Kernel::flashed_elf(front.tools(), identity)).filter(|elf| elf.exists()) {
            return Ok(elf);
        }
        let kernel = front.kernel(self.board)?;
        if kernel.identity()? != identity {
            eprintln!("warning: the board runs another build of the kernel, so its logs and backtraces will be wrong");
        }
        Ok(kernel.elf)
    }
}

fn open(path: &Path) -> Result<Link> {
    let builder = serialport::new(path.to_string_lossy(), BAUD_RATE);
    // A pseudo-terminal would stay exclusive after Ctrl-C.
    #[cfg(unix)]
    let builder = builder.exclusive(false);
    let writer = builder.timeout(Duration::from_secs(60)).open()?;
    writer.clear(serialport::ClearBuffer::Input)?;
    Ok(Link::new(writer.try_clone()?, writer))
}

/// Gives the kernel's identity, and whether it is running a program.
fn attach(link: &mut Link, log: LogLevel) -> Result<(u32, bool)> {
    for _ in 0..ATTACH_ATTEMPTS {
        link.sender.send(Message::Attach { log_level: log as u8 });
        let reply = link.wait(Some(Instant::now() + Duration::from_secs(1)), |received| match received {
            Received::Message(Message::Attached { kernel, is_running }) => Ok(Some((kernel, is_running != 0))),
            _ => Ok(None),
        })?;
        match reply {
            Waited::Got(reply) => return Ok(reply),
            Waited::Closed => bail!(CLOSED),
            Waited::TimedOut => {}
        }
    }
    bail!("no kernel answered: check the board's power, and that its TX goes to the adapter's RX")
}
