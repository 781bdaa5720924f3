//! DHCP on the router, and DNS and SNTP behind it.

use super::frames::Datagram;
use super::{GUEST, ROUTER};
use std::net::{Ipv4Addr, SocketAddrV4};

pub const NAME_SERVER: Ipv4Addr = Ipv4Addr::new(198, 51, 100, 53);
pub const TIME_SERVER: Ipv4Addr = Ipv4Addr::new(198, 51, 100, 123);
/// Each is an alias, so that its answer has two records and a compressed name.
pub const NAMES: [(&str, Ipv4Addr); 2] = [("sensor.test", Ipv4Addr::new(203, 0, 113, 9)), ("time.test", TIME_SERVER)];
/// What the time server says, in seconds since 1970. It is in 2040, after NTP's own seconds have wrapped.
pub const TIME: u64 = 2_222_222_222;

pub const DHCP: u16 = 67;
pub const DNS: u16 = 53;
pub const NTP: u16 = 123;

const DHCP_OPTIONS: usize = 240;
const SECONDS_FROM_1900_TO_1970: u64 = 2_208_988_800;

#[derive(Default)]
pub struct Servers {
    /// Whether a lease names no time server.
    pub withholds_time_server: bool,
    /// Every datagram that the guest has sent, and every answer.
    pub requests: Vec<Datagram>,
    pub answers: Vec<Datagram>,
}

impl Servers {
    pub fn requests_to(&self, port: u16) -> impl Iterator<Item = &Datagram> {
        self.requests.iter().filter(move |request| request.to.port() == port)
    }

    pub(super) fn answer(&mut self, request: Datagram) -> Option<Datagram> {
        self.requests.push(request.clone());
        let reply = |payload| Datagram { from: request.to, to: request.from, payload };
        let answer = match (*request.to.ip(), request.to.port()) {
            (Ipv4Addr::BROADCAST | ROUTER, DHCP) => {
                let (from, to) = (SocketAddrV4::new(ROUTER, DHCP), SocketAddrV4::new(Ipv4Addr::BROADCAST, 68));
                Datagram { from, to, payload: self.lease(&request.payload)? }
            }
            (NAME_SERVER, DNS) => reply(look_up(&request.payload)?),
            (TIME_SERVER, NTP) => reply(tell_time(&request.payload)?),
            _ => return None,
        };
        self.answers.push(answer.clone());
        Some(answer)
    }

    /// As a real server does, it gives only the options that were asked for.
    fn lease(&self, request: &[u8]) -> Option<Vec<u8>> {
        let kind = match dhcp_option(request, 53)? {
            [1] => 2,
            [3] => 5,
            _ => return None,
        };
        let mut reply = request[..DHCP_OPTIONS].to_vec();
        reply[0] = 2;
        reply[16..20].copy_from_slice(&GUEST.octets());
        reply.extend([&[53, 1, kind, 54, 4][..], &ROUTER.octets(), &[51, 4], &3600_u32.to_be_bytes()].concat());
        for (code, value) in [(1, Ipv4Addr::new(255, 255, 255, 0)), (3, ROUTER), (6, NAME_SERVER), (42, TIME_SERVER)] {
            if dhcp_option(request, 55)?.contains(&code) && !(code == 42 && self.withholds_time_server) {
                reply.extend([code, 4].into_iter().chain(value.octets()));
            }
        }
        reply.push(255);
        Some(reply)
    }
}

fn dhcp_option(message: &[u8], wanted: u8) -> Option<&[u8]> {
    let mut rest = message.get(DHCP_OPTIONS..)?;
    loop {
        let &[code, length] = rest.split_off(..2)? else { return None };
        let value = rest.split_off(..length.into())?;
        if code == wanted {
            return Some(value);
        }
    }
}

fn look_up(query: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut labels) = (query.get(12..)?, Vec::new());
    while let &length @ 1.. = rest.split_off_first()? {
        labels.push(String::from_utf8_lossy(rest.split_off(..length.into())?).to_lowercase());
    }
    let wants_ipv4 = rest.split_off(..4)? == [0, 1, 0, 1];
    let known = NAMES.iter().find(|(name, _)| *name == labels.join("."));
    let address = known.filter(|_| wants_ipv4).map(|(_, address)| address.octets());

    let mut reply = query[..query.len() - rest.len()].to_vec();
    let (status, records) = (if known.is_some() { 0x80 } else { 0x83 }, if address.is_some() { 2 } else { 0 });
    reply[2..12].copy_from_slice(&[0x81, status, 0, 1, 0, records, 0, 0, 0, 0]);
    if let Some(address) = address {
        let canonical = 0xC000 | (reply.len() as u16 + 12);
        reply.extend(b"\xC0\x0C\0\x05\0\x01\0\0\0\x3C\0\x07\x04real\xC0\x0C");
        reply.extend([&canonical.to_be_bytes()[..], b"\0\x01\0\x01\0\0\0\x3C\0\x04", &address].concat());
    }
    Some(reply)
}

fn tell_time(request: &[u8]) -> Option<Vec<u8>> {
    let now = ((TIME + SECONDS_FROM_1900_TO_1970) << 32).to_be_bytes();
    // Version 4, a server, stratum 2. The request's time comes back as the origin.
    Some([&[0x24, 2, 6, 0xEC][..], &[0; 12], &now, request.get(40..48)?, &now, &now].concat())
}
