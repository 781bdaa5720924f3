//! The Raspberry Pi 4, as its stock firmware leaves it: in non-secure EL2, with no PSCI.

use crate::mailbox::{self, Message};
use crate::{
    Board, Facilities, Gic, Pl011, SerialPort, Waiting, Watchdog, genet::Genet, registers::Registers, sd::SdCard,
};
use aarch64_cpu::asm::{barrier, sev};
use alloc::boxed::Box;
use cilica_files::fat::BlockDevice;
use cilica_network::NetworkDevice;
use cilica_system::Errno;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};
use core::{arch::asm, ops::Range};

const fn device(base: usize) -> Registers {
    assert!(Pi4::DEVICES.start <= base && base < Pi4::DEVICES.end);
    // SAFETY: the kernel maps `DEVICES` before it uses the board.
    unsafe { Registers::at(base) }
}

const GPIO: Registers = device(0xFE20_0000);
const GPIO_PULLS: usize = 0xE4;
const INPUT: u32 = 0b000;
const ALTERNATE_0: u32 = 0b100;
const PULL_UP: u32 = 0b01;
const HEADER_UART_PINS: [usize; 2] = [14, 15];
const BLUETOOTH_UART_PINS: Range<usize> = 30..34;

const POWER: Watchdog = Watchdog(device(0xFE10_0000));

const RNG: Registers = device(0xFE10_4000);
const RNG_CONTROL: usize = 0x00;
const RNG_DATA: usize = 0x20;
const RNG_COUNT: usize = 0x24;
/// Bounds the wait for each random word, so that a dead generator cannot stop the boot.
const RNG_POLLS: usize = 1_000_000;

const EMMC2: Registers = device(0xFE34_0000);
const EMMC2_INTERRUPT: u32 = 158;

const GENET: Registers = device(0xFD58_0000);
const GENET_INTERRUPT: u32 = 189;

const MAILBOX: Registers = device(0xFE00_B880);

/// A cache line of its own in the kernel's image, which is mapped at its physical address in the first GiB.
#[repr(align(64))]
struct SharedWithFirmware([AtomicU32; 16]);

static MESSAGE: SharedWithFirmware = SharedWithFirmware([const { AtomicU32::new(0) }; _]);

pub struct Pi4;

impl Board for Pi4 {
    const NAME: &str = "pi4";
    const NUMBER: i32 = 2;
    const DEVICES: Range<usize> = 0xFC00_0000..0x1_0000_0000;
    const UART: Pl011 = Pl011 { registers: device(0xFE20_1000), clock_hz: 48_000_000 };
    const UART_INTERRUPT: u32 = 153;
    const GIC: Gic = Gic { distributor: device(0xFF84_1000), cpu_interface: device(0xFF84_2000) };
    const DEFAULT_CORES: usize = 4;
    const SPIN_TABLE: Option<Range<usize>> = Some(0xD8..0xF8);
    const WATCHDOG: Option<Watchdog> = Some(POWER);

    fn start_uart() {
        BLUETOOTH_UART_PINS.for_each(|pin| select_function(pin, INPUT));
        for pin in HEADER_UART_PINS {
            select_function(pin, ALTERNATE_0);
            // A receive line with no cable must rest high, or it reads noise.
            GPIO.modify(GPIO_PULLS, 0b11 << (2 * pin), PULL_UP << (2 * pin));
        }
        Self::UART.enable();
    }

    /// QEMU takes both out of the device tree that it is given.
    fn is_emulated(facilities: Facilities) -> bool {
        !facilities.has_rng200 && !facilities.has_genet
    }

    fn serial_port(facilities: Facilities, number: usize) -> Option<SerialPort> {
        ((2..=5).contains(&number) && !Self::is_emulated(facilities)).then(|| SerialPort {
            uart: Pl011 { registers: device(0xFE20_1000 + 0x200 * number), ..Self::UART },
            interrupt: Self::UART_INTERRUPT,
        })
    }

    fn raise_clock() -> Option<u32> {
        mailbox::raise_arm_clock(ask_firmware)
    }

    unsafe fn start_core(_facilities: Facilities, core: usize, entry: usize, spin_table: usize) -> bool {
        if core >= Self::DEFAULT_CORES {
            return false;
        }
        let word = (spin_table as *mut usize).wrapping_add(core);
        barrier::dsb(barrier::SY);
        // SAFETY: the caller mapped the table. The waiting core has no cache, so the word is cleaned to memory.
        unsafe {
            word.write_volatile(entry);
            asm!("dc civac, {}", in(reg) word, options(nostack));
        }
        barrier::dsb(barrier::SY);
        sev();
        true
    }

    fn add_entropy(facilities: Facilities, seed: &mut [u8; 32]) {
        if !facilities.has_rng200 {
            return;
        }
        RNG.modify(RNG_CONTROL, 1, 1);
        let mut mixed = *seed;
        for word in mixed.as_chunks_mut().0 {
            if !(0..RNG_POLLS).any(|_| RNG.read(RNG_COUNT) & 0xFF != 0) {
                return;
            }
            *word = (u32::from_ne_bytes(*word) ^ RNG.read(RNG_DATA)).to_ne_bytes();
        }
        *seed = mixed;
    }

    fn start_disk(waiting: &'static dyn Waiting) -> Result<Option<Box<dyn BlockDevice>>, Errno> {
        Ok(SdCard::start(EMMC2, EMMC2_INTERRUPT, waiting)?.map(|card| Box::new(card) as _))
    }

    fn start_network(facilities: Facilities, waiting: &'static dyn Waiting) -> Option<(Box<dyn NetworkDevice>, u32)> {
        // Where there is none, as under QEMU, reading its registers aborts.
        if !facilities.has_genet {
            return None;
        }
        let device = Genet::start(GENET, mailbox::ethernet_address(ask_firmware)?, waiting)?;
        Some((Box::new(device), GENET_INTERRUPT))
    }

    fn reset(_facilities: Facilities) {
        POWER.reset();
    }

    fn halt(_facilities: Facilities) {
        POWER.halt();
    }
}

/// The firmware sees no cache of ours, so the line leaves it before the request, and again before the answer is read.
fn ask_firmware(message: Message) -> Option<Message> {
    let flush = || {
        // SAFETY: the line is mapped, and memory keeps its contents.
        unsafe { asm!("dsb sy", "dc civac, {}", "dsb sy", in(reg) &MESSAGE, options(nostack, preserves_flags)) };
    };
    MESSAGE.0.iter().zip(message).for_each(|(place, word)| place.store(word, Relaxed));
    flush();
    mailbox::call(MAILBOX, &raw const MESSAGE as u32)?;
    flush();
    Some(core::array::from_fn(|index| MESSAGE.0[index].load(Relaxed)))
}

fn select_function(pin: usize, function: u32) {
    let shift = pin % 10 * 3;
    GPIO.modify(pin / 10 * 4, 0b111 << shift, function << shift);
}
