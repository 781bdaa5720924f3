//! The Ethernet interface: its addresses, its neighbours and its DHCP lease.

mod sending;

use crate::packet::{Capabilities, Exchange, Outlet, Packet};
use crate::{MAX_FRAME, NetworkDevice, SECOND, Settings};
use alloc::{boxed::Box, collections::VecDeque, vec, vec::Vec};
use cilica_system::System;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use smoltcp::iface::{Config, Interface, SocketHandle, SocketSet};
use smoltcp::phy::{ChecksumCapabilities, Medium};
use smoltcp::socket::{dhcpv4, raw};
use smoltcp::time::{Duration, Instant};
use smoltcp::wire::{
    DhcpPacket, ETHERNET_HEADER_LEN as HEADER, EthernetAddress, EthernetFrame, EthernetProtocol, Icmpv6Message,
    Icmpv6Packet, IpCidr, IpProtocol, Ipv6Cidr, NdiscRepr,
};

pub const MTU: usize = MAX_FRAME - HEADER;
/// The longest IPv4 packet that is sent, in fragments.
pub const MAX_PACKET: usize = smoltcp::config::FRAGMENTATION_BUFFER_SIZE;
const DHCP_PORTS: (u16, u16) = (67, 68);
/// How long after a request to renew the lease an answer is taken.
const DHCP_PATIENCE: u64 = 10 * SECOND;
const TIME_SERVERS: u8 = 42;
/// The mask, the router, and the name and time servers.
const WANTED_OPTIONS: &[u8] = &[1, 3, 6, TIME_SERVERS];

pub type Mac = EthernetAddress;

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub packets: u64,
    pub bytes: u64,
}

impl Traffic {
    pub fn count(&mut self, length: usize) {
        self.packets += 1;
        self.bytes += length as u64;
    }
}

/// What DHCP gave, beside the address.
#[derive(Default)]
pub struct Lease {
    pub server: Option<IpAddr>,
    pub name_servers: Vec<IpAddr>,
    pub time_server: Option<IpAddr>,
    /// Until when an answer from the server is expected.
    renewing_until: u64,
}

pub struct Port<'a> {
    pub device: &'a mut dyn NetworkDevice,
    pub mac: Mac,
    pub is_up: bool,
    pub sent: Traffic,
    pub received: Traffic,
    frame: Box<[u8; MAX_FRAME]>,
}

impl Outlet for Port<'_> {
    fn has_room(&mut self) -> bool {
        !self.is_up || self.device.can_transmit()
    }

    fn send(&mut self, length: usize, fill: &mut dyn FnMut(&mut [u8])) {
        let frame = &mut self.frame[..length];
        fill(frame);
        if self.is_up {
            self.sent.count(length);
            self.device.transmit(frame);
        }
    }
}

pub struct Link<'a> {
    pub port: Port<'a>,
    pub lease: Lease,
    interface: Box<Interface>,
    /// Holds the DHCP client, if there is one.
    clients: SocketSet<'static>,
    dhcp: Option<SocketHandle>,
    sender: (SocketSet<'static>, SocketHandle),
    /// Packets that could not leave yet, each after the time at which it is given up.
    held: VecDeque<(u64, Vec<u8>)>,
    /// The neighbours whose addresses were asked for in the last second, and when.
    asked: Vec<(IpAddr, u64)>,
    has_fixed_gateway: bool,
}

/// What a frame turned out to be.
pub enum Arrival<'f> {
    Packet(Packet<'f>, Mac),
    Reassembled(Vec<u8>),
    Handled,
}

fn instant(now: u64) -> Instant {
    Instant::from_micros((now / 1000) as i64)
}

fn raw_socket(receive: usize, send: usize) -> (SocketSet<'static>, SocketHandle) {
    let buffer = |size| raw::PacketBuffer::new(vec![raw::PacketMetadata::EMPTY; 2], vec![0; size]);
    let mut set = SocketSet::new(Vec::with_capacity(1));
    let handle = set.add(raw::Socket::new(None, None, buffer(receive), buffer(send)));
    (set, handle)
}

