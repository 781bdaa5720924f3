//! The end of a program's output, and the start of the report of its crash, for a crash record.

use alloc::vec::Vec;
use cilica_wire::CrashRecord;

/// How the runtime and the kernel begin such a report.
const HEADLINES: [&str; 5] =
    ["Unhandled exception.", "Stack overflow", "Fatal error", "Process terminated.", "Out of memory"];
/// A program that lives this long after a headline printed it itself. In nanoseconds.
const LONGEST_REPORT: u64 = 30_000_000_000;

/// Any bytes are a valid transcript, since it may be what RAM held after a reset.
#[repr(C)]
pub struct Transcript {
    output: [u8; CrashRecord::MAX_OUTPUT],
    /// How much was ever written to that ring.
    output_length: usize,
    report: [u8; CrashRecord::MAX_TRACE],
    report_length: usize,
    /// Until this time, standard error belongs to the report.
    report_deadline: u64,
}

impl Transcript {
    pub fn clear(&mut self) {
        (self.output_length, self.report_length, self.report_deadline) = (0, 0, 0);
    }

    pub fn begin_report(&mut self, now: u64) {
        (self.report_length, self.report_deadline) = (0, now + LONGEST_REPORT);
    }

    pub fn add_output(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let room = &mut self.output[self.output_length % CrashRecord::MAX_OUTPUT..];
            let count = room.len().min(bytes.len());
            room[..count].copy_from_slice(&bytes[..count]);
            (self.output_length, bytes) = (self.output_length.wrapping_add(count), &bytes[count..]);
        }
    }

    pub fn add_error(&mut self, bytes: &[u8], now: u64) {
        if HEADLINES.iter().any(|headline| bytes.starts_with(headline.as_bytes())) {
            self.begin_report(now);
        }
        if now >= self.report_deadline {
            self.report_length = 0;
            return self.add_output(bytes);
        }
        let room = self.report.get_mut(self.report_length..).unwrap_or_default();
        let count = room.len().min(bytes.len());
        room[..count].copy_from_slice(&bytes[..count]);
        self.report_length += count;
    }

    pub fn output(&self) -> Vec<u8> {
        let (newer, older) = self.output.split_at(self.output_length % CrashRecord::MAX_OUTPUT);
        if self.output_length < CrashRecord::MAX_OUTPUT { newer.into() } else { [older, newer].concat() }
    }

    pub fn report(&self) -> &[u8] {
        self.report.get(..self.report_length).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn garbage() -> Transcript {
        let (output, report) = ([b'?'; _], [b'?'; _]);
        Transcript { output, output_length: usize::MAX, report, report_length: usize::MAX, report_deadline: u64::MAX }
    }

    #[test]
    fn a_long_trace_pushes_out_neither_its_own_start_nor_the_output() {
        let mut transcript = garbage();
        transcript.clear();
        (0..1000).for_each(|_| transcript.add_output(b"tick\n"));
        transcript.add_error(b"a warning\n", 1);
        transcript.add_error(b"Unhandled exception. Boom\n", 2);
        (0..1000).for_each(|_| transcript.add_error(b"   at Deep()\n", 3));
        assert!(transcript.report().starts_with(b"Unhandled exception. Boom\n   at Deep()"));
        let output = transcript.output();
        assert!(output.len() == CrashRecord::MAX_OUTPUT && output.ends_with(b"tick\ntick\na warning\n"));
    }

    #[test]
    fn a_headline_that_the_program_outlives_is_no_report() {
        let mut transcript = garbage();
        transcript.clear();
        transcript.add_error(b"Fatal error, or so I thought\n", 0);
        transcript.add_error(b"later\n", LONGEST_REPORT);
        assert_eq!((transcript.report(), &transcript.output()[..]), (&b""[..], &b"later\n"[..]));
    }

    #[test]
    fn garbage_causes_no_panic() {
        let mut transcript = garbage();
        transcript.add_error(b"x", 0);
        transcript.add_output(b"yz");
        assert_eq!((transcript.report(), &transcript.output()[..]), (&b""[..], &b"z"[..]));
    }
}
