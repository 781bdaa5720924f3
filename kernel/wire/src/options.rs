//! The options of the command line that are the kernel's own, all of which start with `kernel.`.

use alloc::{format, string::String};
use core::str::FromStr;

/// With less time between samples, in nanoseconds, the program would never get to run.
const SHORTEST_INTERVAL: u64 = 2000;

/// The least severe logs that are sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LogLevel {
    Debug,
    Info,
    Warn,
    Error,
    #[default]
    Off,
}

impl LogLevel {
    pub const NAMES: [(&str, Self); 5] = [
        ("debug", Self::Debug),
        ("info", Self::Info),
        ("warn", Self::Warn),
        ("error", Self::Error),
        ("off", Self::Off),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    pub fn from_byte(byte: u8) -> Self {
        Self::NAMES.get(usize::from(byte)).map_or(Self::Off, |&(_, level)| level)
    }
}

impl FromStr for LogLevel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        choose(&Self::NAMES, text)
    }
}

/// What the machine does when its program ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OnExit {
    /// Stay ready for the next program to arrive over the serial line.
    #[default]
    Wait,
    Halt,
    Reset,
    /// End the emulator with the program's status. On hardware this is an undefined instruction.
    Semihosting,
}

impl OnExit {
    const NAMES: [(&str, Self); 4] =
        [("wait", Self::Wait), ("halt", Self::Halt), ("reset", Self::Reset), ("semihosting", Self::Semihosting)];
}

#[derive(Clone, Copy, Debug, Default)]
pub struct KernelOptions {
    /// Send frames from the start, without waiting for a host to attach.
    pub framed: bool,
    pub log: LogLevel,
    pub on_exit: OnExit,
    /// Use no more cores than this.
    pub cores: Option<usize>,
    /// Sample each core after this many nanoseconds.
    pub profile: Option<u64>,
    /// When the program starts, in seconds since 1970 began in UTC, for a board with no calendar clock.
    pub date: Option<u32>,
    /// Name compiled methods to GDB.
    pub gdb: bool,
    /// How many bytes of files RAM may hold.
    pub ram_files: Option<usize>,
}

impl KernelOptions {
    /// Each option's key, values and meaning.
    pub const DESCRIPTIONS: &[(&str, &str, &str)] = &[
        ("kernel.on_exit", "wait, halt, reset or semihosting", "What the machine does when its program ends"),
        ("kernel.cores", "a whole number of at least 1", "Run threads on no more cores than this"),
        ("kernel.date", "seconds since 1970, in UTC", "The date as the program starts, for a board with no clock"),
        ("kernel.ram_files", "a size", "The most that files in RAM may take; by default a quarter of it"),
        ("kernel.framed", "true or false", "Speak the serial protocol without waiting for a host to ask"),
        ("kernel.log", "debug, info, warn, error or off", "Send logs from this level up, once framed"),
        ("kernel.gdb", "true or false", "Name compiled methods to GDB"),
        ("kernel.profile", "nanoseconds", "Sample stacks at this interval"),
    ];

    pub fn claims(option: &str) -> bool {
        option.starts_with("kernel.")
    }

    pub fn set(&mut self, option: &str) -> Result<(), String> {
        let (key, value) = option.split_once('=').unwrap_or((option, ""));
        let count = || {
            value
                .parse()
                .ok()
                .filter(|&count| count > 0)
                .ok_or(format!("takes a whole number of at least 1, not `{value}`"))
        };
        let switch = || choose(&[("true", true), ("false", false)], value);
        match key {
            "kernel.framed" => switch().map(|framed| self.framed = framed),
            "kernel.date" => value
                .parse()
                .map(|date| self.date = Some(date))
                .or(Err(format!("takes seconds since 1970, from 0 to 4294967295, not `{value}`"))),
            "kernel.ram_files" => cilica_base::parse_size(value)
                .map(|size| self.ram_files = Some(size))
                .ok_or(format!("takes a size such as 16m, not `{value}`")),
            "kernel.gdb" => switch().map(|gdb| self.gdb = gdb),
            "kernel.log" => value.parse().map(|level| self.log = level),
            "kernel.on_exit" => choose(&OnExit::NAMES, value).map(|on_exit| self.on_exit = on_exit),
            "kernel.cores" => count().map(|count| self.cores = Some(count)),
            "kernel.profile" => count().map(|interval| self.profile = Some((interval as u64).max(SHORTEST_INTERVAL))),
            _ => return Err(format!("unknown option `{key}`")),
        }
        .map_err(|complaint| format!("option `{key}` {complaint}"))
    }
}

fn choose<T: Copy, const N: usize>(names: &[(&str, T); N], text: &str) -> Result<T, String> {
    let found = names.iter().find(|(name, _)| *name == text).map(|&(_, value)| value);
    found.ok_or_else(|| format!("takes one of {}, not `{text}`", names.map(|(name, _)| name).join(", ")))
}