impl<'a> Link<'a> {
    pub fn new(device: &'a mut dyn NetworkDevice, settings: &Settings, seed: u64, now: u64) -> Self {
        let mut mac = EthernetAddress(device.address());
        mac.0[0] &= !1;
        let mut config = Config::new(mac.into());
        (config.random_seed, config.slaac) = (seed, true);
        let checksums = ChecksumCapabilities::default();
        let mut capabilities = Capabilities { medium: Medium::Ethernet, mtu: MAX_FRAME, checksums };
        let mut interface = Box::new(Interface::new(config, &mut capabilities, instant(now)));
        let prefix = Ipv6Cidr::new(Ipv6Addr::new(0xFE80, 0, 0, 0, 0, 0, 0, 0), 64);
        let link_local = Ipv6Cidr::from_link_prefix(&prefix, mac.into()).map(IpCidr::Ipv6);
        interface.update_ip_addrs(|addresses| addresses.extend(settings.addresses.iter().copied().chain(link_local)));
        for gateway in &settings.gateways {
            _ = match *gateway {
                IpAddr::V4(gateway) => interface.routes_mut().add_default_ipv4_route(gateway),
                IpAddr::V6(gateway) => interface.routes_mut().add_default_ipv6_route(gateway),
            };
        }
        let mut clients = SocketSet::new(Vec::with_capacity(1));
        let dhcp = interface.ipv4_addr().is_none().then(|| {
            let mut client = dhcpv4::Socket::new();
            let mut retries = client.get_retry_config();
            retries.discover_timeout = Duration::from_secs(2);
            retries.initial_request_timeout = Duration::from_secs(1);
            client.set_retry_config(retries);
            client.set_parameter_request_list(WANTED_OPTIONS);
            clients.add(client)
        });
        let (sent, received, frame) = (Traffic::default(), Traffic::default(), Box::new([0; MAX_FRAME]));
        Self {
            port: Port { device, mac, is_up: false, sent, received, frame },
            lease: Lease::default(),
            interface,
            clients,
            dhcp,
            sender: raw_socket(0, MAX_PACKET),
            held: VecDeque::new(),
            asked: Vec::new(),
            has_fixed_gateway: settings.gateways.iter().any(IpAddr::is_ipv4),
        }
    }

    pub fn addresses(&self) -> &[IpCidr] {
        self.interface.ip_addrs()
    }

    pub fn ipv4(&self) -> Option<Ipv4Addr> {
        self.interface.ipv4_addr()
    }

    pub fn gateways(&mut self) -> Vec<IpAddr> {
        let mut gateways = Vec::new();
        self.interface
            .routes_mut()
            .update(|routes| gateways.extend(routes.iter().map(|it| IpAddr::from(it.via_router))));
        gateways
    }

    pub fn has_address(&self, address: IpAddr) -> bool {
        self.interface.has_ip_addr(address)
    }

    pub fn is_broadcast(&self, address: IpAddr) -> bool {
        let is_ours =
            |network: &IpCidr| matches!(network, IpCidr::Ipv4(it) if it.broadcast().is_some_and(|all| all == address));
        address == Ipv4Addr::BROADCAST || self.addresses().iter().any(is_ours)
    }

    /// Nothing, if there is no route.
    pub fn source_for(&mut self, destination: IpAddr) -> Option<IpAddr> {
        let is_near = destination.is_multicast()
            || destination == Ipv4Addr::BROADCAST
            || self.addresses().iter().any(|network| network.contains_addr(&destination.into()));
        let is_routed = is_near || self.gateways().iter().any(|gateway| gateway.is_ipv4() == destination.is_ipv4());
        let source = IpAddr::from(self.interface.get_source_address(&destination.into()).filter(|_| is_routed)?);
        (is_near || !matches!(source, IpAddr::V6(it) if it.is_unicast_link_local())).then_some(source)
    }

    /// Whether there was room to join.
    pub fn set_membership(&mut self, group: IpAddr, is_member: bool, now: u64) -> bool {
        let result = match is_member {
            true => self.interface.join_multicast_group(group),
            false => self.interface.leave_multicast_group(group),
        };
        self.maintain(None, now);
        result.is_ok()
    }

    /// Looks at the cable. The one that is put back may lead to another network, so DHCP starts again.
    pub fn check_cable(&mut self) {
        let was_up = core::mem::replace(&mut self.port.is_up, self.port.device.is_link_up());
        if let Some(dhcp) = self.dhcp.filter(|_| self.port.is_up && !was_up) {
            self.clients.get_mut::<dhcpv4::Socket>(dhcp).reset();
        }
    }

    /// Takes a frame that is about the link itself, if one has come, and sends what is due.
    pub fn maintain(&mut self, frame: Option<&[u8]>, now: u64) {
        if !self.port.is_up {
            return;
        }
        let mut exchange = Exchange { incoming: frame, outlet: &mut self.port };
        self.interface.poll_ingress_single(instant(now), &mut exchange, &mut self.clients);
        self.interface.poll_maintenance(instant(now));
        let sent = self.port.sent.packets;
        let mut exchange = Exchange { incoming: None, outlet: &mut self.port };
        self.interface.poll_egress(instant(now), &mut exchange, &mut self.clients);
        // smoltcp's sockets have their turn last.
        let last = Packet::parse(&self.port.frame[HEADER..]).filter(|_| self.port.sent.packets != sent);
        if last.and_then(|packet| packet.ends()).is_some_and(|(from, to)| (to.port(), from.port()) == DHCP_PORTS) {
            self.lease.renewing_until = now + DHCP_PATIENCE;
        }
        let Some(event) = self.dhcp.and_then(|dhcp| self.clients.get_mut::<dhcpv4::Socket>(dhcp).poll()) else {
            return;
        };
        let given = match event {
            dhcpv4::Event::Configured(given) => Some(given).filter(|it| !it.address.address().is_loopback()),
            dhcpv4::Event::Deconfigured => None,
        };
        self.interface.update_ip_addrs(|addresses| {
            addresses.retain(|network| !matches!(network, IpCidr::Ipv4(_)));
            given.iter().for_each(|given| _ = addresses.push(given.address.into()));
        });
        if !self.has_fixed_gateway {
            let routes = self.interface.routes_mut();
            routes.remove_default_ipv4_route();
            let router = given.as_ref().and_then(|given| given.router);
            router
                .filter(|&it| smoltcp::wire::IpAddress::from(it).is_unicast())
                .map(|it| routes.add_default_ipv4_route(it));
        }
        self.lease = given.map_or_else(Lease::default, |given| Lease {
            server: Some(given.server.identifier.into()),
            name_servers: given.dns_servers.iter().map(|&server| server.into()).collect(),
            time_server: frame.and_then(time_server),
            renewing_until: 0,
        });
    }

