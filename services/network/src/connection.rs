//! One TCP connection: smoltcp's state machine, with Linux's time-outs and errors, and a send queue that grows.

use crate::errors::{BROKEN_PIPE, CONNECTION_REFUSED, CONNECTION_RESET, TIMED_OUT};
use crate::ip::{Ip, Route};
use crate::link::{self, Mac};
use crate::options::{SocketOption::*, SocketOptions};
use crate::packet::{Capabilities, Exchange};
use crate::{MILLISECOND, SECOND};
use alloc::{boxed::Box, collections::VecDeque, vec, vec::Vec};
use cilica_system::{Errno, Result};
use core::net::SocketAddr;
use smoltcp::iface::{Config, Interface, PollResult, SocketHandle, SocketSet};
use smoltcp::phy::{ChecksumCapabilities, Medium};
use smoltcp::socket::tcp::{self, State};
use smoltcp::time::{Duration, Instant};
use smoltcp::wire::HardwareAddress;

/// smoltcp waits at least a second before it sends a segment again. With its clock this much faster, that is Linux's 200 ms.
const CLOCK_RATE: u64 = 5;
const DEFAULT_WINDOW: usize = 32 << 10;
/// smoltcp would take more than its buffer holds from a peer that scales the window of its first segment.
const MAX_WINDOW: usize = 65_535;
const MIN_BUFFER: usize = 4 << 10;
const DEFAULT_SEND_QUEUE: usize = 1 << 20;
const MAX_SEND_QUEUE: usize = 4 << 20;
/// Several segments fit in a window.
const LOOPBACK_MTU: usize = 8 << 10;
const ACK_DELAY: u64 = 10 * MILLISECOND;
const CONNECT_TIMEOUT: u64 = 127 * SECOND;
const HALF_OPEN_TIMEOUT: u64 = 30 * SECOND;
const ORPHAN_TIMEOUT: u64 = 60 * SECOND;
const SEND_TIMEOUT: u64 = 900 * SECOND;

fn instant(now: u64) -> Instant {
    Instant::from_micros((now / (1000 / CLOCK_RATE)) as i64)
}

fn duration(nanoseconds: u64) -> Duration {
    Duration::from_micros(nanoseconds / (1000 / CLOCK_RATE))
}

pub fn receive_buffer(options: &SocketOptions) -> usize {
    options.size(ReceiveBuffer, DEFAULT_WINDOW, MIN_BUFFER..=MAX_WINDOW)
}

pub fn send_buffer(options: &SocketOptions) -> usize {
    options.size(SendBuffer, DEFAULT_SEND_QUEUE, MIN_BUFFER..=MAX_SEND_QUEUE)
}

/// A smoltcp interface that takes every address, and only runs TCP.
pub struct Engine(Box<Interface>);

impl Engine {
    /// A connection's first sequence number comes from `seed`. smoltcp's generator can be predicted from its output, so
    /// each connection is opened by a new engine.
    pub fn new(is_local: bool, seed: u64) -> Self {
        let (mtu, checksums) = match is_local {
            true => (LOOPBACK_MTU, ChecksumCapabilities::ignored()),
            false => (link::MTU, ChecksumCapabilities::default()),
        };
        // The stack checks every packet's header, wherever it came from.
        let mut capabilities = Capabilities { medium: Medium::Ip, mtu, checksums };
        capabilities.checksums.ipv4 = smoltcp::phy::Checksum::Tx;
        let mut config = Config::new(HardwareAddress::Ip);
        config.random_seed = seed;
        let mut interface = Box::new(Interface::new(config, &mut capabilities, Instant::ZERO));
        interface.set_any_ip(true);
        Self(interface)
    }

    /// Answers a segment that belongs to no connection.
    pub fn refuse(&mut self, packet: &[u8], route: &mut Route) {
        let mut exchange = Exchange { incoming: Some(packet), outlet: route };
        self.0.poll_ingress_single(Instant::ZERO, &mut exchange, &mut SocketSet::new(Vec::new()));
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// The handshake is not over.
    Listener(i32),
    /// It waits to be accepted.
    Backlog,
    Socket(i32),
    /// Its socket is closed.
    Nobody,
}

pub struct Connection {
    pub local: SocketAddr,
    pub remote: SocketAddr,
    pub is_local: bool,
    pub owner: Owner,
    /// Why it ended, until the program has been told.
    pub error: Option<Errno>,
    pub was_established: bool,
    pub has_peer_finished: bool,
    pub is_finishing: bool,
    /// Its place among the stack's timers.
    pub timer: Option<u64>,
    options: SocketOptions,
    set: SocketSet<'static>,
    handle: SocketHandle,
    /// What does not fit in smoltcp's buffer yet.
    unsent: VecDeque<u8>,
    /// How much was queued when the last write found no more room.
    full_at: Option<usize>,
    /// What smoltcp would forget once the connection is over.
    unread: VecDeque<u8>,
    last_hop: Option<Mac>,
    heard_at: u64,
    /// When it last began to wait for the peer.
    asked_at: u64,
}

impl Connection {
    pub fn memory_needed(options: &SocketOptions) -> usize {
        receive_buffer(options) + send_buffer(options).min(DEFAULT_WINDOW) + 2 * size_of::<tcp::Socket>()
    }

