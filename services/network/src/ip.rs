//! Which way a packet leaves: by loopback, or by the link.

use crate::address::localhost;
use crate::errors::{ADDRESS_NOT_AVAILABLE, MESSAGE_TOO_LONG, NETWORK_UNREACHABLE, NO_BUFFERS};
use crate::link::{self, Link, Mac, Traffic};
use crate::packet::Outlet;
use alloc::collections::{BTreeMap, VecDeque};
use alloc::{vec, vec::Vec};
use cilica_system::Result;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

pub const LOOPBACK_MTU: usize = 65_535;
/// The rest of smoltcp's table is for the groups of neighbour discovery.
const MAX_GROUPS: usize = 20;

pub struct Ip<'a> {
    pub link: Option<Link<'a>>,
    /// Packets that this machine has sent to itself.
    pub looped: VecDeque<Vec<u8>>,
    pub looped_traffic: Traffic,
    /// Each multicast group, with the number of sockets in it.
    groups: BTreeMap<IpAddr, usize>,
}

impl<'a> Ip<'a> {
    pub fn new(link: Option<Link<'a>>) -> Self {
        Self { link, looped: VecDeque::new(), looped_traffic: Traffic::default(), groups: BTreeMap::new() }
    }

    pub fn is_local(&self, address: IpAddr) -> bool {
        address.is_loopback() || self.link.as_ref().is_some_and(|link| link.has_address(address))
    }

    pub fn is_broadcast(&self, address: IpAddr) -> bool {
        address == Ipv4Addr::BROADCAST || self.link.as_ref().is_some_and(|link| link.is_broadcast(address))
    }

    /// Whether it names one machine.
    pub fn is_unicast(&self, address: IpAddr) -> bool {
        !address.is_unspecified() && !address.is_multicast() && !self.is_broadcast(address)
    }

    pub fn is_for_us(&self, address: IpAddr) -> bool {
        self.is_local(address)
            || self.is_broadcast(address)
            || self.groups.contains_key(&address)
            || address == Ipv4Addr::new(224, 0, 0, 1)
            || address == Ipv6Addr::new(0xFF02, 0, 0, 0, 0, 0, 0, 1)
    }

    /// The address to send from. `bound` is the socket's own, which may be unspecified.
    pub fn source_for(&mut self, destination: IpAddr, bound: IpAddr) -> Result<IpAddr> {
        let fallback = localhost(destination.is_ipv6());
        let is_unicast = self.is_unicast(destination);
        let routed = match self.link.as_mut() {
            _ if destination.is_loopback() => fallback,
            Some(link) if link.has_address(destination) => destination,
            Some(link) => link.source_for(destination).ok_or(NETWORK_UNREACHABLE)?,
            None if !is_unicast => fallback,
            None => return Err(NETWORK_UNREACHABLE),
        };
        if !self.is_unicast(bound) {
            return Ok(routed);
        }
        let stays_inside = self.is_local(destination) || !is_unicast;
        let is_usable = bound.is_ipv4() == destination.is_ipv4() && (stays_inside || !bound.is_loopback());
        if is_usable { Ok(bound) } else { Err(NETWORK_UNREACHABLE) }
    }

    /// Fails unless a packet with this much after its header can be sent.
    pub fn check_length(&self, destination: IpAddr, length: usize, may_fragment: bool) -> Result<()> {
        let most = match destination {
            IpAddr::V6(_) if self.is_local(destination) => LOOPBACK_MTU,
            IpAddr::V6(_) => link::MTU - 40,
            _ if self.is_local(destination) => LOOPBACK_MTU - 20,
            _ if may_fragment => link::MAX_PACKET - 20,
            _ => link::MTU - 20,
        };
        if length <= most { Ok(()) } else { Err(MESSAGE_TOO_LONG) }
    }

    pub fn send(&mut self, destination: IpAddr, packet: Vec<u8>, now: u64) {
        if self.is_local(destination) {
            self.loop_back(packet);
        } else if let Some(link) = &mut self.link {
            link.send(packet, now);
        }
    }

    pub fn loop_back(&mut self, packet: Vec<u8>) {
        self.looped_traffic.count(packet.len());
        self.looped.push_back(packet);
    }

    pub fn join(&mut self, group: IpAddr, now: u64) -> Result<()> {
        let is_new = !self.groups.contains_key(&group);
        if is_new
            && (self.groups.len() == MAX_GROUPS
                || self.link.as_mut().is_some_and(|link| !link.set_membership(group, true, now)))
        {
            return Err(NO_BUFFERS);
        }
        *self.groups.entry(group).or_default() += 1;
        Ok(())
    }

    pub fn leave(&mut self, group: IpAddr, now: u64) -> Result<()> {
        let members = self.groups.get_mut(&group).ok_or(ADDRESS_NOT_AVAILABLE)?;
        *members -= 1;
        if *members == 0 {
            self.groups.remove(&group);
            self.link.iter_mut().for_each(|link| _ = link.set_membership(group, false, now));
        }
        Ok(())
    }
}

/// The way to one TCP peer.
pub struct Route<'r, 'a> {
    pub ip: &'r mut Ip<'a>,
    pub peer: IpAddr,
    pub is_local: bool,
    /// The neighbour that has just passed on a segment of the peer's. An answer that goes back by it needs no ARP, which
    /// a flood from false addresses would otherwise use up.
    pub last_hop: Option<Mac>,
    pub now: u64,
    /// The device had no room for a packet.
    pub was_full: bool,
}

impl Outlet for Route<'_, '_> {
    fn has_room(&mut self) -> bool {
        self.was_full = !self.is_local && self.ip.link.as_mut().is_some_and(|link| !link.port.has_room());
        !self.was_full
    }

    fn send(&mut self, length: usize, fill: &mut dyn FnMut(&mut [u8])) {
        if let (Some(neighbour), Some(link)) = (self.last_hop, &mut self.ip.link) {
            return link.send_to(neighbour, self.peer, length, fill);
        }
        let mut packet = vec![0; length];
        fill(&mut packet);
        match &mut self.ip.link {
            Some(link) if !self.is_local => link.send(packet, self.now),
            _ => self.ip.loop_back(packet),
        }
    }
}
