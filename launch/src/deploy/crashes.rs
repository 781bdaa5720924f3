//! The board's crash records, as `monitor` shows them.

use super::requests::Requests;
use anyhow::Result;
use cilica_wire::{CrashRecord, Message};
use std::io::Write;
use std::time::{Duration, UNIX_EPOCH};

/// More than a board keeps, against one that never runs out.
const MOST_RECORDS: usize = 64;

/// Writes the records, the oldest first: the last `whole` of them whole, and a line for each other. Gives their number.
pub fn write(board: &mut Requests, whole: usize, out: &mut dyn Write) -> Result<usize> {
    let (mut texts, mut newest) = (Vec::new(), Some(u32::MAX));
    while let Some(bound) = newest.filter(|_| texts.len() < MOST_RECORDS) {
        let mut read =
            |number, length| board.read(length, |id, offset, length| Message::ReadCrash { id, number, offset, length });
        let summary = read(bound, CrashRecord::SUMMARY_SIZE)?;
        let Some(record) = CrashRecord::decode(&summary) else { break };
        // It is asked for by its own number, since the board may add another meanwhile.
        let rest = if texts.len() < whole { read(record.number, CrashRecord::MAX_SIZE)? } else { Vec::new() };
        texts.push(headline(&record) + &CrashRecord::decode(&rest).map(|record| details(&record)).unwrap_or_default());
        newest = record.number.checked_sub(1);
    }
    texts.iter().rev().try_for_each(|text| out.write_all(text.as_bytes()))?;
    Ok(texts.len())
}

fn headline(record: &CrashRecord) -> String {
    let CrashRecord { number, cause, status, .. } = record;
    let date = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(record.date.into()));
    let run_time = humantime::format_duration(Duration::from_secs(record.run_time.into()));
    let parts = [
        Some(format!("Crash {number}")),
        (record.date != 0).then(|| format!(" at {date}")),
        (!record.program.is_empty()).then(|| format!(", {run_time} into {}", String::from_utf8_lossy(record.program))),
        Some(format!(": {cause}")),
        (*status != 0).then(|| format!(" (status {status})")),
        record.is_rolled_back.then(|| ". The update was rolled back".into()),
    ];
    parts.into_iter().flatten().collect::<String>() + "\n"
}

fn details(record: &CrashRecord) -> String {
    let indent = |(title, text): (&str, &[u8])| {
        let lines: String = String::from_utf8_lossy(text).lines().map(|line| format!("    {line}\n")).collect();
        (!text.is_empty()).then(|| format!("  {title}:\n{lines}"))
    };
    [("Last output", record.output), ("Trace", record.trace)].into_iter().filter_map(indent).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use cilica_wire::CrashCause;

    #[test]
    fn what_is_not_known_is_left_out() {
        let (cause, program, trace, output) = (CrashCause::WATCHDOG, b"roof", b"a\nb", b"");
        let record = CrashRecord {
            number: 3,
            status: 124,
            date: 86_400,
            run_time: 61,
            cause,
            is_rolled_back: true,
            program,
            trace,
            output,
        };
        assert_eq!(
            headline(&record) + &details(&record),
            "Crash 3 at 1970-01-02T00:00:00Z, 1m 1s into roof: it did not feed the watchdog (status 124). \
             The update was rolled back\n  Trace:\n    a\n    b\n"
        );
        let bare = CrashRecord { status: 0, date: 0, is_rolled_back: false, program: b"", ..record };
        assert_eq!(headline(&bare), "Crash 3: it did not feed the watchdog\n");
    }
}
