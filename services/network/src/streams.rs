//! TCP sockets: listening, connecting, and finding the connection that a segment belongs to.

use crate::connection::{Connection, Engine, Owner};
use crate::errors::*;
use crate::ip::Route;
use crate::link::Mac;
use crate::options::{SocketOption::*, SocketOptions};
use crate::packet::Packet;
use crate::sockets::{Backlog, Protocol, ready};
use crate::stack::Stack;
use crate::{MILLISECOND, SECOND};
use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::{boxed::Box, vec::Vec};
use cilica_system::{Errno, Result};
use core::net::{IpAddr, SocketAddr};
use slab::Slab;
use smoltcp::socket::tcp::State;
use smoltcp::wire::TcpPacket;

const MAX_CONNECTIONS: usize = 16_384;
/// Past this, the oldest makes way, so that a flood of them cannot keep a real client out.
pub const MAX_HALF_OPEN: usize = 256;
const MAX_BACKLOG: usize = 4096;
/// Past this, the oldest connection that has ended is forgotten before its time.
const MAX_TIME_WAIT: usize = 16;
/// What a stranger's connections, and queues that are only a convenience, leave to the program's heap.
const RESERVE: usize = 4 << 20;

/// The ports come first, since they differ most.
type Key = (u16, u16, IpAddr, IpAddr);

fn key(local: SocketAddr, remote: SocketAddr) -> Key {
    (remote.port(), local.port(), remote.ip(), local.ip())
}

#[derive(Default)]
pub struct Streams {
    pub connections: Slab<Box<Connection>>,
    by_ends: BTreeMap<Key, usize>,
    timers: BTreeSet<(u64, usize)>,
    half_open: VecDeque<usize>,
    time_wait: VecDeque<usize>,
    /// Those that found the device full.
    stalled: BTreeSet<usize>,
    /// For the link, and for loopback.
    engines: [Option<Engine>; 2],
}

fn engine(engines: &mut [Option<Engine>; 2], is_local: bool) -> &mut Engine {
    engines[usize::from(is_local)].get_or_insert_with(|| Engine::new(is_local, 0))
}

impl Streams {
    pub fn due_at(&self) -> Option<u64> {
        self.timers.first().map(|&(at, _)| at)
    }

    pub fn is_sending_out(&self) -> bool {
        self.connections.iter().any(|(_, connection)| !connection.is_local && connection.is_sending())
    }
}

/// What a socket's users can tell of its connection.
#[derive(PartialEq)]
struct Progress {
    state: State,
    available: usize,
    has_room: bool,
}

impl Progress {
    fn of(connection: &Connection) -> Self {
        Self { state: connection.state(), available: connection.available(), has_room: connection.has_room() }
    }

    fn events_since(&self, before: &Self) -> i32 {
        let read = if self.available > before.available { ready::READ } else { 0 };
        let write = if self.has_room && !before.has_room { ready::WRITE } else { 0 };
        if self.state == before.state { read | write } else { ready::ALL }
    }
}

