//! `deploy` and `monitor`: a running board, over its serial port.

mod crashes;
pub(crate) mod plan;
mod requests;
mod stacks;
mod transfer;

use crate::Front;
use crate::console::{Console, Link, StatsFile, Waited};
use crate::error::{At, refusal};
use crate::kernel::Kernel;
use crate::keys::PrivateKey;
use crate::options::{self, Board, RunOptions};
use anyhow::{Context, Result, bail};
use cilica_wire::{BAUD_RATE, LogLevel, MAX_PAYLOAD, Message, PROTOCOL, ProgramState, Received, TIMED_OUT};
use clap::Args;
use requests::{OutOfTime, Requests};
use serialport::SerialPort;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use transfer::Deployment;

const ATTACH_ATTEMPTS: usize = 20;
pub(crate) const CLOSED: &str = "the serial port closed";
pub(crate) const OTHER_RELEASE: &str =
    "the board was flashed by another release: flash it again, for example with `flash --dir`";

#[derive(Args)]
pub struct Arguments {
    /// A .cs, .fs or .il file, a project, a solution or its folder, a .dll or a program image
    program: PathBuf,
    /// Write the program to the card too, where it stays if it passes its trial
    #[arg(long)]
    keep: bool,
    /// Sign the image with this private key, for a card that was flashed with the public one
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Send the image at this baud rate, if the line works at it
    #[arg(long, value_name = "RATE", default_value_t = 921_600, value_parser = clap::value_parser!(u32).range(9600..))]
    baud: u32,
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
    /// Print every crash record whole, on standard output, and end
    #[arg(long)]
    crashes: bool,
    /// Print where each thread is, on standard output, and end. The program goes on
    #[arg(long, conflicts_with = "crashes")]
    stacks: bool,
    /// With --stacks, show the runtime's own threads and frames too
    #[arg(long, requires = "stacks")]
    all_frames: bool,
}

#[derive(Args)]
struct Session {
    /// The board's serial port, such as /dev/ttyUSB0
    #[arg(long)]
    port: PathBuf,
    /// The board, whose kernel is built for its symbols if this machine did not flash it
    #[arg(long, value_enum, default_value_t = Board::Pi4)]
    board: Board,
    /// Stop the program after this long, with status 124; a transfer gets as long again
    #[arg(long, value_name = "SECONDS", value_parser = options::seconds)]
    timeout: Option<Duration>,
    /// Write the counters to a file, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
}

/// What the kernel says of itself.
#[derive(Clone, Copy)]
struct Greeting {
    identity: u32,
    /// A [`ProgramState`].
    state: u8,
    takes_requests: bool,
}

pub fn run(front: &dyn Front, Arguments { program, keep, key, baud, session, options }: Arguments) -> Result<i32> {
    let line = options.command_line()?;
    if options.cores.is_some() || line.options.iter().any(|option| cilica_wire::KernelOptions::claims(option)) {
        return Err(refusal("the kernel takes --cores and its other options only as it boots: give them to `flash`"));
    }
    let line = line.to_string();
    if line.len() > MAX_PAYLOAD {
        return Err(refusal(format!("the options and arguments take more than {MAX_PAYLOAD} bytes")));
    }
    let key = key.as_deref().map(PrivateKey::read).transpose()?;
    let path = front.image(Some(&program), &options)?;
    let image = std::fs::read(&path).at(&path)?;
    let image = if let Some(key) = key { key.sign(image).at(&path)? } else { image };
    let deployment = Deployment { image, command_line: line, is_kept: keep, baud_rate: baud };

    session.serve(front, options.log, |board, greeting| {
        if !greeting.takes_requests {
            return Err(refusal(OTHER_RELEASE));
        }
        board.deadline = session.timeout.map(|timeout| Instant::now() + timeout);
        match deployment.send(board) {
            Err(error) if error.is::<OutOfTime>() => {
                eprintln!("error: {error}, and the board keeps its program");
                Ok(Some(TIMED_OUT))
            }
            result => result.map(|()| board.status),
        }
    })
}

pub fn monitor(front: &dyn Front, arguments: MonitorArguments) -> Result<i32> {
    let MonitorArguments { session, log, crashes, stacks, all_frames } = arguments;
    if stacks {
        return stacks::write(&mut join(&session.port)?.0, all_frames, &mut io::stdout()).map(|()| 0);
    }
    session.serve(front, log, |board, greeting| {
        if crashes {
            if !greeting.takes_requests {
                return Err(refusal(OTHER_RELEASE));
            } else if crashes::write(board, usize::MAX, &mut io::stdout())? == 0 {
                eprintln!("The board has no crash record.");
            }
            return Ok(Some(0));
        }
        board.is_listening = true;
        if greeting.takes_requests
            && let Err(error) = crashes::write(board, 1, &mut io::stderr())
        {
            eprintln!("warning: the crash records could not be read: {error}");
        }
        match greeting.state {
            ProgramState::ENDED => eprintln!("The board's program has ended. `deploy` starts another."),
            ProgramState::WAITING => eprintln!("The board's program has ended, and will be started again."),
            _ => {}
        }
        Ok(board.status.or((greeting.state == ProgramState::ENDED).then_some(0)))
    })
}

impl Session {
    /// Attaches, calls `prepare`, and is the console from then on unless that gives a status.
    fn serve(
        &self,
        front: &dyn Front,
        log: LogLevel,
        prepare: impl FnOnce(&mut Requests, Greeting) -> Result<Option<i32>>,
    ) -> Result<i32> {
        let stats = self.stats.as_deref().map(StatsFile::create).transpose()?;
        let (mut link, mut port) = open(&self.port).refused_at(&self.port)?;
        let greeting = attach(&mut link, log).at(&self.port)?;
        let mut console = Console::inherited(front, &self.symbols(front, greeting.identity)?, log)?;
        let status = match prepare(&mut Requests::new(&mut link, &mut *port, &mut console), greeting)? {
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

/// The line to a board that answers, and the identity of its kernel.
pub(crate) fn join(port: &Path) -> Result<(Link, u32)> {
    let (mut link, _) = open(port).refused_at(port)?;
    let greeting = attach(&mut link, LogLevel::Off).at(port)?;
    if greeting.takes_requests { Ok((link, greeting.identity)) } else { Err(refusal(OTHER_RELEASE)) }
}

fn open(path: &Path) -> Result<(Link, Box<dyn SerialPort>)> {
    let builder = serialport::new(path.to_string_lossy(), BAUD_RATE);
    // A pseudo-terminal would stay exclusive after Ctrl-C.
    #[cfg(unix)]
    let builder = builder.exclusive(false);
    let writer = builder.timeout(Duration::from_secs(60)).open()?;
    writer.clear(serialport::ClearBuffer::Input)?;
    Ok((Link::new(writer.try_clone()?, writer.try_clone()?), writer))
}

fn attach(link: &mut Link, log: LogLevel) -> Result<Greeting> {
    for _ in 0..ATTACH_ATTEMPTS {
        link.sender.send(Message::Attach { log_level: log as u8 });
        let reply = link.wait(Some(Instant::now() + Duration::from_secs(1)), |received| match received {
            Received::Message(Message::Attached { kernel, state, protocol }) => {
                Ok(Some(Greeting { identity: kernel, state, takes_requests: protocol == [PROTOCOL] }))
            }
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
