//! The one buffer that a host may give the compiler for all its working memory.

use crate::state::Thread;
use crate::support::Unwind;
use crate::threads;
use cilica_base::{Budget, Pages};
use core::mem::MaybeUninit;
use spin::Mutex;

type Bytes = &'static mut [MaybeUninit<u8>];

#[derive(Default)]
enum State {
    #[default]
    Absent,
    Free(Bytes),
    Lent,
}

#[derive(Default)]
pub(crate) struct Buffer(Mutex<State>);

impl Buffer {
    pub fn set(&self, bytes: Bytes) {
        *self.0.lock() = State::Free(bytes);
    }
}

/// One compilation's turn with the buffer, if there is one.
pub(crate) struct Lease(&'static Buffer, Option<Bytes>);

impl Lease {
    /// A budget in the buffer or, without one, on the pages.
    pub fn budget<'p>(&'p mut self, pages: &'p dyn Pages, limit: Option<usize>) -> Budget<'p> {
        match self.1.as_deref_mut() {
            Some(bytes) => Budget::in_buffer(bytes, limit),
            None => Budget::new(pages, limit),
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // The host may have given another meanwhile.
        if let Some(bytes) = self.1.take()
            && let state @ State::Lent = &mut *self.0.0.lock()
        {
            *state = State::Free(bytes);
        }
    }
}

/// Waits for any other compilation to give it back.
pub(crate) fn take_compile_buffer(thread: &Thread) -> Result<Lease, Unwind> {
    let buffer = &thread.vm.jit.buffer;
    loop {
        let mut state = buffer.0.lock();
        match core::mem::take(&mut *state) {
            State::Absent => return Ok(Lease(buffer, None)),
            taken => {
                *state = State::Lent;
                if let State::Free(bytes) = taken {
                    return Ok(Lease(buffer, Some(bytes)));
                }
            }
        }
        drop(state);
        threads::yield_to_others(thread)?;
    }
}
