//! A crash record, as a card stores it, the serial line carries it and `Cilica.Devices` reads it.
//!
//! Cards keep these across releases, so the numbers never change their meaning.

use alloc::vec::Vec;
use core::fmt;

/// Why a run ended badly. `CrashCause` in `Cilica.Devices` has the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CrashCause(pub u8);

impl CrashCause {
    pub const FATAL: Self = Self(0);
    pub const FAILED: Self = Self(1);
    pub const WATCHDOG: Self = Self(2);
    pub const NOT_CONFIRMED: Self = Self(3);
    pub const STOPPED: Self = Self(4);
    pub const RESET: Self = Self(5);
    pub const KERNEL: Self = Self(6);
    pub const UNREADABLE: Self = Self(7);
}

impl fmt::Display for CrashCause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match *self {
            Self::FATAL => "an unhandled exception or a fatal error",
            Self::FAILED => "it ended with a status other than 0",
            Self::WATCHDOG => "it did not feed the watchdog",
            Self::NOT_CONFIRMED => "it did not confirm itself in time",
            Self::STOPPED => "it was stopped over the serial line",
            Self::RESET => "the board was reset or lost power",
            Self::KERNEL => "a fatal error in the kernel",
            Self::UNREADABLE => "its slot on the card could not be loaded",
            _ => "a cause that this release does not know",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CrashRecord<'a> {
    /// Counts from 1 on each card.
    pub number: u32,
    pub status: i32,
    /// In seconds since 1970 began in UTC, or 0 if the board did not know.
    pub date: u32,
    /// How long the program had run, in seconds.
    pub run_time: u32,
    pub cause: CrashCause,
    pub is_rolled_back: bool,
    /// The main assembly's name, and the start of the image's hash.
    pub program: &'a [u8],
    /// The start of what the runtime or the kernel reported.
    pub trace: &'a [u8],
    /// The end of what the program had printed.
    pub output: &'a [u8],
}

impl<'a> CrashRecord<'a> {
    pub const MAX_PROGRAM: usize = 128;
    pub const MAX_TRACE: usize = 5 << 10;
    pub const MAX_OUTPUT: usize = 2 << 10;
    /// A record's first so many bytes hold all but its trace and its output.
    pub const SUMMARY_SIZE: usize = 24 + Self::MAX_PROGRAM;
    pub const MAX_SIZE: usize = Self::SUMMARY_SIZE + Self::MAX_TRACE + Self::MAX_OUTPUT;

    /// Four words, the cause and the flag, three lengths of 16 bits, and the texts, each cut to its limit.
    pub fn encode(&self) -> Vec<u8> {
        let texts = [
            &self.program[..self.program.len().min(Self::MAX_PROGRAM)],
            &self.trace[..self.trace.len().min(Self::MAX_TRACE)],
            &self.output[self.output.len().saturating_sub(Self::MAX_OUTPUT)..],
        ];
        let words = [self.number, self.status as u32, self.date, self.run_time].map(u32::to_le_bytes);
        let lengths = texts.map(|text| (text.len() as u16).to_le_bytes());
        let flags = [self.cause.0, self.is_rolled_back.into()];
        [words.as_flattened(), &flags, lengths.as_flattened(), texts[0], texts[1], texts[2]].concat()
    }

    /// Texts are short where the bytes end early.
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let (header, mut rest) = bytes.split_first_chunk::<24>()?;
        let [number, status, date, run_time] = [0, 1, 2, 3].map(|at| u32::from_le_bytes(header.as_chunks().0[at]));
        let [program, trace, output] = [9, 10, 11].map(|at| {
            let length = usize::from(u16::from_le_bytes(header.as_chunks().0[at])).min(rest.len());
            rest.split_off(..length).unwrap_or_default()
        });
        let (status, cause, is_rolled_back) = (status as i32, CrashCause(header[16]), header[17] != 0);
        Some(Self { number, status, date, run_time, cause, is_rolled_back, program, trace, output })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORD: CrashRecord = CrashRecord {
        number: 1,
        status: -2,
        date: 3,
        run_time: 4,
        cause: CrashCause::WATCHDOG,
        is_rolled_back: true,
        program: b"p",
        trace: b"tt",
        output: b"ooo",
    };

    #[test]
    fn the_layout_is_the_one_that_cards_hold() {
        let bytes = b"\x01\0\0\0\xFE\xFF\xFF\xFF\x03\0\0\0\x04\0\0\0\x02\x01\x01\0\x02\0\x03\0pttooo";
        assert_eq!((&RECORD.encode()[..], CrashRecord::decode(bytes)), (&bytes[..], Some(RECORD)));
        assert_eq!(CrashRecord::decode(&bytes[..26]), Some(CrashRecord { trace: b"t", output: b"", ..RECORD }));
    }

    #[test]
    fn a_trace_keeps_its_start_and_the_output_its_end() {
        let long = [&b"first"[..], &[b'.'; 70_000], b"last"].concat();
        let bytes = CrashRecord { program: &long, trace: &long, output: &long, ..RECORD }.encode();
        let record = CrashRecord::decode(&bytes).unwrap();
        assert_eq!(bytes.len(), CrashRecord::MAX_SIZE);
        assert!(record.trace.starts_with(b"first") && record.output.ends_with(b"last"));
    }
}
