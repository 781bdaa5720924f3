//! The station on a network that the test plays.

use super::{HAS_ADDRESS, STATION, options, with_guest};
use crate::network::played::frames::{self, ACK, SYN, TCP};
use crate::network::played::garbage::Garbage;
use crate::network::played::servers::{DHCP, DNS, NAME_SERVER, NAMES, NTP, TIME};
use crate::network::played::{GUEST, Played, ROUTER};
use crate::network::{Guest, PATIENCE, noise};
use crate::test::runner::Context;
use anyhow::{Result, ensure};
use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

const ECHO: u16 = 7;
const QUESTIONS: u16 = 8;
const MAX_HALF_OPEN: usize = 256;
/// How much less memory may be free after a second flood than after the first.
const SLACK: u64 = 512 << 10;

/// The network is silent until the station listens, which shows that a program does not wait for an address.
fn play(context: &Context, words: &str, visit: impl FnOnce(&mut Guest, &mut Played) -> Result<()>) -> Result<()> {
    let mut run = options(words)?;
    let mut network = Played::plug_into(&mut run)?;
    with_guest(context, STATION, run, |guest| {
        guest.await_text("listening")?;
        visit(guest, &mut network)
    })
}

fn await_address(guest: &Guest, network: &mut Played) -> Result<()> {
    network.play_until("it had an address", |_| Ok(guest.printed().contains(&format!("{HAS_ADDRESS} {GUEST}"))))
}

fn ask(network: &mut Played, question: &str) -> Result<String> {
    Ok(String::from_utf8(network.exchange(QUESTIONS, question.as_bytes())?)?)
}

fn expect_echo(network: &mut Played, length: usize) -> Result<()> {
    let bytes = noise(length as u64, length);
    ensure!(network.exchange(ECHO, &bytes)? == bytes, "the echo of {length} bytes differs");
    Ok(())
}

fn expect_names(network: &mut Played) -> Result<()> {
    for (name, expected) in [(NAMES[0].0, NAMES[0].1.to_string()), ("missing.test", "HostNotFound".into())] {
        let answer = ask(network, &format!("resolve {name}"))?;
        let server = network.servers.requests_to(DNS).last().map(|query| query.to);
        ensure!(answer == expected, "{name} is `{answer}`; the last query went to {server:?}");
    }
    Ok(())
}

fn has_served_time(network: &mut Played) -> Result<bool> {
    Ok((TIME..TIME + 3600).contains(&ask(network, "time")?.parse()?))
}

pub fn dhcp(context: &Context) -> Result<()> {
    play(context, "", |guest, network| {
        await_address(guest, network)?;
        expect_echo(network, 100_000)?;
        (0..3).try_for_each(|_| expect_names(network))?;
        network.play_until("its clock was set", has_served_time)?;
        let ids = network.servers.requests_to(DNS).filter_map(|query| frames::word(&query.payload, 0));
        expect_no_pattern("the ids of DNS queries", ids.map(u32::from))?;
        expect_no_pattern("their ports", network.servers.requests_to(DNS).map(|query| query.from.port().into()))
    })
}

/// Fails for numbers that stand still or count up.
fn expect_no_pattern(what: &str, numbers: impl Iterator<Item = u32>) -> Result<()> {
    let numbers: Vec<_> = numbers.collect();
    let leaps = numbers.windows(2).filter(|pair| pair[0].abs_diff(pair[1]) > 16).count();
    ensure!(leaps >= 2 && leaps >= numbers.len() / 4, "{what} can be guessed: {numbers:?}");
    Ok(())
}

pub fn fixed_address(context: &Context) -> Result<()> {
    let words = format!(
        "-X net.address={GUEST}/24 -X net.gateway={ROUTER} -X net.dns=198.51.100.1,{NAME_SERVER} -X net.time_server={}",
        NAMES[1].0
    );
    // The first name server is silent.
    play(context, &words, |guest, network| {
        await_address(guest, network)?;
        expect_names(network)?;
        network.play_until("its clock was set", has_served_time)?;
        ensure!(network.servers.requests_to(DHCP).count() == 0, "it asked for a lease");
        Ok(())
    })
}

pub fn no_time_server(context: &Context) -> Result<()> {
    play(context, "", |guest, network| {
        network.servers.withholds_time_server = true;
        await_address(guest, network)?;
        let start = Instant::now();
        network.play_until("a while had passed", |_| Ok(start.elapsed() > Duration::from_secs(5)))?;
        ensure!(!has_served_time(network)?, "its clock was set");
        let requests = [NTP, DNS].map(|port| network.servers.requests_to(port).count());
        ensure!(requests == [0, 0], "it looked for a time server that nobody named");
        Ok(())
    })
}

