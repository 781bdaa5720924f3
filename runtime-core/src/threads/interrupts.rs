//! The host's interruptions: every thread waits at its next poll until the program is resumed or ended.

use super::Request;
use crate::api::{Error, ErrorKind, Verdict};
use crate::state::thread::{Thread, without_unwinding};
use crate::state::vm::Vm;
use core::alloc::Layout;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicU8, fence};

/// The status of a program that its host ended: what a shell reports for a killed process.
const TERMINATED_STATUS: i32 = 137;

/// Bits of the state.
const ASKED: u8 = 1;
const BEING_HANDLED: u8 = 2;

type Handler<'h> = NonNull<dyn Fn() -> Verdict + Send + Sync + 'h>;

#[derive(Default)]
pub(super) struct Interruption {
    state: AtomicU8,
    handler: spin::Mutex<Option<Handler<'static>>>,
}

// SAFETY: the handler is `Send` and `Sync`.
unsafe impl Sync for Interruption {}

impl Vm {
    /// It takes no lock and calls nothing of the platform's.
    pub(crate) fn interrupt(&'static self) {
        self.threads.interruption.state.fetch_or(ASKED, SeqCst);
        // A slot is linked with a weaker ordering than the state has.
        fence(SeqCst);
        self.slots().for_each(|slot| slot.request(Request::Interrupt));
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.threads.interruption.state.load(SeqCst) != 0
    }

    pub(crate) fn resume(&'static self) {
        self.finish_interruption(ASKED);
    }

    pub(crate) fn terminate(&'static self) {
        self.end(TERMINATED_STATUS);
    }

    /// # Safety
    /// The handler may be used until the runtime is dropped.
    pub(crate) unsafe fn set_interrupt_handler<F: Fn() -> Verdict + Send + Sync>(
        &self,
        handler: F,
    ) -> Result<(), Error> {
        let mut installed = self.threads.interruption.handler.lock();
        if installed.is_some() {
            return Err(Error::of(ErrorKind::Misuse, format_args!("the runtime already has an interrupt handler")));
        }
        let place = self.memory.allocate(Layout::new::<F>())?.cast::<F>();
        // SAFETY: the place is fresh, and the caller vouches for the lifetime.
        unsafe {
            place.write(handler);
            *installed = Some(core::mem::transmute::<Handler<'_>, Handler<'static>>(place));
        }
        Ok(())
    }

    /// # Safety
    /// No thread is attached.
    pub(crate) unsafe fn drop_interrupt_handler(&self) {
        // SAFETY: the caller's promise.
        self.threads.interruption.handler.lock().take().inspect(|handler| unsafe { handler.drop_in_place() });
    }

    fn finish_interruption(&'static self, bit: u8) {
        self.threads.interruption.state.fetch_and(!bit, SeqCst);
        fence(SeqCst);
        self.slots().for_each(|slot| self.threads.unpark(slot.id()));
    }
}

impl Thread {
    /// The first thread to come runs the host's handler, if there is one, and the others wait for its verdict.
    #[cold]
    pub(super) fn handle_interruption(&self) {
        let (vm, state) = (self.vm, &self.vm.threads.interruption.state);
        // SAFETY: it is dropped only with the runtime.
        let handler = vm.threads.interruption.handler.lock().map(|handler| unsafe { handler.as_ref() });
        self.blocked(|| {
            while vm.is_interrupted() && !vm.has_ended() {
                match handler.filter(|_| state.compare_exchange(ASKED, BEING_HANDLED, SeqCst, SeqCst).is_ok()) {
                    Some(handler) => {
                        if without_unwinding(handler) == Verdict::Terminate {
                            vm.terminate();
                        }
                        return vm.finish_interruption(BEING_HANDLED);
                    }
                    None => vm.threads.park(None),
                }
            }
        });
    }
}
