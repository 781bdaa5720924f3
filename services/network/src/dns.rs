//! A stub resolver. Each question has a random id and a random port of its own.

use crate::SECOND;
use crate::errors::{NO_BUFFERS, NO_DATA, TIMED_OUT};
use crate::sockets::Protocol;
use crate::stack::Stack;
use alloc::{format, string::String, vec, vec::Vec};
use cilica_system::{Errno, Result, Waiters};
use core::net::{IpAddr, SocketAddr};
use smoltcp::wire::{
    DnsFlags, DnsOpcode, DnsPacket, DnsQueryType, DnsQuestion, DnsRcode, DnsRecord, DnsRecordData, DnsRepr,
};

const PORT: u16 = 53;
const MAX_LOOKUPS: usize = 256;
const ATTEMPTS: usize = 6;
const PATIENCE: u64 = 3 * SECOND / 2;
const POINTER: DnsQueryType = DnsQueryType::Unknown(12);

#[derive(Default)]
pub struct Answer {
    /// The name that the aliases lead to, or that an address has.
    pub name: String,
    pub addresses: Vec<IpAddr>,
}

pub struct Lookup {
    query: Vec<u8>,
    attempts: usize,
    pub retry_at: Option<u64>,
    /// [`Errno::NOT_FOUND`] for a name that does not exist, and [`NO_DATA`] for one with no such record.
    result: Option<Result<Answer>>,
    pub waiters: Waiters,
}

pub fn encode_name(name: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for label in name.strip_suffix('.').unwrap_or(name).split('.') {
        if !(1..64).contains(&label.len()) || !label.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Errno::NOT_FOUND);
        }
        bytes.push(label.len() as u8);
        bytes.extend(label.bytes());
    }
    bytes.push(0);
    if bytes.len() > 255 { Err(Errno::NOT_FOUND) } else { Ok(bytes) }
}

fn reverse_name(address: IpAddr) -> String {
    match address {
        IpAddr::V4(it) => {
            it.octets().iter().rev().map(|byte| format!("{byte}.")).chain(["in-addr.arpa".into()]).collect()
        }
        IpAddr::V6(it) => {
            let digits = it.octets().into_iter().rev().map(|byte| format!("{:x}.{:x}.", byte & 15, byte >> 4));
            digits.chain(["ip6.arpa".into()]).collect()
        }
    }
}

/// Gives nothing for what is not the answer to `query`.
fn read_answer(query: &[u8], bytes: &[u8]) -> Option<Result<Answer>> {
    let (packet, asked) = (DnsPacket::new_checked(bytes).ok()?, DnsPacket::new_unchecked(query));
    let (question, mut records) = packet.payload().split_at_checked(asked.payload().len())?;
    let is_ours = packet.transaction_id() == asked.transaction_id() && question.eq_ignore_ascii_case(asked.payload());
    if !is_ours || !packet.flags().contains(DnsFlags::RESPONSE) || packet.question_count() != 1 {
        return None;
    }
    match packet.rcode() {
        DnsRcode::NoError => {}
        DnsRcode::NXDomain => return Some(Err(Errno::NOT_FOUND)),
        _ => return Some(Err(TIMED_OUT)),
    }
    let text = |name| {
        let labels = packet.parse_name(name).take(128).map(|label| str::from_utf8(label.ok()?).ok());
        let name = labels.collect::<Option<Vec<_>>>()?.join(".");
        encode_name(&name).is_ok().then_some(name)
    };
    let question = DnsQuestion::parse(question).ok()?.1;
    let mut answer = Answer { name: text(question.name)?, addresses: Vec::new() };
    for _ in 0..packet.answer_record_count() {
        // A truncated answer still gives the records that fitted.
        let Ok((rest, record)) = DnsRecord::parse(records) else { break };
        records = rest;
        match (record.data, question.type_) {
            _ if !text(record.name)?.eq_ignore_ascii_case(&answer.name) => {}
            (DnsRecordData::Cname(name), _) => answer.name = text(name)?,
            (DnsRecordData::A(address), DnsQueryType::A) => answer.addresses.push(address.into()),
            (DnsRecordData::Aaaa(address), DnsQueryType::Aaaa) => answer.addresses.push(address.into()),
            (DnsRecordData::Other(POINTER, name), POINTER) => return Some(Ok(Answer { name: text(name)?, ..answer })),
            _ => {}
        }
    }
    Some(if answer.addresses.is_empty() { Err(NO_DATA) } else { Ok(answer) })
}