pub fn bad_line(context: &Context) -> Result<()> {
    play(context, "", |guest, network| {
        network.cable.to_guest.faults = Some(fastrand::Rng::with_seed(1));
        network.cable.from_guest.faults = Some(fastrand::Rng::with_seed(2));
        await_address(guest, network)?;
        expect_echo(network, 10 << 20)?;
        let counts = [network.cable.to_guest.fault_counts, network.cable.from_guest.fault_counts];
        ensure!(counts.as_flattened().iter().all(|&count| count >= 200), "the line had too few faults: {counts:?}");
        network.play_until("its clock was set", has_served_time)
    })
}

pub fn pulled_cable(context: &Context) -> Result<()> {
    play(context, "", |guest, network| {
        await_address(guest, network)?;
        let (bytes, mut was_pulled) = (noise(3, 2 << 20), false);
        let echo = network.exchange_while(ECHO, &bytes, |count| {
            if count > bytes.len() / 4 && !std::mem::replace(&mut was_pulled, true) {
                guest.monitor.set_link(false)?;
                let start = Instant::now();
                while !guest.printed().contains("available: False") {
                    ensure!(start.elapsed() < PATIENCE, "the program never saw the cable go");
                    std::thread::sleep(Duration::from_millis(20));
                }
                guest.monitor.set_link(true)?;
            }
            Ok(())
        })?;
        ensure!(was_pulled && echo == bytes, "the echo differs");
        expect_names(network)
    })
}

/// Floods the guest twice. It must answer after each, and the second must cost it no more memory.
fn flood(guest: &mut Guest, network: &mut Played, mut send: impl FnMut(&mut Played) -> Result<()>) -> Result<()> {
    let mut free_after_one = || {
        send(network)?;
        // Anyone on the link may claim the router's address, until the router speaks again.
        network.cable.send(frames::arp_request());
        expect_echo(network, 100_000)?;
        expect_names(network)?;
        ask(network, "collect")?;
        guest.free_bytes()
    };
    let (first, second) = (free_after_one()?, free_after_one()?);
    ensure!(second + SLACK >= first, "{first} bytes were free after one flood, and {second} after two");
    Ok(())
}

pub fn garbage(context: &Context) -> Result<()> {
    play(context, "", |guest, network| {
        await_address(guest, network)?;
        expect_names(network)?;
        let mut garbage = Garbage::new(1, &network.servers, ECHO);
        let mut ports = 1024..;
        flood(guest, network, |network| {
            for _ in 0..500 {
                (0..100).for_each(|_| network.cable.send(garbage.frame()));
                network.step()?;
            }
            // Some of those frames open connections, which take memory. Each flood is to leave as many.
            open_halves(network, ports.by_ref().take(2 * MAX_HALF_OPEN))
        })
    })
}

fn open_halves(network: &mut Played, ports: impl Iterator<Item = u16>) -> Result<()> {
    for port in ports {
        let stranger = Ipv4Addr::new(203, 0, 113, 1 + (port % 250) as u8);
        network.cable.send(frames::ipv4(stranger, GUEST, TCP, &frames::tcp(port, ECHO, 1, SYN)));
        network.step()?;
    }
    Ok(())
}

pub fn half_open(context: &Context) -> Result<()> {
    play(context, "", |guest, network| {
        await_address(guest, network)?;
        expect_echo(network, 1)?;
        let mut ports = 1024..;
        flood(guest, network, |network| {
            network.cable.tap = Some(Vec::new());
            open_halves(network, ports.by_ref().take(10 * MAX_HALF_OPEN))?;
            // This one comes after them all, while they are still half open.
            expect_echo(network, 1000)?;
            let tapped = network.cable.tap.take().unwrap_or_default();
            let segments = tapped.iter().filter_map(|frame| frames::parse_ipv4(frame, TCP)).map(|(.., tcp)| tcp);
            let mut seen = HashSet::new();
            let accepted: Vec<_> = segments.filter(|tcp| tcp[13] == SYN | ACK && seen.insert(&tcp[2..4])).collect();
            ensure!(accepted.len() >= MAX_HALF_OPEN, "only {} connections were ever half open", accepted.len());
            // A clock would leave the upper half of a sequence number nearly still.
            expect_no_pattern("sequence numbers", accepted.iter().filter_map(|tcp| frames::word(tcp, 4)).map(u32::from))
        })
    })
}
