//! Time, from the generic timer at whatever frequency the firmware declares.

use aarch64_cpu::asm::barrier;
use aarch64_cpu::registers::{CNTFRQ_EL0, CNTV_CTL_EL0, CNTV_CVAL_EL0, CNTVCT_EL0, Readable, Writeable};

pub const INTERRUPT: u32 = 27;
pub const MILLISECOND: u64 = 1_000_000;
pub const SECOND: u64 = 1_000_000_000;

/// Nanoseconds since reset.
pub fn now() -> u64 {
    barrier::isb(barrier::SY);
    let (ticks, frequency) = (CNTVCT_EL0.get(), CNTFRQ_EL0.get());
    ticks / frequency * SECOND + ticks % frequency * SECOND / frequency
}

/// Has this core interrupted once [`now`] reaches the deadline, in place of any earlier request.
pub fn set_alarm(deadline: Option<u64>) {
    if let Some(deadline) = deadline {
        let frequency = CNTFRQ_EL0.get();
        let part = (deadline % SECOND * frequency).div_ceil(SECOND);
        CNTV_CVAL_EL0.set((deadline / SECOND).saturating_mul(frequency).saturating_add(part));
    }
    CNTV_CTL_EL0.write(CNTV_CTL_EL0::ENABLE.val(deadline.is_some().into()));
    barrier::isb(barrier::SY);
}
