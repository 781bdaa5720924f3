//! ICMP of both versions: echoes, and reports of packets that went nowhere.

use crate::errors::{CONNECTION_REFUSED, HOST_UNREACHABLE, NETWORK_UNREACHABLE};
use crate::packet::{self, DEFAULT_HOP_LIMIT, Packet};
use crate::sockets::Protocol;
use crate::stack::Stack;
use alloc::vec::Vec;
use cilica_system::Errno;
use core::net::{IpAddr, SocketAddr};
use smoltcp::wire::{Icmpv4Packet, Icmpv6Packet, IpProtocol};

pub const HEADER: usize = 8;
/// How much of a packet a report quotes.
const QUOTED: usize = 128;

/// One version's numbers for message types and codes.
struct Numbers {
    protocol: IpProtocol,
    echo_request: u8,
    echo_reply: u8,
    unreachable: u8,
    time_exceeded: u8,
    closed_port: u8,
}

fn numbers(address: IpAddr) -> Numbers {
    match address {
        IpAddr::V4(_) => Numbers {
            protocol: IpProtocol::Icmp,
            echo_request: 8,
            echo_reply: 0,
            unreachable: 3,
            time_exceeded: 11,
            closed_port: 3,
        },
        IpAddr::V6(_) => Numbers {
            protocol: IpProtocol::Icmpv6,
            echo_request: 128,
            echo_reply: 129,
            unreachable: 1,
            time_exceeded: 3,
            closed_port: 4,
        },
    }
}

/// `message` holds at least a header, whose checksum is filled in.
pub fn build(ends: (IpAddr, IpAddr), hop_limit: u8, message: &[u8]) -> Vec<u8> {
    packet::build(ends, numbers(ends.0).protocol, hop_limit, message.len(), |bytes| {
        bytes.copy_from_slice(message);
        match ends {
            (IpAddr::V6(source), IpAddr::V6(destination)) => {
                Icmpv6Packet::new_unchecked(bytes).fill_checksum(&source, &destination)
            }
            _ => Icmpv4Packet::new_unchecked(bytes).fill_checksum(),
        }
    })
}

fn is_sound(packet: &Packet) -> bool {
    packet.protocol == numbers(packet.source).protocol
        && packet.payload.len() >= HEADER
        && match (packet.source, packet.destination) {
            (IpAddr::V6(from), IpAddr::V6(to)) => {
                Icmpv6Packet::new_unchecked(packet.payload).verify_checksum(&from, &to)
            }
            _ => Icmpv4Packet::new_unchecked(packet.payload).verify_checksum(),
        }
}

impl Stack<'_> {
    pub fn take_icmp(&mut self, packet: &Packet, is_looped: bool) -> Option<()> {
        let (header, body) = is_sound(packet).then(|| packet.payload.split_at(HEADER))?;
        let (numbers, kind, code) = (numbers(packet.source), header[0], header[1]);
        if kind == numbers.echo_request {
            self.reply(packet, &[&[numbers.echo_reply], &packet.payload[1..]].concat());
        } else if kind == numbers.unreachable {
            let error = match code {
                0 => NETWORK_UNREACHABLE,
                code if code == numbers.closed_port => CONNECTION_REFUSED,
                _ => HOST_UNREACHABLE,
            };
            self.fail(body, error);
        }
        // A report comes from a router, not from the peer that the socket is connected to.
        let is_report = kind == numbers.unreachable || kind == numbers.time_exceeded;
        let takers = self.sockets.on_port(Protocol::Icmp, 0).filter(|(_, socket)| {
            socket.is_v6 == packet.source.is_ipv6()
                && (is_report || socket.peer.is_none_or(|peer| peer.ip() == packet.source))
        });
        let data = if packet.source.is_ipv4() { packet.whole } else { packet.payload };
        for taker in takers.map(|it| it.0).collect::<Vec<_>>() {
            self.deliver(taker, SocketAddr::new(packet.source, 0), packet.destination, is_looped, data);
        }
        Some(())
    }

    /// Only a packet for this machine alone is answered, so that nobody can have a whole network flood a victim.
    fn reply(&mut self, to: &Packet, message: &[u8]) {
        if self.ip.is_local(to.destination) && self.ip.check_length(to.source, message.len(), true).is_ok() {
            self.ip.send(to.source, build((to.destination, to.source), DEFAULT_HOP_LIMIT, message), self.now);
        }
    }

    pub fn report_closed_port(&mut self, packet: &Packet) {
        let Numbers { unreachable, closed_port, .. } = numbers(packet.source);
        let header: [u8; HEADER] = [unreachable, closed_port, 0, 0, 0, 0, 0, 0];
        self.reply(packet, &[&header, &packet.whole[..packet.whole.len().min(QUOTED)]].concat());
    }

    /// `sent` is the start of a packet of ours that did not arrive.
    pub fn fail(&mut self, sent: &[u8], error: Errno) -> Option<()> {
        let packet = Packet::parse_start(sent)?;
        let (local, remote) = packet.ends()?;
        match packet.protocol {
            IpProtocol::Tcp => self.fail_connecting(local, remote, error),
            IpProtocol::Udp => self.fail_datagram(local, remote, error),
            _ => {}
        }
        Some(())
    }
}
