//! The Pi 4's Ethernet controller, Broadcom's GENET v5. It has met only the fake beside it, and no board.
//!
//! Its DMA sees no cache. So a frame is flushed between its copy and the write that sends it, and between the read that
//! announces it and its copy, since the core may have fetched those lines at any time. The core never writes to a
//! receive buffer, so flushing one writes nothing back.

#[cfg(test)]
mod fake;
mod hardware;
mod phy;
mod ring;
#[cfg(test)]
mod tests;

use crate::Waiting;
use cilica_network::{MAX_FRAME, NetworkDevice};
use hardware::Hardware;
use phy::{Link, Phy, Speed};
use ring::{DESCRIPTORS, Ring};

const REVISION: usize = 0x000;
/// Version 5 calls itself 6.
const VERSION_5: u32 = 6;
const PORT_MODE: usize = 0x004;
const EXTERNAL_GIGABIT_PHY: u32 = 3;
const RECEIVE_FLUSH: usize = 0x008;
const HOLD_MAC_IN_RESET: u32 = 1 << 1;

const RGMII_CONTROL: usize = 0x08C;
const RGMII_LINK: u32 = 1 << 4;
const NO_OUT_OF_BAND_STATUS: u32 = 1 << 5;
const RGMII_ENABLE: u32 = 1 << 6;
const NO_TRANSMIT_DELAY: u32 = 1 << 16;

const INTERRUPT_CLEAR: usize = 0x208;
const INTERRUPT_MASK: usize = 0x210;
const INTERRUPT_UNMASK: usize = 0x214;
const RECEIVED: u32 = 1 << 13;
const SENT: u32 = 1 << 16;

const RECEIVE_BUFFER_CONTROL: usize = 0x300;
const TRANSMIT_BUFFER_SIZE: usize = 0x3B4;
const TRANSMIT_BUFFER_CONTROL: usize = 0x600;
const STATUS_BLOCKS: u32 = 1 << 0;
const PAD_FRAMES: u32 = 1 << 1;
/// What [`PAD_FRAMES`] puts before a frame that arrives.
const PADDING: usize = 2;

const MAC_COMMAND: usize = 0x808;
const TRANSMIT_ENABLE: u32 = 1 << 0;
const RECEIVE_ENABLE: u32 = 1 << 1;
const SPEED: u32 = 3 << 2;
const PROMISCUOUS: u32 = 1 << 4;
const HEED_NO_PAUSE: u32 = 1 << 8;
const HALF_DUPLEX: u32 = 1 << 10;
const MAC_RESET: u32 = 1 << 13;
const LOCAL_LOOPBACK: u32 = 1 << 15;
const SEND_NO_PAUSE: u32 = 1 << 28;
const MAC_ADDRESS: usize = 0x80C;
const MAC_MAX_FRAME: usize = 0x814;
const MAC_TRANSMIT_FLUSH: usize = 0xB34;
const MAC_COUNTER_RESET: usize = 0xD80;
const MAC_FILTERS: usize = 0xE50;

const RECEIVE_DMA: usize = 0x2000;
const TRANSMIT_DMA: usize = 0x4000;
/// The free descriptors at which the MAC would ask for a pause, and for its end.
const PAUSE_THRESHOLDS: u32 = 5 << 16 | (DESCRIPTORS as u32 / 16);

/// In a descriptor's status, below its length.
const WHOLE_FRAME: u32 = 3 << 13;
const RECEIVE_ERRORS: u32 = 0x1F;
const QUEUE_TAG: u32 = 0x3F << 7;
const APPEND_CRC: u32 = 1 << 6;

const HEADER_SIZE: usize = 14;
const MIN_FRAME: usize = 60;
const SETTLE_NS: u64 = 10_000;

/// The device keeps the buffers' addresses, so this is never dropped.
pub struct Genet<H> {
    hardware: H,
    address: [u8; 6],
    incoming: Ring,
    outgoing: Ring,
    /// What the MAC is set for.
    link: Option<Link>,
    awaits_room: bool,
}

impl<H: Hardware> Genet<H> {
    /// Gives `None`, with no DMA started, if it is another version, if its PHY is silent, or if memory is short.
    pub fn start(mut hardware: H, address: [u8; 6], waiting: &dyn Waiting) -> Option<Self> {
        if hardware.read(REVISION) >> 24 & 0xF != VERSION_5 {
            return None;
        }
        let (incoming, outgoing) = (Ring::new(RECEIVE_DMA)?, Ring::new(TRANSMIT_DMA)?);
        let mut this = Self { hardware, address, incoming, outgoing, link: None, awaits_room: false };
        this.reset(waiting);
        Phy(&mut this.hardware).start(waiting)?;
        this.enable();
        Some(this)
    }

    fn reset(&mut self, waiting: &dyn Waiting) {
        let hardware = &mut self.hardware;
        hardware.write(INTERRUPT_MASK, u32::MAX);
        self.incoming.stop(hardware);
        self.outgoing.stop(hardware);
        // The MAC's registers answer only once it is out of the first reset. The loopback gives the second a clock.
        for (register, value) in [
            (RECEIVE_FLUSH, HOLD_MAC_IN_RESET),
            (RECEIVE_FLUSH, 0),
            (MAC_COMMAND, 0),
            (MAC_COMMAND, MAC_RESET | LOCAL_LOOPBACK),
            (MAC_COMMAND, 0),
            (MAC_TRANSMIT_FLUSH, 1),
            (MAC_TRANSMIT_FLUSH, 0),
            (MAC_COUNTER_RESET, 0b111),
            (MAC_COUNTER_RESET, 0),
        ] {
            hardware.write(register, value);
            waiting.sleep(SETTLE_NS);
        }
        hardware.write(INTERRUPT_CLEAR, u32::MAX);
        hardware.write(PORT_MODE, EXTERNAL_GIGABIT_PHY);
    }

