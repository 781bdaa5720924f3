//! Two stacks on a cable that the test controls, under a clock that it turns.

extern crate std;

use crate::errors::*;
use crate::options::SocketOption::*;
use crate::packet::{self, Packet};
use crate::sockets::{Protocol, ready};
use crate::stack::Stack;
use crate::streams::MAX_HALF_OPEN;
use crate::{MAX_FRAME, MILLISECOND, NetworkDevice, SECOND, Settings};
use cilica_system::{Errno, System};
use core::net::{IpAddr, SocketAddr};
use fastrand::Rng;
use runtime_core::HostPlatform;
use smoltcp::wire::{Icmpv4Packet, Icmpv6Packet, IpProtocol, Ipv4Packet, TcpPacket, UdpPacket};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::{boxed::Box, format, vec, vec::Vec};

type Queue = Arc<Mutex<VecDeque<Vec<u8>>>>;

struct Device {
    number: u8,
    arrived: Queue,
    sent: Queue,
}

impl NetworkDevice for Device {
    fn address(&self) -> [u8; 6] {
        [2, 0, 0, 0, 0, self.number]
    }

    fn is_link_up(&mut self) -> bool {
        true
    }

    fn acknowledge(&mut self) {}

    fn receive(&mut self, frame: &mut [u8; MAX_FRAME]) -> Option<usize> {
        let bytes = self.arrived.lock().unwrap().pop_front()?;
        frame[..bytes.len()].copy_from_slice(&bytes);
        Some(bytes.len())
    }

    fn can_transmit(&mut self) -> bool {
        self.sent.lock().unwrap().len() < 16
    }

    fn transmit(&mut self, frame: &[u8]) {
        self.sent.lock().unwrap().push_back(frame.into());
    }
}

struct Machine {
    stack: Stack<'static>,
    arrived: Queue,
    sent: Queue,
}

struct Cable {
    machines: [Machine; 2],
    rng: Rng,
    /// Of a hundred frames, how many are lost, as many repeated, and as many overtaken.
    faults: u32,
    /// Frames that the first machine sent.
    seen: Vec<Vec<u8>>,
}

fn machine(number: u8, options: &str) -> Machine {
    let system = Box::leak(Box::new(System::new(Box::leak(Box::new(HostPlatform::default())))));
    let (arrived, sent, mut settings) = (Queue::default(), Queue::default(), Settings::default());
    options.split_whitespace().for_each(|option| settings.set(option).unwrap());
    let device = Box::leak(Box::new(Device { number, arrived: arrived.clone(), sent: sent.clone() }));
    Machine { stack: Stack::new(system, settings, Some(device)), arrived, sent }
}

fn at(text: &str) -> SocketAddr {
    text.parse().unwrap()
}

impl Machine {
    fn poll(&mut self) {
        while self.stack.poll(&mut [0; MAX_FRAME]) {}
        self.stack.settle();
    }

    fn take(&mut self, frame: Vec<u8>) {
        self.arrived.lock().unwrap().push_back(frame);
        self.poll();
    }

    fn open(&mut self, protocol: Protocol, address: SocketAddr) -> i32 {
        let socket = self.stack.open(protocol as i32, address.is_ipv6()).unwrap();
        self.stack.bind(socket, address).unwrap();
        socket
    }
}

impl Cable {
    fn new(seed: u64) -> Self {
        let options = |number| format!("net.address=10.0.0.{number}/24,fd00::{number}/64 net.dns=10.0.0.2");
        let machines = [1, 2].map(|number| machine(number, &options(number)));
        let mut cable = Self { machines, rng: Rng::with_seed(seed), faults: 0, seen: Vec::new() };
        cable.pass(10 * MILLISECOND);
        cable
    }

