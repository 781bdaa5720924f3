//! The serial line: plain text for a terminal, or frames once a host has asked for them.

pub mod input;
pub mod kept;
pub mod log;
pub mod ports;
pub mod receive;
mod transcript;

use crate::arch::{self, Lock, Machine, clock};
use cilica_boards::{Board, SerialFormat};
use cilica_wire::{MAX_FRAME, MAX_PAYLOAD, Message};
use core::fmt::{self, Write};
use core::sync::atomic::{AtomicBool, Ordering::Relaxed};
use heapless::Deque;
use runtime_core::Stream;

static IS_FRAMED: AtomicBool = AtomicBool::new(false);

/// Frames enter whole, so they never interleave, and leave as the UART takes them, with interrupts unmasked between.
static OUTGOING: Lock<Deque<u8, MAX_FRAME>> = Lock::new(Deque::new());

pub fn start_framing() {
    IS_FRAMED.store(true, Relaxed);
}

pub fn is_framed() -> bool {
    IS_FRAMED.load(Relaxed)
}

/// Sends what `produce` gives, at most [`MAX_FRAME`] bytes, in one piece.
fn transmit(produce: impl Fn(&mut dyn FnMut(u8))) {
    let flush = |queue: &mut Deque<u8, MAX_FRAME>| {
        while queue.front().is_some_and(|&byte| Machine::UART.try_write(byte)) {
            queue.pop_front();
        }
        queue.is_empty()
    };
    let enqueue = |queue: &mut Deque<u8, MAX_FRAME>| produce(&mut |byte| _ = queue.push_back(byte));
    while OUTGOING.with(|queue| flush(queue).then(|| enqueue(queue))).is_none() {
        arch::relax();
    }
    while !OUTGOING.with(flush) {
        arch::relax();
    }
}

/// Sends a message, if a host is listening for them.
pub fn send(message: Message) {
    if is_framed() {
        transmit(|put| cilica_wire::encode(message, put));
    }
}

pub fn write(stream: Stream, bytes: &[u8]) {
    for bytes in bytes.chunks(MAX_PAYLOAD) {
        kept::with(|kept| {
            kept.seen_at = clock::now();
            match stream {
                Stream::Output => kept.transcript.add_output(bytes),
                Stream::Error => kept.transcript.add_error(bytes, kept.seen_at),
            }
        });
        match stream {
            _ if !is_framed() => transmit(|put| for_terminal(bytes, put)),
            Stream::Output => send(Message::Output { bytes }),
            Stream::Error => send(Message::Error { bytes }),
        }
    }
}

/// Prints a line of the kernel's own on standard error, in one piece.
pub fn note(message: fmt::Arguments) {
    write(Stream::Error, alloc::format!("{message}\n").as_bytes());
}

/// Whatever is being sent leaves at the old rate first. The UART has the new one.
pub fn set_baud_rate(rate: u32) {
    let switch = |queue: &mut Deque<u8, MAX_FRAME>| {
        queue.is_empty().then(|| {
            Machine::UART.drain();
            Machine::UART.configure(SerialFormat::plain(rate));
            Machine::UART.interrupt_on_input(true);
        })
    };
    while OUTGOING.with(switch).is_none() {
        transmit(|_| {});
    }
}

fn for_terminal(bytes: &[u8], put: &mut dyn FnMut(u8)) {
    for &byte in bytes {
        if byte == b'\n' {
            put(b'\r');
        }
        put(byte);
    }
}

pub struct Writer(pub Stream);

impl Write for Writer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        write(self.0, text.as_bytes());
        Ok(())
    }
}

/// Reports the kernel's own end, past every lock and queue.
pub fn write_fatal(message: fmt::Arguments, status: i32) {
    let mut put = |byte| while !Machine::UART.try_write(byte) {};
    let mut text = heapless::String::<1024>::new();
    // A message that is too long keeps its start.
    _ = writeln!(text, "{message}");
    kept::note_fatal(text.as_bytes());
    if is_framed() {
        cilica_wire::encode(Message::Error { bytes: text.as_bytes() }, put);
        cilica_wire::encode(Message::Exit { status }, put);
    } else {
        for_terminal(text.as_bytes(), &mut put);
    }
}
