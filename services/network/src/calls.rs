//! The calls that are the same for every kind of socket, with addresses in Linux's layout.

use crate::address::{self, ETHERNET_INDEX, LOOPBACK_INDEX};
use crate::errors::{NETWORK_UNREACHABLE, NOT_CONNECTED, UNKNOWN_PROTOCOL};
use crate::options::{SocketOption, SocketOption::*, SocketOptions};
use crate::sockets::{Protocol, ready};
use crate::stack::Stack;
use crate::{connection, datagrams};
use cilica_system::{Errno, Result};
use core::net::SocketAddr;

/// The bits of .NET's `SocketFlags`, and one of the overlay's.
pub mod flags {
    pub const PEEK: i32 = 0x0002;
    pub const DONT_WAIT: i32 = 0x1000;
    pub const MORE: i32 = 0x8000;
}

/// What a receipt holds, as words: the datagram's whole length, the length of the sender's address, and the index of the
/// interface that it came by.
pub const RECEIPT: usize = 3;

impl Stack<'_> {
    pub fn open(&mut self, protocol: i32, is_v6: bool) -> Result<i32> {
        let protocol = [Protocol::Tcp, Protocol::Udp, Protocol::Icmp].into_iter().find(|&it| it as i32 == protocol);
        self.sockets.open(protocol.ok_or(UNKNOWN_PROTOCOL)?, is_v6, SocketOptions::default())
    }

    /// The protocol, with 4 added for IPv6, and 8 for a listener.
    pub fn describe(&mut self, descriptor: i32) -> Result<i32> {
        let socket = self.sockets.get(descriptor)?;
        Ok(socket.protocol as i32 | i32::from(socket.is_v6) << 2 | i32::from(socket.backlog.is_some()) << 3)
    }

    pub fn decode(&mut self, descriptor: i32, bytes: &[u8]) -> Result<SocketAddr> {
        address::decode(bytes, self.sockets.get(descriptor)?.is_v6)
    }

    /// As on Linux, the unspecified address stands for this machine.
    pub fn decode_peer(&mut self, descriptor: i32, bytes: &[u8]) -> Result<SocketAddr> {
        let (mut peer, socket) = (self.decode(descriptor, bytes)?, self.sockets.get(descriptor)?);
        if peer.ip().is_unspecified() {
            peer.set_ip(address::localhost(peer.is_ipv6()));
        }
        let is_v6_only = socket.options.is_on(V6Only) || socket.protocol == Protocol::Icmp;
        if peer.is_ipv4() && socket.is_v6 && is_v6_only { Err(NETWORK_UNREACHABLE) } else { Ok(peer) }
    }

    fn is_stream(&mut self, descriptor: i32) -> Result<bool> {
        Ok(self.sockets.get(descriptor)?.protocol == Protocol::Tcp)
    }

    pub fn connect(&mut self, descriptor: i32, peer: SocketAddr) -> Result<()> {
        if self.is_stream(descriptor)? {
            self.connect_stream(descriptor, peer)
        } else {
            self.connect_datagrams(descriptor, peer)
        }
    }

    pub fn finish_connecting(&mut self, descriptor: i32) -> Result<()> {
        let connection = self.connection_of(descriptor)?.ok_or(NOT_CONNECTED)?;
        match connection.is_connecting() {
            true => Err(Errno::WOULD_BLOCK),
            false if connection.was_established => Ok(()),
            false => Err(connection.error.take().unwrap_or(NOT_CONNECTED)),
        }
    }

    pub fn name(&mut self, descriptor: i32, is_peers: bool, buffer: &mut [u8]) -> Result<usize> {
        let socket = self.sockets.get(descriptor)?;
        let address = match (socket.connection.map(|id| &self.streams.connections[id]), is_peers) {
            (Some(connection), false) => Some(connection.local),
            (Some(connection), true) => {
                Some(connection.remote).filter(|_| connection.was_established && !connection.is_over())
            }
            (None, false) => Some(socket.own_address()),
            (None, true) => socket.peer,
        };
        Ok(address::encode(address.ok_or(NOT_CONNECTED)?, socket.is_v6, buffer))
    }

    pub fn send(&mut self, descriptor: i32, bytes: &[u8], flags: i32, to: Option<SocketAddr>) -> Result<usize> {
        match self.is_stream(descriptor)? {
            true => self.write(descriptor, bytes, flags & flags::MORE != 0),
            false => self.send_datagram(descriptor, bytes, to),
        }
    }

    /// For a datagram, `addresses` gets the sender's in its first half, and the one that it was sent to in its second.
    pub fn receive(
        &mut self,
        descriptor: i32,
        buffer: &mut [u8],
        flags: i32,
        addresses: &mut [u8],
        receipt: &mut [i32],
    ) -> Result<usize> {
        let (socket, is_peek) = (self.sockets.get(descriptor)?, flags & flags::PEEK != 0);
        let is_v6 = socket.is_v6;
        if socket.protocol == Protocol::Tcp {
            return self.read(descriptor, buffer, is_peek);
        }
        let count = self.receive_datagram(descriptor, is_peek, |datagram| {
            let count = buffer.len().min(datagram.data.len());
            buffer[..count].copy_from_slice(&datagram.data[..count]);
            let (from, to) = addresses.split_at_mut(addresses.len() / 2);
            address::encode((datagram.to, 0).into(), datagram.to.is_ipv6(), to);
            let index = if datagram.is_looped { LOOPBACK_INDEX } else { ETHERNET_INDEX };
            let words: [usize; RECEIPT] =
                [datagram.data.len(), address::encode(datagram.from, is_v6, from), index as usize];
            receipt.iter_mut().zip(words).for_each(|(place, word)| *place = word as i32);
            count
        });
        Ok(count?.unwrap_or(0))
    }

    pub fn available(&mut self, descriptor: i32) -> Result<usize> {
        let socket = self.sockets.get(descriptor)?;
        Ok(match socket.connection {
            Some(id) => self.streams.connections[id].available(),
            None => socket.datagrams.front().map_or(0, |datagram| datagram.data.len()),
        })
    }

    /// The error's number, or zero.
    pub fn take_error(&mut self, descriptor: i32) -> Result<i32> {
        let error = self.connection_of(descriptor)?.and_then(|connection| connection.error.take());
        Ok(error.or(self.sockets.get(descriptor)?.error.take()).map_or(0, |Errno(number)| number.into()))
    }

    pub fn readiness(&mut self, descriptor: i32) -> Result<i32> {
        if self.is_stream(descriptor)? {
            return self.stream_readiness(descriptor);
        }
        let socket = self.sockets.get(descriptor)?;
        let read = if socket.is_read_shut || !socket.datagrams.is_empty() { ready::READ } else { 0 };
        Ok(ready::WRITE | read | if socket.error.is_some() { ready::ERROR } else { 0 })
    }

    pub fn register(&mut self, descriptor: i32, port: usize, word: u64) -> Result<()> {
        self.sockets.register(descriptor, port, word)?;
        self.sockets.notify(descriptor, ready::ALL);
        Ok(())
    }

    pub fn option(&mut self, descriptor: i32, option: SocketOption) -> Result<i32> {
        let socket = self.sockets.get(descriptor)?;
        Ok(match (option, socket.protocol) {
            (ReceiveBuffer, Protocol::Tcp) => connection::receive_buffer(&socket.options) as i32,
            (SendBuffer, Protocol::Tcp) => connection::send_buffer(&socket.options) as i32,
            (ReceiveBuffer | SendBuffer, _) => datagrams::buffer_size(&socket.options, option) as i32,
            _ => socket.options[option],
        })
    }

    pub fn set_option(&mut self, descriptor: i32, option: SocketOption, value: i32) -> Result<()> {
        let socket = self.sockets.get(descriptor)?;
        match option {
            V6Only if socket.local.is_some() => Err(Errno::INVALID),
            // Linux doubles these, and programs count on the room.
            ReceiveBuffer | SendBuffer => socket.options.set(option, value.max(1).saturating_mul(2)),
            _ => socket.options.set(option, value),
        }?;
        self.reconfigure(descriptor)
    }

    pub fn shut(&mut self, descriptor: i32, is_read: bool, is_write: bool) -> Result<()> {
        let result = if self.is_stream(descriptor)? {
            self.shut_stream(descriptor, is_read, is_write)
        } else {
            let socket = self.sockets.get(descriptor)?;
            socket.is_read_shut |= is_read;
            socket.is_write_shut |= is_write;
            socket.peer.map(drop).ok_or(NOT_CONNECTED)
        };
        self.sockets.notify(descriptor, ready::ALL);
        result
    }

    pub fn close(&mut self, descriptor: i32) -> Result<()> {
        let options = self.sockets.get(descriptor)?.options;
        self.detach(descriptor, options.is_on(Lingers) && options[LingerSeconds] == 0)?;
        self.sockets.remove(descriptor)?.groups.into_iter().try_for_each(|group| self.ip.leave(group, self.now))
    }
}
