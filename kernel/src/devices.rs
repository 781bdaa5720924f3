//! The host functions beneath `Cilica.Devices`. Their declarations are in `pack/devices/Machine/Host.cs`.

use cilica_boards::Board;
use cilica_kernel::Machine;
use runtime_core::{Error, Runtime};

const LIBRARY: &str = "cilica";
/// Bounds the time for which interrupts are masked.
const MAX_WRITES: usize = 16;

pub fn define(runtime: &mut Runtime) -> Result<(), Error> {
    runtime.define(LIBRARY, "board", || Machine::NUMBER)?;
    runtime.define(LIBRARY, "is_emulated", || cilica_kernel::facilities().is_some_and(Machine::is_emulated))?;
    runtime.define(LIBRARY, "map_registers", map_registers)?;
    runtime.define(LIBRARY, "write_registers", write_registers)?;
    runtime.define(LIBRARY, "wait_for_interrupt", wait_for_interrupt)
}

/// Every device is mapped already, at its physical address.
fn map_registers(address: u64, length: u64) -> u64 {
    let devices = Machine::DEVICES.start as u64..Machine::DEVICES.end as u64;
    if devices.contains(&address) && length <= devices.end - address { address } else { 0 }
}

/// Writes each pair's value at its offset, with nothing between the writes. Returns false, having written none, if one
/// is at no register or there are too many.
fn write_registers(start: u64, writes: &[[u32; 2]]) -> bool {
    let address = |offset: u32| start.wrapping_add(offset.into());
    let is_register = |address: u64| address.is_multiple_of(4) && map_registers(address, 4) != 0;
    if writes.len() > MAX_WRITES || !writes.iter().all(|&[offset, _]| is_register(address(offset))) {
        return false;
    }
    cilica_kernel::without_interrupts(|| {
        for &[offset, value] in writes {
            // SAFETY: the address is a mapped register's, which the program may write in any case.
            unsafe { (address(offset) as *mut u32).write_volatile(value) };
        }
    });
    true
}

fn wait_for_interrupt(id: i32, nanoseconds: i64) -> i32 {
    cilica_kernel::wait_for_interrupt(id as u32, nanoseconds.try_into().ok()).map_or(-1, i32::from)
}
