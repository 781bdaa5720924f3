//! QEMU's `virt` machine.

use crate::{Board, Conduit, Facilities, Gic, Pl011, SerialPort, Waiting, registers::Registers, virtio};
use alloc::boxed::Box;
use cilica_files::fat::BlockDevice;
use cilica_network::NetworkDevice;
use cilica_system::Errno;
use core::{arch::asm, ops::Range};

const PSCI_CPU_ON: usize = 0xC400_0003;
const PSCI_SYSTEM_OFF: usize = 0x8400_0008;
const PSCI_SYSTEM_RESET: usize = 0x8400_0009;

const fn device(base: usize) -> Registers {
    assert!(Virt::DEVICES.start <= base && base < Virt::DEVICES.end);
    // SAFETY: the kernel maps `DEVICES` before it uses the board.
    unsafe { Registers::at(base) }
}

const REAL_TIME_CLOCK: Registers = device(0x0901_0000);

pub struct Virt;

impl Board for Virt {
    const NAME: &str = "virt";
    const NUMBER: i32 = 1;
    const DEVICES: Range<usize> = 0x0800_0000..0x0A20_0000;
    const UART: Pl011 = Pl011 { registers: device(0x0900_0000), clock_hz: 24_000_000 };
    const UART_INTERRUPT: u32 = 33;
    const GIC: Gic = Gic { distributor: device(0x0800_0000), cpu_interface: device(0x0801_0000) };
    const DEFAULT_CORES: usize = 1;
    const SPIN_TABLE: Option<Range<usize>> = None;

    fn start_uart() {
        Self::UART.enable();
    }

    fn serial_port(facilities: Facilities, number: usize) -> Option<SerialPort> {
        let uart = Pl011 { registers: device(0x0904_0000), ..Self::UART };
        (number == 1 && facilities.pl011_count > 1).then_some(SerialPort { uart, interrupt: 40 })
    }

    unsafe fn start_core(facilities: Facilities, core: usize, entry: usize, _spin_table: usize) -> bool {
        // SAFETY: the caller vouches for the entry point.
        unsafe { psci(facilities, PSCI_CPU_ON, core, entry) == Some(0) }
    }

    fn add_entropy(_facilities: Facilities, seed: &mut [u8; 32]) {
        virtio::entropy().inspect(|bytes| seed.iter_mut().zip(bytes).for_each(|(own, byte)| *own ^= byte));
    }

    fn start_disk(waiting: &'static dyn Waiting) -> Result<Option<Box<dyn BlockDevice>>, Errno> {
        Ok(virtio::Disk::start(waiting)?.map(|disk| Box::new(disk) as _))
    }

    fn start_network(_facilities: Facilities, _waiting: &'static dyn Waiting) -> Option<(Box<dyn NetworkDevice>, u32)> {
        virtio::Network::start().map(|(device, interrupt)| (Box::new(device) as _, interrupt))
    }

    fn utc_seconds() -> Option<u64> {
        Some(REAL_TIME_CLOCK.read(0).into())
    }

    fn reset(facilities: Facilities) {
        // SAFETY: nothing runs after a reset.
        unsafe { psci(facilities, PSCI_SYSTEM_RESET, 0, 0) };
    }

    fn halt(facilities: Facilities) {
        // SAFETY: nothing runs after the power is off.
        unsafe { psci(facilities, PSCI_SYSTEM_OFF, 0, 0) };
    }
}

/// # Safety
/// What the firmware does for these arguments is sound.
unsafe fn psci(facilities: Facilities, function: usize, first: usize, second: usize) -> Option<usize> {
    let mut result = function;
    macro_rules! call {
        ($instruction:literal) => {
            asm!("dsb sy", $instruction, inout("x0") result, in("x1") first, in("x2") second, clobber_abi("C"))
        };
    }
    // SAFETY: the firmware keeps the C calling convention, and the caller vouches for the rest.
    unsafe {
        match facilities.psci? {
            Conduit::Hvc => call!("hvc #0"),
            // The assembler knows `smc` only on targets that have EL3.
            Conduit::Smc => call!(".inst 0xD4000003"),
        }
    }
    Some(result)
}
