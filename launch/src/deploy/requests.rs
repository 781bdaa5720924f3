//! Asks the board one thing at a time. Each request is repeated until it is answered, which the board makes harmless.

use super::CLOSED;
use crate::console::{Console, Link, Waited};
use crate::error::refusal;
use anyhow::{Result, bail};
use cilica_wire::{BAUD_RATE, MAX_PAYLOAD, Message, Received, SILENCE};
use serialport::SerialPort;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::thread::sleep;
use std::time::{Duration, Instant};

const ATTEMPTS: u32 = 30;
/// The largest frame takes 0.4 s on the line.
const TIMEOUT: Duration = Duration::from_secs(1);
/// For a board that has said that it is working.
const LONG_TIMEOUT: Duration = Duration::from_secs(20);
/// A noisy line gets ever smaller pieces, down to this.
const SMALLEST_PIECE: usize = 32;
/// Once pieces are this small, a higher baud rate is not worth having.
const SMALLEST_FAST_PIECE: usize = 128;
/// Time for the board to change its rate.
const SWITCH_DELAY: Duration = Duration::from_millis(50);

pub type Reply = Result<Vec<u8>, String>;

/// The error of a request that came after the deadline.
#[derive(Debug)]
pub struct OutOfTime;

impl fmt::Display for OutOfTime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the transfer did not end in time")
    }
}

impl std::error::Error for OutOfTime {}

pub struct Requests<'a, 'c> {
    link: &'a mut Link,
    port: &'a mut dyn SerialPort,
    console: &'a mut Console<'c>,
    id: u32,
    piece: usize,
    is_fast: bool,
    pub deadline: Option<Instant>,
    pub sent: usize,
    pub retries: usize,
    /// Whether the messages of the board's program are shown.
    pub is_listening: bool,
    /// Its status, if it ended meanwhile.
    pub status: Option<i32>,
}

impl<'a, 'c> Requests<'a, 'c> {
    pub fn new(link: &'a mut Link, port: &'a mut dyn SerialPort, console: &'a mut Console<'c>) -> Self {
        // A late reply to an earlier command must not pass for one of ours.
        let id = RandomState::new().hash_one(()) as u32;
        let (is_fast, is_listening) = (false, false);
        Self {
            link,
            port,
            console,
            id,
            piece: MAX_PAYLOAD,
            is_fast,
            deadline: None,
            sent: 0,
            retries: 0,
            is_listening,
            status: None,
        }
    }

    /// Up to `length` bytes. `message` makes a request from its id, and the offset and length of a piece.
    pub fn read(&mut self, length: usize, message: impl Fn(u32, u32, u32) -> Message<'static>) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while bytes.len() < length {
            let piece =
                self.demand(|id, piece| message(id, bytes.len() as u32, piece.min(length - bytes.len()) as u32))?;
            if piece.is_empty() {
                break;
            }
            bytes.extend(piece);
        }
        Ok(bytes)
    }

    /// If the line does not work at that rate, both ends return to the usual one by themselves.
    pub fn set_baud_rate(&mut self, rate: u32) -> Result<()> {
        if rate == BAUD_RATE && !self.is_fast {
            return Ok(());
        }
        if let Err(reason) = self.request(|id, _| Message::SetBaudRate { id, rate })? {
            eprintln!("warning: the board stays at {BAUD_RATE} baud: {reason}");
            return Ok(());
        }
        sleep(SWITCH_DELAY);
        self.is_fast = rate != BAUD_RATE;
        self.port.set_baud_rate(rate).or_else(|_| self.fall_back())
    }

    fn fall_back(&mut self) -> Result<()> {
        eprintln!("warning: the line does not work at the higher baud rate, so the rest goes at {BAUD_RATE}");
        (self.is_fast, self.piece) = (false, MAX_PAYLOAD);
        self.port.set_baud_rate(BAUD_RATE)?;
        sleep(SILENCE);
        Ok(())
    }

    pub fn demand<'m>(&mut self, message: impl FnMut(u32, usize) -> Message<'m>) -> Result<Vec<u8>> {
        self.request(message)?.map_err(|reason| refusal(format!("the board refused: {reason}")))
    }

    /// `message` makes the request from its id and the size that a piece should have. The board answers a repeated id
    /// from memory, so a piece of another size gets a new one.
    pub fn request<'m>(&mut self, mut message: impl FnMut(u32, usize) -> Message<'m>) -> Result<Reply> {
        let mut last = None;
        for _ in 0..ATTEMPTS {
            if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Err(OutOfTime.into());
            }
            if last != Some(message(self.id, self.piece)) {
                self.id = self.id.wrapping_add(1);
            }
            self.sent += self.link.sender.send(*last.insert(message(self.id, self.piece)));
            if let Some(reply) = self.reply()? {
                self.piece = (self.piece + self.piece / 4).min(MAX_PAYLOAD);
                return Ok(reply);
            }
            self.piece = (self.piece / 2).max(SMALLEST_PIECE);
            self.retries += 1;
            if self.is_fast && self.piece <= SMALLEST_FAST_PIECE {
                self.fall_back()?;
            }
        }
        bail!("the board has stopped answering; it will take the next request once the line works")
    }

    fn reply(&mut self) -> Result<Option<Reply>> {
        let (sender, mut is_working) = (self.link.sender.clone(), false);
        for timeout in [TIMEOUT, LONG_TIMEOUT] {
            let waited = self.link.wait(Some(Instant::now() + timeout), |received| {
                match received {
                    Received::Message(Message::Done { id, bytes }) if id == self.id => {
                        return Ok(Some(Some(Ok(bytes.into()))));
                    }
                    Received::Message(Message::Failed { id, reason }) if id == self.id => {
                        return Ok(Some(Some(Err(String::from_utf8_lossy(reason).into()))));
                    }
                    Received::Message(Message::Working { id }) => is_working |= id == self.id,
                    Received::Message(Message::Garbled {}) | Received::Damaged => return Ok(Some(None)),
                    Received::Message(_) if self.is_listening => {
                        self.status = self.status.or(self.console.handle(received, &sender)?);
                    }
                    _ => {}
                }
                Ok(None)
            });
            match waited? {
                Waited::Got(reply) => return Ok(reply),
                Waited::TimedOut if is_working => {}
                Waited::TimedOut => break,
                Waited::Closed => bail!(CLOSED),
            }
        }
        Ok(None)
    }
}
