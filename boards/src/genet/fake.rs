//! A GENET, its PHY and memory behind a cache, for the tests. It shares no constant with the driver.

extern crate std;

use super::hardware::Hardware;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::vec::Vec;

const RX: usize = 0x2000;
const TX: usize = 0x4000;
const COMMAND: usize = 0x808;
const MDIO: usize = 0xE14;
const STATUS: usize = 0x200;
const MASK: usize = 0x20C;

/// The driver's buffers stand for a cache that holds every line, and evicts none until it is told to.
#[derive(Default)]
struct Memory(BTreeMap<usize, Line>);

struct Line {
    ram: [u8; 64],
    /// What the cache fetched. A line that now differs, or was never fetched, is dirty.
    fetched: Option<[u8; 64]>,
}

impl Memory {
    fn line(&mut self, address: usize) -> &mut Line {
        self.0.entry(address / 64).or_insert(Line { ram: [0xEE; 64], fetched: None })
    }

    fn flush(&mut self, bytes: &mut [u8]) {
        assert_eq!(bytes.as_ptr() as usize % 64, 0, "a buffer shares a cache line");
        for cached in bytes.chunks_mut(64) {
            let (Line { ram, fetched }, length) = (self.line(cached.as_ptr() as usize), cached.len());
            if !fetched.is_some_and(|fetched| fetched.starts_with(cached)) {
                ram[..length].copy_from_slice(cached);
            }
            cached.copy_from_slice(&ram[..length]);
            fetched.get_or_insert([0; 64])[..length].copy_from_slice(cached);
        }
    }

    fn byte(&mut self, address: usize) -> &mut u8 {
        &mut self.line(address).ram[address % 64]
    }
}

#[derive(Default)]
pub struct State {
    pub registers: BTreeMap<usize, u32>,
    memory: Memory,
    phy: [u16; 32],
    miscellaneous: u16,
    clock_alignment: u16,
    /// How many more reads find the MDIO bus busy.
    mdio_busy: usize,
    pub is_phy_dead: bool,
    /// The mode of the far end, as the PHY's status register numbers it.
    pub partner: Option<u16>,
    /// Writes do not move the device's own indices.
    pub has_stuck_indices: bool,
    pub accesses: usize,
}

#[derive(Clone)]
pub struct Fake(Arc<Mutex<State>>);

