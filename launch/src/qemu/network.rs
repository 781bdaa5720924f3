//! The emulated machine's network: none, unless the user asks for one.

use crate::error::refusal;
use crate::options::{Board, RunOptions};
use anyhow::Result;
use clap::Args;
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;

/// What QEMU's DHCP server gives the guest, and so where published ports lead.
const GUEST_ADDRESS: &str = "10.0.2.15";

#[derive(Args, Clone, Default)]
pub struct Network {
    /// Forward a TCP port of 127.0.0.1 to the guest, and let nothing out; repeatable
    #[arg(long, value_name = "HOST_PORT:GUEST_PORT", value_parser = published_port)]
    pub publish: Vec<PublishedPort>,
    /// Let the guest reach whatever this machine can
    #[arg(long)]
    pub net: bool,
    /// For tests: a command that gets each connection to [`Network::RELAYED`] as its standard input and output.
    #[doc(hidden)]
    #[arg(skip)]
    pub relay: Option<String>,
    /// For tests: the guest's cable, in place of QEMU's network. Each frame follows its length, of 4 big-endian bytes.
    #[cfg(unix)]
    #[doc(hidden)]
    #[arg(skip)]
    pub cable: Option<std::sync::Arc<std::os::unix::net::UnixStream>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublishedPort {
    pub host: u16,
    pub guest: u16,
}

fn published_port(text: &str) -> Result<PublishedPort, &'static str> {
    let port = |text: &str| text.parse().ok().filter(|&port| port != 0);
    let ports = text.split_once(':').and_then(|(host, guest)| port(host).zip(port(guest)));
    let (host, guest) = ports.ok_or("expected two ports from 1 to 65535, such as 8080:80")?;
    Ok(PublishedPort { host, guest })
}

impl Network {
    #[doc(hidden)]
    pub const RELAYED: &str = "10.0.2.100:80";
    /// The device's name in QEMU's monitor.
    #[doc(hidden)]
    pub const DEVICE: &str = "nic";

    pub(super) fn has_device(&self) -> bool {
        #[cfg(unix)]
        if self.cable.is_some() {
            return true;
        }
        self.net || !self.publish.is_empty() || self.relay.is_some()
    }

    pub(super) fn check(&self, board: Board, options: &RunOptions) -> Result<()> {
        if self.has_device() && board == Board::Pi4 {
            return Err(refusal("QEMU's Pi 4 has no Ethernet controller: --publish and --net need --board virt"));
        }
        let fixed = options.runtime.iter().rev().find_map(|option| option.strip_prefix("net.address="));
        let fixed = fixed.and_then(|text| text.split('/').next()).filter(|text| text.parse::<Ipv4Addr>().is_ok());
        if let Some(other) = fixed.filter(|&address| address != GUEST_ADDRESS && !self.publish.is_empty()) {
            return Err(refusal(format!("--publish forwards to {GUEST_ADDRESS}, but net.address is {other}")));
        }
        for (index, &PublishedPort { host, .. }) in self.publish.iter().enumerate() {
            if self.publish[..index].iter().any(|earlier| earlier.host == host) {
                return Err(refusal(format!("--publish names port {host} of this machine twice")));
            }
        }
        for &PublishedPort { host, guest } in &self.publish {
            TcpListener::bind((Ipv4Addr::LOCALHOST, host)).map_err(|error| {
                refusal(format!("--publish {host}:{guest}: port {host} of 127.0.0.1 cannot be had: {error}"))
            })?;
        }
        Ok(())
    }

    /// Tells the kernel the published ports, so that it can point out a server which they do not reach.
    pub(super) fn kernel_option(&self) -> Option<String> {
        let ports: Vec<_> = self.publish.iter().map(|port| port.guest.to_string()).collect();
        (!ports.is_empty()).then(|| format!("net.published={}", ports.join(",")))
    }

    pub(super) fn attach(&self, qemu: &mut Command) {
        if !self.has_device() {
            qemu.args(["-nic", "none"]);
            return;
        }
        let backend = self.plug_cable(qemu).unwrap_or_else(|| self.user_backend());
        qemu.args(["-netdev", &backend, "-device", &format!("virtio-net-device,netdev=net,id={}", Self::DEVICE)]);
    }

    fn user_backend(&self) -> String {
        let mut backend = format!("user,id=net,restrict={}", if self.net { "off" } else { "on" });
        for PublishedPort { host, guest } in &self.publish {
            backend += &format!(",hostfwd=tcp:127.0.0.1:{host}-{GUEST_ADDRESS}:{guest}");
        }
        if let Some(command) = &self.relay {
            backend += &format!(",guestfwd=tcp:{}-cmd:{}", Self::RELAYED, command.replace(',', ",,"));
        }
        backend
    }

    #[cfg(unix)]
    fn plug_cable(&self, qemu: &mut Command) -> Option<String> {
        use std::os::{fd::AsRawFd, unix::process::CommandExt};
        let cable = self.cable.clone()?;
        let backend = format!("socket,id=net,fd={}", cable.as_raw_fd());
        // SAFETY: the descriptor is open, and clearing its flags only lets it outlast `exec`.
        let inherit = move || match unsafe { libc::fcntl(cable.as_raw_fd(), libc::F_SETFD, 0) } {
            0 => Ok(()),
            _ => Err(std::io::Error::last_os_error()),
        };
        // SAFETY: the closure takes no lock and allocates nothing.
        unsafe { qemu.pre_exec(inherit) };
        Some(backend)
    }

    #[cfg(not(unix))]
    fn plug_cable(&self, _qemu: &mut Command) -> Option<String> {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::qemu::Run;
    use clap::Parser;

    fn run(words: &str) -> Run {
        Run::try_parse_from(words.split_whitespace()).unwrap()
    }

    fn arguments(words: &str) -> String {
        let mut qemu = Command::new("qemu");
        run(words).machine.network.attach(&mut qemu);
        crate::process::show(&qemu)
    }

    fn complaint(words: &str) -> String {
        let run = run(words);
        run.machine.network.check(run.machine.board, &run.options).unwrap_err().to_string()
    }

    #[test]
    fn only_net_lets_the_guest_out() {
        assert_eq!(arguments(""), "qemu -nic none");
        let published = arguments("--publish 8080:80 --publish 8443:443");
        let forwards = "hostfwd=tcp:127.0.0.1:8080-10.0.2.15:80,hostfwd=tcp:127.0.0.1:8443-10.0.2.15:443";
        assert!(published.contains(&format!("restrict=on,{forwards}")), "{published}");
        assert!(arguments("--net").contains("restrict=off"));
    }

    #[test]
    fn the_kernel_learns_the_guest_ports() {
        let option = |words| run(words).machine.network.kernel_option();
        assert_eq!(option("--publish 1:80 --publish 2:443").as_deref(), Some("net.published=80,443"));
        assert_eq!(option("--net"), None);
    }

    #[test]
    fn bad_ports_are_refused() {
        for text in ["80", "0:80", "80:0", "65536:80", "a:b", "0.0.0.0:80:80", ""] {
            assert!(published_port(text).is_err(), "{text}");
        }
        let taken = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = taken.local_addr().unwrap().port();
        assert!(complaint(&format!("--publish {port}:80")).contains(&format!("port {port} of 127.0.0.1")));
        assert!(complaint(&format!("--publish {port}:80 --publish {port}:81")).contains("twice"));
        assert!(complaint(&format!("--publish {port}:80 -X net.address=10.0.2.9/24")).contains("10.0.2.15"));
        assert!(complaint("--board pi4 --net").contains("--board virt"));
    }
}
