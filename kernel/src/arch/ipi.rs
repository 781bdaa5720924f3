//! Inter-processor interrupts. There is one kind, which makes a core take an exception and enter the scheduler.

use super::{Machine, core_index, relax};
use aarch64_cpu::asm::barrier;
use cilica_boards::{Board, MAX_CORES};
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

pub const INTERRUPT: u32 = 0;

/// How many times each core has been interrupted.
static INTERRUPT_COUNTS: [AtomicUsize; MAX_CORES] = [const { AtomicUsize::new(0) }; MAX_CORES];

/// Interrupts the cores whose bits are set.
pub fn send(cores: u8) {
    if cores != 0 {
        barrier::dsb(barrier::ISHST);
        Machine::GIC.send_sgi(INTERRUPT, cores);
    }
}

/// Returns once each of these cores has taken an exception, or is the caller's.
pub fn send_and_wait(cores: u8) {
    // If the caller moves to another core meanwhile, both cores take an exception on the way.
    let cores = cores & !(1 << core_index());
    barrier::dsb(barrier::ISH);
    barrier::isb(barrier::SY);
    let before = INTERRUPT_COUNTS.each_ref().map(|count| count.load(SeqCst));
    send(cores);
    for core in (0..MAX_CORES).filter(|core| cores & 1 << core != 0) {
        while INTERRUPT_COUNTS[core].load(SeqCst) == before[core] {
            relax();
        }
    }
}

/// Tells [`send_and_wait`] that this core has been interrupted, for any reason.
///
/// Call it after acknowledging the interrupt. An IPI that arrives before then merges with a pending one, so its sender
/// must still see the count change.
pub fn count_interrupt() {
    barrier::dmb(barrier::SY);
    INTERRUPT_COUNTS[core_index()].fetch_add(1, SeqCst);
    barrier::dmb(barrier::ISH);
}
