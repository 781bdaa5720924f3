//! Routes interrupts: the timer, the UART, signals between cores, and devices that a thread waits for.

use super::threads;
use crate::arch::{self, Lock, Machine, clock};
use crate::console;
use aarch64_cpu::asm::barrier;
use cilica_boards::{Board, Gic, MAX_CORES};
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use heapless::LinearMap;
use runtime_core::ThreadId;

const SUMMON: u32 = 0;
const MAX_AWAITED: usize = 32;

/// How many times each core has been interrupted.
static ENTRIES: [AtomicUsize; MAX_CORES] = [const { AtomicUsize::new(0) }; MAX_CORES];

/// The device interrupts that are enabled, each with the thread that waits. Its lock also guards the distributor.
static AWAITED: Lock<LinearMap<u32, ThreadId, MAX_AWAITED>> = Lock::new(LinearMap::new());

pub fn start_on_this_core() {
    AWAITED.with(|_| {
        Machine::GIC.start_on_this_core();
        Machine::GIC.enable(SUMMON);
        Machine::GIC.enable(clock::INTERRUPT);
        Machine::GIC.enable(Machine::UART_INTERRUPT);
    });
}

/// Handles one pending interrupt. The timer and a summons need only the visit to the scheduler that follows.
pub fn handle() {
    let interrupt = Machine::GIC.acknowledge();
    // A summons that comes before the acknowledgement merges with a pending one, so its sender must see a later count.
    barrier::dmb(barrier::SY);
    ENTRIES[arch::core_index()].fetch_add(1, SeqCst);
    barrier::dmb(barrier::ISH);
    let Some(interrupt) = interrupt else { return };
    match interrupt.id() {
        SUMMON => {}
        clock::INTERRUPT => clock::set_alarm(None),
        Machine::UART_INTERRUPT => console::receive::on_interrupt(),
        // The device holds its line up until its driver has run.
        id => _ = stop_awaiting(id).inspect(|&thread| threads::unpark(thread)),
    }
    Machine::GIC.finish(interrupt);
}

/// Interrupts the cores whose bits are set.
pub fn summon(cores: u8) {
    if cores != 0 {
        barrier::dsb(barrier::ISHST);
        Machine::GIC.signal(SUMMON, cores);
    }
}

/// Returns once each of these cores has taken an exception, or is the caller's.
pub fn interrupt_and_wait(cores: u8) {
    // If the caller moves to another core meanwhile, both cores take an exception on the way.
    let cores = cores & !(1 << arch::core_index());
    barrier::dsb(barrier::ISH);
    barrier::isb(barrier::SY);
    let before = ENTRIES.each_ref().map(|entries| entries.load(SeqCst));
    summon(cores);
    for core in (0..MAX_CORES).filter(|core| cores & 1 << core != 0) {
        while ENTRIES[core].load(SeqCst) == before[core] {
            arch::relax();
        }
    }
}

/// Parks until a device raises interrupt `id`, and tells whether it did. Any other wake-up ends the wait too, which lets
/// the runtime stop the thread. Gives `None` if the interrupt is no device's, is the kernel's, or has a waiter already.
pub fn wait(id: u32, timeout_ns: Option<u64>) -> Option<bool> {
    let this = threads::current();
    AWAITED.with(|awaited| {
        let is_free = Gic::SHARED.contains(&id) && id != Machine::UART_INTERRUPT && !awaited.contains_key(&id);
        is_free.then(|| awaited.insert(id, this).ok())??;
        Machine::GIC.enable(id);
        Some(())
    })?;
    threads::park(timeout_ns);
    let has_come = |awaited: &mut LinearMap<_, _, MAX_AWAITED>| awaited.get(&id) != Some(&this);
    Some(AWAITED.with(has_come) || stop_awaiting(id).is_none())
}

fn stop_awaiting(id: u32) -> Option<ThreadId> {
    AWAITED.with(|awaited| {
        Machine::GIC.disable(id);
        awaited.remove(&id)
    })
}

/// Forgets the waits of a program that has ended.
pub fn cancel_waits() {
    while let Some(id) = AWAITED.with(|awaited| awaited.keys().next().copied()) {
        stop_awaiting(id);
    }
}
