//! From the firmware to the first thread, on every core.

use crate::arch::{self, Machine, clock, power, random, symbol};
use crate::diagnostics::fatal::die;
use crate::memory::page_table::{self, Access};
use crate::memory::{self, FirmwareView, Stack};
use crate::program::{self, Main, Settings};
use crate::sched::{self, core_count, interrupts};
use crate::{console, vectors};
use cilica_boards::{Board, Description, Facilities, MAX_CORES};
use core::arch::global_asm;
use core::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// The MMU, both caches, and execute-never for whatever is writable. The stack alignment check stays off: QEMU ignores it,
/// so it could only fault on hardware where no test had.
const SCTLR: u64 = 0x30D0_0800 | 1 | 1 << 2 | 1 << 12 | 1 << 19;

global_asm!(
    include_str!("boot.s"),
    SCTLR = const SCTLR,
    MAIR = const page_table::MAIR,
    TCR = const page_table::TCR,
    TABLE = const page_table::TABLE_OR_PAGE,
    CODE_PAGE = const Access::Code.page_bits(),
    READ_ONLY_PAGE = const Access::ReadOnly.page_bits(),
    DATA_PAGE = const Access::Data.page_bits(),
    EXCEPTION_STACKS = sym EXCEPTION_STACKS,
    other_core_main = sym other_core_main,
);

const EXCEPTION_STACK_SIZE: usize = 16 * 1024;

/// The top of each core's stack for start-up and exceptions.
static EXCEPTION_STACKS: [AtomicUsize; MAX_CORES] = [const { AtomicUsize::new(0) }; MAX_CORES];

/// Starts the kernel, which runs `main` on a thread of its own for each program.
///
/// # Safety
/// Only `kernel_main` calls this, with the address that the firmware passed.
pub unsafe fn boot(firmware_data: usize, main: Main) -> ! {
    memory::map_devices(Machine::DEVICES);
    Machine::start_uart();
    console::kept::with(|kept| kept.validate());

    // SAFETY: the firmware put its description in RAM, and the first view ends before the second begins.
    let source = unsafe {
        let header = FirmwareView::new(firmware_data..firmware_data + 8, Access::ReadOnly);
        let length = header.bytes().first_chunk().copied().and_then(Description::length);
        drop(header);
        FirmwareView::new(firmware_data..firmware_data + length.unwrap_or(8), Access::ReadOnly)
    };
    let Some(description) = Description::parse(source.bytes()) else {
        die(format_args!("The firmware passed no usable device tree at {firmware_data:#x}."));
    };
    // SAFETY: this is the only call, with the firmware's own description.
    let Some((image, source_pages)) = (unsafe { memory::init(&description, &source) }) else {
        die(format_args!("The machine has too little memory: {:#x?}.", description.memory));
    };

    let settings = Settings::read(description.command_line);
    if settings.kernel.framed {
        console::start_framing();
    }
    console::log::set_level(settings.kernel.log);
    if let Some(hertz) = Machine::raise_clock() {
        defmt::debug!("the cores run at {=u32} MHz", hertz / 1_000_000);
    }
    power::configure(settings.kernel, description.facilities);
    random::seed(description.seed, description.facilities);

    let (facilities, cores) = (description.facilities, description.cores.unwrap_or(Machine::DEFAULT_CORES));
    drop(description);
    drop((source, source_pages));
    start_cores(facilities, cores.min(MAX_CORES), settings.kernel.cores.unwrap_or(MAX_CORES));

    let free = memory::free_bytes() as u64;
    defmt::debug!(
        "booted {=str} in {=u64} ns: {=usize} cores, {=u64} bytes free",
        Machine::NAME,
        clock::now(),
        core_count(),
        free
    );
    program::start_supervisor(main, image, settings);
    run_threads(0)
}

/// Starts even the cores that are not wanted, because they wait for that in a loop that is not as cheap as ours.
fn start_cores(facilities: Facilities, present: usize, wanted: usize) {
    for top in &EXCEPTION_STACKS[..present.max(1)] {
        let stack = Stack::new(EXCEPTION_STACK_SIZE).expect("there is no memory for an exception stack");
        top.store(stack.bounds().end, SeqCst);
        core::mem::forget(stack);
    }
    sched::set_core_count(present.clamp(1, wanted));

    // SAFETY: the board says that this is RAM, and no other view is open.
    let spin_table = Machine::SPIN_TABLE.map(|table| unsafe { FirmwareView::new(table, Access::Data) });
    let spin_table = spin_table.as_ref().map_or(0, FirmwareView::address);
    // SAFETY: `other_core` expects its MMU to be off, and the table is mapped.
    let refused =
        (1..present).find(|&core| !unsafe { Machine::start_core(facilities, core, symbol!(other_core), spin_table) });
    if let Some(core) = refused {
        defmt::warn!("the firmware did not start core {=usize}", core);
        sched::set_core_count(core.min(core_count()));
    }
}

extern "C" fn other_core_main(core: usize) -> ! {
    if core >= core_count() {
        arch::stop_core();
    }
    run_threads(core)
}

fn run_threads(core: usize) -> ! {
    interrupts::start_on_this_core();
    // SAFETY: the stack is this core's own, and is never freed.
    unsafe { vectors::enter_scheduler(EXCEPTION_STACKS[core].load(SeqCst)) }
}
