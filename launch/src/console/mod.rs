//! The host's end of a program's console: its two outputs, its input, logs, counters and exit status.

mod link;
mod profile;

use crate::Front;
use crate::error::At;
use crate::kernel::Symbols;
use anyhow::{Context, Result};
use cilica_wire::{LogLevel, MAX_PAYLOAD, Message, Received, TIMED_OUT};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

pub use link::{Link, Sender, Waited};
pub use profile::Profile;

/// How long a program that has run out of time gets to say where it was.
const LAST_REPORT: Duration = Duration::from_secs(12);

pub struct Console<'a> {
    stdout: Box<dyn Write + 'a>,
    stderr: Box<dyn Write + 'a>,
    input_requests: mpsc::Sender<Sender>,
    elf: PathBuf,
    symbols: Option<Symbols>,
    log_printer: Option<Child>,
    pub counters: Vec<(String, u64)>,
    pub profile: Profile,
    record: Vec<u8>,
}

impl<'a> Console<'a> {
    pub fn new(
        elf: &Path,
        mut stdin: impl Read + Send + 'static,
        stdout: impl Write + 'a,
        stderr: impl Write + 'a,
    ) -> Self {
        // Input is read only when the program asks, so a program that never does leaves it to whoever comes next.
        let (input_requests, requests) = mpsc::channel::<Sender>();
        thread::spawn(move || {
            let mut buffer = [0; MAX_PAYLOAD];
            for sender in requests {
                let count = stdin.read(&mut buffer).unwrap_or(0);
                sender.send(Message::Input { bytes: &buffer[..count] });
            }
        });
        let (stdout, stderr, elf) = (Box::new(stdout), Box::new(stderr), elf.to_owned());
        Self {
            stdout,
            stderr,
            input_requests,
            elf,
            symbols: None,
            log_printer: None,
            counters: Vec::new(),
            profile: Profile::default(),
            record: Vec::new(),
        }
    }

    /// A console on this process's own streams.
    pub fn inherited(front: &dyn Front, elf: &Path, log: LogLevel) -> Result<Self> {
        Self::new(elf, io::stdin(), io::stdout(), io::stderr()).with_logs(front, log)
    }

    /// Logs go to this process's standard error.
    pub fn with_logs(mut self, front: &dyn Front, log: LogLevel) -> Result<Self> {
        if log != LogLevel::Off {
            let mut printer = front.helper()?;
            self.log_printer =
                Some(printer.arg("logs").arg(&self.elf).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?);
        }
        Ok(self)
    }

    /// Serves the program until it ends, and gives its status, or `None` if the line closed first.
    pub fn attend(&mut self, link: &mut Link, timeout: Option<Duration>) -> Result<Option<i32>> {
        let sender = link.sender.clone();
        match link.wait(timeout.map(|timeout| Instant::now() + timeout), |received| self.handle(received, &sender))? {
            Waited::Got(status) => Ok(Some(status)),
            Waited::Closed => Ok(None),
            Waited::TimedOut => {
                writeln!(self.stderr, "error: the program did not end within {:?}", timeout.unwrap_or_default())?;
                sender.send(Message::TimeOut {});
                link.wait(Some(Instant::now() + LAST_REPORT), |received| self.handle(received, &sender))?;
                Ok(Some(TIMED_OUT))
            }
        }
    }

    /// Gives the exit status, if that is what arrived.
    pub fn handle(&mut self, received: Received, sender: &Sender) -> Result<Option<i32>> {
        let message = match received {
            Received::Message(message) => message,
            Received::Text(byte) => Message::Error { bytes: &[byte] },
            Received::Damaged => Message::Error { bytes: b"\n(some output was damaged on the serial line)\n" },
        };
        match message {
            Message::Output { bytes } => self.stdout.write_all(bytes).and_then(|()| self.stdout.flush())?,
            Message::Error { bytes } => self.stderr.write_all(bytes)?,
            Message::Log { bytes } => {
                if let Some(printer) = self.log_printer.as_mut().and_then(|printer| printer.stdin.as_mut()) {
                    printer
                        .write_all(&[&(bytes.len() as u16).to_le_bytes(), bytes].concat())
                        .ok()
                        .context("the log printer failed")?;
                }
            }
            Message::KernelFrame { address } => {
                let name = self.symbols()?.name(address);
                writeln!(self.stderr, "   at {name} ({address:#x})")?;
            }
            Message::Counter { value, name } => self.counters.push((String::from_utf8_lossy(name).into(), value)),
            Message::ProfileNode { index, parent, samples, address, name } => {
                let name =
                    if name.is_empty() { self.symbols()?.name(address) } else { String::from_utf8_lossy(name).into() };
                self.profile.add(index, parent, samples, name);
            }
            Message::Record { bytes } => self.record.extend_from_slice(bytes),
            Message::WantInput {} => _ = self.input_requests.send(sender.clone()),
            Message::Exit { status } => return Ok(Some(status)),
            _ => {}
        }
        Ok(None)
    }

    /// What the program used, sorted, if it ran with `kernel.record=true`.
    pub fn record(&self) -> String {
        let text = String::from_utf8_lossy(&self.record);
        let mut lines: Vec<_> = text.split_inclusive('\n').collect();
        lines.sort_unstable();
        lines.concat()
    }

    fn symbols(&mut self) -> Result<&Symbols> {
        let symbols = self.symbols.take().map_or_else(|| Symbols::read(&self.elf), Ok)?;
        Ok(self.symbols.insert(symbols))
    }
}

impl Drop for Console<'_> {
    fn drop(&mut self) {
        // Waiting closes the printer's input, and lets it print the last logs.
        _ = self.log_printer.as_mut().map(Child::wait);
    }
}

/// Where the counters go. It is opened before the run, so that a bad path costs no run.
pub struct StatsFile(File, PathBuf);

impl StatsFile {
    pub fn create(path: &Path) -> Result<Self> {
        Ok(Self(File::create(path).refused_at(path)?, path.to_owned()))
    }

    /// Writes one flat JSON object. A counter that the program never came to report is 0.
    pub fn write(mut self, counters: &[(String, u64)]) -> Result<()> {
        let value = |name: &str| counters.iter().find(|(found, _)| found == name).map_or(0, |&(_, value)| value);
        let names = cilica_base::Counters::DESCRIPTIONS.iter();
        let lines: Vec<_> = names.map(|(name, _)| format!("  \"{name}\": {}", value(name))).collect();
        writeln!(self.0, "{{\n{}\n}}", lines.join(",\n")).at(&self.1)
    }
}
