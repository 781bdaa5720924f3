//! The host's interruptions: every thread waits at its next poll until the program is resumed or ended.

use super::ending::{end_program, has_ended};
use super::polls::Request;
use super::safepoint::blocked;
use super::slots::slots;
use crate::state::{Thread, Vm};
use crate::support::{Error, ErrorKind, without_unwinding};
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

/// It takes no lock and calls nothing of the platform's.
pub(crate) fn interrupt(vm: &'static Vm) {
    vm.threads.interruption.state.fetch_or(ASKED, SeqCst);
    // A slot is linked with a weaker ordering than the state has.
    fence(SeqCst);
    slots(vm).for_each(|slot| slot.request(Request::Interrupt));
}

pub(crate) fn is_interrupted(vm: &Vm) -> bool {
    vm.threads.interruption.state.load(SeqCst) != 0
}

pub(crate) fn resume(vm: &'static Vm) {
    finish_interruption(vm, ASKED);
}

pub(crate) fn terminate(vm: &'static Vm) {
    end_program(vm, TERMINATED_STATUS);
}

/// # Safety
/// The handler may be used until the runtime is dropped.
pub(crate) unsafe fn set_interrupt_handler<F: Fn() -> Verdict + Send + Sync>(vm: &Vm, handler: F) -> Result<(), Error> {
    let mut installed = vm.threads.interruption.handler.lock();
    if installed.is_some() {
        return Err(Error::of(ErrorKind::Misuse, format_args!("the runtime already has an interrupt handler")));
    }
    let place = vm.memory.allocate(Layout::new::<F>())?.cast::<F>();
    // SAFETY: the place is fresh, and the runtime drops the handler before what that borrows.
    unsafe {
        place.write(handler);
        *installed = Some(core::mem::transmute::<Handler<'_>, Handler<'static>>(place));
    }
    Ok(())
}

/// # Safety
/// No thread is attached.
pub(crate) unsafe fn drop_interrupt_handler(vm: &Vm) {
    // SAFETY: the handler was initialized when it was set, and no thread is left to call it.
    vm.threads.interruption.handler.lock().take().inspect(|handler| unsafe { handler.drop_in_place() });
}

fn finish_interruption(vm: &'static Vm, bit: u8) {
    vm.threads.interruption.state.fetch_and(!bit, SeqCst);
    fence(SeqCst);
    slots(vm).for_each(|slot| vm.threads.unpark(slot.id()));
}

/// The first thread to come runs the host's handler, if there is one, and the others wait for its verdict.
#[cold]
pub(super) fn handle_interruption(thread: &Thread) {
    let (vm, state) = (thread.vm, &thread.vm.threads.interruption.state);
    // SAFETY: it is dropped only with the runtime.
    let handler = vm.threads.interruption.handler.lock().map(|handler| unsafe { handler.as_ref() });
    blocked(thread, || {
        while is_interrupted(vm) && !has_ended(vm) {
            match handler.filter(|_| state.compare_exchange(ASKED, BEING_HANDLED, SeqCst, SeqCst).is_ok()) {
                Some(handler) => {
                    if without_unwinding(handler) == Verdict::Terminate {
                        terminate(vm);
                    }
                    return finish_interruption(vm, BEING_HANDLED);
                }
                None => vm.threads.park(None),
            }
        }
    });
}

/// What becomes of an interrupted program. See [`Runtime::on_interrupt`](crate::Runtime::on_interrupt).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It goes on from where it was.
    Resume,
    /// It ends, as by [`Runtime::terminate`](crate::Runtime::terminate).
    Terminate,
}
