//! Socket addresses as Linux lays them out. Inside the stack an IPv4 address is never in its IPv6 form.

use crate::errors::WRONG_FAMILY;
use cilica_system::{Errno, Result};
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

const INET: u16 = 2;
const INET6: u16 = 10;
pub const LOOPBACK_INDEX: u32 = 1;
pub const ETHERNET_INDEX: u32 = 2;

pub fn decode(bytes: &[u8], is_v6: bool) -> Result<SocketAddr> {
    fn field<const N: usize>(bytes: &[u8], at: usize) -> Result<[u8; N]> {
        bytes.get(at..).and_then(<[u8]>::first_chunk).copied().ok_or(Errno::INVALID)
    }
    let address = match (u16::from_le_bytes(field(bytes, 0)?), is_v6) {
        (INET, false) => IpAddr::from(field::<4>(bytes, 4)?),
        (INET6, true) => IpAddr::from(field::<16>(bytes, 8)?).to_canonical(),
        (INET, true) => return Err(Errno::INVALID),
        _ => return Err(WRONG_FAMILY),
    };
    Ok(SocketAddr::new(address, u16::from_be_bytes(field(bytes, 2)?)))
}

/// Writes as much as fits, and gives that length.
pub fn encode(address: SocketAddr, is_v6: bool, buffer: &mut [u8]) -> usize {
    let mut bytes = [0; 28];
    bytes[..2].copy_from_slice(&if is_v6 { INET6 } else { INET }.to_le_bytes());
    bytes[2..4].copy_from_slice(&address.port().to_be_bytes());
    match address.ip() {
        IpAddr::V4(ip) if !is_v6 => bytes[4..8].copy_from_slice(&ip.octets()),
        IpAddr::V4(ip) => bytes[8..24].copy_from_slice(&ip.to_ipv6_mapped().octets()),
        IpAddr::V6(ip) => {
            bytes[8..24].copy_from_slice(&ip.octets());
            bytes[24] = if ip.is_unicast_link_local() { ETHERNET_INDEX as u8 } else { 0 };
        }
    }
    let length = buffer.len().min(if is_v6 { 28 } else { 16 });
    buffer[..length].copy_from_slice(&bytes[..length]);
    length
}

pub fn any(is_v6: bool) -> IpAddr {
    if is_v6 { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() }
}

pub fn localhost(is_v6: bool) -> IpAddr {
    if is_v6 { Ipv6Addr::LOCALHOST.into() } else { Ipv4Addr::LOCALHOST.into() }
}
