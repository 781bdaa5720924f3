//! One direction of DMA. Its descriptors are registers, and it uses only the default ring, number 16.

use super::hardware::{CACHE_LINE, Hardware};
use alloc::vec::Vec;

pub const DESCRIPTORS: u16 = 256;
const BUFFER_SIZE: usize = 2048;
const RING: usize = 16;

const DESCRIPTOR_SIZE: usize = 12;
const STATUS: usize = 0;
const ADDRESS: usize = 4;

/// From a direction's base. Pointers and addresses take two words each.
const RING_REGISTERS: usize = 0xC00 + RING * 0x40;
const DEVICE_POINTER: usize = RING_REGISTERS;
const DEVICE_INDEX: usize = RING_REGISTERS + 0x08;
const DRIVER_INDEX: usize = RING_REGISTERS + 0x0C;
const SIZES: usize = RING_REGISTERS + 0x10;
const START_ADDRESS: usize = RING_REGISTERS + 0x14;
const END_ADDRESS: usize = RING_REGISTERS + 0x1C;
const INTERRUPT_THRESHOLD: usize = RING_REGISTERS + 0x24;
const FLOW_CONTROL: usize = RING_REGISTERS + 0x28;
const DRIVER_POINTER: usize = RING_REGISTERS + 0x2C;
const ENABLED_RINGS: usize = 0x1040;
const CONTROL: usize = 0x1044;
const BURST_SIZE: usize = 0x104C;
const ENABLE: u32 = 1;

/// It shares no cache line with anything else.
#[derive(Clone)]
#[repr(align(64))]
struct Buffer([u8; BUFFER_SIZE]);

const _: () = assert!(align_of::<Buffer>() == CACHE_LINE);

pub struct Ring {
    base: usize,
    /// Each descriptor keeps its own. The heap lies at its physical addresses, which the controller uses too.
    buffers: Vec<Buffer>,
    /// How many descriptors the driver has been through, and the device when it was last asked. Both wrap.
    pub driver_index: u16,
    pub device_index: u16,
}

impl Ring {
    pub fn new(base: usize) -> Option<Self> {
        let mut buffers = Vec::new();
        buffers.try_reserve_exact(DESCRIPTORS.into()).ok()?;
        buffers.resize(DESCRIPTORS.into(), Buffer([0; BUFFER_SIZE]));
        Some(Self { base, buffers, driver_index: 0, device_index: 0 })
    }

    pub fn stop(&self, hardware: &mut impl Hardware) {
        hardware.write(self.base + CONTROL, 0);
    }

    pub fn start(&mut self, hardware: &mut impl Hardware, flow_control: u32) {
        for (slot, Buffer(bytes)) in self.buffers.iter_mut().enumerate() {
            // A line that is still dirty could later be written back over a frame.
            hardware.flush(bytes);
            write_long(hardware, self.base + slot * DESCRIPTOR_SIZE + ADDRESS, bytes.as_ptr() as u64);
        }
        hardware.write(self.base + BURST_SIZE, 8);
        for register in [DEVICE_POINTER, DRIVER_POINTER, START_ADDRESS] {
            write_long(hardware, self.base + register, 0);
        }
        // It counts words, and names the last.
        write_long(hardware, self.base + END_ADDRESS, u64::from(DESCRIPTORS) * DESCRIPTOR_SIZE as u64 / 4 - 1);
        hardware.write(self.base + SIZES, u32::from(DESCRIPTORS) << 16 | BUFFER_SIZE as u32);
        hardware.write(self.base + INTERRUPT_THRESHOLD, 1);
        hardware.write(self.base + FLOW_CONTROL, flow_control);

        // After a boot loader has used the network, the device's index may refuse to go back to zero.
        hardware.write(self.base + DEVICE_INDEX, 0);
        self.ask_device(hardware);
        self.driver_index = self.device_index;
        hardware.write(self.base + DRIVER_INDEX, self.driver_index.into());

        hardware.write(self.base + ENABLED_RINGS, 1 << RING);
        hardware.write(self.base + CONTROL, 2 << RING | ENABLE);
    }

    pub fn ask_device(&mut self, hardware: &mut impl Hardware) {
        // The upper half counts the frames that found no room.
        self.device_index = hardware.read(self.base + DEVICE_INDEX) as u16;
    }

    /// The register with the status of the driver's next descriptor, and its buffer.
    pub fn next(&mut self) -> (usize, &mut [u8; BUFFER_SIZE]) {
        let slot = usize::from(self.driver_index % DESCRIPTORS);
        (self.base + slot * DESCRIPTOR_SIZE + STATUS, &mut self.buffers[slot].0)
    }

    /// Hands that descriptor to the device.
    pub fn advance(&mut self, hardware: &mut impl Hardware) {
        self.driver_index = self.driver_index.wrapping_add(1);
        hardware.write(self.base + DRIVER_INDEX, self.driver_index.into());
    }
}

fn write_long(hardware: &mut impl Hardware, offset: usize, value: u64) {
    hardware.write(offset, value as u32);
    hardware.write(offset + 4, (value >> 32) as u32);
}