    fn step(&mut self, time: u64) {
        for from in 0..2 {
            self.machines[from].stack.now += time;
            self.machines[from].poll();
            for frame in core::mem::take(&mut *self.machines[from].sent.lock().unwrap()) {
                if from == 0 && self.seen.len() < 200 {
                    self.seen.push(frame.clone());
                }
                let mut arrived = self.machines[1 - from].arrived.lock().unwrap();
                match self.rng.u32(..100).checked_div(self.faults) {
                    Some(0) => {}
                    Some(1) => arrived.extend([frame.clone(), frame]),
                    Some(2) => arrived.push_front(frame),
                    _ => arrived.push_back(frame),
                }
            }
        }
    }

    fn pass(&mut self, time: u64) {
        let step = (time / 500).max(MILLISECOND);
        (0..time / step).for_each(|_| self.step(step));
    }

    fn stack(&mut self, index: usize) -> &mut Stack<'static> {
        &mut self.machines[index].stack
    }

    fn listen(&mut self, address: SocketAddr) -> i32 {
        let listener = self.machines[1].open(Protocol::Tcp, address);
        self.stack(1).listen(listener, 8).unwrap();
        listener
    }

    fn start_connecting(&mut self, address: SocketAddr) -> i32 {
        let client = self.stack(0).open(Protocol::Tcp as i32, address.is_ipv6()).unwrap();
        assert_eq!(self.stack(0).connect(client, address), Err(IN_PROGRESS));
        client
    }

    fn connect(&mut self, listener: i32, address: SocketAddr) -> [i32; 2] {
        let client = self.start_connecting(address);
        self.pass(3 * SECOND);
        assert_eq!(self.stack(0).finish_connecting(client), Ok(()));
        [client, self.stack(1).accept(listener, &mut []).unwrap()]
    }

    /// Sends both ways at once, each side acting only on the events that it is given, as .NET's engine does.
    fn exchange(&mut self, sockets: [i32; 2], length: usize) {
        let data: Vec<u8> = (0..length).map(|_| self.rng.u8(..)).collect();
        let (mut written, mut read, mut has_ended) = ([0; 2], [vec![], vec![]], [false; 2]);
        let ports = [0, 1].map(|side| self.stack(side).sockets.open_event_port().unwrap());
        (0..2).for_each(|side| self.stack(side).register(sockets[side], ports[side], 0).unwrap());
        for _ in 0..100_000 {
            for (side, socket) in sockets.into_iter().enumerate() {
                let (stack, mut events, mut buffer) = (self.stack(side), [[0; 2]], [0; 5000]);
                stack.sockets.take_events(ports[side], &mut events).unwrap();
                while events[0][1] & 2 != 0 && written[side] < length {
                    let Ok(count) = stack.write(socket, &data[written[side]..], false) else { break };
                    written[side] += count;
                    if written[side] == length {
                        stack.shut(socket, false, true).unwrap();
                    }
                }
                while events[0][1] & 1 != 0 && !has_ended[side] {
                    let Ok(count) = stack.read(socket, &mut buffer, false) else { break };
                    read[side].extend(&buffer[..count]);
                    has_ended[side] = count == 0;
                }
            }
            if has_ended == [true; 2] {
                break;
            }
            self.step(10 * MILLISECOND);
        }
        assert!(has_ended == [true; 2] && read.iter().all(|read: &Vec<u8>| *read == data), "{written:?} {has_ended:?}");
    }
}

#[test]
fn streams_arrive_whole_over_a_bad_cable_and_leave_nothing_behind() {
    for seed in 0..6 {
        let (mut cable, address) = (Cable::new(seed), at(["10.0.0.2:80", "[fd00::2]:80"][seed as usize % 2]));
        let listener = cable.listen(address);
        cable.stack(1).set_option(listener, SendBuffer, 20_000).unwrap();
        let sockets = cable.connect(listener, address);
        cable.faults = 10;
        cable.exchange(sockets, 200_000);
        (0..2).for_each(|side| cable.stack(side).close(sockets[side]).unwrap());
        cable.pass(100 * SECOND);
        assert!(cable.machines.iter().all(|machine| machine.stack.streams.connections.is_empty()));
    }
}

