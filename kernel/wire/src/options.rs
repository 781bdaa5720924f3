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

/// When a machine that waits starts its program again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Restart {
    #[default]
    Never,
    /// After any status but 0.
    OnFailure,
    Always,
}

impl Restart {
    const NAMES: [(&str, Self); 3] =
        [("never", Self::Never), ("on_failure", Self::OnFailure), ("always", Self::Always)];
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
    /// Send the record of what the program used when it ends.
    pub record: bool,
    /// When the program starts, in seconds since 1970 began in UTC, for a board with no calendar clock.
    pub date: Option<u32>,
    /// Name compiled methods to GDB.
    pub gdb: bool,
    /// How many bytes of files RAM may hold.
    pub ram_files: Option<usize>,
    pub restart: Restart,
    /// Keep updates and crash records in the disk's [`STORE_FILE`](crate::STORE_FILE).
    pub store: bool,
    /// How many seconds an update is on trial.
    pub trial: Option<u32>,
    /// An update that has not confirmed itself by then is rolled back.
    pub must_confirm: bool,
    /// The Ed25519 key with which every new image must be signed.
    pub public_key: Option<[u8; 32]>,
    /// Whether to use the board's watchdog. By default that depends on the board.
    pub hardware_watchdog: Option<bool>,
    deploy: Option<bool>,
    debug: Option<bool>,
    /// Start the program only once a debugger has paused it.
    pub await_debugger: bool,
    /// Show the runtime's own frames in the report of a program that hung.
    pub all_frames: bool,
}

impl KernelOptions {
    /// Each option's key, values and meaning.
    pub const DESCRIPTIONS: &[(&str, &str, &str)] = &[
        ("kernel.on_exit", "wait, halt, reset or semihosting", "What the machine does when its program ends"),
        ("kernel.restart", "never, on_failure or always", "When a machine that waits starts its program again"),
        ("kernel.store", "true or false", "Keep updates and crash records on the card's boot partition"),
        ("kernel.trial", "seconds", "How long an update is on trial; 60 by default"),
        ("kernel.must_confirm", "true or false", "Roll back an update that has not confirmed itself by then"),
        ("kernel.public_key", "64 hexadecimal digits", "Take only images that are signed for this Ed25519 key"),
        ("kernel.hardware_watchdog", "true or false", "Use the board's watchdog; by default, unless it is emulated"),
        ("kernel.deploy", "true or false", "Take programs over the serial line; true by default"),
        ("kernel.debug", "true or false", "Serve a debugger and `monitor --stacks`; by default, unless there is a key"),
        ("kernel.await_debugger", "true or false", "Start the program only once a debugger has attached"),
        ("kernel.all_frames", "true or false", "Show the runtime's own frames when a program is ended for hanging"),
        ("kernel.cores", "a whole number of at least 1", "Run threads on no more cores than this"),
        ("kernel.date", "seconds since 1970, in UTC", "The date as the program starts, for a board with no clock"),
        ("kernel.ram_files", "a size", "The most that files in RAM may take; by default a quarter of it"),
        ("kernel.framed", "true or false", "Speak the serial protocol without waiting for a host to ask"),
        ("kernel.log", "debug, info, warn, error or off", "Send logs from this level up, once framed"),
        ("kernel.gdb", "true or false", "Name compiled methods to GDB"),
        ("kernel.profile", "nanoseconds", "Sample stacks at this interval"),
        ("kernel.record", "true or false", "Send the methods that the program used when it ends"),
    ];

    pub fn claims(option: &str) -> bool {
        option.starts_with("kernel.")
    }

    pub fn allows_deploy(&self) -> bool {
        self.deploy.unwrap_or(true)
    }

    /// A debugger can change what a program does, which a board that checks signatures is meant to prevent.
    pub fn allows_debugging(&self) -> bool {
        self.debug.unwrap_or(self.public_key.is_none())
    }

    pub fn set(&mut self, option: &str) -> Result<(), String> {
        let (key, value) = option.split_once('=').unwrap_or((option, ""));
        let count = || {
            value
                .parse::<usize>()
                .ok()
                .filter(|&count| count > 0)
                .ok_or(format!("takes a whole number of at least 1, not `{value}`"))
        };
        let switch = || choose(&[("true", true), ("false", false)], value);
        // A misspelt value must not leave the line open.
        let permit = |permission: &mut Option<bool>| {
            *permission = Some(value == "true");
            switch().map(drop)
        };
        match key {
            "kernel.framed" => switch().map(|framed| self.framed = framed),
            "kernel.date" => value
                .parse()
                .map(|date| self.date = Some(date))
                .or(Err(format!("takes seconds since 1970, from 0 to 4294967295, not `{value}`"))),
            "kernel.ram_files" => cilica_base::parse_size(value)
                .map(|size| self.ram_files = Some(size))
                .ok_or(format!("takes a size such as 16m, not `{value}`")),
            "kernel.record" => switch().map(|record| self.record = record),
            "kernel.gdb" => switch().map(|gdb| self.gdb = gdb),
            "kernel.log" => value.parse().map(|level| self.log = level),
            "kernel.on_exit" => choose(&OnExit::NAMES, value).map(|on_exit| self.on_exit = on_exit),
            "kernel.restart" => choose(&Restart::NAMES, value).map(|restart| self.restart = restart),
            "kernel.store" => switch().map(|store| self.store = store),
            "kernel.trial" => count().map(|seconds| self.trial = Some(seconds.try_into().unwrap_or(u32::MAX))),
            "kernel.must_confirm" => switch().map(|must| self.must_confirm = must),
            "kernel.hardware_watchdog" => switch().map(|is_used| self.hardware_watchdog = Some(is_used)),
            "kernel.deploy" => permit(&mut self.deploy),
            "kernel.debug" => permit(&mut self.debug),
            "kernel.await_debugger" => switch().map(|awaits| self.await_debugger = awaits),
            "kernel.all_frames" => switch().map(|all| self.all_frames = all),
            "kernel.public_key" => {
                // A misspelt key must not open the board to every image. No signature is valid for these zeros.
                let key = from_hexadecimal(value);
                self.public_key = Some(key.unwrap_or([0; 32]));
                key.map(drop).ok_or(format!("takes 64 hexadecimal digits, not `{value}`"))
            }
            "kernel.cores" => count().map(|count| self.cores = Some(count)),
            "kernel.profile" => count().map(|interval| self.profile = Some((interval as u64).max(SHORTEST_INTERVAL))),
            _ => return Err(format!("unknown option `{key}`")),
        }
        .map_err(|complaint| format!("option `{key}` {complaint}"))
    }
}

fn from_hexadecimal(text: &str) -> Option<[u8; 32]> {
    let digits: alloc::vec::Vec<_> = text.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
    (digits.len() == 64).then(|| core::array::from_fn(|index| (16 * digits[2 * index] + digits[2 * index + 1]) as u8))
}

fn choose<T: Copy, const N: usize>(names: &[(&str, T); N], text: &str) -> Result<T, String> {
    let found = names.iter().find(|(name, _)| *name == text).map(|&(_, value)| value);
    found.ok_or_else(|| format!("takes one of {}, not `{text}`", names.map(|(name, _)| name).join(", ")))
}
