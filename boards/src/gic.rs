//! The GICv2 interrupt controller, through the registers that mean the same with and without its security extension.
//!
//! `GicV2` of the `arm-gic` crate cannot route a shared interrupt to a core, and in version 0.10 setting one priority
//! clears the other three in its register. It also needs `&mut self` to acknowledge an interrupt or to send one, which
//! every core does here with no lock.

use crate::registers::Registers;

const CONTROL: usize = 0x000;
const SET_ENABLE: usize = 0x100;
const CLEAR_ENABLE: usize = 0x180;
const PRIORITY: usize = 0x400;
const TARGETS: usize = 0x800;
const SOFTWARE_INTERRUPT: usize = 0xF00;

const PRIORITY_MASK: usize = 0x04;
const ACKNOWLEDGE: usize = 0x0C;
const END_OF_INTERRUPT: usize = 0x10;

const FIRST_SHARED: u32 = 32;
const FIRST_SPECIAL: u32 = 1020;
const MIDDLE_PRIORITY: u32 = 0xA0;

#[derive(Clone, Copy)]
pub struct Gic {
    pub(crate) distributor: Registers,
    pub(crate) cpu_interface: Registers,
}

/// An interrupt that is being handled, to be passed to [`Gic::end_interrupt`].
pub struct Acknowledged(u32);

impl Acknowledged {
    pub fn id(&self) -> u32 {
        self.0 & 0x3FF
    }
}

impl Gic {
    /// The interrupts that devices raise.
    pub const SHARED: core::ops::Range<u32> = FIRST_SHARED..FIRST_SPECIAL;

    /// Lets interrupts reach the calling core.
    pub fn start_on_this_core(self) {
        self.distributor.modify(CONTROL, 1, 1);
        self.cpu_interface.write(PRIORITY_MASK, 0xFF);
        self.cpu_interface.modify(CONTROL, 1, 1);
    }

    /// Enables a private interrupt on the calling core, or a shared one on core 0. Callers hold a common lock.
    pub fn enable(self, id: u32) {
        let (word, shift) = (id as usize & !3, id % 4 * 8);
        self.distributor.modify(PRIORITY + word, 0xFF << shift, MIDDLE_PRIORITY << shift);
        if id >= FIRST_SHARED {
            self.distributor.modify(TARGETS + word, 0xFF << shift, 1 << shift);
        }
        self.distributor.write(SET_ENABLE + id as usize / 32 * 4, 1 << (id % 32));
    }

    pub fn disable(self, id: u32) {
        self.distributor.write(CLEAR_ENABLE + id as usize / 32 * 4, 1 << (id % 32));
    }

    /// Raises a software-generated interrupt, 0 to 15, on each core whose bit is set.
    pub fn send_sgi(self, id: u32, cores: u8) {
        self.distributor.write(SOFTWARE_INTERRUPT, u32::from(cores) << 16 | id);
    }

    pub fn acknowledge(self) -> Option<Acknowledged> {
        Some(Acknowledged(self.cpu_interface.read(ACKNOWLEDGE))).filter(|interrupt| interrupt.id() < FIRST_SPECIAL)
    }

    pub fn end_interrupt(self, interrupt: Acknowledged) {
        self.cpu_interface.write(END_OF_INTERRUPT, interrupt.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interrupt_is_ended_with_its_sender() {
        let mut block = [0u32; 8];
        // SAFETY: the array covers the registers that are used, and outlives the controller.
        let registers = unsafe { Registers::at(block.as_mut_ptr() as usize) };
        let gic = Gic { distributor: registers, cpu_interface: registers };

        registers.write(ACKNOWLEDGE, 3 << 10 | 1);
        let interrupt = gic.acknowledge().unwrap();
        assert_eq!(interrupt.id(), 1);
        gic.end_interrupt(interrupt);
        assert_eq!(registers.read(END_OF_INTERRUPT), 3 << 10 | 1);

        registers.write(ACKNOWLEDGE, 1023);
        assert!(gic.acknowledge().is_none());
    }
}