#[test]
fn silence_ends_in_linux_s_errors() {
    let mut cable = Cable::new(0);
    let (absent, closed) = (cable.start_connecting(at("10.0.0.9:80")), cable.start_connecting(at("10.0.0.2:81")));
    let closed_v6 = cable.start_connecting(at("[fd00::2]:81"));
    cable.pass(10 * SECOND);
    assert_eq!(cable.stack(0).finish_connecting(closed_v6), Err(CONNECTION_REFUSED));
    assert_eq!(cable.stack(0).finish_connecting(absent), Err(HOST_UNREACHABLE));
    assert_eq!(cable.stack(0).finish_connecting(closed), Err(CONNECTION_REFUSED));
    assert_eq!(cable.stack(0).connect(closed, at("192.0.2.1:80")), Err(NETWORK_UNREACHABLE));

    let listener = cable.listen(at("0.0.0.0:80"));
    let [probing, _] = cable.connect(listener, at("10.0.0.2:80"));
    let [idle, _] = cable.connect(listener, at("10.0.0.2:80"));
    for (option, value) in [(KeepAliveIdleSeconds, 10), (KeepAliveIntervalSeconds, 2), (KeepAlive, 1)] {
        cable.stack(0).set_option(probing, option, value).unwrap();
    }
    cable.pass(200 * SECOND);
    assert_eq!(cable.stack(0).readiness(probing), Ok(ready::WRITE));
    cable.faults = 100;
    cable.pass(40 * SECOND);
    assert_eq!(cable.stack(0).read(probing, &mut [0], false), Err(TIMED_OUT));
    assert_eq!(cable.stack(0).read(idle, &mut [0], false), Err(Errno::WOULD_BLOCK));
}

#[test]
fn a_long_datagram_goes_in_fragments_and_an_echo_comes_back() {
    let mut cable = Cable::new(0);
    let sender = cable.machines[0].open(Protocol::Udp, at("0.0.0.0:0"));
    let receiver = cable.machines[1].open(Protocol::Udp, at("[::]:7"));
    assert_eq!(cable.stack(0).send_datagram(sender, &[7; 8165], Some(at("10.0.0.2:7"))), Err(MESSAGE_TOO_LONG));
    assert_eq!(cable.stack(0).send_datagram(sender, &[7; 8164], Some(at("10.0.0.2:7"))), Ok(8164));
    cable.pass(SECOND);
    assert_eq!(cable.stack(1).receive_datagram(receiver, false, |it| *it.data == [7; 8164]), Ok(Some(true)));

    for (own, peer, request, reply) in [("0.0.0.0:0", "10.0.0.2:0", 8, 0), ("[::]:0", "[fd00::2]:0", 128, 129)] {
        let socket = cable.machines[0].open(Protocol::Icmp, at(own));
        cable.stack(0).send_datagram(socket, &[request, 0, 0, 0, 1, 2, 3, 4, 42], Some(at(peer))).unwrap();
        cable.pass(2 * SECOND);
        let message = cable.stack(0).receive_datagram(socket, false, |it| *it.data.last_chunk::<9>().unwrap());
        assert!(matches!(message, Ok(Some([kind, .., 1, 2, 3, 4, 42])) if kind == reply));
    }
}

