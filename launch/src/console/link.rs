//! A serial line to a board, be it QEMU's pipes or a real port.

use anyhow::Result;
use cilica_wire::{Decoder, Message, Received};
use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

/// How many chunks may wait to be decoded. Past that the board waits, so a slow reader costs no memory.
const BACKLOG: usize = 256;

pub struct Link {
    chunks: Receiver<Vec<u8>>,
    pending: VecDeque<u8>,
    decoder: Box<Decoder>,
    pub sender: Sender,
}

/// Never blocks, even if the board has stopped reading.
#[derive(Clone)]
pub struct Sender(mpsc::Sender<Vec<u8>>);

impl Sender {
    /// Returns the length of the frame. A line that has closed shows when it is next read.
    pub fn send(&self, message: Message) -> usize {
        let mut frame = Vec::new();
        cilica_wire::encode(message, |byte| frame.push(byte));
        let length = frame.len();
        _ = self.0.send(frame);
        length
    }
}

pub enum Waited<T> {
    Got(T),
    TimedOut,
    Closed,
}

impl Link {
    pub fn new(mut reader: impl Read + Send + 'static, mut writer: impl Write + Send + 'static) -> Self {
        let (received, chunks) = mpsc::sync_channel(BACKLOG);
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            loop {
                let chunk = match reader.read(&mut buffer) {
                    Ok(count @ 1..) => buffer[..count].to_vec(),
                    // Passing on nothing is how this thread learns that the link is gone.
                    Err(error) if matches!(error.kind(), ErrorKind::TimedOut | ErrorKind::Interrupted) => Vec::new(),
                    _ => break,
                };
                if received.send(chunk).is_err() {
                    break;
                }
            }
        });
        let (sender, frames) = mpsc::channel::<Vec<u8>>();
        thread::spawn(move || frames.iter().try_for_each(|frame| writer.write_all(&frame)));
        Self { chunks, pending: VecDeque::new(), decoder: Box::default(), sender: Sender(sender) }
    }

    /// Passes all that arrives to `handle`, until that gives a result.
    pub fn wait<T>(
        &mut self,
        deadline: Option<Instant>,
        mut handle: impl FnMut(Received) -> Result<Option<T>>,
    ) -> Result<Waited<T>> {
        loop {
            while let Some(byte) = self.pending.pop_front() {
                if let Some(result) = self.decoder.push(byte).map(&mut handle).transpose()?.flatten() {
                    return Ok(Waited::Got(result));
                }
            }
            let chunk = match deadline.map(|deadline| deadline.checked_duration_since(Instant::now())) {
                Some(Some(left)) => self.chunks.recv_timeout(left),
                Some(None) => Err(RecvTimeoutError::Timeout),
                None => self.chunks.recv().map_err(RecvTimeoutError::from),
            };
            match chunk {
                Ok(chunk) => self.pending = chunk.into(),
                Err(RecvTimeoutError::Timeout) => return Ok(Waited::TimedOut),
                Err(RecvTimeoutError::Disconnected) => return Ok(Waited::Closed),
            }
        }
    }
}