    fn enable(&mut self) {
        let hardware = &mut self.hardware;
        hardware.write(MAC_MAX_FRAME, 1536);
        hardware.modify(RECEIVE_BUFFER_CONTROL, STATUS_BLOCKS | PAD_FRAMES, PAD_FRAMES);
        hardware.modify(TRANSMIT_BUFFER_CONTROL, STATUS_BLOCKS, 0);
        hardware.write(TRANSMIT_BUFFER_SIZE, 1);
        let [high @ .., fifth, sixth] = self.address;
        hardware.write(MAC_ADDRESS, u32::from_be_bytes(high));
        hardware.write(MAC_ADDRESS + 4, u16::from_be_bytes([fifth, sixth]).into());
        // The filters match whole addresses, so only promiscuous mode passes every multicast frame.
        hardware.write(MAC_FILTERS, 0);
        self.outgoing.start(hardware, 0);
        self.incoming.start(hardware, PAUSE_THRESHOLDS);
        hardware.write(MAC_COMMAND, PROMISCUOUS | HEED_NO_PAUSE | SEND_NO_PAUSE | TRANSMIT_ENABLE | RECEIVE_ENABLE);
        hardware.write(INTERRUPT_UNMASK, RECEIVED);
    }

    fn follow(&mut self, link: Link) {
        let cleared = NO_OUT_OF_BAND_STATUS | NO_TRANSMIT_DELAY;
        self.hardware.modify(RGMII_CONTROL, cleared, RGMII_LINK | RGMII_ENABLE);
        let speed = match link.speed {
            Speed::Ten => 0,
            Speed::Hundred => 1 << 2,
            Speed::Thousand => 2 << 2,
        };
        let duplex = if link.is_full_duplex { 0 } else { HALF_DUPLEX };
        self.hardware.modify(MAC_COMMAND, SPEED | HALF_DUPLEX, speed | duplex);
    }

    fn is_full(&self) -> bool {
        self.outgoing.driver_index.wrapping_sub(self.outgoing.device_index) >= DESCRIPTORS - 1
    }

    /// Copies the frame of the next descriptor, if it is sound and meant for us.
    fn copy_next(&mut self, frame: &mut [u8; MAX_FRAME]) -> Option<usize> {
        let (register, buffer) = self.incoming.next();
        let status = self.hardware.read(register);
        let length = (status as usize >> 16 & 0xFFF).checked_sub(PADDING)?;
        if status & (WHOLE_FRAME | RECEIVE_ERRORS) != WHOLE_FRAME || !(HEADER_SIZE..=MAX_FRAME).contains(&length) {
            return None;
        }
        self.hardware.flush(&mut buffer[..PADDING + length]);
        let bytes = &buffer[PADDING..][..length];
        let is_multicast = bytes[0] & 1 != 0;
        (is_multicast || bytes.starts_with(&self.address)).then(|| frame[..length].copy_from_slice(bytes))?;
        Some(length)
    }
}

impl<H: Hardware> NetworkDevice for Genet<H> {
    fn address(&self) -> [u8; 6] {
        self.address
    }

    fn is_link_up(&mut self) -> bool {
        let link = Phy(&mut self.hardware).link();
        if let Some(new) = link.filter(|_| link != self.link) {
            self.follow(new);
        }
        self.link = link;
        link.is_some()
    }

    fn acknowledge(&mut self) {
        self.hardware.write(INTERRUPT_CLEAR, RECEIVED | SENT);
    }

    fn receive(&mut self, frame: &mut [u8; MAX_FRAME]) -> Option<usize> {
        // A flood of frames to skip must not hold the caller. Any that is left over came after the call began.
        for _ in 0..=DESCRIPTORS {
            if self.incoming.driver_index == self.incoming.device_index {
                self.incoming.ask_device(&mut self.hardware);
                if self.incoming.driver_index == self.incoming.device_index {
                    break;
                }
            }
            let length = self.copy_next(frame);
            self.incoming.advance(&mut self.hardware);
            if length.is_some() {
                return length;
            }
        }
        None
    }

    fn can_transmit(&mut self) -> bool {
        if self.is_full() {
            self.outgoing.ask_device(&mut self.hardware);
        }
        let is_full = self.is_full();
        if is_full != self.awaits_room {
            // The status bit is set while it is masked too, so room that has just come raises the interrupt at once.
            self.hardware.write(if is_full { INTERRUPT_UNMASK } else { INTERRUPT_MASK }, SENT);
            self.awaits_room = is_full;
        }
        !is_full
    }

    fn transmit(&mut self, frame: &[u8]) {
        if frame.len() > MAX_FRAME || !self.can_transmit() {
            return;
        }
        let ((register, buffer), length) = (self.outgoing.next(), frame.len().max(MIN_FRAME));
        buffer[..frame.len()].copy_from_slice(frame);
        buffer[frame.len()..length].fill(0);
        self.hardware.flush(&mut buffer[..length]);
        self.hardware.write(register, (length as u32) << 16 | WHOLE_FRAME | QUEUE_TAG | APPEND_CRC);
        self.outgoing.advance(&mut self.hardware);
    }
}
