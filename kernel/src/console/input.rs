//! The program's standard input: asked of the host a piece at a time, or typed at a terminal a line at a time.

use crate::arch::{Lock, clock};
use crate::console;
use crate::sched::threads;
use cilica_wire::{MAX_PAYLOAD, Message};
use heapless::{Deque, Vec};
use runtime_core::{Stream, ThreadId};

const END_OF_TEXT: u8 = 0x04;
const BACKSPACE: u8 = 0x08;
const DELETE: u8 = 0x7F;

struct Input {
    ready: Deque<u8, { 2 * MAX_PAYLOAD }>,
    /// The line being typed.
    line: Vec<u8, MAX_PAYLOAD>,
    follows_return: bool,
    has_ended: bool,
    /// The thread that has asked for input and waits for it.
    reader: Option<ThreadId>,
}

static INPUT: Lock<Input> =
    Lock::new(Input { ready: Deque::new(), line: Vec::new(), follows_return: false, has_ended: false, reader: None });

/// Waits for input. Returns 0 at its end, and `None` after a wake-up that brought none.
pub fn read(buffer: &mut [u8]) -> Option<usize> {
    let mut take = |input: &mut Input| {
        let count = input.ready.len().min(buffer.len());
        buffer[..count].fill_with(|| input.ready.pop_front().unwrap_or_default());
        (count > 0 || input.has_ended || buffer.is_empty()).then_some(count)
    };
    let this = threads::current();
    let register = |input: &mut Input| {
        let earlier = input.reader;
        input.reader.get_or_insert(this);
        earlier
    };
    let earlier_reader = match INPUT.with(|input| take(input).ok_or_else(|| register(input))) {
        Ok(count) => return Some(count),
        Err(reader) => reader,
    };
    if earlier_reader.is_none() {
        console::send(Message::WantInput {});
    }
    // Only the thread that asked is woken by the answer, so any other polls.
    let must_poll = earlier_reader.is_some_and(|reader| reader != this);
    threads::park(must_poll.then_some(10 * clock::MILLISECOND));
    INPUT.with(take)
}

/// Takes the host's answer. No bytes mean the end.
pub fn deliver(bytes: &[u8]) {
    let reader = INPUT.with(|input| {
        input.has_ended |= bytes.is_empty();
        bytes.iter().for_each(|&byte| _ = input.ready.push_back(byte));
        input.reader.take()
    });
    reader.inspect(|&reader| threads::unpark(reader));
}

/// Takes one key from a terminal, with echo and backspace.
pub fn type_key(key: u8) {
    let key_itself = [key];
    let (echo, line) = INPUT.with(|input| -> (&[u8], _) {
        let follows_return = core::mem::replace(&mut input.follows_return, key == b'\r');
        match key {
            b'\n' if follows_return => (b"", None),
            b'\r' | b'\n' => {
                _ = input.line.push(b'\n');
                (b"\n", Some(core::mem::take(&mut input.line)))
            }
            END_OF_TEXT => (b"", Some(core::mem::take(&mut input.line))),
            BACKSPACE | DELETE => {
                let is_first_byte = |byte: &u8| byte & 0xC0 != 0x80;
                let last = input.line.iter().rposition(is_first_byte).inspect(|&last| input.line.truncate(last));
                (if last.is_some() { b"\x08 \x08" } else { b"" }, None)
            }
            _ if input.line.len() + 1 < MAX_PAYLOAD && input.line.push(key).is_ok() => (&key_itself, None),
            _ => (b"", None),
        }
    });
    console::write(Stream::Output, echo);
    line.inspect(|line| deliver(line));
}

/// Repeats an unanswered request, for a host that has just attached.
pub fn ask_again() {
    if INPUT.with(|input| input.reader.is_some()) {
        console::send(Message::WantInput {});
    }
}

/// Forgets the input of a program that has ended.
pub fn reset() {
    INPUT.with(|input| {
        input.ready.clear();
        input.line.clear();
        (input.has_ended, input.reader) = (false, None);
    });
}
