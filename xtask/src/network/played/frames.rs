//! Frames from the router to the guest, made by hand so that they share no mistake with the guest's stack.

use super::{GUEST, GUEST_MAC, ROUTER, ROUTER_MAC};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddrV4};

pub const ICMP: u8 = 1;
pub const IGMP: u8 = 2;
pub const TCP: u8 = 6;
pub const UDP: u8 = 17;
pub const ICMP6: u8 = 58;
pub const SYN: u8 = 0x02;
pub const ACK: u8 = 0x10;

const IPV4: [u8; 2] = [0x08, 0x00];
const IPV6: [u8; 2] = [0x86, 0xDD];
const ETHERNET_HEADER: usize = 14;

fn ethernet(kind: [u8; 2], packet: &[u8]) -> Vec<u8> {
    let mut frame = [&GUEST_MAC.0[..], &ROUTER_MAC.0, &kind, packet].concat();
    set_checksums(&mut frame);
    frame
}

/// The router asks for the guest, and so tells its own address.
pub fn arp_request() -> Vec<u8> {
    let header = [0, 1, 8, 0, 6, 4, 0, 1];
    ethernet([8, 6], &[&header[..], &ROUTER_MAC.0, &ROUTER.octets(), &[0; 6], &GUEST.octets()].concat())
}

pub fn ipv4(from: Ipv4Addr, to: Ipv4Addr, protocol: u8, payload: &[u8]) -> Vec<u8> {
    let [high, low] = (20 + payload.len() as u16).to_be_bytes();
    let header = [0x45, 0, high, low, 0, 0, 0, 0, 64, protocol, 0, 0];
    ethernet(IPV4, &[&header[..], &from.octets(), &to.octets(), payload].concat())
}

pub fn ipv6(from: Ipv6Addr, to: Ipv6Addr, protocol: u8, payload: &[u8]) -> Vec<u8> {
    let [high, low] = (payload.len() as u16).to_be_bytes();
    ethernet(IPV6, &[&[0x60, 0, 0, 0, high, low, protocol, 255][..], &from.octets(), &to.octets(), payload].concat())
}

/// A TCP header with options for the segment size, the window's scale and selective acknowledgements.
pub fn tcp(from: u16, to: u16, sequence: u32, flags: u8) -> Vec<u8> {
    let rest = [0, 0, 0, 0, 0x80, flags, 0xFF, 0xFF, 0, 0, 0, 0, 2, 4, 5, 0xB4, 1, 3, 3, 7, 1, 1, 4, 2];
    [&from.to_be_bytes()[..], &to.to_be_bytes(), &sequence.to_be_bytes(), &rest].concat()
}

pub fn udp(from: u16, to: u16, payload: &[u8]) -> Vec<u8> {
    [[from, to, 8 + payload.len() as u16, 0].map(u16::to_be_bytes).as_flattened(), payload].concat()
}

/// The source, the destination and the payload of an IPv4 packet of this protocol.
pub fn parse_ipv4(frame: &[u8], protocol: u8) -> Option<(Ipv4Addr, Ipv4Addr, &[u8])> {
    let packet = frame.get(12..)?.strip_prefix(&IPV4).filter(|packet| packet.get(9) == Some(&protocol))?;
    let address = |at: usize| Some(Ipv4Addr::from(*packet.get(at..)?.first_chunk::<4>()?));
    Some((address(12)?, address(16)?, packet.get(usize::from(packet[0] & 15) * 4..word(packet, 2)?.into())?))
}

pub fn word(bytes: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?))
}

#[derive(Clone)]
pub struct Datagram {
    pub from: SocketAddrV4,
    pub to: SocketAddrV4,
    pub payload: Vec<u8>,
}

impl Datagram {
    pub fn parse(frame: &[u8]) -> Option<Self> {
        let (from, to, udp) = parse_ipv4(frame, UDP)?;
        let (from, to) = (SocketAddrV4::new(from, word(udp, 0)?), SocketAddrV4::new(to, word(udp, 2)?));
        Some(Self { from, to, payload: udp.get(8..)?.into() })
    }

    pub fn frame(&self) -> Vec<u8> {
        ipv4(*self.from.ip(), *self.to.ip(), UDP, &udp(self.from.port(), self.to.port(), &self.payload))
    }
}

/// Sets those that the frame is whole enough to have.
pub fn set_checksums(frame: &mut [u8]) -> Option<()> {
    let (ethernet, packet) = frame.split_at_mut_checked(ETHERNET_HEADER)?;
    let (protocol, addresses, payload) = if ethernet.ends_with(&IPV4) {
        let header = usize::from(packet.first()? & 15) * 4;
        set_checksum(packet.get_mut(..header)?, 10, &[])?;
        (packet[9], 12..20, header..word(packet, 2)?.into())
    } else {
        (*packet.get(6).filter(|_| ethernet.ends_with(&IPV6))?, 8..40, 40..40 + usize::from(word(packet, 4)?))
    };
    let pseudo_header = [packet.get(addresses)?, &[0, protocol], &(payload.len() as u16).to_be_bytes()].concat();
    let payload = packet.get_mut(payload)?;
    match protocol {
        ICMP | IGMP => set_checksum(payload, 2, &[]),
        ICMP6 => set_checksum(payload, 2, &pseudo_header),
        UDP => set_checksum(payload, 6, &pseudo_header),
        TCP => set_checksum(payload, 16, &pseudo_header),
        _ => None,
    }
}

fn set_checksum(bytes: &mut [u8], at: usize, pseudo_header: &[u8]) -> Option<()> {
    bytes.get_mut(at..at + 2)?.fill(0);
    let pairs = pseudo_header.chunks(2).chain(bytes.chunks(2));
    let sum: u32 = pairs.map(|pair| u32::from(pair[0]) << 8 | u32::from(*pair.get(1).unwrap_or(&0))).sum();
    // Ones' complement addition is addition modulo 0xFFFF. This form never gives the zero that UDP reserves.
    bytes[at..at + 2].copy_from_slice(&(0xFFFF - (sum % 0xFFFF) as u16).to_be_bytes());
    Some(())
}
