//! Sockets for a Cilica runtime: TCP, UDP and ICMP over IPv4 and IPv6, on loopback and on one Ethernet device.
//!
//! ```no_run
//! use cilica_network::{Network, NetworkDevice, Settings};
//! use cilica_system::System;
//! use runtime_core::{Error, Options, Platform, Runtime};
//!
//! fn run(platform: &dyn Platform, image: &[u8], device: &mut dyn NetworkDevice) -> Result<i32, Error> {
//!     let system = System::new(platform);
//!     let network = Network::new(&system, Settings::default(), Some(device));
//!     std::thread::scope(|scope| {
//!         // A host whose device has an interrupt ends this wait when it comes.
//!         scope.spawn(|| network.run(|timeout_ns| _ = system.sleep(timeout_ns.min(Some(1_000_000))), |_date| {}));
//!         let status = Runtime::scope(platform, Options::default(), image, |runtime| {
//!             system.add_to(runtime)?;
//!             network.add_to(runtime)?;
//!             Ok(runtime.run_main(&[]))
//!         });
//!         network.close();
//!         status
//!     })
//! }
//! ```
//!
//! Sequence numbers, ports and the ids of DNS come from the platform's random numbers, so those must be unpredictable.
//!
//! smoltcp supplies the packet formats, TCP, ARP, neighbour discovery, multicast reports, fragments and DHCP. It looks
//! at every socket of a set for each packet, so each connection has a set of its own, and this crate finds the right one.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod address;
mod calls;
mod connection;
mod datagrams;
mod device;
mod dns;
mod errors;
mod icmp;
mod ip;
mod link;
mod options;
mod packet;
mod service;
mod settings;
mod sntp;
mod sockets;
mod stack;
mod streams;
#[cfg(test)]
mod tests;

pub use device::{MAX_FRAME, NetworkDevice};
pub use service::Network;
pub use settings::Settings;

/// In nanoseconds, as every time here is.
const SECOND: u64 = 1_000_000_000;
const MILLISECOND: u64 = SECOND / 1000;
