//! Enables interrupts, and lets a thread sleep until a device raises one.

use super::threads;
use crate::arch::{Lock, Machine, clock, ipi};
use cilica_boards::{Board, Gic, Waiting};
use heapless::LinearMap;
use runtime_core::ThreadId;

const MAX_WAITERS: usize = 32;

/// The device interrupts that are enabled, each with the thread that waits. Its lock also guards the distributor.
static WAITERS: Lock<LinearMap<u32, ThreadId, MAX_WAITERS>> = Lock::new(LinearMap::new());

pub fn start_on_this_core() {
    WAITERS.with(|_| {
        Machine::GIC.start_on_this_core();
        Machine::GIC.enable(ipi::INTERRUPT);
        Machine::GIC.enable(clock::INTERRUPT);
        Machine::GIC.enable(Machine::UART_INTERRUPT);
    });
}

/// For a device that a handler of the kernel's serves.
pub fn enable_for_kernel(id: u32) {
    WAITERS.with(|_| Machine::GIC.enable(id));
}

/// Wakes the thread that waits for `id`. The interrupt is disabled, since the device asserts it until its driver has run.
pub fn on_device_interrupt(id: u32) {
    if let Some(thread) = remove_waiter(id) {
        threads::unpark(thread);
    }
}

/// Parks until a device raises interrupt `id`, and tells whether it did. Any other wake-up ends the wait too, which lets
/// the runtime stop the thread. Gives `None` if the interrupt is no device's, is the kernel's, or has a waiter already.
pub fn wait(id: u32, timeout_ns: Option<u64>) -> Option<bool> {
    let this = threads::current();
    WAITERS.with(|waiters| {
        let is_free = Gic::SHARED.contains(&id) && id != Machine::UART_INTERRUPT && !waiters.contains_key(&id);
        if !is_free {
            return None;
        }
        waiters.insert(id, this).ok()?;
        Machine::GIC.enable(id);
        Some(())
    })?;
    threads::park(timeout_ns);
    let has_fired = |waiters: &mut LinearMap<_, _, MAX_WAITERS>| waiters.get(&id) != Some(&this);
    Some(WAITERS.with(has_fired) || remove_waiter(id).is_none())
}

fn remove_waiter(id: u32) -> Option<ThreadId> {
    WAITERS.with(|waiters| {
        Machine::GIC.disable(id);
        waiters.remove(&id)
    })
}

/// Forgets the waits of a program whose threads are gone.
pub fn cancel_waits() {
    for (id, thread) in WAITERS.with(|waiters| waiters.clone()) {
        if !threads::exists(thread) {
            remove_waiter(id);
        }
    }
}

/// How drivers wait. Each may use up a wake-up that was meant for its caller, and so leaves one behind.
pub struct DriverWaits;

impl Waiting for DriverWaits {
    fn until(&self, interrupt: u32, timeout_ns: Option<u64>, is_done: &mut dyn FnMut() -> bool) -> bool {
        let deadline = timeout_ns.map(|timeout| clock::now() + timeout);
        let mut succeeded = is_done();
        while !succeeded && deadline.is_none_or(|deadline| clock::now() < deadline) {
            if wait(interrupt, deadline.map(|deadline| deadline.saturating_sub(clock::now()))).is_none() {
                // The program waits for this interrupt itself.
                threads::park(Some(clock::MILLISECOND));
            }
            succeeded = is_done();
        }
        threads::unpark(threads::current());
        succeeded
    }

    fn sleep(&self, nanoseconds: u64) {
        let deadline = clock::now() + nanoseconds;
        while let Some(left @ 1..) = deadline.checked_sub(clock::now()) {
            threads::park(Some(left));
        }
        threads::unpark(threads::current());
    }
}
