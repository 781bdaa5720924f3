//! virtio-blk. The crate's own driver can flush only by spinning, so this one uses its queue directly.

use super::Heap;
use crate::Waiting;
use alloc::{boxed::Box, vec};
use cilica_files::fat::{BlockDevice, MAX_TRANSFER};
use cilica_system::{Errno, Result};
use virtio_drivers::queue::VirtQueue;
use virtio_drivers::transport::{DeviceType, Transport, mmio::MmioTransport};

const READ: u32 = 0;
const WRITE: u32 = 1;
const FLUSH: u32 = 4;
const HEADER_SIZE: usize = 16;
const QUEUE: u16 = 0;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    struct Features: u64 {
        const READ_ONLY = 1 << 5;
        const FLUSH = 1 << 9;
        const VERSION_1 = 1 << 32;
    }
}

pub struct Disk {
    transport: MmioTransport<'static>,
    queue: VirtQueue<Heap, 4>,
    interrupt: u32,
    waiting: &'static dyn Waiting,
    features: Features,
    sector_count: u64,
    /// A request's header, its data, and a byte for its status.
    buffer: Box<[u8]>,
}

impl Disk {
    pub fn start(waiting: &'static dyn Waiting) -> Result<Option<Self>> {
        let Some((mut transport, interrupt)) = super::find(DeviceType::Block) else { return Ok(None) };
        let features = transport.begin_init(Features::all());
        let word = |offset| transport.read_config_space::<u32>(offset).map(u64::from).or(Err(Errno::IO));
        let sector_count = word(0)? | word(4)? << 32;
        let queue = VirtQueue::new(&mut transport, QUEUE, false, false).or(Err(Errno::NO_MEMORY))?;
        transport.finish_init();
        let buffer = vec![0; HEADER_SIZE + MAX_TRANSFER + 1].into();
        Ok(Some(Self { transport, queue, interrupt, waiting, features, sector_count, buffer }))
    }

    /// The data, of `length` bytes, is in the buffer.
    fn request(&mut self, kind: u32, sector: u64, length: usize) -> Result<()> {
        let request = &mut self.buffer[..HEADER_SIZE + length + 1];
        request[..HEADER_SIZE].copy_from_slice([kind.into(), sector].map(u64::to_le_bytes).as_flattened());
        let (sent, received) = request.split_at_mut(if kind == READ { HEADER_SIZE } else { HEADER_SIZE + length });
        // SAFETY: both parts are on the heap, and are not touched until the device has given them back.
        let token = unsafe { self.queue.add(&[sent], &mut [received]) }.or(Err(Errno::IO))?;
        self.transport.notify(QUEUE);
        // There is no time limit: the device has the buffer, and an emulator's clock may leap while it works.
        self.waiting.until(self.interrupt, None, &mut || {
            self.transport.ack_interrupt();
            self.queue.can_pop()
        });
        // SAFETY: these are the parts that were added.
        unsafe { self.queue.pop_used(token, &[sent], &mut [received]) }.or(Err(Errno::IO))?;
        if received.last() == Some(&0) { Ok(()) } else { Err(Errno::IO) }
    }
}

impl BlockDevice for Disk {
    fn sector_count(&self) -> u64 {
        self.sector_count
    }

    fn read(&mut self, first: u64, buffer: &mut [u8]) -> Result<()> {
        self.request(READ, first, buffer.len())?;
        buffer.copy_from_slice(&self.buffer[HEADER_SIZE..][..buffer.len()]);
        Ok(())
    }

    fn write(&mut self, first: u64, bytes: &[u8]) -> Result<()> {
        if self.features.contains(Features::READ_ONLY) {
            return Err(Errno::READ_ONLY);
        }
        self.buffer[HEADER_SIZE..][..bytes.len()].copy_from_slice(bytes);
        self.request(WRITE, first, bytes.len())
    }

    fn flush(&mut self) -> Result<()> {
        if self.features.contains(Features::FLUSH) { self.request(FLUSH, 0, 0) } else { Ok(()) }
    }
}