    pub fn new(
        (local, remote): (SocketAddr, SocketAddr),
        is_local: bool,
        owner: Owner,
        options: &SocketOptions,
        now: u64,
    ) -> Self {
        let buffer = |size| tcp::SocketBuffer::new(vec![0; size]);
        let mut socket =
            tcp::Socket::new(buffer(receive_buffer(options)), buffer(send_buffer(options).min(DEFAULT_WINDOW)));
        socket.set_ack_delay((!is_local).then(|| duration(ACK_DELAY)));
        socket.set_congestion_control(if is_local {
            tcp::CongestionControl::None
        } else {
            tcp::CongestionControl::Reno
        });
        let mut set = SocketSet::new(Vec::with_capacity(1));
        let mut connection = Self {
            local,
            remote,
            is_local,
            owner,
            error: None,
            was_established: false,
            has_peer_finished: false,
            is_finishing: false,
            timer: None,
            options: *options,
            handle: set.add(socket),
            set,
            unsent: VecDeque::new(),
            full_at: None,
            unread: VecDeque::new(),
            last_hop: None,
            heard_at: now,
            asked_at: now,
        };
        connection.configure(options);
        connection
    }

    fn socket(&self) -> &tcp::Socket<'static> {
        self.set.get(self.handle)
    }

    fn socket_mut(&mut self) -> &mut tcp::Socket<'static> {
        self.set.get_mut(self.handle)
    }

    pub fn state(&self) -> State {
        self.socket().state()
    }

    pub fn configure(&mut self, options: &SocketOptions) {
        self.options = *options;
        self.socket_mut().set_nagle_enabled(!options.is_on(NoDelay));
        self.socket_mut().set_hop_limit(Some(options[HopLimit] as u8));
    }

    pub fn options(&self) -> &SocketOptions {
        &self.options
    }

    pub fn connect(&mut self, engine: &mut Engine) -> Result<()> {
        let (remote, local) = (self.remote, self.local);
        self.socket_mut().connect(engine.0.context(), remote, local).or(Err(CONNECTION_REFUSED))
    }

    pub fn listen(&mut self) {
        let local = self.local;
        _ = self.socket_mut().listen(local);
    }

    fn route<'r, 'a>(&self, ip: &'r mut Ip<'a>, now: u64) -> Route<'r, 'a> {
        let last_hop = self.last_hop.filter(|_| now < self.heard_at + SECOND);
        Route { ip, peer: self.remote.ip(), is_local: self.is_local, last_hop, now, was_full: false }
    }

    pub fn take_segment(&mut self, packet: &[u8], last_hop: Option<Mac>, engine: &mut Engine, ip: &mut Ip, now: u64) {
        let before = self.state();
        (self.last_hop, self.heard_at) = (last_hop, now);
        self.socket_mut().set_keep_alive(None);
        let mut exchange = Exchange { incoming: Some(packet), outlet: &mut self.route(ip, now) };
        engine.0.poll_ingress_single(instant(now), &mut exchange, &mut self.set);
        let state = self.state();
        self.was_established |= matches!(state, State::Established | State::CloseWait);
        self.has_peer_finished |= matches!(state, State::CloseWait | State::Closing | State::TimeWait);
        match (before, state) {
            (State::LastAck | State::TimeWait | State::Closed, _) => {}
            (State::SynSent, State::Closed) => self.error = Some(CONNECTION_REFUSED),
            (State::CloseWait, State::Closed) => self.error = Some(BROKEN_PIPE),
            (_, State::Closed) => self.error = Some(CONNECTION_RESET),
            (_, State::Listen) => self.socket_mut().abort(),
            (_, State::TimeWait) => {
                let mut rest = vec![0; self.socket().recv_queue()];
                _ = self.socket_mut().recv_slice(&mut rest);
                self.unread = rest.into();
            }
            _ if self.owner == Owner::Nobody && self.available() > 0 => self.abort(None),
            _ => {}
        }
    }

    /// Sends what is due, and tells whether the device had room for it all.
    pub fn flush(&mut self, engine: &mut Engine, ip: &mut Ip, now: u64) -> bool {
        if self.give_up_at().is_some_and(|deadline| now >= deadline) {
            self.abort(Some(TIMED_OUT));
        } else if self.probe_at().is_some_and(|deadline| now >= deadline) {
            let interval = duration(self.options[KeepAliveIntervalSeconds] as u64 * SECOND);
            self.socket_mut().set_keep_alive(Some(interval));
        }
        let socket = self.set.get_mut::<tcp::Socket>(self.handle);
        while !self.unsent.is_empty()
            && let Ok(count @ 1..) = socket.send_slice(self.unsent.as_slices().0)
        {
            self.unsent.drain(..count);
        }
        if self.unsent.is_empty() || !socket.is_open() {
            self.unsent = VecDeque::new();
            if self.is_finishing {
                socket.close();
            }
        }
        let mut route = self.route(ip, now);
        let mut exchange = Exchange { incoming: None, outlet: &mut route };
        while engine.0.poll_egress(instant(now), &mut exchange, &mut self.set) != PollResult::None {}
        !route.was_full
    }

    /// When [`Connection::flush`] next has work.
    pub fn due_at(&self, engine: &mut Engine, now: u64) -> Option<u64> {
        let smoltcps = engine.0.poll_at(instant(now), &self.set);
        let smoltcps = smoltcps.map(|at| (at.total_micros() as u64 + 1) * (1000 / CLOCK_RATE));
        [smoltcps, self.give_up_at(), self.probe_at()].into_iter().flatten().min()
    }

    fn is_kept_alive(&self) -> bool {
        self.options.is_on(KeepAlive) && self.socket().is_active()
    }

    fn probe_at(&self) -> Option<u64> {
        (self.is_kept_alive() && self.socket().keep_alive().is_none())
            .then(|| self.heard_at + self.options[KeepAliveIdleSeconds] as u64 * SECOND)
    }

    fn give_up_at(&self) -> Option<u64> {
        let quiet_since = self.heard_at.max(self.asked_at);
        match self.state() {
            State::Closed | State::TimeWait => None,
            State::SynSent => Some(self.asked_at + CONNECT_TIMEOUT),
            State::SynReceived => Some(self.asked_at + HALF_OPEN_TIMEOUT),
            _ if self.owner == Owner::Nobody => Some(quiet_since + ORPHAN_TIMEOUT),
            _ if self.is_sending() => Some(quiet_since + SEND_TIMEOUT),
            _ => self.is_kept_alive().then(|| {
                let probing = self.options[KeepAliveIntervalSeconds] * self.options[KeepAliveProbes];
                quiet_since + (self.options[KeepAliveIdleSeconds] + probing) as u64 * SECOND
            }),
        }
    }

    /// Whether the peer has yet to acknowledge some data, or the end of it.
    pub fn is_sending(&self) -> bool {
        self.socket().is_active()
            && (self.queued() > 0 || matches!(self.state(), State::FinWait1 | State::Closing | State::LastAck))
    }

    fn queued(&self) -> usize {
        self.socket().send_queue() + self.unsent.len()
    }

    /// Nothing more will be sent.
    pub fn is_over(&self) -> bool {
        self.state() == State::Closed && self.socket().remote_endpoint().is_none()
    }

    pub fn is_connecting(&self) -> bool {
        matches!(self.state(), State::SynSent | State::SynReceived)
    }

    pub fn available(&self) -> usize {
        self.socket().recv_queue() + self.unread.len()
    }

    /// A writer is woken for a good part of the queue, not for each segment that leaves it.
    pub fn has_room(&self) -> bool {
        self.socket().may_send() && self.queued() <= self.full_at.map_or(usize::MAX, |full| full / 2)
    }

    pub fn can_write(&self) -> bool {
        self.socket().may_send() && !self.is_finishing
    }

    /// Takes what fits. The queue grows only if `can_spare` that many bytes.
    pub fn write(&mut self, bytes: &[u8], can_spare: impl FnOnce(usize) -> bool, now: u64) -> usize {
        if self.queued() == 0 {
            self.asked_at = now;
        }
        let direct = if self.unsent.is_empty() { self.socket_mut().send_slice(bytes).unwrap_or(0) } else { 0 };
        let rest = &bytes[direct..];
        let rest = &rest[..rest.len().min(send_buffer(&self.options).saturating_sub(self.queued()))];
        let fits = self.unsent.capacity() - self.unsent.len() >= rest.len();
        let fits =
            fits || can_spare(2 * (self.unsent.len() + rest.len())) && self.unsent.try_reserve(rest.len()).is_ok();
        let rest = if fits { rest } else { &[] };
        self.unsent.extend(rest);
        let count = direct + rest.len();
        self.full_at =
            Some(self.queued()).filter(|&queued| count < bytes.len() || queued >= send_buffer(&self.options));
        count
    }

    pub fn read(&mut self, buffer: &mut [u8], is_peek: bool) -> usize {
        if self.unread.is_empty() {
            let socket = self.socket_mut();
            return if is_peek { socket.peek_slice(buffer) } else { socket.recv_slice(buffer) }.unwrap_or(0);
        }
        let count = buffer.len().min(self.unread.len());
        buffer[..count].copy_from_slice(&self.unread.make_contiguous()[..count]);
        self.unread.drain(..if is_peek { 0 } else { count });
        count
    }

    /// Ends the stream after what has been written.
    pub fn finish(&mut self, now: u64) {
        (self.is_finishing, self.asked_at) = (true, now);
    }

    pub fn abort(&mut self, error: Option<Errno>) {
        match self.state() {
            State::Closed => return,
            State::TimeWait => {}
            _ => self.error = error,
        }
        self.socket_mut().abort();
    }
}
