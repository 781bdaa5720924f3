//! IP packets of either version, and the smoltcp device that carries one in and any number out.

use alloc::{vec, vec::Vec};
use core::net::{IpAddr, SocketAddr};
use smoltcp::phy::{ChecksumCapabilities, Device, DeviceCapabilities, Medium, RxToken, TxToken};
use smoltcp::time::Instant;
use smoltcp::wire::{IpProtocol, IpRepr, Ipv4Packet, Ipv6Packet, UdpPacket, UdpRepr};

pub const DEFAULT_HOP_LIMIT: u8 = 64;

#[derive(Clone, Copy)]
pub struct Packet<'p> {
    pub source: IpAddr,
    pub destination: IpAddr,
    pub protocol: IpProtocol,
    pub is_fragment: bool,
    pub payload: &'p [u8],
    pub whole: &'p [u8],
}

impl<'p> Packet<'p> {
    pub fn parse(bytes: &'p [u8]) -> Option<Self> {
        let length = match bytes.first()? >> 4 {
            4 => Ipv4Packet::new_checked(bytes).ok().filter(Ipv4Packet::verify_checksum)?.total_len().into(),
            _ => Ipv6Packet::new_checked(bytes).ok()?.total_len(),
        };
        Self::parse_start(&bytes[..length])
    }

    /// For the start of a packet, as an ICMP error quotes it.
    pub fn parse_start(whole: &'p [u8]) -> Option<Self> {
        let (source, destination, protocol, is_fragment, header) = match whole.first()? >> 4 {
            4 if whole.len() >= 20 => {
                let it = Ipv4Packet::new_unchecked(whole);
                let is_fragment = it.more_frags() || it.frag_offset() != 0;
                (it.src_addr().into(), it.dst_addr().into(), it.next_header(), is_fragment, it.header_len().into())
            }
            6 if whole.len() >= 40 => {
                let it = Ipv6Packet::new_unchecked(whole);
                (it.src_addr().into(), it.dst_addr().into(), it.next_header(), false, it.header_len())
            }
            _ => return None,
        };
        let payload = whole.get(header..).filter(|_| header >= 20)?;
        Some(Self { source, destination, protocol, is_fragment, payload, whole })
    }

    /// The source and the destination. TCP and UDP both start with their ports.
    pub fn ends(&self) -> Option<(SocketAddr, SocketAddr)> {
        let &[a, b, c, d] = self.payload.first_chunk()?;
        Some(((self.source, u16::from_be_bytes([a, b])).into(), (self.destination, u16::from_be_bytes([c, d])).into()))
    }

    /// The data of a sound UDP datagram.
    pub fn udp_data(&self) -> Option<&'p [u8]> {
        let udp = UdpPacket::new_checked(self.payload).ok()?;
        UdpRepr::parse(&udp, &self.source.into(), &self.destination.into(), &ChecksumCapabilities::default()).ok()?;
        Some(udp.payload())
    }
}

/// The addresses are of one version, and the whole is shorter than 64 KiB.
pub fn build(
    (source, destination): (IpAddr, IpAddr),
    protocol: IpProtocol,
    hop_limit: u8,
    length: usize,
    fill: impl FnOnce(&mut [u8]),
) -> Vec<u8> {
    let header = IpRepr::new(source.into(), destination.into(), protocol, length, hop_limit);
    let mut bytes = vec![0; header.buffer_len()];
    header.emit(&mut bytes[..], &ChecksumCapabilities::default());
    fill(&mut bytes[header.header_len()..]);
    bytes
}

pub fn build_udp(from: SocketAddr, to: SocketAddr, hop_limit: u8, data: &[u8]) -> Vec<u8> {
    let header = UdpRepr { src_port: from.port(), dst_port: to.port() };
    build((from.ip(), to.ip()), IpProtocol::Udp, hop_limit, header.header_len() + data.len(), |bytes| {
        let (source, destination, checksums) = (from.ip().into(), to.ip().into(), ChecksumCapabilities::default());
        let fill = |payload: &mut [u8]| payload.copy_from_slice(data);
        header.emit(&mut UdpPacket::new_unchecked(bytes), &source, &destination, data.len(), fill, &checksums);
    })
}

/// Where smoltcp's packets go.
pub trait Outlet {
    fn has_room(&mut self) -> bool;

    fn send(&mut self, length: usize, fill: &mut dyn FnMut(&mut [u8]));
}

pub struct Exchange<'e> {
    pub incoming: Option<&'e [u8]>,
    pub outlet: &'e mut dyn Outlet,
}

/// What an interface asks of its device as it is made.
pub struct Capabilities {
    pub medium: Medium,
    pub mtu: usize,
    pub checksums: ChecksumCapabilities,
}

pub struct Incoming<'e>(&'e [u8]);
pub struct Outgoing<'e>(&'e mut dyn Outlet);

impl RxToken for Incoming<'_> {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(self.0)
    }
}

impl TxToken for Outgoing<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, length: usize, fill: F) -> R {
        let (mut fill, mut result) = (Some(fill), None);
        self.0.send(length, &mut |bytes| result = fill.take().map(|fill| fill(bytes)));
        result.expect("an outlet has each packet filled once")
    }
}

impl Device for Exchange<'_> {
    type RxToken<'t>
        = Incoming<'t>
    where
        Self: 't;
    type TxToken<'t>
        = Outgoing<'t>
    where
        Self: 't;

    fn receive(&mut self, _: Instant) -> Option<(Incoming<'_>, Outgoing<'_>)> {
        Some((Incoming(self.incoming.take()?), Outgoing(self.outlet)))
    }

    fn transmit(&mut self, _: Instant) -> Option<Outgoing<'_>> {
        self.outlet.has_room().then_some(Outgoing(self.outlet))
    }

    /// An interface keeps those that it was made with.
    fn capabilities(&self) -> DeviceCapabilities {
        DeviceCapabilities::default()
    }
}

impl Device for Capabilities {
    type RxToken<'t> = Incoming<'t>;
    type TxToken<'t> = Outgoing<'t>;

    fn receive(&mut self, _: Instant) -> Option<(Incoming<'_>, Outgoing<'_>)> {
        None
    }

    fn transmit(&mut self, _: Instant) -> Option<Outgoing<'_>> {
        None
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        capabilities.medium = self.medium;
        capabilities.max_transmission_unit = self.mtu;
        capabilities.checksum = self.checksums.clone();
        capabilities
    }
}
