//! The compile commands `MemLimit` and `MemStat`.

mod error;
mod pattern;
mod report;
#[cfg(test)]
mod tests;

pub use error::CommandError;
pub(crate) use pattern::MethodPattern;
pub use report::{Compilation, CrashReport, MemStatRow, MemStatTable, Outcome};

use crate::parse_size;
use core::fmt;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};
use error::{Fault, Problem};

const MAX_COMMANDS: usize = u64::BITS as usize;
const MAX_PATTERN_BYTES: usize = 4096;

/// What becomes of a compilation that reaches its limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtLimit {
    Stop,
    Crash,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemStat {
    /// Enter the compilation in the table.
    Collect,
    /// Also print it as soon as it ends.
    Print,
}

/// What the commands say about one method.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Directive {
    pub limit: Option<usize>,
    pub at_limit: AtLimit,
    pub statistics: Option<MemStat>,
}

#[derive(Clone, Copy)]
enum Command {
    /// Zero means no limit.
    Limit(usize, AtLimit),
    Stat(MemStat),
}

impl Command {
    fn parse(text: &str) -> Result<(&str, Self), Fault<'_>> {
        let mut rest = text;
        let (name, pattern) = (next_field(&mut rest), next_field(&mut rest));
        let is_limit = keyword(name, [("MemLimit", true), ("MemStat", false)], Problem::UnknownCommand)?;
        MethodPattern::parse(pattern)?;
        let value = next_field(&mut rest);
        let command = if is_limit {
            let (size, action) = value.split_once('~').unwrap_or((value, "stop"));
            Self::Limit(
                parse_size(size).ok_or(Fault { part: size, problem: Problem::NotASize })?,
                keyword(action, [("stop", AtLimit::Stop), ("crash", AtLimit::Crash)], Problem::UnknownAction)?,
            )
        } else {
            let choices = [("", MemStat::Collect), ("collect", MemStat::Collect), ("print", MemStat::Print)];
            Self::Stat(keyword(value, choices, Problem::UnknownStatistic)?)
        };
        if rest.is_empty() { Ok((pattern, command)) } else { Err(Fault { part: rest, problem: Problem::Surplus }) }
    }
}

/// Splits at the next comma that is not among type arguments.
fn next_field<'t>(rest: &mut &'t str) -> &'t str {
    let comma = pattern::outside_brackets(rest).find(|&(_, character)| character == ',');
    let (field, after) = rest.split_at(comma.map_or(rest.len(), |(index, _)| index));
    *rest = after.strip_prefix(',').unwrap_or(after);
    field.trim_ascii()
}

fn keyword<'t, T, const N: usize>(part: &'t str, choices: [(&str, T); N], problem: Problem) -> Result<T, Fault<'t>> {
    let found = choices.into_iter().find(|(word, _)| word.eq_ignore_ascii_case(part));
    found.map(|(_, value)| value).ok_or(Fault { part, problem })
}

/// A runtime's commands, held in place, and which of them have matched a method.
pub struct CompileCommands {
    patterns: [u8; MAX_PATTERN_BYTES],
    /// Each with the end of its pattern, where the next one's starts.
    commands: [Option<(usize, Command)>; MAX_COMMANDS],
    matched: AtomicU64,
}

impl Default for CompileCommands {
    fn default() -> Self {
        Self { patterns: [0; MAX_PATTERN_BYTES], commands: [None; MAX_COMMANDS], matched: AtomicU64::new(0) }
    }
}

/// The copy has matched nothing yet.
impl Clone for CompileCommands {
    fn clone(&self) -> Self {
        Self { matched: AtomicU64::new(0), ..*self }
    }
}

impl CompileCommands {
    pub fn add<'t>(&mut self, text: &'t str) -> Result<(), CommandError<'t>> {
        let (pattern, command) = Command::parse(text).map_err(|fault| CommandError { command: text, fault })?;
        let start = self.commands.iter().flatten().last().map_or(0, |&(end, _)| end);
        let end = start + pattern.len();
        let room = self.commands.iter_mut().find(|slot| slot.is_none()).zip(self.patterns.get_mut(start..end));
        let (slot, bytes) =
            room.ok_or(CommandError { command: text, fault: Fault { part: text, problem: Problem::TooMany } })?;
        bytes.copy_from_slice(pattern.as_bytes());
        *slot = Some((end, command));
        Ok(())
    }

    fn iter(&self) -> impl Iterator<Item = (&str, Command)> {
        let mut start = 0;
        self.commands.iter().map_while(move |&entry| {
            let (end, command) = entry?;
            Some((core::str::from_utf8(&self.patterns[core::mem::replace(&mut start, end)..end]).ok()?, command))
        })
    }

    /// With no commands, a method's names need not be written out: empty ones do for [`Self::directive`].
    pub fn is_empty(&self) -> bool {
        self.commands[0].is_none()
    }

    /// Whether the table is to be printed at exit.
    pub fn prints_table(&self) -> bool {
        self.iter().any(|(_, command)| matches!(command, Command::Stat(_)))
    }

    /// Applies the last matching command of each kind. `class` is written as reflection writes it.
    pub fn directive(&self, class: &str, method: &str, default_limit: Option<usize>) -> Directive {
        let mut directive = Directive { limit: default_limit, at_limit: AtLimit::Stop, statistics: None };
        for (index, (pattern, command)) in self.iter().enumerate() {
            if MethodPattern::parse(pattern).is_ok_and(|pattern| pattern.matches(class, method)) {
                self.matched.fetch_or(1 << index, Relaxed);
                match command {
                    Command::Stat(statistics) => directive.statistics = Some(statistics),
                    Command::Limit(size, at_limit) => {
                        let statistics = directive.statistics.or(Some(MemStat::Collect));
                        directive = Directive { limit: (size != 0).then_some(size), at_limit, statistics };
                    }
                }
            }
        }
        directive
    }

    /// A warning for each command that has matched no method.
    pub fn unmatched(&self) -> impl Iterator<Item = impl fmt::Display> {
        let matched = self.matched.load(Relaxed);
        self.iter().enumerate().filter(move |(index, _)| matched >> index & 1 == 0).map(|(_, (pattern, command))| {
            let name = if matches!(command, Command::Limit(..)) { "MemLimit" } else { "MemStat" };
            fmt::from_fn(move |f| write!(f, "warning: the {name} pattern `{pattern}` matched no compiled method"))
        })
    }
}
