//! The options that describe one run of a program, whatever it runs on.

use crate::error::refusal;
use anyhow::Result;
use cilica_base::{Mode, Options, parse_size};
use cilica_metadata::image::{Image, SectionKind};
use cilica_network::Settings as NetworkSettings;
use cilica_wire::command_line::{CommandLine, VARIABLE};
use cilica_wire::{KernelOptions, LogLevel};
use clap::{Args, ValueEnum};
use std::fmt;
use std::path::Path;
use std::time::Duration;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, ValueEnum)]
pub enum Board {
    #[default]
    Virt,
    Pi4,
}

impl fmt::Display for Board {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.to_possible_value().expect("no board is hidden").get_name())
    }
}

#[derive(Args, Clone, Default)]
pub struct RunOptions {
    /// Use this many cores [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=8))]
    pub cores: Option<u8>,
    /// tiered, interp, jit, aot or aot-only [default: tiered]
    #[arg(long)]
    pub mode: Option<String>,
    /// A rule for the compiler, such as 'MemLimit,*.*,2m~stop'; repeatable
    #[arg(long, value_name = "COMMAND")]
    pub compile_command: Vec<String>,
    /// An option of the runtime or the kernel; repeatable
    #[arg(short = 'X', value_name = "KEY=VALUE", long_help = runtime_options_help())]
    pub runtime: Vec<String>,
    /// An environment variable for the program; repeatable
    #[arg(long = "env", value_name = "KEY=VALUE", value_parser = variable)]
    pub variables: Vec<String>,
    /// Print logs from this level up: debug, info, warn, error or off
    #[arg(long, value_name = "LEVEL", default_value = "off")]
    pub log: LogLevel,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
    /// Whether the image gets the precompiled library if `aot.library` says nothing.
    #[arg(skip)]
    pub prefers_library: bool,
}

fn runtime_options_help() -> String {
    let options = Options::DESCRIPTIONS.iter().chain(KernelOptions::DESCRIPTIONS).chain(NetworkSettings::DESCRIPTIONS);
    let lines = options.map(|(key, values, meaning)| format!("\n{key}: {meaning} ({values})"));
    "An option of the runtime or the kernel; repeatable\n".to_owned() + &lines.collect::<String>()
}

impl RunOptions {
    /// The kernel's command line, with every option checked as the kernel will check it.
    pub fn command_line(&self) -> Result<CommandLine> {
        let mut options: Vec<_> = self.mode.iter().map(|mode| format!("mode={mode}")).collect();
        options.extend(self.compile_command.iter().map(|command| format!("compile_command={command}")));
        options.extend(self.runtime.iter().cloned());

        let (mut runtime, mut kernel) = (Options::default(), KernelOptions::default());
        for option in &options {
            if KernelOptions::claims(option) {
                kernel.set(option).map_err(refusal)?;
            } else if NetworkSettings::claims(option) {
                NetworkSettings::default().set(option).map_err(refusal)?;
            } else {
                runtime.set(option).map_err(refusal)?;
            }
        }
        options.extend(self.variables.iter().map(|variable| format!("{VARIABLE}{variable}")));
        Ok(CommandLine { options, arguments: self.arguments.clone() })
    }

    /// The texts of these options, and what the runtime makes of them.
    fn parsed(&self) -> Result<(Vec<String>, Options)> {
        let (texts, mut options) = (self.command_line()?.options, Options::default());
        texts.iter().for_each(|text| _ = options.set(text));
        Ok((texts, options))
    }

    /// The options with which to compile `image` ahead of time, if these name an AOT mode and it has no such code.
    pub fn precompile_options(&self, image: &Path) -> Result<Option<Vec<String>>> {
        let (mut texts, options) = self.parsed()?;
        let is_ahead = matches!(options.mode, Mode::Aot | Mode::AotOnly);
        if options.aot_record.is_some() && !is_ahead {
            return Err(refusal("`aot.record` needs `--mode aot` or `--mode aot-only`"));
        }
        texts.retain(|text| ["aot.", "mode=", "jit.verify="].iter().any(|key| text.starts_with(key)));
        Ok((is_ahead && !has_section(image, SectionKind::PRECOMPILED)).then_some(texts))
    }

    /// Whether these options ask for the precompiled library, and `image` does not have it.
    pub fn lacks_library(&self, image: &Path) -> Result<bool> {
        let options = self.parsed()?.1;
        let is_wanted = options.mode == Mode::Tiered && options.aot_library.unwrap_or(self.prefers_library);
        Ok(is_wanted && !has_section(image, SectionKind::PRECOMPILED_LIBRARY))
    }

    /// Makes these the options of a trial run for their mode: one that uses no precompiled code, and sends its record.
    pub fn make_trial(&mut self) -> Result<()> {
        let is_for_aot_only = self.parsed()?.1.mode == Mode::AotOnly;
        self.runtime.retain(|text| !text.starts_with("aot."));
        self.runtime.extend(["mode=tiered", "aot.library=false", "kernel.record=true"].map(String::from));
        self.runtime.extend(is_for_aot_only.then(|| "jit.dynamic_code=false".into()));
        Ok(())
    }

    /// The command line of a kernel that is booting, after these options of the kernel's own.
    pub fn boot_line(&self, first: &[&str]) -> Result<CommandLine> {
        let cores = self.cores.map(|cores| format!("kernel.cores={cores}"));
        let log = (self.log != LogLevel::Off).then(|| format!("kernel.log={}", self.log.name()));
        let mut line = self.command_line()?;
        line.options.splice(..0, first.iter().map(|option| option.to_string()).chain(cores).chain(log));
        CommandLine::parse(line.to_string().as_bytes()).map_err(refusal)
    }
}

pub fn has_section(image: &Path, kind: SectionKind) -> bool {
    let bytes = std::fs::read(image).unwrap_or_default();
    let holds =
        |image: Image<'_>| (0..image.section_count()).any(|index| image.section(index).is_ok_and(|it| it.kind == kind));
    Image::parse_any_interface(&bytes).is_ok_and(holds)
}

/// The option that tells a board with no calendar clock the present date.
pub fn date() -> String {
    format!("kernel.date={}", std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs())
}

pub fn size(text: &str) -> Result<usize, &'static str> {
    let without_unit = text.trim_end_matches(['B', 'b']).trim_end_matches('i');
    parse_size(text).or(parse_size(without_unit)).ok_or("expected a size such as 64m or 1g")
}

pub fn variable(text: &str) -> Result<String, &'static str> {
    text.split_once('=').filter(|(name, _)| !name.is_empty()).map(|_| text.to_owned()).ok_or("expected KEY=VALUE")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= f64::from(u32::MAX));
    seconds.map(Duration::from_secs_f64).ok_or("expected a positive number of seconds")
}
