//! The public members of `Cilica.Devices`, as stock .NET's reflection sees them.

use crate::support::*;

#[test]
fn every_member_is_still_there_as_it_was() {
    let mut command = TOOLCHAIN.stock_command(super::file("list_members.cs")).unwrap();
    let present = succeeded(command.arg(TOOLCHAIN.devices_assembly().unwrap()).output().unwrap());
    let released = include_str!("devices.txt").lines();
    let lost: Vec<_> = released.filter(|&member| !present.lines().any(|line| line == member)).collect();
    assert!(lost.is_empty(), "these have gone or changed:\n{}", lost.join("\n"));
}