impl Stack<'_> {
    pub fn name_servers(&self) -> &[IpAddr] {
        match &self.ip.link {
            Some(link) if self.settings.name_servers.is_empty() => &link.lease.name_servers,
            _ => &self.settings.name_servers,
        }
    }

    /// Asks for a name's addresses of one version, or for an address's name. Gives the lookup's port.
    pub fn start_lookup(&mut self, name: &str, is_v6: bool) -> Result<u16> {
        let (name, kind) = match name.parse() {
            Ok(address) => (encode_name(&reverse_name(address))?, POINTER),
            Err(_) => (encode_name(name)?, if is_v6 { DnsQueryType::Aaaa } else { DnsQueryType::A }),
        };
        if self.lookups.len() == MAX_LOOKUPS {
            return Err(NO_BUFFERS);
        }
        let (question, transaction_id) = (DnsQuestion { name: &name, type_: kind }, self.random() as u16);
        let repr = DnsRepr { transaction_id, opcode: DnsOpcode::Query, flags: DnsFlags::RECURSION_DESIRED, question };
        let mut query = vec![0; repr.buffer_len()];
        repr.emit(&mut DnsPacket::new_unchecked(&mut query[..]));
        let port = self.free_port(Protocol::Udp)?;
        self.lookups
            .insert(port, Lookup { query, attempts: 0, retry_at: None, result: None, waiters: Waiters::default() });
        self.ask(port);
        Ok(port)
    }

    /// Tries the next server that can be reached.
    fn ask(&mut self, port: u16) {
        let Some(mut lookup) = self.lookups.remove(&port) else { return };
        lookup.retry_at = None;
        while lookup.retry_at.is_none() && lookup.attempts < ATTEMPTS {
            let server = self.name_servers().iter().cycle().nth(lookup.attempts).copied();
            lookup.attempts += 1;
            if server.is_some_and(|server| self.send_udp(port, (server, PORT).into(), &lookup.query).is_ok()) {
                lookup.retry_at = Some(self.now + PATIENCE);
            }
        }
        if lookup.retry_at.is_none() {
            lookup.result = Some(Err(TIMED_OUT));
            lookup.waiters.wake(self.system);
        }
        self.lookups.insert(port, lookup);
    }

    pub fn run_lookup_timers(&mut self) {
        let due = self.lookups.iter().filter(|(_, lookup)| lookup.retry_at.is_some_and(|at| at <= self.now));
        due.map(|(&port, _)| port).collect::<Vec<_>>().into_iter().for_each(|port| self.ask(port));
    }

    /// Whether the port is a lookup's.
    pub fn take_dns_answer(&mut self, from: SocketAddr, port: u16, bytes: &[u8]) -> bool {
        let is_from_server = from.port() == PORT && self.name_servers().contains(&from.ip());
        let Some(lookup) = self.lookups.get_mut(&port) else { return false };
        match read_answer(&lookup.query, bytes).filter(|_| is_from_server && lookup.result.is_none()) {
            Some(Err(TIMED_OUT)) => self.ask(port),
            Some(result) => {
                (lookup.result, lookup.retry_at) = (Some(result), None);
                lookup.waiters.wake(self.system);
            }
            None => {}
        }
        true
    }

    /// [`Errno::WOULD_BLOCK`] until it has ended.
    pub fn finish_lookup(&mut self, port: u16) -> Result<Answer> {
        let result =
            self.lookups.get_mut(&port).ok_or(Errno::BAD_DESCRIPTOR)?.result.take().ok_or(Errno::WOULD_BLOCK)?;
        self.lookups.remove(&port);
        result
    }
}
