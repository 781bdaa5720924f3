//! FAT's dates and times, which are taken to be UTC.

use crate::Time;
use hadris_fat_raw::{ShortEntry, date};
use hadris_fs::DateTime;

/// The resolution of a creation time: 10 ms.
const FINEST: i64 = Time::TICKS_PER_SECOND / 100;
/// An entry with this date of access holds the disk's clock in its creation time.
const CLOCK_MARK: u16 = date::MIN.0;

/// One that is not valid reads as 1970.
pub fn decode((day, time, hundredths): (u16, u16, u8)) -> Time {
    date::decode(day, time, hundredths, None).map_or(Time(0), |time| {
        Time(time.unix_seconds() * Time::TICKS_PER_SECOND + i64::from(time.nanoseconds()) / Time::NANOSECONDS_PER_TICK)
    })
}

/// A time outside FAT's years, 1980 to 2107, becomes the nearest that it has.
pub fn encode(Time(ticks): Time) -> (u16, u16, u8) {
    let nanoseconds = ticks.rem_euclid(Time::TICKS_PER_SECOND) * Time::NANOSECONDS_PER_TICK;
    let nearest = if ticks < 0 { date::MIN } else { date::MAX };
    DateTime::new(ticks.div_euclid(Time::TICKS_PER_SECOND), nanoseconds as u32)
        .map_or(nearest, |time| date::encode(time, None))
}

pub fn read_clock(entry: &ShortEntry) -> Option<Time> {
    (entry.accessed_date() == CLOCK_MARK && entry.created().0 > CLOCK_MARK).then(|| decode(entry.created()))
}

pub fn write_clock(entry: &mut ShortEntry, now: Time) {
    let (day, time, hundredths) = encode(Time(now.0.saturating_add(FINEST)));
    entry.set_created(day, time, hundredths);
    entry.set_accessed_date(CLOCK_MARK);
}
