//! Sends an image: has the board copy what it holds already, and sends the rest as one compressed patch.

use super::plan::{self, BLOCK_SIZE, Shared};
use super::requests::Requests;
use anyhow::{Context, Result};
use cilica_metadata::image::format::HEADER_SIZE;
use cilica_wire::{BAUD_RATE, Message, checksum, patch};
use indicatif::{HumanBytes, HumanDuration, ProgressBar, ProgressStyle};
use std::ops::Range;
use std::time::{Duration, Instant, UNIX_EPOCH};

/// More than any real image's directory, against a damaged header.
const LONGEST_DIRECTORY: usize = 1 << 20;
/// How many blocks of one edited section are looked for.
const MOST_BLOCKS: usize = 2048;
/// A copy that the board refuses is tried again in halves, down to this size.
const SMALLEST_HALF: usize = 32 << 10;
/// A smaller patch would take longer with a change of rate than without.
const SMALLEST_FAST_PATCH: usize = 4 << 10;
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

pub struct Deployment {
    pub image: Vec<u8>,
    pub command_line: String,
    pub is_kept: bool,
    pub baud_rate: u32,
}

impl Deployment {
    /// Replaces the board's program, which runs until the new one has arrived and been accepted.
    pub fn send(&self, board: &mut Requests) -> Result<()> {
        let image = &self.image[..];
        board.demand(|id, _| Message::Begin { id, length: image.len() as u32, interface: plan::interface(image) })?;
        let copied = copy_shared(board, image)?;
        let (patch, dictionary) = patch::pack(image, &plan::missing(image, &copied)).context("compression failed")?;
        board.demand(|id, _| Message::BeginPatch { id, length: patch.len() as u32, dictionary })?;
        if patch.len() >= SMALLEST_FAST_PATCH {
            board.set_baud_rate(self.baud_rate)?;
        }
        write(board, &patch)?;
        // From here on the board changes, so giving up would leave the user in doubt.
        board.deadline = None;
        board.set_baud_rate(BAUD_RATE)?;

        let (checksum, is_kept, command_line) = (checksum(image), self.is_kept.into(), self.command_line.as_bytes());
        board.demand(|id, _| Message::Install { id, checksum, is_kept, command_line })?;
        eprintln!("Sent {} bytes for an image of {}, with {} retries", board.sent, image.len(), board.retries);

        board.is_listening = true;
        let date = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as u32;
        board.demand(|id, _| Message::Start { id, date }).map(drop)
    }
}

/// Gives the ranges of the image that the board has filled from its present one.
fn copy_shared(board: &mut Requests, image: &[u8]) -> Result<Vec<Range<usize>>> {
    let mut read = |length| board.read(length, |id, offset, length| Message::Read { id, offset, length });
    let directory_end = plan::directory_end(&read(HEADER_SIZE)?).unwrap_or(0);
    let present = read(directory_end.min(LONGEST_DIRECTORY))?;

    let mut shared = plan::shared_sections(image, &present);
    let hashes: Vec<_> = present.chunks_exact(BLOCK_SIZE).map(patch::block_hash).collect();
    shared.extend(plan::shared_blocks(image, 0..plan::directory_end(image).unwrap_or(0), 0, BLOCK_SIZE, &hashes));
    for [old, new] in plan::edited_sections(image, &present) {
        let size = BLOCK_SIZE.max(old.len() / MOST_BLOCKS);
        let ask = |id, done: u32, length: u32| {
            let (offset, size) = ((old.start + done as usize / 4 * size) as u32, size as u32);
            Message::HashBlocks { id, offset, size, count: length / 4 }
        };
        let hashes = board.read(old.len() / size * 4, ask)?;
        let hashes: Vec<_> = hashes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        shared.extend(plan::shared_blocks(image, new, old.start, size, &hashes));
    }

    let (mut wanted, mut copied) = (plan::merge(image, shared), Vec::new());
    while let Some(Shared { from, to: place }) = wanted.pop() {
        let (to, length, checksum) = (place.start as u32, place.len() as u32, checksum(&image[place.clone()]));
        // What is damaged on the board, or only has the same hash, is refused, and sent like anything new.
        if board.request(|id, _| Message::Copy { id, from: from as u32, to, length, checksum })?.is_ok() {
            copied.push(place);
        } else if let half @ SMALLEST_HALF.. = place.len() / 2 {
            wanted.push(Shared { from, to: place.start..place.start + half });
            wanted.push(Shared { from: from + half, to: place.start + half..place.end });
        }
    }
    Ok(copied)
}

fn write(board: &mut Requests, patch: &[u8]) -> Result<()> {
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let (progress, total) = (ProgressBar::new(patch.len() as u64).with_style(style), HumanBytes(patch.len() as u64));
    let (mut done, mut reported_at) = (0, Instant::now());
    if progress.is_hidden() && patch.len() >= SMALLEST_FAST_PATCH {
        eprintln!("Sending {total}");
    }
    while done < patch.len() {
        let mut stored = 0;
        board.demand(|id, piece| {
            stored = piece.min(patch.len() - done);
            Message::Write { id, to: done as u32, bytes: &patch[done..][..stored] }
        })?;
        done += stored;
        progress.inc(stored as u64);
        if progress.is_hidden() && reported_at.elapsed() >= PROGRESS_INTERVAL {
            eprintln!("{} of {total}, {} left", HumanBytes(done as u64), HumanDuration(progress.eta()));
            reported_at = Instant::now();
        }
    }
    progress.finish_and_clear();
    Ok(())
}
