//! All that lies under the network's one lock, and the work that frames and time bring it.

use crate::dns::Lookup;
use crate::errors::{ADDRESS_IN_USE, ADDRESS_NOT_AVAILABLE, HOST_UNREACHABLE};
use crate::ip::Ip;
use crate::link::{Arrival, Link, Mac};
use crate::packet::Packet;
use crate::sntp::Sntp;
use crate::sockets::{Protocol, Sockets};
use crate::streams::Streams;
use crate::{MAX_FRAME, NetworkDevice, SECOND, Settings};
use alloc::{collections::BTreeMap, format, string::String, vec::Vec};
use cilica_system::{Errno, Result, System, Waiters};
use core::net::{IpAddr, Ipv4Addr, SocketAddr};
use core::ops::Range;
use smoltcp::wire::IpProtocol;

/// Linux's.
const EPHEMERAL_PORTS: Range<u16> = 32_768..61_000;
/// How many frames are taken before others get the lock.
const BATCH: usize = 64;
/// How long after the start a call that needs the link's address waits for it.
const PATIENCE: u64 = 15 * SECOND;

pub struct Stack<'a> {
    pub system: &'a System<'a>,
    pub settings: Settings,
    pub now: u64,
    pub ip: Ip<'a>,
    pub sockets: Sockets<'a>,
    pub streams: Streams,
    /// By their ports.
    pub lookups: BTreeMap<u16, Lookup>,
    pub sntp: Sntp,
    /// When to look whether a server can be reached at the ports that are published.
    pub advise_at: Option<u64>,
    /// Lines for standard error.
    pub notices: Vec<String>,
    /// Counts the changes of the link's state and addresses.
    pub changes: u64,
    pub change_waiters: Waiters,
    reported: (bool, Option<Ipv4Addr>, usize),
    started_at: u64,
    maintain_at: u64,
}

fn random(system: &System) -> u64 {
    let mut bytes = [0; 8];
    system.platform().fill_random(&mut bytes);
    u64::from_le_bytes(bytes)
}

impl<'a> Stack<'a> {
    pub fn new(system: &'a System<'a>, settings: Settings, device: Option<&'a mut dyn NetworkDevice>) -> Self {
        let now = system.platform().monotonic_ns();
        Self {
            ip: Ip::new(device.map(|device| Link::new(device, &settings, random(system), now))),
            system,
            settings,
            now,
            sockets: Sockets::new(system),
            streams: Streams::default(),
            lookups: BTreeMap::new(),
            sntp: Sntp::default(),
            advise_at: None,
            notices: Vec::new(),
            changes: 0,
            change_waiters: Waiters::default(),
            reported: (false, None, 0),
            started_at: now,
            maintain_at: now,
        }
    }

    pub fn random(&self) -> u64 {
        random(self.system)
    }

    /// When [`Stack::poll`] next has work, if no frame comes first.
    pub fn due_at(&self) -> Option<u64> {
        let lookups = self.lookups.values().map(|lookup| lookup.retry_at);
        let others = [self.streams.due_at(), self.advise_at, self.ip.link.as_ref().map(|_| self.maintain_at)];
        lookups.chain(others).flatten().min()
    }

    /// Takes frames and runs timers. Tells whether more frames may be waiting.
    pub fn poll(&mut self, frame: &mut [u8; MAX_FRAME]) -> bool {
        let now = self.now;
        let mut may_have_changed = now >= self.maintain_at;
        if let Some(link) = &mut self.ip.link {
            link.port.device.acknowledge();
            if may_have_changed {
                self.maintain_at = now + SECOND;
                link.check_cable();
                link.maintain(None, now);
            }
        }
        let mut count = 0;
        while count < BATCH
            && let Some(link) = &mut self.ip.link
            && let Some(length) = link.port.device.receive(frame)
        {
            count += 1;
            match link.receive(&frame[..length], self.system, now) {
                Some(Arrival::Packet(packet, last_hop)) => _ = self.take_packet(&packet, Some(last_hop)),
                Some(Arrival::Reassembled(bytes)) => {
                    _ = Packet::parse(&bytes).map(|it| self.take_packet(&it, Some(Mac::BROADCAST)))
                }
                Some(Arrival::Handled) => may_have_changed = true,
                None => {}
            }
        }
        if let Some(link) = self.ip.link.as_mut().filter(|link| link.is_holding()) {
            link.release_held(now).iter().for_each(|packet| _ = self.fail(packet, HOST_UNREACHABLE));
        }
        if may_have_changed {
            self.report_changes();
        }
        self.run_stream_timers();
        self.run_lookup_timers();
        self.keep_time();
        if self.advise_at.take_if(|at| now >= *at).is_some() {
            self.advise();
        }
        count == BATCH
    }

