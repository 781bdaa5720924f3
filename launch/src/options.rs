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

    /// The options with which to compile `image` ahead of time, if these name an AOT mode and it has no such code.
    pub fn precompile_options(&self, image: &Path) -> Result<Option<Vec<String>>> {
        let (mut texts, mut options) = (self.command_line()?.options, Options::default());
        texts.iter().for_each(|text| _ = options.set(text));
        texts.retain(|text| ["aot.", "mode=", "jit.verify="].iter().any(|key| text.starts_with(key)));
        Ok((matches!(options.mode, Mode::Aot | Mode::AotOnly) && !is_precompiled(image)).then_some(texts))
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

fn is_precompiled(path: &Path) -> bool {
    let bytes = std::fs::read(path).unwrap_or_default();
    Image::parse(&bytes).is_ok_and(|image| image.find_section(SectionKind::PRECOMPILED, image.main()).is_some())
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
