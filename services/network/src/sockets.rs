//! The program's sockets, the ports that they hold, and how those who wait for them are told.

use crate::errors::{ADDRESS_IN_USE, NOT_A_SOCKET};
use crate::options::{SocketOption::*, SocketOptions};
use alloc::collections::{BTreeSet, VecDeque};
use alloc::{boxed::Box, vec::Vec};
use cilica_system::{DescriptorKind, Errno, Result, System, Waiters};
use core::net::{IpAddr, SocketAddr};

/// The bits of `poll`.
pub mod ready {
    pub const READ: i32 = 0x01;
    pub const WRITE: i32 = 0x04;
    pub const ERROR: i32 = 0x08;
    pub const HUNG_UP: i32 = 0x10;
    pub const INVALID: i32 = 0x20;
    pub const ALL: i32 = READ | WRITE;
}

const MAX_EVENT_PORTS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    Tcp = 1,
    Udp = 2,
    Icmp = 3,
}

pub struct Backlog {
    pub limit: usize,
    pub connections: VecDeque<usize>,
}

pub struct Datagram {
    pub from: SocketAddr,
    pub to: IpAddr,
    pub is_looped: bool,
    pub data: Box<[u8]>,
}

pub struct Socket {
    pub protocol: Protocol,
    pub is_v6: bool,
    pub options: SocketOptions,
    pub local: Option<SocketAddr>,
    pub is_read_shut: bool,
    pub waiters: Waiters,
    pub backlog: Option<Backlog>,
    pub connection: Option<usize>,
    /// The rest is for datagrams.
    pub peer: Option<SocketAddr>,
    pub datagrams: VecDeque<Datagram>,
    pub buffered: usize,
    pub groups: Vec<IpAddr>,
    pub error: Option<Errno>,
    pub is_write_shut: bool,
    /// Its event port, and the word that the program knows it by there.
    registration: Option<(usize, u64)>,
    unreported: i32,
}

impl Socket {
    /// Whether it is bound to this address, or to all of its kind.
    pub fn covers(&self, address: IpAddr) -> bool {
        self.local.is_some_and(|local| match local.ip() {
            IpAddr::V4(any) if any.is_unspecified() => address.is_ipv4(),
            IpAddr::V6(any) if any.is_unspecified() => address.is_ipv6() || !self.options.is_on(V6Only),
            own => own == address,
        })
    }

    pub fn own_address(&self) -> SocketAddr {
        self.local.unwrap_or((crate::address::any(self.is_v6), 0).into())
    }
}

/// Reports each change once, as Linux's edge-triggered `epoll` does.
#[derive(Default)]
struct EventPort {
    changed: VecDeque<i32>,
    waiters: Waiters,
}

pub struct Sockets<'a> {
    system: &'a System<'a>,
    table: Vec<Option<Box<Socket>>>,
    bound: BTreeSet<(Protocol, u16, i32)>,
    event_ports: Vec<EventPort>,
}

impl<'a> Sockets<'a> {
    pub fn new(system: &'a System<'a>) -> Self {
        Self { system, table: Vec::new(), bound: BTreeSet::new(), event_ports: Vec::new() }
    }

    pub fn open(&mut self, protocol: Protocol, is_v6: bool, options: SocketOptions) -> Result<i32> {
        let descriptor = self.system.open_descriptor(DescriptorKind::Socket)?;
        self.table.resize_with(self.table.len().max(descriptor as usize + 1), || None);
        self.table[descriptor as usize] = Some(Box::new(Socket {
            protocol,
            is_v6,
            options,
            local: None,
            is_read_shut: false,
            waiters: Waiters::default(),
            backlog: None,
            connection: None,
            peer: None,
            datagrams: VecDeque::new(),
            buffered: 0,
            groups: Vec::new(),
            error: None,
            is_write_shut: false,
            registration: None,
            unreported: 0,
        }));
        if protocol == Protocol::Icmp {
            self.bound.insert((protocol, 0, descriptor));
        }
        Ok(descriptor)
    }

    pub fn get(&mut self, descriptor: i32) -> Result<&mut Socket> {
        self.table.get_mut(descriptor as usize).and_then(Option::as_deref_mut).ok_or(NOT_A_SOCKET)
    }

