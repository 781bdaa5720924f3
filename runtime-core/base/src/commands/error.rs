//! Why a compile command was refused.

use super::{MAX_COMMANDS, MAX_PATTERN_BYTES};
use core::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Problem {
    UnknownCommand,
    NotAPattern,
    NoClass,
    NoMethod,
    InnerWildcard,
    Signature,
    NotInAName,
    NotASize,
    UnknownAction,
    UnknownStatistic,
    Surplus,
    TooMany,
}

/// `part` is a slice of the command; it is empty where something is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Fault<'t> {
    pub part: &'t str,
    pub problem: Problem,
}

/// Prints the cause, then the command with the wrong part underlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CommandError<'t> {
    pub(super) command: &'t str,
    pub(super) fault: Fault<'t>,
}

impl fmt::Display for CommandError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { command, fault: Fault { part, problem } } = *self;
        f.write_str("compile command: ")?;
        let mut expected = |what| match part {
            "" => write!(f, "expected {what}"),
            _ => write!(f, "expected {what}, not `{part}`"),
        };
        match problem {
            Problem::UnknownCommand => expected("MemLimit or MemStat"),
            Problem::NotAPattern => expected("a pattern such as Name.Space.Type::Method or *.*"),
            Problem::NoClass => expected("a class name or *"),
            Problem::NoMethod => expected("a method name or *"),
            Problem::NotASize => expected("a size such as 4096, 64k or 2m"),
            Problem::UnknownAction => expected("stop or crash"),
            Problem::UnknownStatistic => expected("collect or print"),
            Problem::Surplus => expected("the end of the command"),
            Problem::InnerWildcard => f.write_str("`*` may only start or end a class name or a method name"),
            Problem::Signature => write!(f, "a pattern selects every overload, so it takes no signature `{part}`"),
            Problem::NotInAName => write!(f, "`{part}` cannot be part of a name"),
            Problem::TooMany => {
                write!(f, "there may be {MAX_COMMANDS} commands, with {MAX_PATTERN_BYTES} bytes of patterns in all")
            }
        }?;
        let column = command[..part.as_ptr().addr() - command.as_ptr().addr()].chars().count();
        write!(f, "\n  {command}\n  ")?;
        (0..column).try_for_each(|_| f.write_str(" "))?;
        (0..part.chars().count().max(1)).try_for_each(|_| f.write_str("^"))
    }
}

impl core::error::Error for CommandError<'_> {}
