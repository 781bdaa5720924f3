//! The virtio devices of QEMU's `virt`, over MMIO.

mod disk;
mod network;

use crate::registers::Registers;
use alloc::alloc::{alloc_zeroed, dealloc};
use alloc::vec;
use core::alloc::Layout;
use core::ptr::NonNull;
use virtio_drivers::device::rng::VirtIORng;
use virtio_drivers::transport::{DeviceType, mmio::MmioTransport};
use virtio_drivers::{BufferDirection, Hal, PAGE_SIZE, PhysAddr};

pub use disk::Disk;
pub use network::Network;

const FIRST_SLOT: usize = 0x0A00_0000;
const SLOT_SIZE: usize = 0x200;
const SLOTS: usize = 32;
const FIRST_INTERRUPT: u32 = 48;
const DEVICE_ID: usize = 0x08;

/// The first device of this kind, and its interrupt. Each kind has one driver, which asks once.
fn find(kind: DeviceType) -> Option<(MmioTransport<'static>, u32)> {
    let address = |slot: usize| FIRST_SLOT + slot * SLOT_SIZE;
    // SAFETY: the slots are among the board's devices, which are mapped.
    let slot = (0..SLOTS).rev().find(|&slot| unsafe { Registers::at(address(slot)) }.read(DEVICE_ID) == kind as u32)?;
    // SAFETY: the slot holds a device, which nothing else drives.
    let transport = unsafe { MmioTransport::new(NonNull::new(address(slot) as *mut _)?, SLOT_SIZE) };
    Some((transport.ok()?, FIRST_INTERRUPT + slot as u32))
}

pub fn entropy() -> Option<[u8; 32]> {
    let (mut device, mut bytes, mut filled) =
        (VirtIORng::<Heap, _>::new(find(DeviceType::EntropySource)?.0).ok()?, vec![0; 32], 0);
    while filled < bytes.len() {
        filled += device.request_entropy(&mut bytes[filled..]).ok().filter(|&count| count > 0)?;
    }
    bytes.try_into().ok()
}

/// Memory for devices. The heap lies at its physical addresses, and `virt`'s DMA is coherent. A stack does not, so no
/// buffer is ever on one.
struct Heap;

fn pages(count: usize) -> Layout {
    Layout::from_size_align(count * PAGE_SIZE, PAGE_SIZE).expect("a queue takes few pages")
}

// SAFETY: the pages are zeroed, aligned and the caller's alone, and addresses are physical.
unsafe impl Hal for Heap {
    fn dma_alloc(count: usize, _: BufferDirection) -> (PhysAddr, NonNull<u8>) {
        // SAFETY: the crate asks for at least a page.
        let block = unsafe { alloc_zeroed(pages(count)) };
        // The crate takes address 0 for a failure.
        (block as PhysAddr, NonNull::new(block).unwrap_or(NonNull::dangling()))
    }

    unsafe fn dma_dealloc(_: PhysAddr, block: NonNull<u8>, count: usize) -> i32 {
        // SAFETY: the block came from `dma_alloc` with this count.
        unsafe { dealloc(block.as_ptr(), pages(count)) };
        0
    }

    unsafe fn mmio_phys_to_virt(_: PhysAddr, _: usize) -> NonNull<u8> {
        unreachable!("only the PCI transport asks")
    }

    unsafe fn share(buffer: NonNull<[u8]>, _: BufferDirection) -> PhysAddr {
        buffer.cast::<u8>().as_ptr() as PhysAddr
    }

    unsafe fn unshare(_: PhysAddr, _: NonNull<[u8]>, _: BufferDirection) {}
}
