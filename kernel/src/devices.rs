//! The host functions beneath `Cilica.Devices`. Their declarations are in `pack/devices/Machine/Host.cs`.

use cilica_boards::Board;
use cilica_kernel::Machine;
use runtime_core::{Error, Runtime};

const LIBRARY: &str = "cilica";

pub fn define(runtime: &mut Runtime) -> Result<(), Error> {
    runtime.define(LIBRARY, "board", || Machine::NUMBER)?;
    runtime.define(LIBRARY, "map_registers", map_registers)?;
    runtime.define(LIBRARY, "wait_for_interrupt", wait_for_interrupt)
}

/// Every device is mapped already, at its physical address.
fn map_registers(address: u64, length: u64) -> u64 {
    let devices = Machine::DEVICES.start as u64..Machine::DEVICES.end as u64;
    if devices.contains(&address) && length <= devices.end - address { address } else { 0 }
}

fn wait_for_interrupt(id: i32, nanoseconds: i64) -> i32 {
    cilica_kernel::wait_for_interrupt(id as u32, nanoseconds.try_into().ok()).map_or(-1, i32::from)
}
