//! Sends packets, and holds those whose next hop has yet to give its address.

use super::{HEADER, Link, MAX_PACKET, MTU, Mac, ether_type, instant, raw_socket};
use crate::SECOND;
use crate::packet::{self, Exchange, Outlet, Packet};
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use smoltcp::phy::ChecksumCapabilities;
use smoltcp::socket::raw;
use smoltcp::wire::{
    ArpOperation, ArpPacket, ArpRepr, EthernetAddress, EthernetFrame, EthernetProtocol, Icmpv6Packet, Icmpv6Repr,
    IpProtocol, NdiscRepr,
};

/// How many packets may wait for a neighbour's address, and for how long.
const MAX_HELD: usize = 64;
const MAX_HOLD: u64 = 3 * SECOND;

impl Link<'_> {
    /// Sends a packet of at most [`MTU`] bytes to a neighbour whose address is known.
    pub fn send_to(&mut self, neighbour: Mac, is_for: IpAddr, length: usize, fill: &mut dyn FnMut(&mut [u8])) {
        self.send_frame(neighbour, ether_type(is_for), length, fill);
    }

    fn send_frame(&mut self, neighbour: Mac, kind: EthernetProtocol, length: usize, fill: &mut dyn FnMut(&mut [u8])) {
        let source = self.port.mac;
        self.port.send(HEADER + length, &mut |bytes| {
            let mut frame = EthernetFrame::new_unchecked(bytes);
            frame.set_dst_addr(neighbour);
            frame.set_src_addr(source);
            frame.set_ethertype(kind);
            fill(frame.payload_mut());
        });
    }

    pub fn send(&mut self, packet: Vec<u8>, now: u64) {
        if self.port.is_up && !self.try_to_send(&packet, now) {
            if self.held.len() == MAX_HELD {
                self.held.pop_front();
            }
            self.held.push_back((now + MAX_HOLD, packet));
        }
    }

    fn try_to_send(&mut self, packet: &[u8], now: u64) -> bool {
        let ((set, handle), frames_before) = (&mut self.sender, self.port.sent.packets);
        if set.get_mut::<raw::Socket>(*handle).send_slice(packet).is_err() {
            return true;
        }
        let mut exchange = Exchange { incoming: None, outlet: &mut self.port };
        // Each call sends one fragment.
        for _ in 0..=packet.len() / (MTU - 40) {
            self.interface.poll_egress(instant(now), &mut exchange, set);
        }
        let has_left = set.get::<raw::Socket>(*handle).send_queue() == 0;
        if !has_left {
            // The packet would keep those for other neighbours waiting.
            self.sender = raw_socket(0, MAX_PACKET);
            Packet::parse_start(packet)
                .map(|it| self.ask_for_next_hop(&it, self.port.sent.packets > frames_before, now));
        }
        has_left
    }

    /// smoltcp asks for one neighbour a second, so one that is absent would keep all others from being found.
    fn ask_for_next_hop(&mut self, packet: &Packet, has_smoltcp_asked: bool, now: u64) -> Option<()> {
        let is_near = self.addresses().iter().any(|network| network.contains_addr(&packet.destination.into()));
        let gateway = self.gateways().into_iter().find(|gateway| gateway.is_ipv4() == packet.source.is_ipv4());
        let neighbour = if is_near { packet.destination } else { gateway? };
        self.asked.retain(|&(_, at)| now < at + SECOND);
        if self.asked.len() == MAX_HELD || self.asked.iter().any(|it| it.0 == neighbour) || !self.port.has_room() {
            return None;
        }
        self.asked.push((neighbour, now));
        match (packet.source, neighbour) {
            _ if has_smoltcp_asked => {}
            (IpAddr::V4(source), IpAddr::V4(target)) => self.send_arp_request(source, target),
            (IpAddr::V6(source), IpAddr::V6(target)) => self.send_solicitation(source, target),
            _ => {}
        }
        Some(())
    }

    fn send_arp_request(&mut self, source: Ipv4Addr, target: Ipv4Addr) {
        let request = ArpRepr::EthernetIpv4 {
            operation: ArpOperation::Request,
            source_hardware_addr: self.port.mac,
            source_protocol_addr: source,
            target_hardware_addr: Mac::default(),
            target_protocol_addr: target,
        };
        let fill = &mut |bytes: &mut [u8]| request.emit(&mut ArpPacket::new_unchecked(bytes));
        self.send_frame(Mac::BROADCAST, EthernetProtocol::Arp, request.buffer_len(), fill);
    }

    fn send_solicitation(&mut self, source: Ipv6Addr, target: Ipv6Addr) {
        let [.., a, b, c] = target.octets();
        let group = Ipv6Addr::new(0xFF02, 0, 0, 0, 0, 1, 0xFF00 | u16::from(a), u16::from_be_bytes([b, c]));
        let message =
            Icmpv6Repr::Ndisc(NdiscRepr::NeighborSolicit { target_addr: target, lladdr: Some(self.port.mac.into()) });
        let packet =
            packet::build((source.into(), group.into()), IpProtocol::Icmpv6, 255, message.buffer_len(), |bytes| {
                message.emit(
                    &source,
                    &group,
                    &mut Icmpv6Packet::new_unchecked(bytes),
                    &ChecksumCapabilities::default(),
                );
            });
        let fill = &mut |bytes: &mut [u8]| bytes.copy_from_slice(&packet);
        self.send_to(EthernetAddress([0x33, 0x33, 0xFF, a, b, c]), group.into(), packet.len(), fill);
    }

    /// Tries the held packets again, and gives those whose neighbours never answered.
    pub fn release_held(&mut self, now: u64) -> Vec<Vec<u8>> {
        let mut undeliverable = Vec::new();
        for (deadline, packet) in core::mem::take(&mut self.held) {
            if now >= deadline {
                undeliverable.push(packet);
            } else if !self.try_to_send(&packet, now) {
                self.held.push_back((deadline, packet));
            }
        }
        undeliverable
    }

    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }
}
