//! Damaged frames. Most keep sound checksums, so that they get past the guest's first checks.

use super::frames::{self, ACK, ICMP, ICMP6, IGMP, SYN, TCP, UDP};
use super::servers::Servers;
use super::{GUEST, ROUTER, ROUTER_MAC};
use std::net::{Ipv4Addr, Ipv6Addr};

const ROUTER6: Ipv6Addr = Ipv6Addr::new(0xFE80, 0, 0, 0, 0, 0, 0, 1);
/// What the guest makes of its MAC.
const GUEST6: Ipv6Addr = Ipv6Addr::new(0xFE80, 0, 0, 0, 0x5054, 0xFF, 0xFE12, 0x3456);
const ALL_NODES: Ipv6Addr = Ipv6Addr::new(0xFF02, 0, 0, 0, 0, 0, 0, 1);

pub struct Garbage {
    random: fastrand::Rng,
    sound: Vec<Vec<u8>>,
}

impl Garbage {
    /// It starts from what the servers have said, and from a frame of each other kind, with TCP's going to `port`.
    pub fn new(seed: u64, servers: &Servers, port: u16) -> Self {
        let ipv4 = |protocol, payload: &[u8]| frames::ipv4(ROUTER, GUEST, protocol, payload);
        let ipv6 = |protocol, payload: &[u8]| frames::ipv6(ROUTER6, GUEST6, protocol, payload);
        let to_all = |protocol, payload: &[u8]| frames::ipv6(ROUTER6, ALL_NODES, protocol, payload);
        let icmp = |kind: u8, code: u8, rest: &[&[u8]]| [&[kind, code, 0, 0], &rest.concat()[..]].concat();
        let (datagram, syn) = (frames::udp(9, port, &[7; 40]), frames::tcp(9, port, 1, SYN));
        let quoted = frames::ipv4(GUEST, ROUTER, TCP, &frames::tcp(port, 9, 1, ACK));
        let quoted6 = frames::ipv6(GUEST6, ROUTER6, UDP, &datagram);
        let source = [&[1, 1][..], &ROUTER_MAC.0].concat();
        let prefix = [3, 4, 64, 0xC0, 0, 0, 9, 9, 0, 0, 9, 9, 0, 0, 0, 0, 0x20, 1, 0xD, 0xB8];
        let listener_query = icmp(130, 0, &[&[0, 9], &[0; 22]]);
        let fragment = |offset: [u8; 2]| {
            let mut frame = ipv4(UDP, &datagram);
            frame[20..22].copy_from_slice(&offset);
            frame
        };
        let mut sound = vec![
            frames::arp_request(),
            ipv4(TCP, &syn),
            ipv4(TCP, &[&frames::tcp(9, port, 2, ACK)[..], &[7; 100]].concat()),
            ipv4(UDP, &datagram),
            ipv4(ICMP, &icmp(8, 0, &[&[1; 60]])),
            ipv4(ICMP, &icmp(3, 4, &[&[0, 0, 2, 64], &quoted[14..]])),
            frames::ipv4(ROUTER, Ipv4Addr::new(224, 0, 0, 1), IGMP, &icmp(0x11, 10, &[&[0; 4]])),
            fragment([0x20, 0]),
            fragment([0, 6]),
            ipv6(TCP, &syn),
            ipv6(UDP, &datagram),
            ipv6(44, &[&[UDP, 0, 0, 1, 0, 0, 0, 1], &datagram[..]].concat()),
            ipv6(ICMP6, &icmp(128, 0, &[&[1; 60]])),
            ipv6(ICMP6, &icmp(1, 4, &[&[0; 4], &quoted6[14..]])),
            ipv6(ICMP6, &icmp(135, 0, &[&[0; 4], &GUEST6.octets(), &source])),
            to_all(ICMP6, &icmp(134, 0, &[&[64, 0, 7, 8], &[0; 8], &source, &prefix, &[0; 12]])),
            to_all(ICMP6, &listener_query),
            to_all(0, &[&[ICMP6, 0, 5, 2, 0, 0, 1, 0], &listener_query[..]].concat()),
        ];
        sound.extend(servers.answers.iter().map(|answer| answer.frame()));
        Self { random: fastrand::Rng::with_seed(seed), sound }
    }

    pub fn frame(&mut self) -> Vec<u8> {
        let random = &mut self.random;
        let mut frame = self.sound[random.usize(..self.sound.len())].clone();
        for _ in 0..random.usize(1..=4) {
            // The device itself would drop most frames with another destination.
            let at = random.usize(6..frame.len());
            match random.u8(..16) {
                0 => frame.truncate(at + 1),
                1 => frame.extend((0..random.usize(..1600)).map(|_| 0xA5)),
                2 => random.fill(&mut frame[at..]),
                3..=5 => frame[at..].iter_mut().take(random.usize(1..=4)).for_each(|byte| *byte = 0),
                6..=8 => frame[at..].iter_mut().take(random.usize(1..=4)).for_each(|byte| *byte = 0xFF),
                9..=11 => frame[at] ^= 1 << random.u8(..8),
                _ => frame[at] = random.u8(..),
            }
        }
        frame.truncate(4000);
        if random.u8(..10) != 0 {
            frames::set_checksums(&mut frame);
        }
        frame
    }
}