    pub fn descriptors(&self) -> Vec<i32> {
        (0..).zip(&self.table).filter_map(|(descriptor, socket)| socket.as_ref().map(|_| descriptor)).collect()
    }

    pub fn listeners(&self) -> impl Iterator<Item = SocketAddr> {
        self.table.iter().flatten().filter(|socket| socket.backlog.is_some()).filter_map(|socket| socket.local)
    }

    pub fn remove(&mut self, descriptor: i32) -> Result<Box<Socket>> {
        let mut socket = self.table.get_mut(descriptor as usize).and_then(Option::take).ok_or(NOT_A_SOCKET)?;
        self.bound.remove(&(socket.protocol, socket.own_address().port(), descriptor));
        socket.waiters.wake(self.system);
        self.system.close_descriptor(descriptor);
        Ok(socket)
    }

    pub fn on_port(&self, protocol: Protocol, port: u16) -> impl Iterator<Item = (i32, &Socket)> {
        let holders = self.bound.range((protocol, port, 0)..=(protocol, port, i32::MAX));
        holders.filter_map(|&(.., descriptor)| Some((descriptor, self.table[descriptor as usize].as_deref()?)))
    }

    /// Fails if another socket has the address. As on .NET for Linux, a TCP socket keeps others off only while it listens.
    pub fn check_address(&self, descriptor: i32) -> Result<()> {
        let this = self.table[descriptor as usize].as_ref().ok_or(NOT_A_SOCKET)?;
        let address = this.own_address();
        let is_taken = self.on_port(this.protocol, address.port()).any(|(number, other)| {
            number != descriptor
                && (other.covers(address.ip()) || this.covers(other.own_address().ip()))
                && !(this.options.is_on(Reuse) && other.options.is_on(Reuse))
                && (this.protocol == Protocol::Udp || other.backlog.is_some())
        });
        if is_taken { Err(ADDRESS_IN_USE) } else { Ok(()) }
    }

    pub fn bind(&mut self, descriptor: i32, address: SocketAddr) -> Result<()> {
        let socket = self.get(descriptor)?;
        let protocol = socket.protocol;
        socket.local = Some(address);
        if let Err(error) = self.check_address(descriptor) {
            self.get(descriptor)?.local = None;
            return Err(error);
        }
        self.bound.insert((protocol, address.port(), descriptor));
        Ok(())
    }

    /// Tells those who wait that the socket may now be ready in these ways.
    pub fn notify(&mut self, descriptor: i32, events: i32) {
        let Some(Some(socket)) = self.table.get_mut(descriptor as usize).filter(|_| events != 0) else { return };
        socket.waiters.wake(self.system);
        if let Some((port, _)) = socket.registration {
            let port = &mut self.event_ports[port];
            if socket.unreported == 0 {
                port.changed.push_back(descriptor);
            }
            socket.unreported |= events;
            port.waiters.wake(self.system);
        }
    }

    pub fn open_event_port(&mut self) -> Result<usize> {
        if self.event_ports.len() == MAX_EVENT_PORTS {
            return Err(Errno::TOO_MANY_OPEN);
        }
        self.event_ports.push(EventPort::default());
        Ok(self.event_ports.len() - 1)
    }

    pub fn register(&mut self, descriptor: i32, port: usize, word: u64) -> Result<()> {
        self.event_ports.get(port).ok_or(Errno::BAD_DESCRIPTOR)?;
        self.get(descriptor)?.registration = Some((port, word));
        Ok(())
    }

    /// Fills pairs of a socket's word and its events, in .NET's bits. With none to give, the caller is to sleep.
    pub fn take_events(&mut self, port: usize, pairs: &mut [[u64; 2]]) -> Result<usize> {
        let port = self.event_ports.get_mut(port).ok_or(Errno::BAD_DESCRIPTOR)?;
        let mut count = 0;
        while count < pairs.len()
            && let Some(descriptor) = port.changed.pop_front()
        {
            if let Some(socket) = &mut self.table[descriptor as usize]
                && let (Some((_, word)), events @ 1..) = (socket.registration, core::mem::take(&mut socket.unreported))
            {
                pairs[count] =
                    [word, u64::from(events & ready::READ != 0) | u64::from(events & ready::WRITE != 0) << 1];
                count += 1;
            }
        }
        if count == 0 {
            port.waiters.add(self.system);
        }
        Ok(count)
    }
}