    pub fn receive<'f>(&mut self, bytes: &'f [u8], system: &System, now: u64) -> Option<Arrival<'f>> {
        self.port.received.count(bytes.len());
        let frame = EthernetFrame::new_checked(bytes).ok()?;
        if frame.dst_addr().is_unicast() && frame.dst_addr() != self.port.mac || !frame.src_addr().is_unicast() {
            return None;
        }
        if frame.ethertype() != EthernetProtocol::Arp {
            let packet = Packet::parse(frame.payload()).filter(|it| ether_type(it.source) == frame.ethertype())?;
            let is_forged = |address: IpAddr| address.is_loopback() || address.to_canonical() != address;
            if is_forged(packet.source) || is_forged(packet.destination) || self.has_address(packet.source) {
                return None;
            }
            if packet.is_fragment {
                system.require_memory(u16::MAX.into()).ok()?;
                return self.reassemble(bytes, now).map(Arrival::Reassembled);
            }
            if !self.is_about_the_link(&packet, now)? {
                return Some(Arrival::Packet(packet, frame.src_addr()));
            }
        }
        self.maintain(Some(bytes), now);
        Some(Arrival::Handled)
    }

    /// Nothing, for a packet to drop.
    fn is_about_the_link(&self, packet: &Packet, now: u64) -> Option<bool> {
        Some(match packet.protocol {
            IpProtocol::Udp => {
                let (from, to) = packet.ends()?;
                let is_dhcp = self.dhcp.is_some() && from.is_ipv4() && (from.port(), to.port()) == DHCP_PORTS;
                // smoltcp would let a copy of an old answer change a lease. RFC 2131 has a bound client discard it.
                if is_dhcp && self.lease.server.is_some() && now >= self.lease.renewing_until {
                    return None;
                }
                is_dhcp
            }
            IpProtocol::Igmp => packet.source.is_ipv4(),
            // Only a multicast query has cause to come after such a header.
            IpProtocol::HopByHop => {
                let message = packet.payload.get((usize::from(*packet.payload.get(1)?) + 1) * 8)?;
                packet.payload[0] == IpProtocol::Icmpv6.into() && *message == Icmpv6Message::MldQuery.into()
            }
            IpProtocol::Icmpv6 => {
                let message = Icmpv6Packet::new_checked(packet.payload).ok()?;
                // smoltcp would make an address of any prefix, and panic at a multicast one or a wrong length.
                if let Ok(NdiscRepr::RouterAdvert { prefix_info: Some(it), .. }) = NdiscRepr::parse(&message) {
                    return (matches!(it.prefix.octets()[0], 0x20..0xFE) && it.prefix_len <= 128).then_some(true);
                }
                message.msg_type().is_ndisc()
            }
            _ => false,
        })
    }

    fn reassemble(&mut self, frame: &[u8], now: u64) -> Option<Vec<u8>> {
        let packet =
            Packet::parse(&frame[HEADER..]).filter(|it| matches!(it.protocol, IpProtocol::Udp | IpProtocol::Icmp))?;
        if !self.has_address(packet.destination)
            && !packet.destination.is_multicast()
            && !self.is_broadcast(packet.destination)
        {
            return None;
        }
        let (mut set, handle) = raw_socket(u16::MAX.into(), 0);
        let mut exchange = Exchange { incoming: Some(frame), outlet: &mut self.port };
        self.interface.poll_ingress_single(instant(now), &mut exchange, &mut set);
        set.get_mut::<raw::Socket>(handle).recv().ok().map(<[u8]>::to_vec)
    }
}

fn ether_type(address: IpAddr) -> EthernetProtocol {
    if address.is_ipv4() { EthernetProtocol::Ipv4 } else { EthernetProtocol::Ipv6 }
}

/// From the frame that granted a lease.
fn time_server(frame: &[u8]) -> Option<IpAddr> {
    let dhcp = DhcpPacket::new_checked(Packet::parse(frame.get(HEADER..)?)?.udp_data()?).ok()?;
    let servers = dhcp.options().find(|option| option.kind == TIME_SERVERS)?.data;
    Some(IpAddr::from(*servers.first_chunk::<4>()?))
}