/// A frame for the second machine, with every checksum right.
fn seal(mut frame: Vec<u8>) -> Vec<u8> {
    let Some(bytes) = frame.get_mut(14..) else { return frame };
    if let Some(mut header) = Ipv4Packet::new_checked(&mut *bytes).ok().filter(|it| it.version() == 4) {
        header.fill_checksum();
    }
    let Some(Packet { source, destination, protocol, payload, whole, .. }) = Packet::parse(bytes) else { return frame };
    let (range, from, to) = (whole.len() - payload.len()..whole.len(), source.into(), destination.into());
    let payload = &mut bytes[range];
    match (protocol, source, destination) {
        _ if payload.len() < 8 => {}
        (IpProtocol::Tcp, ..) if payload.len() >= 20 => TcpPacket::new_unchecked(payload).fill_checksum(&from, &to),
        (IpProtocol::Udp, ..) => _ = UdpPacket::new_checked(payload).map(|mut it| it.fill_checksum(&from, &to)),
        (IpProtocol::Icmp | IpProtocol::Igmp, ..) => Icmpv4Packet::new_unchecked(payload).fill_checksum(),
        (IpProtocol::Icmpv6, IpAddr::V6(from), IpAddr::V6(to)) => {
            Icmpv6Packet::new_unchecked(payload).fill_checksum(&from, &to)
        }
        (IpProtocol::HopByHop, IpAddr::V6(from), IpAddr::V6(to)) if payload.len() >= 16 => {
            Icmpv6Packet::new_unchecked(&mut payload[8..]).fill_checksum(&from, &to);
        }
        _ => {}
    }
    frame
}

fn frame_of(packet: Vec<u8>) -> Vec<u8> {
    let kind = if packet[0] >> 4 == 4 { [8, 0] } else { [0x86, 0xDD] };
    seal([&[2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1][..], &kind, &packet].concat())
}

fn frame(from: &str, to: &str, protocol: IpProtocol, hop_limit: u8, parts: &[&[u8]]) -> Vec<u8> {
    let (ends, payload) = ((from.parse().unwrap(), to.parse().unwrap()), parts.concat());
    frame_of(packet::build(ends, protocol, hop_limit, payload.len(), |bytes| bytes.copy_from_slice(&payload)))
}

#[test]
fn a_flood_of_half_open_connections_keeps_nobody_out() {
    let mut cable = Cable::new(0);
    let listener = cable.listen(at("0.0.0.0:80"));
    let mut first_numbers = Vec::new();
    for index in 0..10 * MAX_HALF_OPEN as u16 {
        let syn: &[&[u8]] = &[&(index + 1).to_be_bytes(), &[0, 80], &[0; 8], &[0x50, 2, 1, 0, 0, 0, 0, 0]];
        cable.machines[1].take(frame(&format!("10.0.0.{}", index % 200 + 10), "10.0.0.2", IpProtocol::Tcp, 9, syn));
        first_numbers.extend(cable.machines[1].sent.lock().unwrap().drain(..).map(|it| it[38..42].to_vec()));
    }
    assert_eq!(cable.stack(1).streams.connections.len(), MAX_HALF_OPEN);
    first_numbers.sort();
    first_numbers.dedup();
    assert!(first_numbers.len() > 9 * MAX_HALF_OPEN);
    let sockets = cable.connect(listener, at("10.0.0.2:80"));
    cable.exchange(sockets, 1000);
    cable.pass(40 * SECOND);
    assert_eq!(cable.stack(1).streams.connections.len(), 1);
}

fn mutate(rng: &mut Rng, mut bytes: Vec<u8>) -> Vec<u8> {
    for _ in 0..rng.usize(..4) {
        let span = if rng.bool() { 90 } else { MAX_FRAME };
        let index = rng.usize(..bytes.len().min(span));
        match rng.u8(..16) {
            0 => bytes.truncate(index + 1),
            1..4 => bytes[index..].iter_mut().take(rng.usize(1..17)).for_each(|byte| *byte = 0),
            4..6 => bytes[index..].iter_mut().take(rng.usize(1..7)).for_each(|byte| *byte = 0xFF),
            6..11 => bytes[index] = bytes[index].wrapping_add(rng.u8(..9)).wrapping_sub(4),
            _ => bytes[index] = rng.u8(..),
        }
    }
    bytes
}

