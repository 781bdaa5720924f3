//! What a thread can be asked to do at its next poll.

use super::ending::has_ended;
use super::interrupts::{handle_interruption, is_interrupted};
use super::safepoint::blocked;
use crate::stack;
use crate::state::Thread;
use crate::support::Unwind;
use core::sync::atomic::Ordering::SeqCst;

/// A bit of [`cilica_base::layout::ThreadHeader::poll`].
#[derive(Clone, Copy)]
pub(crate) enum Request {
    /// Wait until the stop is over.
    Stop = 1,
    /// Unwind, as the program has ended.
    End = 2,
    /// Wait for the host to resume the program.
    Interrupt = 4,
    /// Only come to the runtime, so that `deopt.stress` can patch frames.
    #[cfg(compiled_code)]
    Stress = 64,
}

/// Any thread may call this, and so may an interrupt handler.
pub(crate) fn request_poll(thread: &Thread, request: Request) {
    thread.header.poll.fetch_or(request as usize, SeqCst);
    thread.header.stack_limit.store(usize::MAX, SeqCst);
}

/// Does what the thread has been asked to do at its next poll.
#[cold]
pub(crate) fn poll(thread: &Thread) -> Result<(), Unwind> {
    thread.header.stack_limit.store(thread.stack.limit(), SeqCst);
    if thread.header.poll.swap(0, SeqCst) & Request::Stop as usize != 0 {
        stack::trim_stack(thread);
        blocked(thread, || {});
    }
    if is_interrupted(thread.vm) {
        handle_interruption(thread);
    }
    if has_ended(thread.vm) {
        // The request stands, in case something on the way out runs managed code again.
        request_poll(thread, Request::End);
        return Err(Unwind::Exit);
    }
    Ok(())
}
