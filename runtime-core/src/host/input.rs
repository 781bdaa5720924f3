//! Standard input, read by a thread of its own because a read in progress cannot be woken.

use cilica_base::{HostThreads, Threads};
use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::{Mutex, PoisonError};
use std::thread::{self, Thread};
use std::vec::Vec;

struct Input {
    ready: VecDeque<u8>,
    has_ended: bool,
    /// Not empty exactly while a read is in progress.
    waiters: Vec<Thread>,
}

// Standard input belongs to the process, and so does what has been read from it.
static INPUT: Mutex<Input> = Mutex::new(Input { ready: VecDeque::new(), has_ended: false, waiters: Vec::new() });

pub(super) fn read(buffer: &mut [u8]) -> Option<usize> {
    let mut input = INPUT.lock().unwrap_or_else(PoisonError::into_inner);
    if !input.ready.is_empty() || buffer.is_empty() || core::mem::take(&mut input.has_ended) {
        return input.ready.read(buffer).ok();
    }
    if input.waiters.is_empty() && thread::Builder::new().spawn(fetch).is_err() {
        return Some(0);
    }
    if input.waiters.iter().all(|waiter| waiter.id() != thread::current().id()) {
        input.waiters.push(thread::current());
    }
    drop(input);
    HostThreads.park(None);
    None
}

fn fetch() {
    let mut bytes = std::vec![0; 64 << 10];
    let count = io::stdin().read(&mut bytes).unwrap_or(0);
    let mut input = INPUT.lock().unwrap_or_else(PoisonError::into_inner);
    input.ready.extend(&bytes[..count]);
    input.has_ended = count == 0;
    input.waiters.drain(..).for_each(|waiter| waiter.unpark());
}