#[test]
fn no_frame_panics_the_stack() {
    let rounds = std::env::var("CILICA_FUZZ_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let (mut cable, mut rng) = (Cable::new(seed), Rng::with_seed(seed));
        let listener = cable.listen(at("[::]:80"));
        let sockets = ["10.0.0.2:80", "[fd00::2]:80"].map(|address| cable.connect(listener, at(address)));
        let sender = cable.machines[0].open(Protocol::Udp, at("[::]:0"));
        let receiver = cable.machines[1].open(Protocol::Udp, at("[::]:7"));
        cable.stack(1).set_membership(receiver, "239.0.0.1".parse().unwrap(), true).unwrap();
        for (length, to) in [(3000, "10.0.0.2:7"), (9, "10.0.0.2:8"), (9, "[fd00::2]:7"), (9, "239.0.0.1:7")] {
            cable.stack(0).send_datagram(sender, &vec![0; length], Some(at(to))).unwrap();
        }
        sockets.iter().for_each(|pair| _ = cable.stack(0).write(pair[0], &[1; 3000], false));
        cable.pass(SECOND);
        let prefix: &[u8] = &[3, 4, 64, 0xC0, 0, 0, 1, 0, 0, 0, 0, 9, 0, 0, 0, 0, 0x20, 1, 0xD, 0xB8];
        let mut samples = vec![
            frame(
                "fe80::1",
                "ff02::1",
                IpProtocol::Icmpv6,
                255,
                &[&[134, 0, 0, 0, 64, 0, 0, 9], &[0; 8], prefix, &[0; 12]],
            ),
            frame(
                "fe80::1",
                "ff02::1",
                IpProtocol::HopByHop,
                1,
                &[&[58, 0, 5, 2, 0, 0, 1, 0, 130, 0, 0, 0, 0, 9], &[0; 22]],
            ),
            frame("10.0.0.1", "224.0.0.1", IpProtocol::Igmp, 1, &[&[0x11, 9, 0, 0, 0, 0, 0, 0]]),
            frame("10.0.0.1", "10.0.0.2", IpProtocol::Icmp, 9, &[&[8, 0, 0, 0, 0, 0, 0, 0], &[0x45; 40]]),
            frame("10.0.0.1", "10.0.0.2", IpProtocol::Icmp, 9, &[&[3, 3, 0, 0, 0, 0, 0, 0], &[0x45; 40]]),
        ];
        samples.append(&mut cable.seen);
        for _ in 0..4000 {
            let sample = rng.choice(&samples).unwrap().clone();
            cable.machines[1].take(seal(mutate(&mut rng, sample)));
            let socket = sockets[rng.usize(..2)][1];
            match rng.u8(..100) {
                0..8 => _ = cable.stack(1).read(socket, &mut vec![0; rng.usize(..40_000)], false),
                8..12 => _ = cable.stack(1).write(socket, &[0; 4000], false),
                12 => _ = cable.stack(1).accept(listener, &mut []).map(|it| cable.stack(1).close(it)),
                _ => {}
            }
            cable.stack(1).now += rng.u64(..20 * MILLISECOND);
            cable.machines[1].sent.lock().unwrap().clear();
        }
        // False neighbours are forgotten within a minute.
        cable.pass(200 * SECOND);
        let listener = cable.listen(at("10.0.0.2:81"));
        let sockets = cable.connect(listener, at("10.0.0.2:81"));
        cable.exchange(sockets, 1000);
    }
}