    /// Delivers what the machine has sent to itself, and the answers to that.
    pub fn settle(&mut self) {
        while let Some(bytes) = self.ip.looped.pop_front() {
            Packet::parse_start(&bytes).map(|packet| self.take_packet(&packet, None));
        }
    }

    /// `last_hop` is nothing for a packet that came by loopback.
    fn take_packet(&mut self, packet: &Packet, last_hop: Option<Mac>) -> Option<()> {
        if !self.ip.is_for_us(packet.destination) || !self.ip.is_unicast(packet.source) {
            return None;
        }
        match packet.protocol {
            IpProtocol::Tcp => self.take_segment(packet, last_hop),
            IpProtocol::Udp => self.take_udp(packet, last_hop.is_none()),
            _ => self.take_icmp(packet, last_hop.is_none()),
        }
    }

    fn report_changes(&mut self) {
        let Some(link) = &self.ip.link else { return };
        let state = (link.port.is_up, link.ipv4(), link.addresses().len());
        let before = core::mem::replace(&mut self.reported, state);
        if state != before {
            self.changes += 1;
            self.change_waiters.wake(self.system);
        }
        match state {
            (true, Some(address), _) if (before.0, before.1) != (true, state.1) => {
                self.notices.push(format!("network: the address is {address}"));
            }
            (false, ..) if before.0 => self.notices.push("network: the link is down".into()),
            _ => {}
        }
    }

    fn advise(&mut self) {
        let published = &self.settings.published;
        let is_reachable = self.sockets.listeners().any(|it| !it.ip().is_loopback() && published.contains(&it.port()));
        let inside = self.sockets.listeners().find(|it| it.ip().is_loopback()).filter(|_| !is_reachable);
        if let (Some(inside), Some(port)) = (inside, published.first()) {
            self.notices.push(format!(
                "note: the server listens on {inside}, which cannot be reached from outside the machine. Have it listen \
                 on 0.0.0.0:{port}; for ASP.NET Core, pass `-- --urls http://0.0.0.0:{port}`"
            ));
            self.settings.published.clear();
        }
    }

    /// How much longer a call for this address, or for a name server, should wait for the link to get its own.
    pub fn patience_for(&self, address: Option<IpAddr>) -> Option<u64> {
        let link = self.ip.link.as_ref().filter(|link| !link.port.is_up || link.ipv4().is_none())?;
        let is_outside =
            |it: IpAddr| it.is_ipv4() && !it.is_unspecified() && !it.is_loopback() && !link.has_address(it);
        (self.started_at + PATIENCE).checked_sub(self.now).filter(|_| address.is_none_or(is_outside))
    }

    pub fn free_port(&self, protocol: Protocol) -> Result<u16> {
        let is_free = |&port: &u16| {
            self.sockets.on_port(protocol, port).next().is_none()
                && !self.lookups.contains_key(&port)
                && !self.sntp.holds(port)
        };
        let start = self.random() as usize % EPHEMERAL_PORTS.len();
        EPHEMERAL_PORTS.skip(start).chain(EPHEMERAL_PORTS.take(start)).find(is_free).ok_or(ADDRESS_IN_USE)
    }

    pub fn bind(&mut self, descriptor: i32, mut address: SocketAddr) -> Result<()> {
        let socket = self.sockets.get(descriptor)?;
        let protocol = socket.protocol;
        if socket.local.is_some() {
            return Err(Errno::INVALID);
        }
        if self.ip.is_unicast(address.ip()) && !self.ip.is_local(address.ip()) {
            return Err(ADDRESS_NOT_AVAILABLE);
        }
        if protocol == Protocol::Icmp {
            socket.local = Some((address.ip(), 0).into());
            return Ok(());
        }
        if address.port() == 0 {
            address.set_port(self.free_port(protocol)?);
        }
        self.sockets.bind(descriptor, address)
    }

    /// Gives the socket's port.
    pub fn bind_if_unbound(&mut self, descriptor: i32) -> Result<u16> {
        let address = self.sockets.get(descriptor)?.own_address();
        if address.port() == 0 {
            self.bind(descriptor, address)?;
        }
        Ok(self.sockets.get(descriptor)?.own_address().port())
    }
}
