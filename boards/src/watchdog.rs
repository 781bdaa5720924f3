//! The watchdog of a Raspberry Pi's power management block, which is also its only way to reset or halt.

use crate::registers::Registers;

const RESET_CONTROL: usize = 0x1C;
const RESET_STATUS: usize = 0x20;
const COUNTER: usize = 0x24;

/// A write without this is ignored.
const PASSWORD: u32 = 0x5A << 24;
const PASSWORD_BITS: u32 = 0xFF << 24;
const ACTION_BITS: u32 = 0b11 << 4;
const FULL_RESET: u32 = 0b10 << 4;
const STOP: u32 = 0x102;
/// Partition 63, spread over the even bits, tells the firmware not to boot.
const HALT_PARTITION: u32 = 0x555;
const TICKS_A_SECOND: u32 = 1 << 16;
const MOST_TICKS: u32 = (1 << 20) - 1;

#[derive(Clone, Copy)]
pub struct Watchdog(pub(crate) Registers);

impl Watchdog {
    /// Has the board reset after this long, or 16 seconds at most, unless this is called again.
    pub fn feed(self, seconds: u32) {
        self.count_down(seconds.saturating_mul(TICKS_A_SECOND).min(MOST_TICKS));
    }

    pub fn stop(self) {
        self.0.write(RESET_CONTROL, PASSWORD | STOP);
    }

    pub fn reset(self) {
        self.count_down(10);
    }

    pub fn halt(self) {
        self.0.modify(RESET_STATUS, PASSWORD_BITS, PASSWORD | HALT_PARTITION);
        self.reset();
    }

    fn count_down(self, ticks: u32) {
        self.0.write(COUNTER, PASSWORD | ticks);
        self.0.modify(RESET_CONTROL, PASSWORD_BITS | ACTION_BITS, PASSWORD | FULL_RESET);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The counter, the control and the status after `action`, on a block that the firmware has used.
    fn after(action: impl FnOnce(Watchdog)) -> [u32; 3] {
        let mut block = [0_u32; 16];
        // SAFETY: the array covers every register and outlives the watchdog.
        let registers = unsafe { Registers::at(block.as_mut_ptr() as usize) };
        registers.write(RESET_CONTROL, 0x0000_0112);
        registers.write(RESET_STATUS, 0x0000_1000);
        action(Watchdog(registers));
        [COUNTER, RESET_CONTROL, RESET_STATUS].map(|offset| registers.read(offset))
    }

    #[test]
    fn feeding_loads_the_counter_and_asks_for_a_full_reset() {
        assert_eq!(after(|watchdog| watchdog.feed(15)), [0x5A0F_0000, 0x5A00_0122, 0x1000]);
        assert_eq!(after(|watchdog| watchdog.feed(u32::MAX))[0], 0x5A0F_FFFF);
    }

    #[test]
    fn stopping_takes_the_reset_back() {
        let stop_after_feeding = |watchdog: Watchdog| {
            watchdog.feed(1);
            watchdog.stop();
        };
        assert_eq!(after(stop_after_feeding)[1], 0x5A00_0102);
    }

    #[test]
    fn only_a_halt_names_the_partition_that_stops_the_firmware() {
        assert_eq!(after(Watchdog::reset), [0x5A00_000A, 0x5A00_0122, 0x1000]);
        assert_eq!(after(Watchdog::halt), [0x5A00_000A, 0x5A00_0122, 0x5A00_1555]);
    }
}