#[test]
fn no_lease_panics_the_stack() {
    let mut leases = 0;
    for seed in 0..1000 {
        let (mut machine, mut rng) = (machine(2, ""), Rng::with_seed(seed));
        for _ in 0..4 {
            machine.poll();
            let sent = core::mem::take(&mut *machine.sent.lock().unwrap());
            if let Some(request) = sent.iter().find(|it| it.len() > 282 && it[36..38] == [0, 67]) {
                let mut reply = request[42..282].to_vec();
                reply[0] = 2;
                reply[16..20].copy_from_slice(&[10, 0, 0, 2]);
                let kind = if request[284] == 1 { 2 } else { 5 };
                let addresses = [54, 3, 6, 42].map(|option| [option, 4, 10, 0, 0, 1]).concat();
                let options =
                    [&[53, 1, kind, 1, 4, 255, 255, 255, 0, 51, 4, 0, 0, 0, 4][..], &addresses, &[255]].concat();
                reply.extend(mutate(&mut rng, options));
                machine.take(frame_of(packet::build_udp(at("10.0.0.1:67"), at("255.255.255.255:68"), 9, &reply)));
            }
            leases += usize::from(machine.stack.ip.is_local("10.0.0.2".parse().unwrap()));
            _ = machine.stack.start_lookup("example.org", false);
            _ = machine.stack.send_udp(9, at("192.0.2.1:9"), b"");
            machine.stack.now += SECOND;
        }
    }
    assert!(leases > 100, "{leases}");
}

#[test]
fn a_lookup_follows_aliases_and_takes_only_its_own_answer() {
    let (mut cable, mut rng) = (Cable::new(0), Rng::with_seed(0));
    let server = cable.machines[1].open(Protocol::Udp, at("0.0.0.0:53"));
    let record =
        |name: &[u8], kind: u8, data: &[u8]| [name, &[0, kind, 0, 1, 0, 0, 0, 9, 0, data.len() as u8], data].concat();
    let mut ask = |change: &mut dyn FnMut(Vec<u8>) -> Vec<u8>| {
        let port = cable.stack(0).start_lookup("www.example.org", false).unwrap();
        cable.pass(5 * MILLISECOND);
        let (from, mut answer) =
            cable.stack(1).receive_datagram(server, false, |it| (it.from, it.data.to_vec())).unwrap().unwrap();
        (answer[2], answer[7]) = (0x80, 3);
        answer.extend(
            [
                record(b"\xC0\x0C", 5, b"\x01a\xC0\x10"),
                record(b"\x01b\0", 1, &[6; 4]),
                record(b"\x01A\xC0\x10", 1, &[7; 4]),
            ]
            .concat(),
        );
        cable.stack(1).send_datagram(server, &change(answer), Some(from)).unwrap();
        cable.pass(5 * MILLISECOND);
        let result = cable.stack(0).finish_lookup(port).map(|it| format!("{} {:?}", it.name, it.addresses));
        cable.stack(0).lookups.clear();
        while cable.stack(1).receive_datagram(server, false, |_| ()).is_ok() {}
        result
    };
    let flipping = |index: usize, bits: u8| move |mut bytes: Vec<u8>| (bytes[index] ^= bits, bytes).1;
    assert_eq!(ask(&mut |it| it).as_deref(), Ok("a.example.org [7.7.7.7]"));
    assert_eq!(ask(&mut flipping(0, 1)), Err(Errno::WOULD_BLOCK));
    assert_eq!(ask(&mut flipping(13, 1)), Err(Errno::WOULD_BLOCK));
    assert_eq!(ask(&mut flipping(3, 3)), Err(Errno::NOT_FOUND));
    (0..2000).for_each(|_| _ = ask(&mut |bytes| mutate(&mut rng, bytes)));
}

#[test]
fn a_wrong_option_is_named() {
    let refusal = |option| Settings::default().set(option).unwrap_err();
    assert_eq!(refusal("net.adress=1"), "unknown option `net.adress`");
    assert_eq!(
        refusal("net.address=10.0.0.1"),
        "option `net.address` takes addresses such as 192.168.1.20/24, not `10.0.0.1`"
    );
    for option in
        ["net.address=224.0.0.1/8", "net.gateway=0.0.0.0", "net.dns=", "net.time_server=a..b", "net.published=0"]
    {
        assert!(refusal(option).contains("takes"));
    }
}
