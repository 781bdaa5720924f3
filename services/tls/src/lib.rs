//! `SslStream` and `X509Chain` for a Cilica runtime, from rustls, webpki and RustCrypto.
//!
//! ```no_run
//! use cilica_tls::{Randomness, Tls};
//! # struct Generator;
//! # impl cilica_cryptography::Entropy for Generator { fn fill(&self, _: &mut [u8]) -> bool { false } }
//! # fn start(system: &cilica_system::System) {
//!
//! static RANDOMNESS: Randomness = Randomness::new(&Generator);
//! let tls = Tls::new(system, &RANDOMNESS);
//! # }
//! ```
//!
//! A handshake here proves only that the peer has its certificate's key. `SslStream` then decides whether to trust that
//! certificate, through `X509Chain` and the program's callback. Both need `cilica-cryptography` as well.
//!
//! The host functions are declared in `pack/overlay/Services/TlsService.cs`.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;

mod chain;
mod connection;
mod encoding;
mod provider;
mod settings;
#[cfg(test)]
mod tests;

use alloc::sync::Arc;
use cilica_system::{Errno, Handles, Result, System, host_functions};
use connection::Connection;
use encoding::copy_out;
use runtime_core::{Error, Runtime};
use rustls::sign::CertifiedKey;
use settings::Settings;

pub use provider::Randomness;

/// More than one step of a connection allocates, apart from copies of its input.
const WORKING_MEMORY: usize = 256 << 10;
/// How many copies of its input a call may hold at once, with a parser's notes on it.
const COPIES: usize = 16;

/// One program's TLS connections, and the certificates that it presents on them.
pub struct Tls<'a> {
    system: &'a System<'a>,
    randomness: &'static Randomness,
    /// Every connection that starts reads these, so they are only ever held for a moment, under this lock.
    identities: cilica_system::Mutex<'a, Handles<'a, Arc<CertifiedKey>>>,
    connections: Handles<'a, Connection>,
}

impl<'a> Tls<'a> {
    pub fn new(system: &'a System<'a>, randomness: &'static Randomness) -> Self {
        Self { system, randomness, identities: system.mutex(Handles::new(system)), connections: Handles::new(system) }
    }

    pub fn add_to<'r>(&'r self, runtime: &mut Runtime<'r>) -> core::result::Result<(), Error> {
        host_functions! { runtime, "cilica.tls", self.system;
            has_date() => self.system.platform().utc_ns().is_some();
            find_root(subject: &[u8], index: u32, buffer: &mut [u8]) =>
                chain::roots(subject).nth(index as usize).map_or(0, |root| copy_out(root, buffer));
            validate_path(path: &[u8], seconds: u64) =>
                self.reserve(path.len()).map(|()| chain::validate(path, seconds) as i32);
            check_signature(certificate: &[u8], issuer: &[u8]) => chain::check_signature(certificate, issuer) as i32;

            load_identity(chain: &[u8], key: &[u8]) => self.load_identity(chain, key);
            drop_identity(identity: i64) => self.identities.lock().remove(identity);

            open(flags: u32, identity: i64, suites: &[u16], host: &[u8], protocols: &[u8], authorities: &[u8]) =>
                self.open(Settings { flags, suites, host, protocols, authorities }, identity);
            handshake(connection: i64, records: &[u8]) =>
                self.step(connection, records.len(), |it| it.handshake(records));
            decrypt(connection: i64, record: &mut [u8]) => self.step(connection, record.len(), |it| it.decrypt(record));
            encrypt(connection: i64, bytes: &[u8]) => self.step(connection, bytes.len(), |it| it.encrypt(bytes));
            shut_down(connection: i64) => self.step(connection, 0, Connection::shut_down);
            take_output(connection: i64, buffer: &mut [u8]) =>
                self.connections.with(connection, |it| Ok(it.take_output(buffer)));
            describe(connection: i64, fact: i32, buffer: &mut [u8]) =>
                self.connections.with(connection, |it| Ok(copy_out(&it.describe(fact)?, buffer)));
            close(connection: i64) => self.connections.remove(connection);
        }
    }

    fn reserve(&self, input: usize) -> Result<()> {
        self.system.require_memory(input.saturating_mul(COPIES).saturating_add(WORKING_MEMORY))
    }

    fn load_identity(&self, chain: &[u8], key: &[u8]) -> Result<u64> {
        self.reserve(chain.len() + key.len())?;
        let identity = settings::identity(chain, key, self.randomness)?;
        self.identities.lock().insert(identity)
    }

    /// An `identity` of zero is none.
    fn open(&self, settings: Settings<'_>, identity: i64) -> Result<u64> {
        self.reserve(settings.protocols.len() + settings.authorities.len())?;
        if !self.randomness.is_available() {
            return Err(Errno::NO_KEY);
        }
        let identity = (identity != 0).then(|| self.identities.lock().with(identity, |it| Ok(it.clone())));
        self.connections.insert(Connection::new(&settings, identity.transpose()?, self.randomness)?)
    }

    fn step<R>(&self, connection: i64, input: usize, work: impl FnOnce(&mut Connection) -> Result<R>) -> Result<R> {
        self.reserve(input)?;
        self.connections.with(connection, work)
    }
}
