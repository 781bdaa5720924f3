//! virtio-net. The crate's own driver notifies and interrupts for every frame, so this one uses its queues directly.

use super::Heap;
use alloc::{boxed::Box, vec::Vec};
use cilica_network::{MAX_FRAME, NetworkDevice};
use core::slice;
use core::sync::atomic::{Ordering::SeqCst, fence};
use virtio_drivers::queue::VirtQueue;
use virtio_drivers::transport::{DeviceType, Transport, mmio::MmioTransport};

const RECEIVE: u16 = 0;
const TRANSMIT: u16 = 1;
const DESCRIPTORS: usize = 256;
/// What stands before each frame. With no offload it is all zeros.
const HEADER_SIZE: usize = 12;
const LEGACY_HEADER_SIZE: usize = 10;
/// Longer than any good frame, so that one which was cut short shows by its length.
const BUFFER_SIZE: usize = 1536;

const CONFIG_ADDRESS: usize = 0;
const CONFIG_STATUS: usize = 6;
const LINK_UP: u16 = 1;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    struct Features: u64 {
        const ADDRESS = 1 << 5;
        const STATUS = 1 << 16;
        /// A legacy device's leave to put the header and the frame in one descriptor.
        const ANY_LAYOUT = 1 << 27;
        const VERSION_1 = 1 << 32;
    }
}

/// A queue with a buffer for each descriptor.
struct Ring {
    index: u16,
    queue: VirtQueue<Heap, DESCRIPTORS>,
    buffers: Vec<[u8; BUFFER_SIZE]>,
    /// The buffer that the device has, by its token.
    lent: [Option<u8>; DESCRIPTORS],
}

impl Ring {
    fn new(transport: &mut MmioTransport, index: u16) -> Option<Box<Self>> {
        let mut buffers = Vec::new();
        buffers.try_reserve_exact(DESCRIPTORS).ok()?;
        buffers.resize(DESCRIPTORS, [0; BUFFER_SIZE]);
        let queue = VirtQueue::new(transport, index, false, false).ok()?;
        Some(Box::new(Self { index, queue, buffers, lent: [None; DESCRIPTORS] }))
    }

    /// Hands the start of a buffer to the device, which must not have it already.
    fn lend(&mut self, transport: &mut MmioTransport, buffer: u8, length: usize) {
        let mut bytes = &mut self.buffers[usize::from(buffer)][..length];
        // SAFETY: the buffer is on the heap, and is not touched until `take_back` has given it.
        let added = unsafe {
            match self.index {
                RECEIVE => self.queue.add(&[], slice::from_mut(&mut bytes)),
                _ => self.queue.add(&[bytes], &mut []),
            }
        };
        self.lent[usize::from(added.expect("there is a descriptor for each buffer"))] = Some(buffer);
        // Either the device sees the buffer, or we see that it has stopped looking.
        fence(SeqCst);
        if self.queue.should_notify() {
            transport.notify(self.index);
        }
    }

    /// The next buffer that the device is done with, and how much it says that it wrote.
    fn take_back(&mut self) -> Option<(u8, usize)> {
        let token = self.queue.peek_used()?;
        let buffer = self.lent.get_mut(usize::from(token))?.take()?;
        // SAFETY: this buffer was added with this token. `Heap` shares in place, so length and direction do not matter.
        let length = unsafe { self.queue.pop_used(token, &[], &mut [&mut self.buffers[usize::from(buffer)]]) };
        Some((buffer, length.ok()? as usize))
    }
}

pub struct Network {
    /// It is dropped first, which resets the device before its buffers go.
    transport: MmioTransport<'static>,
    features: Features,
    address: [u8; 6],
    header_size: usize,
    incoming: Box<Ring>,
    outgoing: Box<Ring>,
    /// The outgoing buffers that the device does not have.
    spare: Vec<u8>,
}

impl Network {
    /// Gives the device and its interrupt.
    pub fn start() -> Option<(Self, u32)> {
        let (mut transport, interrupt) = super::find(DeviceType::Network)?;
        let features = transport.begin_init(Features::all());
        let address =
            transport.read_config_space(CONFIG_ADDRESS).ok().filter(|_| features.contains(Features::ADDRESS))?;
        let header_size = if features.contains(Features::VERSION_1) { HEADER_SIZE } else { LEGACY_HEADER_SIZE };
        let (mut incoming, mut outgoing) = (Ring::new(&mut transport, RECEIVE)?, Ring::new(&mut transport, TRANSMIT)?);
        outgoing.queue.set_dev_notify(false);
        transport.finish_init();
        let spare: Vec<_> = (0..=(DESCRIPTORS - 1) as u8).collect();
        spare.iter().for_each(|&buffer| incoming.lend(&mut transport, buffer, BUFFER_SIZE));
        Some((Self { transport, features, address, header_size, incoming, outgoing, spare }, interrupt))
    }

    fn collect_sent(&mut self) {
        while let Some((buffer, _)) = self.outgoing.take_back() {
            self.spare.push(buffer);
        }
    }
}

impl NetworkDevice for Network {
    fn address(&self) -> [u8; 6] {
        self.address
    }

    fn is_link_up(&mut self) -> bool {
        !self.features.contains(Features::STATUS)
            || self.transport.read_config_space::<u16>(CONFIG_STATUS).is_ok_and(|status| status & LINK_UP != 0)
    }

    fn acknowledge(&mut self) {
        self.transport.ack_interrupt();
        // A frame whose interrupt this has lowered must show in the ring.
        fence(SeqCst);
    }

    fn receive(&mut self, frame: &mut [u8; MAX_FRAME]) -> Option<usize> {
        loop {
            let (buffer, written) = self.incoming.take_back()?;
            let length = written.checked_sub(self.header_size).filter(|length| (1..=MAX_FRAME).contains(length));
            if let Some(length) = length {
                frame[..length].copy_from_slice(&self.incoming.buffers[usize::from(buffer)][self.header_size..written]);
            }
            self.incoming.lend(&mut self.transport, buffer, BUFFER_SIZE);
            if length.is_some() {
                return length;
            }
        }
    }

    fn can_transmit(&mut self) -> bool {
        if self.spare.is_empty() {
            // Asking for the interrupt before looking leaves no moment in which room comes unnoticed.
            self.outgoing.queue.set_dev_notify(true);
            fence(SeqCst);
            self.collect_sent();
            self.outgoing.queue.set_dev_notify(self.spare.is_empty());
        }
        !self.spare.is_empty()
    }

    fn transmit(&mut self, frame: &[u8]) {
        if frame.len() <= MAX_FRAME
            && self.can_transmit()
            && let Some(buffer) = self.spare.pop()
        {
            let end = self.header_size + frame.len();
            self.outgoing.buffers[usize::from(buffer)][self.header_size..end].copy_from_slice(frame);
            self.outgoing.lend(&mut self.transport, buffer, end);
        }
    }
}