impl Stack<'_> {
    fn open_connection(
        &mut self,
        ends: (SocketAddr, SocketAddr),
        owner: Owner,
        options: &SocketOptions,
    ) -> Result<usize> {
        let reserve = if matches!(owner, Owner::Listener(_)) { RESERVE } else { 0 };
        self.system.require_memory(Connection::memory_needed(options) + reserve).or(Err(NO_BUFFERS))?;
        if self.streams.connections.len() == MAX_CONNECTIONS {
            return Err(NO_BUFFERS);
        }
        let is_local = self.ip.is_local(ends.1.ip());
        self.streams.engines[usize::from(is_local)] = Some(Engine::new(is_local, self.random()));
        let id = self.streams.connections.insert(Box::new(Connection::new(ends, is_local, owner, options, self.now)));
        self.streams.by_ends.insert(key(ends.0, ends.1), id);
        Ok(id)
    }

    /// Changes a connection, sends what that makes due, and tells its owner.
    fn change<R>(
        &mut self,
        id: usize,
        change: impl FnOnce(&mut Connection, &mut Engine, &mut crate::ip::Ip) -> R,
    ) -> R {
        let connection = &mut *self.streams.connections[id];
        let before = Progress::of(connection);
        let result = change(connection, engine(&mut self.streams.engines, connection.is_local), &mut self.ip);
        self.advance(id, &before);
        result
    }

    fn advance(&mut self, id: usize, before: &Progress) {
        let (streams, now) = (&mut self.streams, self.now);
        let connection = &mut *streams.connections[id];
        let engine = engine(&mut streams.engines, connection.is_local);
        let is_stalled = !connection.flush(engine, &mut self.ip, now);
        if is_stalled {
            streams.stalled.insert(id);
        }
        // A timer that is too early stays, and finds nothing to do. That is cheaper than moving it for each segment.
        let pause = if is_stalled { 100 * MILLISECOND } else { MILLISECOND };
        let due = connection.due_at(engine, now).map(|due| due.max(now + pause));
        if let Some(due) = due.filter(|&due| connection.timer.is_none_or(|timer| due < timer)) {
            connection.timer.replace(due).map(|old| streams.timers.remove(&(old, id)));
            streams.timers.insert((due, id));
        }
        let after = Progress::of(connection);
        let (owner, is_over) = (connection.owner, connection.is_over());
        match owner {
            Owner::Socket(descriptor) => self.sockets.notify(descriptor, after.events_since(before)),
            Owner::Listener(descriptor) if connection.was_established => {
                connection.owner = Owner::Backlog;
                streams.half_open.retain(|&other| other != id);
                if let Ok(Some(backlog)) = self.sockets.get(descriptor).map(|listener| listener.backlog.as_mut()) {
                    backlog.connections.push_back(id);
                }
                self.sockets.notify(descriptor, ready::READ);
            }
            Owner::Nobody if after.state == State::TimeWait && !streams.time_wait.contains(&id) => {
                streams.time_wait.push_back(id);
                if streams.time_wait.len() > MAX_TIME_WAIT {
                    let oldest = streams.time_wait[0];
                    self.forget(oldest);
                }
            }
            _ => {}
        }
        if is_over && matches!(owner, Owner::Nobody | Owner::Listener(_)) {
            self.forget(id);
        } else if is_over {
            self.release_ends(id);
        }
    }

    /// Lets another connection have the same addresses and ports.
    fn release_ends(&mut self, id: usize) {
        let connection = &self.streams.connections[id];
        let key = key(connection.local, connection.remote);
        if self.streams.by_ends.get(&key) == Some(&id) {
            self.streams.by_ends.remove(&key);
        }
    }

    /// It has no socket. The peer is not told.
    fn forget(&mut self, id: usize) {
        self.release_ends(id);
        let streams = &mut self.streams;
        let connection = streams.connections.remove(id);
        connection.timer.map(|timer| streams.timers.remove(&(timer, id)));
        streams.stalled.remove(&id);
        streams.time_wait.retain(|&other| other != id);
        if matches!(connection.owner, Owner::Listener(_)) {
            streams.half_open.retain(|&other| other != id);
        }
    }

    pub fn run_stream_timers(&mut self) {
        while let Some(&(_, id)) = self.streams.timers.first().filter(|(at, _)| *at <= self.now) {
            self.streams.timers.pop_first();
            self.change(id, |connection, _, _| connection.timer = None);
        }
        for id in core::mem::take(&mut self.streams.stalled) {
            if self.streams.connections.contains(id) {
                self.change(id, |_, _, _| {});
            }
        }
    }

    /// `last_hop` is nothing for a packet that came by loopback.
    pub fn take_segment(&mut self, packet: &Packet, last_hop: Option<Mac>) -> Option<()> {
        let segment = TcpPacket::new_checked(packet.payload).ok().filter(|_| self.ip.is_local(packet.destination))?;
        let (remote, local) = packet.ends()?;
        let is_opening = segment.syn() && !segment.ack() && !segment.rst();
        let mut found = self.streams.by_ends.get(&key(local, remote)).copied();
        if let Some(old) = found.take_if(|id| is_opening && self.streams.connections[*id].state() == State::TimeWait) {
            self.release_ends(old);
        }
        let id = match (found, is_opening.then(|| self.listener_for(local)).flatten()) {
            (Some(id), _) => id,
            (None, Some(listener)) => {
                let is_sound = last_hop.is_none() || segment.verify_checksum(&remote.ip().into(), &local.ip().into());
                self.open_half(is_sound.then_some(listener)?, (local, remote))?
            }
            (None, None) => {
                let (is_local, now) = (last_hop.is_none(), self.now);
                let mut route = Route { ip: &mut self.ip, peer: remote.ip(), is_local, last_hop, now, was_full: false };
                engine(&mut self.streams.engines, is_local).refuse(packet.whole, &mut route);
                return None;
            }
        };
        let now = self.now;
        self.change(id, |connection, engine, ip| connection.take_segment(packet.whole, last_hop, engine, ip, now));
        Some(())
    }

    fn listener_for(&self, address: SocketAddr) -> Option<i32> {
        let listeners = self.sockets.on_port(Protocol::Tcp, address.port());
        let listeners = listeners.filter(|(_, socket)| socket.backlog.is_some() && socket.covers(address.ip()));
        listeners.min_by_key(|(_, socket)| socket.own_address().ip().is_unspecified()).map(|(descriptor, _)| descriptor)
    }

    /// With a full backlog the segment is dropped, as on Linux, and the client tries again.
    fn open_half(&mut self, listener: i32, ends: (SocketAddr, SocketAddr)) -> Option<usize> {
        let socket = self.sockets.get(listener).ok()?;
        socket.backlog.as_ref().filter(|backlog| backlog.connections.len() <= backlog.limit)?;
        let options = socket.options;
        let is_short = self.system.require_memory(Connection::memory_needed(&options) + RESERVE).is_err();
        if is_short || self.streams.half_open.len() == MAX_HALF_OPEN {
            self.forget(*self.streams.half_open.front()?);
        }
        let id = self.open_connection(ends, Owner::Listener(listener), &options).ok()?;
        self.streams.connections[id].listen();
        self.streams.half_open.push_back(id);
        Some(id)
    }

    /// A router or a neighbour's silence says that a segment of ours will not arrive.
    pub fn fail_connecting(&mut self, local: SocketAddr, remote: SocketAddr, error: Errno) {
        if let Some(&id) = self.streams.by_ends.get(&key(local, remote))
            && self.streams.connections[id].state() == State::SynSent
        {
            self.change(id, |connection, _, _| connection.abort(Some(error)));
        }
    }

    pub fn listen(&mut self, descriptor: i32, limit: i32) -> Result<()> {
        let socket = self.sockets.get(descriptor)?;
        match (socket.protocol, socket.connection) {
            (Protocol::Tcp, None) => self.bind_if_unbound(descriptor)?,
            (Protocol::Tcp, _) => return Err(Errno::INVALID),
            _ => return Err(Errno::NOT_SUPPORTED),
        };
        self.sockets.check_address(descriptor)?;
        let backlog = &mut self.sockets.get(descriptor)?.backlog;
        backlog.get_or_insert(Backlog { limit: 0, connections: VecDeque::new() }).limit =
            (limit as usize).min(MAX_BACKLOG);
        if !self.settings.published.is_empty() {
            self.advise_at.get_or_insert(self.now + SECOND);
        }
        Ok(())
    }

    pub fn accept(&mut self, descriptor: i32, peer: &mut [u8]) -> Result<i32> {
        let listener = self.sockets.get(descriptor)?;
        let id = *listener.backlog.as_ref().ok_or(Errno::INVALID)?.connections.front().ok_or(Errno::WOULD_BLOCK)?;
        let (is_v6, mut options) = (listener.is_v6, *self.streams.connections[id].options());
        options.set(NonBlocking, 0)?;
        let accepted = self.sockets.open(Protocol::Tcp, is_v6, options)?;
        self.sockets.get(descriptor)?.backlog.as_mut().map(|backlog| backlog.connections.pop_front());
        let (socket, connection) = (self.sockets.get(accepted)?, &mut self.streams.connections[id]);
        (socket.connection, socket.local, connection.owner) =
            (Some(id), Some(connection.local), Owner::Socket(accepted));
        crate::address::encode(connection.remote, is_v6, peer);
        Ok(accepted)
    }

    pub fn connect_stream(&mut self, descriptor: i32, remote: SocketAddr) -> Result<()> {
        let socket = self.sockets.get(descriptor)?;
        let (bound, options) = (socket.own_address().ip(), socket.options);
        match socket.connection.map(|id| &self.streams.connections[id]) {
            Some(connection) if connection.is_connecting() => return Err(ALREADY),
            Some(connection) if connection.was_established => return Err(IS_CONNECTED),
            _ if socket.backlog.is_some() => return Err(IS_CONNECTED),
            _ if !self.ip.is_unicast(remote.ip()) => return Err(NETWORK_UNREACHABLE),
            _ if remote.port() == 0 => return Err(CONNECTION_REFUSED),
            _ => self.detach(descriptor, true)?,
        }
        let local = SocketAddr::new(self.ip.source_for(remote.ip(), bound)?, self.bind_if_unbound(descriptor)?);
        if let Some(&old) = self.streams.by_ends.get(&key(local, remote)) {
            let is_done = self.streams.connections[old].state() == State::TimeWait;
            is_done.then(|| self.release_ends(old)).ok_or(ADDRESS_NOT_AVAILABLE)?;
        }
        let id = self.open_connection((local, remote), Owner::Socket(descriptor), &options)?;
        self.sockets.get(descriptor)?.connection = Some(id);
        self.change(id, |connection, engine, _| connection.connect(engine))?;
        Err(IN_PROGRESS)
    }

    pub fn connection_of(&mut self, descriptor: i32) -> Result<Option<&mut Connection>> {
        Ok(self.sockets.get(descriptor)?.connection.map(|id| &mut *self.streams.connections[id]))
    }

    /// With `has_more` the bytes may wait for those of the next call.
    pub fn write(&mut self, descriptor: i32, bytes: &[u8], has_more: bool) -> Result<usize> {
        let (id, system, now) = (self.sockets.get(descriptor)?.connection.ok_or(BROKEN_PIPE)?, self.system, self.now);
        let connection = &mut *self.streams.connections[id];
        if !connection.can_write() {
            return Err(connection.error.take().unwrap_or(if connection.is_connecting() {
                Errno::WOULD_BLOCK
            } else {
                BROKEN_PIPE
            }));
        }
        let count = connection.write(bytes, |bytes| system.require_memory(bytes + RESERVE).is_ok(), now);
        if !has_more || count < bytes.len() {
            self.change(id, |_, _, _| {});
        }
        if count == 0 && !bytes.is_empty() { Err(Errno::WOULD_BLOCK) } else { Ok(count) }
    }

    pub fn read(&mut self, descriptor: i32, buffer: &mut [u8], is_peek: bool) -> Result<usize> {
        let socket = self.sockets.get(descriptor)?;
        let id = socket.connection.ok_or(NOT_CONNECTED)?;
        let connection = &mut *self.streams.connections[id];
        match connection.available() {
            0 if connection.has_peer_finished => Ok(0),
            0 if connection.state() == State::Closed => connection.error.take().map_or(Ok(0), Err),
            0 if socket.is_read_shut => Ok(0),
            0 => Err(Errno::WOULD_BLOCK),
            _ if is_peek => Ok(connection.read(buffer, true)),
            _ => Ok(self.change(id, |connection, _, _| connection.read(buffer, false))),
        }
    }

    pub fn stream_readiness(&mut self, descriptor: i32) -> Result<i32> {
        let socket = self.sockets.get(descriptor)?;
        let bit = |is_set: bool, bit: i32| if is_set { bit } else { 0 };
        if let Some(backlog) = &socket.backlog {
            return Ok(bit(!backlog.connections.is_empty(), ready::READ));
        }
        let Some(it) = socket.connection.map(|id| &self.streams.connections[id]) else {
            return Ok(ready::WRITE | ready::HUNG_UP);
        };
        let (is_closed, is_read_over) = (it.state() == State::Closed, it.has_peer_finished || socket.is_read_shut);
        Ok(bit(it.available() > 0 || is_read_over || is_closed, ready::READ)
            | bit(it.has_room() || it.is_finishing || is_closed, ready::WRITE)
            | bit(it.error.is_some(), ready::ERROR)
            | bit(is_closed || is_read_over && it.is_finishing, ready::HUNG_UP))
    }

    pub fn reconfigure(&mut self, descriptor: i32) -> Result<()> {
        let socket = self.sockets.get(descriptor)?;
        if let (Some(id), options) = (socket.connection, socket.options) {
            self.change(id, |connection, _, _| connection.configure(&options));
        }
        Ok(())
    }

    pub fn shut_stream(&mut self, descriptor: i32, is_read: bool, is_write: bool) -> Result<()> {
        let (socket, now) = (self.sockets.get(descriptor)?, self.now);
        if socket.backlog.is_some() {
            return if is_read { self.detach(descriptor, true) } else { Ok(()) };
        }
        let id = socket
            .connection
            .filter(|&id| self.streams.connections[id].state() != State::Closed)
            .ok_or(NOT_CONNECTED)?;
        socket.is_read_shut |= is_read;
        self.change(id, |connection, _, _| match connection.is_connecting() {
            true => connection.abort(Some(CONNECTION_RESET)),
            false if is_write => connection.finish(now),
            false => {}
        });
        Ok(())
    }

    /// Resets the socket's connection, or stops its listening. The socket stays open.
    pub fn disconnect(&mut self, descriptor: i32) -> Result<()> {
        match self.sockets.get(descriptor)?.connection {
            Some(id) => self.change(id, |connection, _, _| connection.abort(Some(CONNECTION_RESET))),
            None => self.detach(descriptor, true)?,
        }
        self.sockets.notify(descriptor, ready::ALL);
        Ok(())
    }

    /// Parts a socket from its connections. One with data that nobody will read is reset, as on Linux.
    pub fn detach(&mut self, descriptor: i32, is_abortive: bool) -> Result<()> {
        let (socket, now) = (self.sockets.get(descriptor)?, self.now);
        let mut ids: Vec<_> = socket.connection.take().into_iter().collect();
        if let Some(backlog) = socket.backlog.take() {
            let is_ours = |&id: &usize| self.streams.connections[id].owner == Owner::Listener(descriptor);
            ids.extend(self.streams.half_open.iter().copied().filter(is_ours).chain(backlog.connections));
            self.streams.half_open.retain(|id| !ids.contains(id));
        }
        for id in ids {
            self.change(id, |connection, _, _| {
                let was_in_use = matches!(core::mem::replace(&mut connection.owner, Owner::Nobody), Owner::Socket(_));
                let is_lossy = is_abortive || !was_in_use || connection.is_connecting() || connection.available() > 0;
                if is_lossy && connection.state() != State::TimeWait {
                    connection.abort(None)
                } else {
                    connection.finish(now)
                }
            });
        }
        Ok(())
    }

    /// For the end of the program, when no socket is left.
    pub fn abort_connections(&mut self) {
        let is_open = |connection: &Connection| !matches!(connection.state(), State::TimeWait | State::FinWait2);
        let ids: Vec<_> = self.streams.connections.iter().filter(|(_, it)| is_open(it)).map(|(id, _)| id).collect();
        ids.into_iter().for_each(|id| self.change(id, |connection, _, _| connection.abort(None)));
    }
}
