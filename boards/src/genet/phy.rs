//! The BCM54213PE transceiver, over the controller's MDIO bus.

use super::hardware::Hardware;
use crate::Waiting;

const MDIO_COMMAND: usize = 0xE14;
const BUSY: u32 = 1 << 29;
const READ_FAILED: u32 = 1 << 28;
const READ: u32 = 1 << 27;
const WRITE: u32 = 1 << 26;
const PHY_ADDRESS: u32 = 1;
/// A transfer takes some 30 µs. This bounds the wait, so that a dead bus cannot stop the stack.
const POLLS: usize = 100_000;

const CONTROL: u32 = 0x00;
const RESET: u16 = 1 << 15;
const NEGOTIATE: u16 = 1 << 12;
const RESTART_NEGOTIATION: u16 = 1 << 9;
/// IEEE 802.3 gives a reset half a second.
const RESET_MILLISECONDS: usize = 500;

const ADVERTISEMENT: u32 = 0x04;
/// 10 and 100 Mbit/s at either duplex, by IEEE 802.3, with no pause frames.
const ALL_SLOWER_MODES: u16 = 0x01E1;
const GIGABIT_CONTROL: u32 = 0x09;
const GIGABIT_FULL_DUPLEX: u16 = 1 << 9;

/// Each of these two stands for several shadow registers, of which a write selects one.
const AUXILIARY_CONTROL: u32 = 0x18;
const SHADOW: u32 = 0x1C;
const SHADOW_WRITE: u16 = 1 << 15;
const MISCELLANEOUS: u16 = 7;
const MISCELLANEOUS_DATA: u16 = 0x7FF8;
const DELAY_RECEIVE_CLOCK: u16 = 1 << 8;
const CLOCK_ALIGNMENT: u16 = 3 << 10;
const CLOCK_ALIGNMENT_DATA: u16 = 0x03FF;
const DELAY_TRANSMIT_CLOCK: u16 = 1 << 9;

const AUXILIARY_STATUS: u32 = 0x19;
const LINK_UP: u16 = 1 << 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Speed {
    Ten,
    Hundred,
    Thousand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub speed: Speed,
    pub is_full_duplex: bool,
}

pub struct Phy<'h, H>(pub &'h mut H);

impl<H: Hardware> Phy<'_, H> {
    /// Resets it and has it begin to negotiate. Gives `None` if it does not answer.
    pub fn start(&mut self, waiting: &dyn Waiting) -> Option<()> {
        self.write(CONTROL, RESET)?;
        (0..RESET_MILLISECONDS).find(|_| {
            waiting.sleep(1_000_000);
            self.read(CONTROL).is_some_and(|control| control & RESET == 0)
        })?;

        // The board's wiring is `rgmii-rxid`: the PHY delays the receive clock, and the controller the transmit clock.
        self.write(AUXILIARY_CONTROL, MISCELLANEOUS << 12 | MISCELLANEOUS)?;
        let others = self.read(AUXILIARY_CONTROL)? & MISCELLANEOUS_DATA;
        self.write(AUXILIARY_CONTROL, SHADOW_WRITE | others | DELAY_RECEIVE_CLOCK | MISCELLANEOUS)?;
        self.write(SHADOW, CLOCK_ALIGNMENT)?;
        let others = self.read(SHADOW)? & CLOCK_ALIGNMENT_DATA & !DELAY_TRANSMIT_CLOCK;
        self.write(SHADOW, SHADOW_WRITE | CLOCK_ALIGNMENT | others)?;

        self.write(ADVERTISEMENT, ALL_SLOWER_MODES)?;
        self.write(GIGABIT_CONTROL, GIGABIT_FULL_DUPLEX)?;
        self.write(CONTROL, NEGOTIATE | RESTART_NEGOTIATION)
    }

    /// What was negotiated, if the link is up.
    pub fn link(&mut self) -> Option<Link> {
        let status = self.read(AUXILIARY_STATUS).filter(|status| status & LINK_UP != 0)?;
        let (speed, is_full_duplex) = match status >> 8 & 7 {
            1 => (Speed::Ten, false),
            2 => (Speed::Ten, true),
            3 | 4 => (Speed::Hundred, false),
            5 => (Speed::Hundred, true),
            6 => (Speed::Thousand, false),
            7 => (Speed::Thousand, true),
            _ => return None,
        };
        Some(Link { speed, is_full_duplex })
    }

    fn read(&mut self, register: u32) -> Option<u16> {
        self.transfer(READ, register, 0).filter(|result| result & READ_FAILED == 0).map(|result| result as u16)
    }

    fn write(&mut self, register: u32, value: u16) -> Option<()> {
        self.transfer(WRITE, register, value).map(drop)
    }

    fn transfer(&mut self, direction: u32, register: u32, value: u16) -> Option<u32> {
        self.0.write(MDIO_COMMAND, BUSY | direction | PHY_ADDRESS << 21 | register << 16 | u32::from(value));
        (0..POLLS).find(|_| self.0.read(MDIO_COMMAND) & BUSY == 0)?;
        Some(self.0.read(MDIO_COMMAND))
    }
}
