//! Sends an image, one request at a time. Each is repeated until it is answered, which the board makes harmless.

use super::{CLOSED, plan};
use crate::console::{Console, Link, Waited};
use anyhow::{Result, anyhow, bail};
use cilica_metadata::image::format::HEADER_SIZE;
use cilica_wire::{MAX_PAYLOAD, Message, Received, checksum};
use indicatif::{ProgressBar, ProgressStyle};
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;
use std::time::{Duration, Instant};

const ATTEMPTS: u32 = 30;
/// The largest frame takes 0.4 s on the line.
const TIMEOUT: Duration = Duration::from_secs(1);
/// A noisy line gets ever smaller pieces, down to this.
const SMALLEST_PIECE: usize = 32;
/// More than any real image's directory, against a damaged header.
const LONGEST_DIRECTORY: usize = 1 << 20;

type Reply = Result<Vec<u8>, String>;

struct Transfer<'a, 'c> {
    link: &'a mut Link,
    console: &'a mut Console<'c>,
    id: u32,
    piece: usize,
    sent: usize,
    retries: usize,
    /// Set once the new program may be running, and its messages count.
    is_starting: bool,
    status: Option<i32>,
}

/// Replaces the board's program. Gives the new one's status if it ended before the board's last reply got through.
pub fn send(link: &mut Link, console: &mut Console, image: &[u8], command_line: &str) -> Result<Option<i32>> {
    // A late reply to an earlier transfer must not pass for one of ours.
    let id = RandomState::new().hash_one(()) as u32;
    let mut transfer =
        Transfer { link, console, id, piece: MAX_PAYLOAD, sent: 0, retries: 0, is_starting: false, status: None };
    transfer.demand(|id, _| Message::Begin { id, length: image.len() as u32 })?;

    let mut present = transfer.read(0..HEADER_SIZE)?;
    present.extend(transfer.read(HEADER_SIZE..plan::directory_end(&present).unwrap_or(0).min(LONGEST_DIRECTORY))?);
    if plan::interface(&present).is_some_and(|interface| Some(interface) != plan::interface(image)) {
        eprintln!("warning: the board was flashed by another release; if it refuses this program, flash it again");
    }
    let mut copied = Vec::new();
    for (from, place) in plan::shared_sections(image, &present) {
        let [from, to, length] = [from, place.start, place.len()].map(|number| number as u32);
        let checksum = checksum(&image[place.clone()]);
        // A section that the old program overwrote is refused, and sent like a new one.
        if transfer.request(|id, _| Message::Copy { id, from, to, length, checksum })?.is_ok() {
            copied.push(place);
        }
    }
    transfer.write(image, &plan::missing(image, &copied))?;
    eprintln!("Sent {} bytes for an image of {}, with {} retries", transfer.sent, image.len(), transfer.retries);

    transfer.is_starting = true;
    let checksum = checksum(image);
    transfer.demand(|id, _| Message::Start { id, checksum, command_line: command_line.as_bytes() })?;
    Ok(transfer.status)
}

impl Transfer<'_, '_> {
    /// Bytes of the board's present image, as far as it goes.
    fn read(&mut self, range: Range<usize>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < range.len() {
            let (offset, left) = ((range.start + bytes.len()) as u32, range.len() - bytes.len());
            let piece = self.demand(|id, piece| Message::Read { id, offset, length: left.min(piece) as u32 })?;
            if piece.is_empty() {
                break;
            }
            bytes.extend(piece);
        }
        Ok(bytes)
    }

    fn write(&mut self, image: &[u8], ranges: &[Range<usize>]) -> Result<()> {
        let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
        let progress = ProgressBar::new(ranges.iter().map(|range| range.len() as u64).sum()).with_style(style);
        for mut range in ranges.iter().cloned() {
            while !range.is_empty() {
                // Pieces only shrink from one attempt to the next, so whichever was answered, this much is stored.
                let mut stored = 0;
                self.demand(|id, piece| {
                    stored = range.len().min(piece);
                    Message::Write { id, to: range.start as u32, bytes: &image[range.start..][..stored] }
                })?;
                range.start += stored;
                progress.inc(stored as u64);
            }
        }
        progress.finish_and_clear();
        Ok(())
    }

    fn demand<'m>(&mut self, message: impl FnMut(u32, usize) -> Message<'m>) -> Result<Vec<u8>> {
        self.request(message)?.map_err(|reason| anyhow!("the board refused the transfer: {reason}"))
    }

    /// `message` makes the request from its id and the size that a piece should have.
    fn request<'m>(&mut self, mut message: impl FnMut(u32, usize) -> Message<'m>) -> Result<Reply> {
        self.id = self.id.wrapping_add(1);
        for _ in 0..ATTEMPTS {
            self.sent += self.link.sender.send(message(self.id, self.piece));
            if let Some(reply) = self.reply()? {
                self.piece = (self.piece + self.piece / 4).min(MAX_PAYLOAD);
                return Ok(reply);
            }
            self.piece = (self.piece / 2).max(SMALLEST_PIECE);
            self.retries += 1;
        }
        bail!("the board has stopped answering; it will take the next deploy once the line works")
    }

    fn reply(&mut self) -> Result<Option<Reply>> {
        let sender = self.link.sender.clone();
        let waited = self.link.wait(Some(Instant::now() + TIMEOUT), |received| {
            Ok(match received {
                Received::Message(Message::Done { id, bytes }) if id == self.id => Some(Some(Ok(bytes.to_vec()))),
                Received::Message(Message::Failed { id, reason }) if id == self.id => {
                    Some(Some(Err(String::from_utf8_lossy(reason).into())))
                }
                Received::Message(Message::Garbled {}) | Received::Damaged => Some(None),
                Received::Message(_) if self.is_starting => {
                    self.status = self.status.or(self.console.handle(received, &sender)?);
                    None
                }
                _ => None,
            })
        });
        match waited? {
            Waited::Got(reply) => Ok(reply),
            Waited::TimedOut => Ok(None),
            Waited::Closed => bail!(CLOSED),
        }
    }
}
