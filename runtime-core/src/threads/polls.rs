//! What a thread can be asked to do at its next poll.

use crate::exec::exceptions::Unwind;
use crate::state::thread::Thread;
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

impl Thread {
    /// Any thread may call this, and so may an interrupt handler.
    pub(crate) fn request(&self, request: Request) {
        self.header.poll.fetch_or(request as usize, SeqCst);
        self.header.stack_limit.store(usize::MAX, SeqCst);
    }

    /// Does what the thread has been asked to do at its next poll.
    #[cold]
    pub(crate) fn poll(&self) -> Result<(), Unwind> {
        self.header.stack_limit.store(self.stack.limit(), SeqCst);
        if self.header.poll.swap(0, SeqCst) & Request::Stop as usize != 0 {
            self.trim_stack();
            self.blocked(|| {});
        }
        if self.vm.is_interrupted() {
            self.handle_interruption();
        }
        if self.vm.has_ended() {
            // The request stands, in case something on the way out runs managed code again.
            self.request(Request::End);
            return Err(Unwind::Exit);
        }
        Ok(())
    }
}
