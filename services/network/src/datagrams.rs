//! UDP sockets, and the raw ICMP sockets of `Ping`.

use crate::address::LOOPBACK_INDEX;
use crate::errors::*;
use crate::options::{SocketOption::*, SocketOptions};
use crate::packet::{self, DEFAULT_HOP_LIMIT, Packet};
use crate::sockets::{Datagram, Protocol, Socket, ready};
use crate::stack::Stack;
use alloc::vec::Vec;
use cilica_system::{Errno, Result};
use core::net::{IpAddr, SocketAddr};
use smoltcp::wire::UDP_HEADER_LEN;

/// What each datagram counts for in a socket's buffer, beside its data.
const OVERHEAD: usize = 256;

/// Linux's default.
pub fn buffer_size(options: &SocketOptions, option: crate::options::SocketOption) -> usize {
    options.size(option, 212_992, 4 << 10..=4 << 20)
}

impl Socket {
    fn takes(&self, from: SocketAddr, to: IpAddr) -> bool {
        self.covers(to) && self.peer.is_none_or(|peer| peer == from)
    }
}

impl Stack<'_> {
    pub fn connect_datagrams(&mut self, descriptor: i32, peer: SocketAddr) -> Result<()> {
        let source = self.source_for_datagram(descriptor, peer)?;
        let socket = self.sockets.get(descriptor)?;
        socket.peer = Some(peer);
        if socket.protocol == Protocol::Udp && socket.own_address().ip().is_unspecified() {
            socket.local = Some(source);
        }
        Ok(())
    }

    fn source_for_datagram(&mut self, descriptor: i32, to: SocketAddr) -> Result<SocketAddr> {
        let socket = self.sockets.get(descriptor)?;
        if self.ip.is_broadcast(to.ip()) && !socket.options.is_on(Broadcast) {
            return Err(Errno::ACCESS_DENIED);
        }
        let address = match socket.options[MulticastInterface] == LOOPBACK_INDEX as i32 && to.ip().is_multicast() {
            true => crate::address::localhost(to.is_ipv6()),
            false => self.ip.source_for(to.ip(), socket.own_address().ip())?,
        };
        let port = if socket.protocol == Protocol::Udp { self.bind_if_unbound(descriptor)? } else { 0 };
        Ok(SocketAddr::new(address, port))
    }

    pub fn send_datagram(&mut self, descriptor: i32, data: &[u8], to: Option<SocketAddr>) -> Result<usize> {
        let socket = self.sockets.get(descriptor)?;
        let (to, protocol, options) =
            (to.or(socket.peer).ok_or(DESTINATION_REQUIRED)?, socket.protocol, socket.options);
        if let Some(error) = socket.error.take().or(socket.is_write_shut.then_some(BROKEN_PIPE)) {
            return Err(error);
        }
        let header = match protocol {
            Protocol::Udp if to.port() != 0 => UDP_HEADER_LEN,
            Protocol::Icmp if data.len() >= crate::icmp::HEADER => 0,
            _ => return Err(Errno::INVALID),
        };
        let from = self.source_for_datagram(descriptor, to)?;
        self.ip.check_length(to.ip(), header + data.len(), !options.is_on(DontFragment))?;
        let hop_limit = options[if to.ip().is_multicast() { MulticastHopLimit } else { HopLimit }] as u8;
        let packet = match protocol {
            Protocol::Udp => packet::build_udp(from, to, hop_limit, data),
            _ => crate::icmp::build((from.ip(), to.ip()), hop_limit, data),
        };
        if !self.ip.is_unicast(to.ip()) {
            let stays_inside = from.ip().is_loopback();
            if stays_inside || !to.ip().is_multicast() || options.is_on(MulticastLoopback) {
                self.ip.loop_back(packet.clone());
            }
            if stays_inside || hop_limit == 0 {
                return Ok(data.len());
            }
        }
        self.ip.send(to.ip(), packet, self.now);
        Ok(data.len())
    }

    /// For the stack's own questions to servers.
    pub fn send_udp(&mut self, port: u16, to: SocketAddr, data: &[u8]) -> Result<()> {
        if !self.ip.is_unicast(to.ip()) {
            return Err(NETWORK_UNREACHABLE);
        }
        let from = SocketAddr::new(self.ip.source_for(to.ip(), crate::address::any(to.is_ipv6()))?, port);
        self.ip.send(to.ip(), packet::build_udp(from, to, DEFAULT_HOP_LIMIT, data), self.now);
        Ok(())
    }

    pub fn take_udp(&mut self, packet: &Packet, is_looped: bool) -> Option<()> {
        let ((from, to), data) = (packet.ends()?, packet.udp_data()?);
        if self.take_dns_answer(from, to.port(), data) || self.take_time(from, to.port(), data) {
            return Some(());
        }
        let takers = self.sockets.on_port(Protocol::Udp, to.port()).filter(|(_, socket)| socket.takes(from, to.ip()));
        let takers: Vec<_> = match self.ip.is_unicast(to.ip()) {
            true => {
                let closeness = |socket: &Socket| (socket.peer.is_some(), !socket.own_address().ip().is_unspecified());
                takers.max_by_key(|(_, socket)| closeness(socket)).into_iter().map(|it| it.0).collect()
            }
            false => takers.map(|it| it.0).collect(),
        };
        if takers.is_empty() {
            self.report_closed_port(packet);
        }
        takers.into_iter().for_each(|taker| self.deliver(taker, from, to.ip(), is_looped, data));
        Some(())
    }

    /// What does not fit is dropped.
    pub fn deliver(&mut self, descriptor: i32, from: SocketAddr, to: IpAddr, is_looped: bool, data: &[u8]) {
        if let Ok(socket) = self.sockets.get(descriptor)
            && socket.buffered < buffer_size(&socket.options, ReceiveBuffer)
            && self.system.require_memory(data.len()).is_ok()
        {
            socket.buffered += data.len() + OVERHEAD;
            socket.datagrams.push_back(Datagram { from, to, is_looped, data: data.into() });
            self.sockets.notify(descriptor, ready::READ);
        }
    }

    /// Lends the oldest datagram to `read`. Gives nothing once the socket is shut for reading.
    pub fn receive_datagram<R>(
        &mut self,
        descriptor: i32,
        is_peek: bool,
        read: impl FnOnce(&Datagram) -> R,
    ) -> Result<Option<R>> {
        let socket = self.sockets.get(descriptor)?;
        socket.error.take().map_or(Ok(()), Err)?;
        let Some(result) = socket.datagrams.front().map(read) else {
            return if socket.is_read_shut { Ok(None) } else { Err(Errno::WOULD_BLOCK) };
        };
        if let Some(taken) = socket.datagrams.pop_front_if(|_| !is_peek) {
            socket.buffered -= taken.data.len() + OVERHEAD;
        }
        Ok(Some(result))
    }

    /// As on Linux, only a connected socket learns that its peer's port is closed.
    pub fn fail_datagram(&mut self, local: SocketAddr, remote: SocketAddr, error: Errno) {
        let senders = self.sockets.on_port(Protocol::Udp, local.port());
        let sender = senders.filter(|(_, socket)| socket.peer == Some(remote)).map(|it| it.0).next();
        if let Some(descriptor) = sender.filter(|_| error == CONNECTION_REFUSED) {
            self.sockets.get(descriptor).into_iter().for_each(|socket| socket.error = Some(error));
            self.sockets.notify(descriptor, ready::ALL);
        }
    }

    pub fn set_membership(&mut self, descriptor: i32, group: IpAddr, is_member: bool) -> Result<()> {
        let groups = &mut self.sockets.get(descriptor)?.groups;
        match (groups.contains(&group), is_member) {
            _ if !group.is_multicast() => Err(Errno::INVALID),
            (true, true) => Err(ADDRESS_IN_USE),
            (false, false) => Err(ADDRESS_NOT_AVAILABLE),
            (false, true) => self.ip.join(group, self.now).map(|()| groups.push(group)),
            (true, false) => self.ip.leave(group, self.now).map(|()| groups.retain(|&other| other != group)),
        }
    }
}