impl Fake {
    /// As the firmware leaves it: the MAC is held in reset, and the PHY delays the wrong clock.
    pub fn new() -> Self {
        let registers = [(0, 0x0600_0000), (0x008, 2), (0x08C, 0x1_0020), (0x300, 1), (0x600, 1), (MASK, 0)].into();
        Self(Arc::new(Mutex::new(State { registers, clock_alignment: 0x200, ..State::default() })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

impl Hardware for Fake {
    fn read(&mut self, offset: usize) -> u32 {
        let mut state = self.state();
        state.access(offset);
        if offset == MDIO && state.mdio_busy > 0 {
            state.mdio_busy -= 1;
            return 1 << 29;
        }
        state.get(offset)
    }

    fn write(&mut self, offset: usize, value: u32) {
        let mut state = self.state();
        state.access(offset);
        let (offset, value) = match offset {
            0x208 => (STATUS, state.get(STATUS) & !value),
            0x210 => (MASK, state.get(MASK) | value),
            0x214 => (MASK, state.get(MASK) & !value),
            MDIO => (MDIO, state.mdio(value)),
            0x3008 | 0x5008 if state.has_stuck_indices => return,
            _ => (offset, value),
        };
        state.registers.insert(offset, value);
    }

    fn flush(&mut self, bytes: &mut [u8]) {
        self.state().memory.flush(bytes);
    }
}

impl State {
    pub fn get(&self, offset: usize) -> u32 {
        self.registers.get(&offset).copied().unwrap_or(0)
    }

    fn access(&mut self, offset: usize) {
        self.accesses += 1;
        assert!(offset.is_multiple_of(4) && offset < 0x1_0000);
        assert!(!(0x800..0x1000).contains(&offset) || self.get(0x008) & 2 == 0, "the MAC is in reset");
    }

    fn mdio(&mut self, command: u32) -> u32 {
        assert_eq!((self.mdio_busy, command >> 29 & 1), (0, 1));
        self.mdio_busy = 3;
        let (register, value) = ((command >> 16 & 31) as usize, command as u16);
        if self.is_phy_dead || command >> 21 & 31 != 1 {
            return 1 << 28 | 0xFFFF;
        }
        match (command >> 26 & 3, register) {
            (2, 0x18) if self.phy[0x18] & 0x7007 == 0x7007 => return u32::from(self.miscellaneous | 0x7007),
            (2, 0x1C) if self.phy[0x1C] >> 10 & 31 == 3 => return u32::from(self.clock_alignment | 3 << 10),
            (2, 0x19) => return self.mode().map_or(0, |mode| u32::from(0x8004 | mode << 8)),
            (2, _) => return self.phy[register].into(),
            (1, 0) if value & 0x8000 != 0 => self.phy = [0; 32],
            (1, 0x18) if value & 0x8007 == 0x8007 => self.miscellaneous = value & 0x0FF8,
            (1, 0x1C) if value >> 10 == 0x23 => self.clock_alignment = value & 0x3FF,
            (1, _) => self.phy[register] = value,
            _ => panic!("an MDIO command both reads and writes, or does neither"),
        }
        0
    }

    fn mode(&self) -> Option<u16> {
        let is_offered = |mode: &u16| match mode {
            1 => self.phy[4] & 0x20 != 0,
            2 => self.phy[4] & 0x40 != 0,
            3 => self.phy[4] & 0x80 != 0,
            5 => self.phy[4] & 0x100 != 0,
            7 => self.phy[9] & 0x200 != 0,
            _ => false,
        };
        self.partner.filter(is_offered).filter(|_| self.phy[0] & 0x1C00 == 0x1000)
    }

    /// Whether the MAC and the PHY agree on the speed, the duplex and who delays which clock.
    fn is_wire_sound(&self) -> bool {
        let expected = self.mode().map(|mode| [0, 0x400, 0, 0x404, 0, 0x004, 0, 0x008][usize::from(mode)]);
        expected == Some(self.get(COMMAND) & 0xA40C)
            && (self.get(0x004), self.get(0x08C) & 0x1_0070) == (3, 0x50)
            && (self.miscellaneous & 0x100, self.clock_alignment & 0x200) == (0x100, 0)
    }

    fn is_running(&self, base: usize) -> bool {
        let is_enabled = self.get(base + 0x1044) & 0x2_0001 == 0x2_0001 && self.get(base + 0x1040) & 0x1_0000 != 0;
        let shape = [0x1010, 0x1014, 0x101C, 0x1024].map(|offset| self.get(base + offset));
        assert!(!is_enabled || shape == [256 << 16 | 2048, 0, 767, 1], "{shape:?}");
        is_enabled && self.is_wire_sound()
    }

    /// Moves the device's index on, and gives the descriptor that it passed, with the address of its buffer.
    fn take_descriptor(&mut self, base: usize, interrupt: u32) -> (usize, usize) {
        let index = self.get(base + 0x1008);
        self.registers.insert(base + 0x1008, index & !0xFFFF | (index + 1) & 0xFFFF);
        self.registers.insert(STATUS, self.get(STATUS) | interrupt);
        let descriptor = base + 12 * (index as usize % 256);
        (descriptor, self.get(descriptor + 4) as usize | (self.get(descriptor + 8) as usize) << 32)
    }

    pub fn is_interrupting(&self) -> bool {
        self.get(STATUS) & !self.get(MASK) != 0
    }

    /// A frame comes off the wire, with these bits of its status flipped. Tells whether the device took it.
    pub fn arrive(&mut self, frame: &[u8], flipped: u32) -> bool {
        if !self.is_running(RX) || self.get(COMMAND) & 0x12 != 0x12 || frame.len() + 4 > self.get(0x814) as usize {
            return false;
        }
        if self.get(RX + 0x1008).wrapping_sub(self.get(RX + 0x100C)) & 0xFFFF >= 256 {
            self.registers.insert(RX + 0x1008, self.get(RX + 0x1008) + 0x1_0000);
            return false;
        }
        let (descriptor, address) = self.take_descriptor(RX, 1 << 13);
        let start = (self.get(0x300) & 1) as usize * 64 + (self.get(0x300) & 2) as usize;
        (address + start..).zip(frame).for_each(|(address, &byte)| *self.memory.byte(address) = byte);
        self.registers.insert(descriptor, (((start + frame.len()) as u32) << 16 | 0x6000) ^ flipped);
        true
    }

    /// Puts the next frame on the wire, if there is one.
    pub fn send(&mut self) -> Option<Vec<u8>> {
        let queued = self.get(TX + 0x100C).wrapping_sub(self.get(TX + 0x1008)) & 0xFFFF;
        assert!(queued <= 256, "the ring has overflowed");
        if queued == 0 || !self.is_running(TX) || self.get(COMMAND) & 1 == 0 {
            return None;
        }
        let (descriptor, address) = self.take_descriptor(TX, 1 << 16);
        let status = self.get(descriptor);
        assert_eq!((status & 0xFFFF, self.get(0x600) & 1), (0x7FC0, 0));
        Some((address..).take(status as usize >> 16).map(|address| *self.memory.byte(address)).collect())
    }
}
