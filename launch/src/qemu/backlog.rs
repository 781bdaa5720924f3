//! QEMU listens on a published port with a backlog of one, so a burst of connections would wait for seconds.

use rustix::io::{Errno, Result};
use rustix::net::sockopt::{socket_acceptconn, socket_domain};
use rustix::net::{AddressFamily, listen};
use rustix::process::{Pid, PidfdFlags, PidfdGetfdFlags, pidfd_getfd, pidfd_open};
use std::os::fd::OwnedFd;
use std::process::Child;
use std::time::Duration;

const BACKLOG: i32 = 4096;
/// QEMU opens its sockets among its first few dozen files.
const DESCRIPTORS: std::ops::Range<i32> = 3..128;
const ATTEMPTS: u32 = 1000;

/// Waits until QEMU listens on this many sockets, and listens again on each, which only changes its backlog. That needs
/// the permission to trace a child.
pub fn lengthen(qemu: &Child, count: usize) -> Result<()> {
    let process = pidfd_open(Pid::from_child(qemu), PidfdFlags::empty())?;
    for _ in 0..ATTEMPTS {
        // This fails once QEMU has ended, and without the permission.
        drop(pidfd_getfd(&process, 0, PidfdGetfdFlags::empty())?);
        let copies = DESCRIPTORS.filter_map(|number| pidfd_getfd(&process, number, PidfdGetfdFlags::empty()).ok());
        let is_published = |socket: &OwnedFd| {
            socket_acceptconn(socket) == Ok(true) && socket_domain(socket) == Ok(AddressFamily::INET)
        };
        let listeners: Vec<_> = copies.filter(is_published).collect();
        if listeners.len() >= count {
            return listeners.iter().try_for_each(|socket| listen(socket, BACKLOG));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Err(Errno::TIMEDOUT)
}
