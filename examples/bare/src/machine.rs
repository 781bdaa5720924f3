//! QEMU's `virt` machine, as a platform for the runtime.

use aarch64_cpu::asm::barrier::{ISH, SY, dsb, isb};
use aarch64_cpu::registers::*;
use aarch64_rt::{InitialPagetable, initial_pagetable};
use core::{alloc::Layout, arch::asm, fmt, ops::Range, ptr::NonNull};
use linked_list_allocator::LockedHeap;
use runtime_core::{CodeMemory, PAGE_SIZE, Pages, Platform, Stream};
use spin::LazyLock;

const RAM: usize = 0x4400_0000;
const RAM_SIZE: usize = 64 << 20;
const UART: usize = 0x0900_0000;
const GIC_DISTRIBUTOR: usize = 0x0800_0000;
const GIC_CPU: usize = 0x0801_0000;
const TIMER_INTERRUPT: u32 = 27;

// A block of devices and a block of RAM, all of it writable and executable. A real kernel would keep those two apart.
initial_pagetable!({
    let mut blocks = [0; 512];
    (blocks[0], blocks[1]) = (0x0060_0000_0000_0401, 0x4000_0705);
    InitialPagetable(blocks)
});

pub struct Machine(LockedHeap);
// SAFETY: nothing else uses that RAM.
pub static MACHINE: LazyLock<Machine> = LazyLock::new(|| Machine(unsafe { LockedHeap::new(RAM as _, RAM_SIZE) }));

// SAFETY: the heap gives out each block once.
unsafe impl Pages for Machine {
    fn allocate(&self, layout: Layout) -> Option<NonNull<u8>> {
        self.0.lock().allocate_first_fit(layout).ok()
    }

    unsafe fn release(&self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the runtime returns what it took.
        unsafe { self.0.lock().deallocate(block, layout) }
    }
}

// SAFETY: there is one stack, and the clock advances.
unsafe impl Platform for Machine {
    fn memory_size(&self) -> usize {
        RAM_SIZE
    }

    fn stack_bounds(&self) -> Range<usize> {
        unsafe extern "C" {
            static boot_stack_begin: u8;
            static boot_stack_end: u8;
        }
        &raw const boot_stack_begin as usize..&raw const boot_stack_end as usize
    }

    fn monotonic_ns(&self) -> u64 {
        (u128::from(CNTVCT_EL0.get()) * 1_000_000_000 / u128::from(CNTFRQ_EL0.get())) as u64
    }

    fn write(&self, _: Stream, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| write_register(UART, byte.into()));
    }

    /// Enough to seed hash tables, and no more.
    fn fill_random(&self, buffer: &mut [u8]) {
        buffer.fill_with(|| (CNTVCT_EL0.get().wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8);
    }

    fn code_memory(&self) -> Option<&dyn CodeMemory> {
        Some(self)
    }
}

// SAFETY: all RAM is executable.
unsafe impl CodeMemory for Machine {
    fn reserve(&self, size: usize) -> Option<usize> {
        Some(self.allocate(Layout::from_size_align(size, PAGE_SIZE).ok()?)?.as_ptr() as usize)
    }

    unsafe fn release(&self, address: usize, size: usize) {
        // SAFETY: `reserve` took that block. The heap needs only its size.
        unsafe { Pages::release(self, NonNull::new_unchecked(address as _), Layout::array::<u8>(size).unwrap()) }
    }

    unsafe fn publish(&self, address: usize, words: &[u32]) {
        for (place, &word) in (address..).step_by(4).zip(words) {
            // SAFETY: the place is in a reservation.
            unsafe { asm!("str {1:w}, [{0}]; dc cvau, {0}; dsb ish; ic ivau, {0}", in(reg) place, in(reg) word) };
        }
        dsb(ISH);
        isb(SY);
    }
}

fn write_register(address: usize, value: u32) {
    // SAFETY: this file passes only devices' addresses.
    unsafe { (address as *mut u32).write_volatile(value) }
}

/// Interrupts a hundred times a second.
pub fn start_timer() {
    write_register(GIC_DISTRIBUTOR, 1);
    write_register(GIC_DISTRIBUTOR + 0x100, 1 << TIMER_INTERRUPT);
    write_register(GIC_CPU + 4, 0xFF);
    write_register(GIC_CPU, 1);
    CNTV_CTL_EL0.write(CNTV_CTL_EL0::ENABLE::SET);
    DAIF.modify(DAIF::I::Unmasked);
}

pub fn acknowledge_timer() {
    // SAFETY: it is the register that says which interrupt came.
    let interrupt = unsafe { ((GIC_CPU + 0xC) as *const u32).read_volatile() };
    CNTV_TVAL_EL0.set(CNTFRQ_EL0.get() / 100);
    write_register(GIC_CPU + 0x10, interrupt);
}

pub struct Console;

impl fmt::Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        MACHINE.write(Stream::Output, text.as_bytes());
        Ok(())
    }
}
