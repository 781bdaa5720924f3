//! `launch` and `attach`: from a configuration to a board with a program on it.

use super::board::Board;
use super::editor::{Fields, Output};
use super::program::Program;
use crate::Front;
use crate::console::Console;
use crate::deploy::{self, plan};
use crate::error::At;
use crate::kernel::Kernel;
use crate::options::RunOptions;
use crate::qemu::{self, Emulator, Prepared};
use anyhow::{Context, Result, anyhow, bail};
use cilica_metadata::image::format::HEADER_SIZE;
use cilica_wire::{MAX_PAYLOAD, Message};
use clap::{Args, FromArgMatches};
use serde_json::Value as Json;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

/// How long a board waits for a debugger that has fallen silent.
const PATIENCE_SECONDS: u32 = 10;

pub struct Target {
    pub board: Board,
    pub program: Program,
    /// Only for a program that was launched, and which waits to start.
    pub launched: Option<Launched>,
    /// An emulator that was launched ends with this process, and needs none.
    pub patience: Option<Duration>,
}

pub struct Launched {
    pub prepared: Prepared,
    pub deadline: Option<Instant>,
    _emulator: Emulator,
}

fn console(elf: &Path) -> Console<'static> {
    Console::new(elf, io::empty(), Output::new("stdout"), Output::new("stderr"))
}

/// Enters the configuration's folder, and gives its program.
fn program_path(configuration: &Json) -> Result<Option<PathBuf>> {
    if let Some(folder) = configuration.optional_text("cwd")?.map(Path::new) {
        std::env::set_current_dir(folder).at(folder)?;
    }
    Ok(configuration.optional_text("program")?.map(std::path::absolute).transpose()?)
}

/// Each option of `qemu` is a key of the same name, in either spelling: `compile-command` or `compileCommand`.
fn qemu_arguments(configuration: &Json, program: &Path) -> Result<qemu::Arguments> {
    let command = qemu::Arguments::augment_args(clap::Command::new("launch").no_binary_name(true));
    let mut words = vec![program.to_string_lossy().into_owned()];
    let plain = |name: &str| name.replace('-', "").to_lowercase();
    for (key, value) in configuration.as_object().into_iter().flatten() {
        let flag = command.get_arguments().find_map(|option| match (option.get_long(), option.get_short()) {
            (Some(long), _) => (plain(long) == plain(key)).then(|| format!("--{long}")),
            (None, short) => short.filter(|short| *key == short.to_string()).map(|short| format!("-{short}")),
        });
        let Some(flag) = flag else { continue };
        let text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), String::from);
        match value {
            Json::Null | Json::Bool(false) => {}
            Json::Bool(true) => words.push(flag),
            Json::Array(values) => words.extend(values.iter().map(|value| format!("{flag}={}", text(value)))),
            Json::Object(pairs) => {
                words.extend(pairs.iter().map(|(key, value)| format!("{flag}={key}={}", text(value))))
            }
            value => words.push(format!("{flag}={}", text(value))),
        }
    }
    words.extend(
        ["-Xkernel.await_debugger=true", "--"].into_iter().chain(configuration.texts("args")?).map(String::from),
    );
    let complaint = |error: clap::Error| {
        anyhow!("{}", error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
    };
    qemu::Arguments::from_arg_matches(&command.try_get_matches_from(words).map_err(complaint)?).map_err(complaint)
}

pub fn launch(front: &dyn Front, configuration: &Json) -> Result<Target> {
    let path = program_path(configuration)?.context("`program` is missing")?;
    let prepared = qemu_arguments(configuration, &path)?.prepare(front)?;
    let Prepared { run, image, kernel, .. } = &prepared;
    let bytes = fs::read(image).at(image)?;
    let program = Program::read(&bytes, Some(&path), |section| Ok(bytes.get(section).unwrap_or_default().into()))?;
    let (emulator, link) = run.start(front.tools(), kernel, Some(image))?;
    let mut board = Board::new(link, console(&kernel.elf).with_logs(front, run.options.log)?);
    let deadline = run.timeout.map(|timeout| Instant::now() + timeout);
    while !board.has_news {
        if board.listen(Duration::from_secs(1)).is_err() {
            return Err(emulator.failure());
        } else if let Some(status) = board.status {
            bail!("the program ended with status {status} before it could be debugged");
        }
    }
    Ok(Target { board, program, launched: Some(Launched { prepared, deadline, _emulator: emulator }), patience: None })
}

/// The symbols are those in the board's own image, so they always fit. If `program` builds to the same ones, they need
/// not cross the line.
pub fn attach(front: &dyn Front, configuration: &Json) -> Result<Target> {
    let (port, path) = (Path::new(configuration.text("port")?), program_path(configuration)?);
    let patience = configuration.optional_number("patience")?.unwrap_or(PATIENCE_SECONDS).clamp(1, 86_400);
    let built = path.as_deref().map(|path| front.image(Some(path), &RunOptions::default())).transpose()?;
    let built = built.map(|image| fs::read(&image).at(&image)).transpose()?.unwrap_or_default();

    let (link, identity) = deploy::join(port)?;
    let mut board = Board::new(link, console(&Kernel::flashed_elf(front.tools(), identity)));
    let header = read_image(&mut board, 0..HEADER_SIZE)?;
    let directory = read_image(&mut board, 0..plan::directory_end(&header).context("the board has no program")?)?;
    let shared = plan::shared_sections(&built, &directory);
    let program = Program::read(&directory, path.as_deref(), |section| {
        match shared.iter().find(|shared| shared.from == section.start) {
            Some(shared) => Ok(built[shared.to.clone()].into()),
            None => read_image(&mut board, section),
        }
    })?;
    Ok(Target { board, program, launched: None, patience: Some(Duration::from_secs(patience.into())) })
}

fn read_image(board: &mut Board, range: Range<usize>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for start in range.clone().step_by(MAX_PAYLOAD) {
        let (offset, length) = (start as u32, MAX_PAYLOAD.min(range.end - start) as u32);
        let piece = board.exchange(|id| Message::Read { id, offset, length })?;
        if piece.is_empty() {
            break;
        }
        bytes.extend(piece);
    }
    Ok(bytes)
}
