//! `monitor --stacks`: a dump of a program that goes on.

use super::CLOSED;
use crate::console::{Link, Waited};
use crate::error::refusal;
use anyhow::{Result, bail};
use cilica_wire::{Message, Received};
use std::io::Write;
use std::time::{Duration, Instant};

const ATTEMPTS: u32 = 4;
/// The longest silence of a board that is writing a dump. It searches its whole heap.
const SILENCE: Duration = Duration::from_secs(10);

pub fn write(link: &mut Link, has_all_frames: bool, out: &mut dyn Write) -> Result<()> {
    for _ in 0..ATTEMPTS {
        link.sender.send(Message::WantStacks { has_all_frames: has_all_frames.into() });
        if let Some(dump) = receive(link)? {
            return Ok(out.write_all(&dump)?);
        }
    }
    bail!("no whole dump arrived: the line is noisy, or the board was flashed by an earlier release")
}

/// `None` if some of it may have been lost.
fn receive(link: &mut Link) -> Result<Option<Vec<u8>>> {
    let (mut dump, mut is_whole) = (Vec::new(), true);
    loop {
        let piece = link.wait(Some(Instant::now() + SILENCE), |received| {
            is_whole &= received != Received::Damaged;
            match received {
                Received::Message(Message::Stacks { text }) => Ok(Some(text.to_vec())),
                Received::Message(Message::Failed { id: 0, reason }) => {
                    Err(refusal(format!("the board refused: {}", String::from_utf8_lossy(reason))))
                }
                _ => Ok(None),
            }
        });
        match piece? {
            Waited::Got(text) if text.is_empty() => return Ok(is_whole.then_some(dump)),
            Waited::Got(text) => dump.extend(text),
            Waited::TimedOut => return Ok(None),
            Waited::Closed => bail!(CLOSED),
        }
    }
}
