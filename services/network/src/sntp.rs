//! Asks the time of the server that the user or DHCP names (RFC 4330).

use crate::SECOND;
use crate::sockets::Protocol;
use crate::stack::Stack;
use cilica_system::Errno;
use core::net::{IpAddr, SocketAddr};

const PORT: u16 = 123;
const LENGTH: usize = 48;
/// Version 4, from a client.
const REQUEST: u8 = 4 << 3 | 3;
const FROM_SERVER: u8 = 4;
const UNSYNCHRONIZED: u8 = 3;
/// Where the times lie in a packet.
const ORIGINATE: usize = 24;
const TRANSMIT: usize = 40;
const SECONDS_FROM_1900_TO_1970: u32 = 2_208_988_800;
const INTERVAL: u64 = 1024 * SECOND;

#[derive(Default)]
pub struct Sntp {
    ask_at: u64,
    failures: u32,
    lookup: Option<u16>,
    request: Option<Request>,
    /// Nanoseconds since 1970, for the host to take.
    pub date: Option<u64>,
}

struct Request {
    server: SocketAddr,
    port: u16,
    /// Stands for the time of sending. The answer must repeat it.
    nonce: [u8; 8],
    sent_at: u64,
}

impl Sntp {
    pub fn holds(&self, port: u16) -> bool {
        self.request.as_ref().is_some_and(|request| request.port == port)
    }
}

impl Stack<'_> {
    pub fn keep_time(&mut self) -> Option<()> {
        if let Some(port) = self.sntp.lookup {
            let result = Some(self.finish_lookup(port)).filter(|it| !matches!(it, Err(Errno::WOULD_BLOCK)))?;
            self.sntp.lookup = None;
            return self.ask_time(*result.ok()?.addresses.first()?);
        }
        let link = self.ip.link.as_ref().filter(|link| self.now >= self.sntp.ask_at && link.port.is_up)?;
        let offered = link.ipv4().map(|_| link.lease.time_server)?;
        let named = self.settings.time_server.clone();
        if named.is_some() || offered.is_some() {
            self.sntp.ask_at = self.now + ((2 * SECOND) << self.sntp.failures);
            self.sntp.failures = (self.sntp.failures + 1).min(5);
        }
        match named.as_ref().map(|name| name.parse().or(Err(name))) {
            Some(Ok(address)) => self.ask_time(address),
            Some(Err(name)) => self.start_lookup(name, false).ok().map(|port| self.sntp.lookup = Some(port)),
            None => self.ask_time(offered?),
        }
    }

    fn ask_time(&mut self, server: IpAddr) -> Option<()> {
        let (server, port) = (SocketAddr::new(server, PORT), self.free_port(Protocol::Udp).ok()?);
        let (mut packet, nonce) = ([0; LENGTH], self.random().to_le_bytes());
        packet[0] = REQUEST;
        packet[TRANSMIT..].copy_from_slice(&nonce);
        self.sntp.request = Some(Request { server, port, nonce, sent_at: self.now });
        self.send_udp(port, server, &packet).ok()
    }

    /// Whether the port is the request's.
    pub fn take_time(&mut self, from: SocketAddr, port: u16, bytes: &[u8]) -> bool {
        let Some(request) = self.sntp.request.as_ref().filter(|request| request.port == port) else { return false };
        if let Some(packet) = bytes.first_chunk::<LENGTH>()
            && from == request.server
            && packet[ORIGINATE..][..8] == request.nonce
            && packet[0] & 7 == FROM_SERVER
            && packet[0] >> 6 != UNSYNCHRONIZED
            && (1..16).contains(&packet[1])
        {
            let [seconds, fraction] = [0, 1].map(|index| u32::from_be_bytes(packet[TRANSMIT..].as_chunks().0[index]));
            // The count of seconds wraps in 2036, and this reading of it holds until 2106.
            let seconds = u64::from(seconds.wrapping_sub(SECONDS_FROM_1900_TO_1970));
            let date = seconds * SECOND + ((u64::from(fraction) * SECOND) >> 32) + (self.now - request.sent_at) / 2;
            self.sntp = Sntp { ask_at: self.now + INTERVAL, date: Some(date), ..Sntp::default() };
        }
        true
    }
}
